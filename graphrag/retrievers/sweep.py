"""Running every profile on a query set."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from graphrag.model import EvidencePath, Query, Run, Sweep
from graphrag.phrasing import some
from graphrag.retrievers.collection import Collection
from graphrag.retrievers.labels import resolve_labels, unknown_labels
from graphrag.retrievers.protocol import Note, Retriever, with_members
from graphrag.retrievers.result_store import ResultStore
from graphrag.retrievers.task import Results, Task
from graphrag.workers import with_progress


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
    queries, needed = resolve_labels(queries, collection), with_members(retrievers)
    task = Task(queries, collection, top_k, retrievers[0], needed, store, scheduler, is_whole)
    found = list(with_progress(map(task.results, retrievers), len(retrievers), "Profiles"))

    deepest = max(int((results.documents >= 0).sum(axis=1).max()) for results in found)
    width = min(max(deepest, 1), top_k)
    further = [task.results(r).documents[:, top_k : task.sure_depth(r)] for r in retrievers]
    found, paths = _with_used_paths([results.first(width) for results in found], task.paths)
    answers = {id_ for query in queries for id_ in query.relevant if id_ in task.ids}
    hits = np.stack([results.documents for results in found])
    ids, positions = _renumbered(hits, list(task.ids), paths, answers)
    hits = positions[hits]
    # With a corpus, whether a label counts must not depend on how far past top-k the sweep looked.
    retrieved = {ids[at] for at in _used(hits)} if collection else set(task.ids)
    unknown = unknown_labels(queries, collection, retrieved) if is_whole else {}

    titles, covered, notes = [""] * len(ids), [None] * len(found), [list(r.notes) for r in found]
    if collection:
        from graphrag.retrieval.terms import QuestionTerms

        tables = collection.index.tables
        numbers = np.append(tables.find(ids), -1)  # the last maps "no hit" to itself
        known = iter(tables.titles.take(numbers[numbers >= 0]))
        titles = [next(known) if number >= 0 else "" for number in numbers[:-1].tolist()]
        covered = list(QuestionTerms(tables, [q.query for q in queries]).covered(numbers[hits]))
        for own, documents in zip(notes, hits, strict=True):
            own += _not_in_corpus(documents[(numbers[documents] < 0) & (documents >= 0)], ids)
    for retriever, own in zip(retrievers, notes, strict=True):
        own += _tuned_on(retriever, queries)
    runs = [
        Run(
            *(r.name, hits[at], found[at].scores, covered[at], found[at].evidence),
            kind=r.kind,
            fitted_on=r.fitted_on,
            settings=({"file": r.path} if r.path else {}) | dict(r.settings),
            further=positions[further[at]],
        )
        for at, r in enumerate(retrievers)
    ]
    said = _merged({r.name: own for r, own in zip(retrievers, notes, strict=True)})
    said += collection.index.tables.notes.all() if collection else []
    return Sweep(queries, top_k, runs, ids, titles, paths, unknown, said)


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
    return kept, [path for path, used in zip(paths, is_used.tolist(), strict=False) if used]


def _renumbered(
    hits: NDArray[np.int32], retrieved: list[str], paths: list[EvidencePath], answers: set[str]
) -> tuple[list[str], NDArray[np.int32]]:
    """The sweep's ids, and the position among them of each retrieved id, or -1."""
    on_paths = {step.id for path in paths for step in path}
    ids = sorted({retrieved[at] for at in _used(hits)} | on_paths | answers)
    position = {id_: at for at, id_ in enumerate(ids)}
    return ids, np.array([*(position.get(id_, -1) for id_ in retrieved), -1], np.int32)


def _used(hits: NDArray[np.int32]) -> list[int]:
    return np.flatnonzero(np.bincount(hits[hits >= 0])).tolist()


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
