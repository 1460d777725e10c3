"""Running every profile on a query set, and keeping of each run what would reach a prompt."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from graphrag.arrays import Ints
from graphrag.errors import InputError, some
from graphrag.hashing import hash_value
from graphrag.io.sweeps import GRAPH_COLUMNS, RUN
from graphrag.model import CHARACTERS_PER_TOKEN, EvidencePath, ProfileInfo, Query, Sweep, Timing
from graphrag.profiles.collection import Collection
from graphrag.profiles.evidence import locate_evidence, with_evidence
from graphrag.profiles.graph_retriever import GraphRetriever
from graphrag.profiles.labels import example_of, mismatch, resolve_labels, unknown_labels
from graphrag.profiles.protocol import Note, Retriever, with_members
from graphrag.profiles.responses import ResponseStore
from graphrag.profiles.task import Task

_IS_WHOLE_DOCUMENT = pl.col("chunk").is_null() & pl.col("start").is_null()


def run_profiles(
    retrievers: Sequence[Retriever],
    queries: Sequence[Query],
    collection: Collection | None,
    top_k: int,
    *,
    max_tokens: int | None = None,
    store: ResponseStore | None = None,
    scheduler: str | None = None,
    is_whole: bool = True,
    is_private: bool = False,
) -> Sweep:
    """The first retriever is the baseline. Only graph profiles can't do without a collection.

    `is_whole` is false where the queries are a few of a set, whose labels may well match nothing.
    `is_private` is for queries that git does not hold.
    """
    needed = with_members(retrievers)
    if collection:
        collection.is_searched = any(isinstance(each, GraphRetriever) for each in needed)
    located = locate_evidence(resolve_labels(queries, collection), collection, is_whole, is_private)
    task = Task(
        *(located.queries, located.evidence, collection, top_k, max_tokens),
        *(retrievers[0], needed, store, scheduler, is_whole),
    )
    kinds = defaultdict(list)
    for retriever in sorted(needed, key=lambda each: bool(each.members)):
        kinds[type(retriever)].append(retriever)
    for kind, group in kinds.items():
        for retriever, run in zip(group, kind.retrieve(group, task), strict=True):
            task.runs[retriever.name] = task.without_own_documents(run)
            if collection and is_whole:
                _refuse_foreign_ids(retriever, run.hits, collection, task)

    sweep = _gathered(retrievers, task)
    return replace(sweep, notes=located.notes + sweep.notes)


def _gathered(retrievers: Sequence[Retriever], task: Task) -> Sweep:
    """The retrievers' runs as one table, with what the corpus knows of their hits."""
    queries, collection, top_k = task.queries, task.collection, task.top_k
    names = pl.Enum(retriever.name for retriever in retrievers)
    runs = (
        task.runs[retriever.name]
        .hits.filter(pl.col("rank") <= task.known_depth(retriever))
        .with_columns(profile=pl.lit(retriever.name, names))
        for retriever in retrievers
    )
    layout = pl.DataFrame(schema={"profile": names, **RUN, **GRAPH_COLUMNS})
    run, paths = _with_used_paths(pl.concat([layout, *runs], how="diagonal"), task)

    retrieved = set(run.filter(pl.col("rank") <= top_k)["document"].unique())
    # With a corpus, whether a label counts must not depend on how far past top-k the sweep looked.
    known = retrieved if collection else set(run["document"].unique())
    unknown = unknown_labels(queries, collection, known) if task.is_whole else {}
    labelled = {id_ for query in queries for id_ in query.relevant}
    ids = sorted(retrieved | labelled | {step.id for path in paths for step in path})
    run = run.cast({"document": pl.Enum(ids)}, strict=False).drop_nulls("document")

    titles, numbers = dict.fromkeys(ids, ""), np.full(len(ids), -1)
    if collection:
        numbers = collection.index.tables.find(ids)
        found = collection.index.tables.titles.take(numbers[numbers >= 0])
        titles.update(zip(compress(ids, numbers >= 0), found, strict=True))
        run = _with_whole_documents(run, collection, numbers)
    run = with_evidence(cut_at(run, task.max_tokens), queries, task.evidence)
    run, filter_notes = _with_filters_checked(run, task, numbers)

    sweep = Sweep(
        queries=queries,
        top_k=top_k,
        max_tokens=task.max_tokens,
        profiles=[_described(retriever, task) for retriever in retrievers],
        run=run,
        titles=titles,
        paths=paths,
        evidence=task.evidence,
        unknown_relevant=unknown,
        timing={
            retriever.name: Timing(*np.percentile(times, [50, 95]).round(1).tolist())
            for retriever in retrievers
            if (times := task.runs[retriever.name].milliseconds)
        },
    )
    notes = _profile_notes(sweep, task, numbers) + filter_notes
    if collection is None:
        return replace(sweep, notes=notes)
    from graphrag.search.terms import QuestionTerms, asked_terms

    tables = collection.index.tables
    terms = asked_terms(collection.index.analyser, [query.query for query in queries])
    documents = np.append(numbers, -1).astype(np.int32)[sweep.by_rank("document")]
    covered = QuestionTerms(tables, terms).covered(documents).tolist()
    return replace(sweep, notes=notes + tables.notes.all(), terms=terms, terms_covered=covered)


def cut_at(run: pl.DataFrame, max_tokens: int | None) -> pl.DataFrame:
    """Each query's hits as far as the budget goes. The hit that crosses it loses its end."""
    if max_tokens is None:
        return run
    for profile in run.filter(pl.col("characters").is_null())["profile"].head(1):
        raise InputError(
            f'max_tokens needs the length of each hit, and "{profile}" has hits with no text; '
            'return {"id": ..., "text": ...}, or ids of whole documents that --dataset has'
        )
    characters = pl.col("characters")
    spent = characters.cum_sum().over("profile", "query")
    lost = pl.col("lost")
    return (
        run.with_columns(lost=(spent - max_tokens * CHARACTERS_PER_TOKEN).clip(0))
        .filter((lost == 0) | (lost < characters))
        .with_columns(
            characters - lost,
            pl.col("text").str.head(characters - lost),
            end=(pl.col("end") - lost).clip("start"),
            chunk=pl.when(lost > 0).then(pl.format("{}-{}", "chunk", lost)).otherwise("chunk"),
        )
        .drop("lost")
    )


def _refuse_foreign_ids(
    retriever: Retriever, hits: pl.DataFrame, collection: Collection, task: Task
) -> None:
    """A function that names the documents in another way must not pass for a bad one."""
    ids = hits["document"].unique().sort().to_list() if retriever.is_live else []
    if ids and not any(map(task.finder.knows, ids)):
        cause = mismatch("its hits", ids, collection.ids) or (
            f'they have ids like "{ids[0]}"{example_of(collection.ids)}; '
            "return the document's id, or ID#N for a chunk, and not a store's own id"
        )
        raise InputError(f'the profile "{retriever.name}" has no hit in the corpus: {cause}')


def _with_used_paths(run: pl.DataFrame, task: Task) -> tuple[pl.DataFrame, list[EvidencePath]]:
    """Drop the paths that only hits past top-k were on."""
    steps = run.select(pl.when(pl.col("rank") <= task.top_k).then("steps")).to_series()
    is_used = np.bincount(steps.drop_nulls().to_numpy(), minlength=len(task.paths)) > 0
    positions = pl.Series(np.cumsum(is_used) - 1, dtype=pl.Int32)
    return run.with_columns(steps=positions.gather(steps)), list(compress(task.paths, is_used))


def _with_whole_documents(run: pl.DataFrame, collection: Collection, numbers: Ints) -> pl.DataFrame:
    """A hit that is only an id puts its whole document into the prompt, if there is one."""
    if not run.select(_IS_WHOLE_DOCUMENT.any()).item():
        return run
    lengths = np.zeros(len(numbers), np.int64)
    lengths[numbers >= 0] = collection.lengths(numbers[numbers >= 0])
    length = pl.lit(pl.Series(lengths)).gather(pl.col("document").to_physical())
    whole = {"start": pl.lit(0), "end": length, "characters": length}
    return run.with_columns(
        pl.when(_IS_WHOLE_DOCUMENT).then(value).otherwise(name).alias(name)
        for name, value in whole.items()
    )


def _with_filters_checked(
    run: pl.DataFrame, task: Task, numbers: Ints
) -> tuple[pl.DataFrame, list[str]]:
    """Add `breaks_filter`. A filter may be on what only the user's store knows, as a note says."""
    sharing = defaultdict(list)
    for number, query in enumerate(task.queries):
        if query.where:
            sharing[hash_value(query.where)].append(number)
    breaks, causes = np.zeros(len(run), bool), []
    if sharing and task.collection is None:
        causes.append("there are no documents to check them by")
    elif sharing and task.collection:
        asked, documents = run["query"].to_numpy(), numbers[run["document"].to_physical()]
        for group in sharing.values():
            rows = np.flatnonzero(np.isin(asked, group) & (documents >= 0))
            try:
                breaks[rows] = ~task.collection.meets_filter(
                    task.queries[group[0]], documents[rows]
                )
            except InputError as error:
                causes.append(str(error))
    notes = [f"some hits are not checked against their filters: {cause}" for cause in causes[:1]]
    return run.with_columns(breaks_filter=breaks), notes


def _described(retriever: Retriever, task: Task) -> ProfileInfo:
    file = {"file": retriever.path} if retriever.path else {}
    return ProfileInfo(
        name=retriever.name,
        kind=retriever.kind,
        depth=task.known_depth(retriever),
        fitted_on=tuple(sorted(retriever.fitted_on)),
        settings={**file, **retriever.settings},
    )


def _profile_notes(sweep: Sweep, task: Task, numbers: Ints) -> list[str]:
    notes = {profile.name: [*task.runs[profile.name].notes] for profile in sweep.profiles}

    def note_on(hits: pl.DataFrame, column: str, text: str) -> None:
        found = pl.col(column).cast(str)
        for name, *figures in hits.group_by("profile").agg(found.n_unique(), a=found.min()).rows():
            notes[name].append(Note(text, *figures))

    if task.collection:
        strays = sweep.hits.filter(numbers[sweep.hits["document"].to_physical()] < 0)
        note_on(
            strays, "document", "{amount} retrieved ids are not in the corpus, such as {example}"
        )
    note_on(
        sweep.hits.filter(pl.col("chunk").is_not_null(), pl.col("characters").is_null()),
        "chunk",
        "{amount} chunks have no text, such as {example}, so their tokens and evidence are unknown",
    )
    for profile in sweep.profiles:
        fitted_on = set(profile.fitted_on)
        if fitted_on and (seen := sum(query.key() in fitted_on for query in sweep.queries)):
            text = "tuned on {amount} of these queries, which flatter it and promote nothing"
            notes[profile.name].append(Note(text, seen))
    return _merged(notes)


def _merged(notes: dict[str, list[Note]]) -> list[str]:
    """A note that holds for many profiles is given once, with the range of their amounts."""
    holders: dict[str, dict[str, Note]] = defaultdict(dict)
    for name, own in notes.items():
        for note in own:
            holders[note.template][name] = note
    merged = []
    for template, by_name in holders.items():
        low, high = (pick(note.amount for note in by_name.values()) for pick in (min, max))
        amount = str(low) if low == high else f"{low} to {high}"
        example = next(iter(by_name.values())).example
        merged.append(f"{some(by_name, 3)}: {template.format(amount=amount, example=example)}")
    return merged
