"""Running every profile on a query set. Profiles that share an encoder share one search."""

from collections.abc import Sequence

import numpy as np

from graphrag.errors import InputError
from graphrag.index.arrays import Floats, Ints, Records, distinct
from graphrag.index.tables import Tables
from graphrag.model import AnyProfile, Evidence, Profile, Query, Run, RunFile, Sweep, plain_key
from graphrag.retrieval.batch import search_profiles
from graphrag.retrieval.labels import Ranking, rankings, resolve_labels
from graphrag.retrieval.layout import no_hits
from graphrag.retrieval.search import Index
from graphrag.retrieval.terms import QuestionTerms


def run_profiles(
    index: Index | None,
    queries: Sequence[Query],
    profiles: Sequence[AnyProfile],
    top_k: int,
    scheduler: str | None = None,
) -> Sweep:
    """The first profile is the baseline. Run files need no index, but are checked against one."""
    tables = None if index is None else index.tables
    queries, unknown = resolve_labels(queries, tables)
    texts = [query.query for query in queries]
    files = [profile for profile in profiles if isinstance(profile, RunFile)]
    given = {file.name: rankings(file, queries, tables, top_k) for file in files}
    weighted = [profile for profile in profiles if isinstance(profile, Profile)]
    searched, paths = {}, []
    if weighted:
        if index is None:
            raise InputError(f'the profile "{weighted[0].name}" needs documents; give --dataset')
        baseline = profiles[0] if isinstance(profiles[0], Profile) else Profile()
        found, paths = search_profiles(index, texts, weighted, baseline, top_k, scheduler)
        searched = {profile.name: hits for profile, hits in zip(weighted, found, strict=True)}
    walked = list({step.id for path in paths for step in path})
    catalogue = _Catalogue(tables, tables.find(walked) if tables else np.zeros(0, int), given)

    lengths = [len(ranking) for run in given.values() for ranking in run]
    lengths += [int((hits["document"] >= 0).sum(axis=1).max()) for hits in searched.values()]
    documents = np.full((len(profiles), len(queries), max(1, *lengths)), -1, np.int32)
    scores, evidence = np.zeros(documents.shape), {}
    for row, profile in enumerate(profiles):
        if profile.name in given:
            _fill(documents[row], scores[row], given[profile.name], catalogue.position)
        else:
            hits = _resized(searched[profile.name], documents.shape[2])
            documents[row], scores[row] = catalogue.from_corpus[hits["document"]], hits["score"]
            evidence[row] = Evidence(hits["parts"], hits["baseline_parts"], hits["path"])

    covered, notes = [None] * len(profiles), _gaps(given)
    if tables is not None:
        covered = list(QuestionTerms(tables, texts).covered(catalogue.to_corpus[documents]))
        notes += tables.notes.all() + _strangers(given, catalogue.titles)
        notes += _unused_relations(profiles, tables.graph.relations.all())
    runs = [
        Run(profile.name, documents[row], scores[row], covered[row], evidence.get(row))
        for row, profile in enumerate(profiles)
    ]
    titles = [catalogue.titles.get(id_, "") for id_ in catalogue.ids]
    return Sweep(queries, top_k, runs, catalogue.ids, titles, paths, unknown, notes)


class _Catalogue:
    """The documents that a sweep names, be they in the corpus or only in a run file."""

    def __init__(
        self, tables: Tables | None, walked: Ints, given: dict[str, list[Ranking]]
    ) -> None:
        listed = {id_ for run in given.values() for ranking in run for id_, _ in ranking}
        numbers, self.titles = walked.ravel(), dict[str, str]()
        if tables is not None:
            numbers = distinct(np.append(numbers, tables.find(list(listed))))
            numbers = numbers[numbers >= 0]
            self.titles.update(
                zip(tables.ids.take(numbers), tables.titles.take(numbers), strict=True)
            )
        self.ids = sorted(listed.union(self.titles))
        self.position = {id_: at for at, id_ in enumerate(self.ids)}
        # Both end in -1, so that "no hit" maps to "no hit".
        self.from_corpus = np.full(numbers.max(initial=0) + 2, -1)
        self.to_corpus = np.full(len(self.ids) + 1, -1)
        self.from_corpus[numbers] = [self.position[id_] for id_ in self.titles]
        self.to_corpus[self.from_corpus[numbers]] = numbers


def _resized(hits: Records, width: int) -> Records:
    if hits.shape[1] >= width:
        return hits[:, :width]
    return np.hstack([hits, no_hits(len(hits), width - hits.shape[1])])


def _fill(documents: Ints, scores: Floats, run: list[Ranking], position: dict[str, int]) -> None:
    held = np.arange(documents.shape[1]) < np.array([len(ranking) for ranking in run])[:, None]
    documents[held] = [position[id_] for ranking in run for id_, _ in ranking]
    scores[held] = [score for ranking in run for _, score in ranking]


def _gaps(given: dict[str, list[Ranking]]) -> list[str]:
    return [
        f"{name}: no results for {missing} of {len(run)} queries, which stay counted"
        for name, run in given.items()
        if (missing := run.count([]))
    ]


def _strangers(given: dict[str, list[Ranking]], known: dict[str, str]) -> list[str]:
    return [
        f"{name}: {len(unknown)} retrieved ids are not in the corpus, such as {min(unknown)}"
        for name, run in given.items()
        if (unknown := {id_ for ranking in run for id_, _ in ranking} - known.keys())
    ]


def _unused_relations(profiles: Sequence[AnyProfile], relations: list[str]) -> list[str]:
    known = set(relations)
    return [
        f"{profile.name}: no relation in the corpus has the type {', '.join(unused)}"
        for profile in profiles
        if isinstance(profile, Profile)
        if (unused := [name for name in profile.relation_weights if plain_key(name) not in known])
    ]
