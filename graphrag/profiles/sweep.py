"""Running every profile on a query set."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrag.errors import some
from graphrag.model import AskedTerm, EvidencePath, Query, Run, Sweep
from graphrag.parallel import with_progress
from graphrag.profiles.collection import Collection
from graphrag.profiles.graph import GraphRetriever
from graphrag.profiles.labels import resolve_labels, unknown_labels
from graphrag.profiles.protocol import Note, Retriever, with_members
from graphrag.profiles.result_store import ResultStore
from graphrag.profiles.task import Results, Task


def run_profiles(
    retrievers: Sequence[Retriever],
    queries: Sequence[Query],
    collection: Collection | None,
    top_k: int,
    store: ResultStore | None = None,
    scheduler: str | None = None,
    is_whole: bool = True,
) -> Sweep:
    """The first retriever is the baseline. Only graph profiles can't do without a collection."""
    needed = with_members(retrievers)
    if collection:
        collection.is_searched = any(isinstance(each, GraphRetriever) for each in needed)
    queries = resolve_labels(queries, collection)
    task = Task(queries, collection, top_k, retrievers[0], needed, store, scheduler, is_whole)
    deep = list(with_progress(map(task.results, retrievers), len(retrievers), "Profiles"))

    deepest = max(int((results.documents >= 0).sum(axis=1).max()) for results in deep)
    width = min(max(deepest, 1), top_k)
    found, paths = _with_used_paths([results.first(width) for results in deep], task.paths)
    hits = np.stack([results.documents for results in found])
    retrieved = _named(hits, task.ids)
    answers = {id_ for query in queries for id_ in query.relevant if id_ in task.ids}
    ids = sorted(retrieved | answers | {step.id for path in paths for step in path})
    positions = _positions(task.ids, ids)
    hits = positions[hits]
    # With a corpus, whether a label counts must not depend on how far past top-k the sweep looked.
    known = retrieved if collection else set(task.ids)
    unknown = unknown_labels(queries, collection, known) if is_whole else {}

    facts = _look_up(collection, queries, ids, hits)
    runs, notes = [], {}
    for at, (retriever, results) in enumerate(zip(retrievers, found, strict=True)):
        file = {"file": retriever.path} if retriever.path else {}
        runs.append(
            Run(
                name=retriever.name,
                documents=hits[at],
                scores=results.scores,
                terms_covered=facts.terms_covered[at],
                evidence=results.evidence,
                kind=retriever.kind,
                fitted_on=retriever.fitted_on,
                settings={**file, **retriever.settings},
                further=positions[deep[at].documents[:, top_k : task.sure_depth(retriever)]],
            )
        )
        strays = _not_in_corpus(hits[at][facts.is_missing[hits[at]]], ids)
        notes[retriever.name] = [*results.notes, *strays, *_tuned_on(retriever, queries)]
    said = _merged(notes) + facts.notes
    return Sweep(queries, top_k, runs, ids, facts.titles, paths, unknown, said, facts.terms)


class _CorpusFacts(NamedTuple):
    titles: list[str]
    is_missing: NDArray[np.bool_]
    """For each id, whether the corpus lacks it. The last entry is for "no hit"."""
    terms_covered: Sequence[NDArray[np.float64] | None]
    """For each run."""
    terms: list[list[AskedTerm]]
    notes: list[str]


def _look_up(
    collection: Collection | None, queries: list[Query], ids: list[str], hits: NDArray[np.int32]
) -> _CorpusFacts:
    if collection is None:
        is_missing = np.zeros(len(ids) + 1, bool)
        return _CorpusFacts([""] * len(ids), is_missing, [None] * len(hits), [], [])
    from graphrag.search.terms import QuestionTerms, asked_terms

    tables = collection.index.tables
    numbers = tables.find(ids)
    known = iter(tables.titles.take(numbers[numbers >= 0]))
    titles = [next(known) if number >= 0 else "" for number in numbers.tolist()]
    terms = asked_terms(collection.index.analyser, [query.query for query in queries])
    documents = np.append(numbers, -1).astype(np.int32)[hits]
    covered = list(QuestionTerms(tables, terms).covered(documents))
    return _CorpusFacts(titles, np.append(numbers < 0, False), covered, terms, tables.notes.all())


def _not_in_corpus(hits: NDArray[np.int32], ids: list[str]) -> list[Note]:
    text = "{amount} retrieved ids are not in the corpus, such as {example}"
    return [Note(text, len(np.unique(hits)), ids[hits.min()])] if len(hits) else []


def _tuned_on(retriever: Retriever, queries: list[Query]) -> list[Note]:
    seen = sum(q.key() in retriever.fitted_on for q in queries) if retriever.fitted_on else 0
    text = "tuned on {amount} of these queries, which flatter it and promote nothing"
    return [Note(text, seen)] if seen else []


def _with_used_paths(
    found: list[Results], paths: list[EvidencePath]
) -> tuple[list[Results], list[EvidencePath]]:
    """Drop the paths that only hits past top-k were on."""
    is_used = np.zeros(len(paths) + 1, bool)
    for results in found:
        if results.evidence:
            is_used[results.evidence.paths] = True
    positions = np.append(np.cumsum(is_used[:-1]) - 1, -1).astype(np.int32)
    kept = [
        replace(r, evidence=r.evidence and replace(r.evidence, paths=positions[r.evidence.paths]))
        for r in found
    ]
    return kept, list(compress(paths, is_used.tolist()))


def _positions(old: Iterable[str], new: list[str]) -> NDArray[np.int32]:
    """Where each old id is among the new ones, or -1. The last entry maps "no hit" to itself."""
    position = {id_: at for at, id_ in enumerate(new)}
    return np.array([*(position.get(id_, -1) for id_ in old), -1], np.int32)


def _named(hits: NDArray[np.int32], ids: dict[str, int]) -> set[str]:
    is_hit = np.zeros(len(ids) + 1, bool)  # the last takes "no hit"
    is_hit[hits] = True
    return set(compress(ids, is_hit.tolist()))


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
