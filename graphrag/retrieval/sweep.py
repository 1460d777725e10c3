"""Running every profile on a query set. Profiles that share an encoder share one search."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from graphrag.errors import InputError
from graphrag.index.arrays import Floats, Ints, Records, distinct
from graphrag.model import (
    AnyProfile,
    Evidence,
    EvidencePath,
    Profile,
    Query,
    Run,
    RunFile,
    Sweep,
    plain_key,
)
from graphrag.retrieval.hits import to_paths
from graphrag.retrieval.labels import Ranking, rankings, resolve_labels
from graphrag.retrieval.terms import QuestionTerms

if TYPE_CHECKING:
    from graphrag.retrieval.search import Index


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
    weighted = [profile for profile in profiles if isinstance(profile, Profile)]
    given = {
        p.name: rankings(p, queries, tables, top_k) for p in profiles if isinstance(p, RunFile)
    }
    foreign = {id_ for run in given.values() for ranking in run for id_, _ in ranking}

    searched: dict[str, Records] = {}
    paths: list[EvidencePath] = []
    titles: dict[str, str] = {}
    numbers = np.zeros(0, np.int64)
    if index is not None:
        searched, steps = _search(index, texts, weighted, profiles[0], top_k, scheduler)
        paths = to_paths(index.tables, steps)
        numbers = distinct(np.append(steps[:, :, 0], index.tables.find(sorted(foreign))))
        numbers = numbers[numbers >= 0]
        titles = dict(
            zip(index.tables.ids.take(numbers), index.tables.titles.take(numbers), strict=True)
        )
    elif weighted:
        raise InputError(
            f'the profile "{weighted[0].name}" needs documents to search; give --dataset'
        )

    ids = sorted(foreign.union(titles))
    position = {id_: at for at, id_ in enumerate(ids)}
    # Both tables end in -1, so that "no hit" maps to "no hit".
    positions = np.full(numbers.max(initial=0) + 2, -1, np.int32)
    positions[numbers] = [position[id_] for id_ in titles]
    in_corpus = np.full(len(ids) + 1, -1)
    in_corpus[positions[numbers]] = numbers

    lengths = [len(ranking) for run in given.values() for ranking in run]
    lengths += [int((hits["document"] >= 0).sum(axis=1).max()) for hits in searched.values()]
    documents = np.full((len(profiles), len(queries), max(1, *lengths)), -1, np.int32)
    scores, evidence = np.zeros(documents.shape), {}
    for row, profile in enumerate(profiles):
        if profile.name in given:
            _fill(documents[row], scores[row], given[profile.name], position)
        else:
            hits = _widened(searched[profile.name], documents.shape[2])
            documents[row], scores[row] = positions[hits["document"]], hits["score"]
            evidence[row] = Evidence(hits["parts"], hits["baseline_parts"], hits["path"])

    covered = None if tables is None else QuestionTerms(tables, texts).covered(in_corpus[documents])
    runs = [
        Run(
            p.name,
            documents[row],
            scores[row],
            None if covered is None else covered[row],
            evidence.get(row),
        )
        for row, p in enumerate(profiles)
    ]
    notes = _gaps(given)
    if tables is not None:
        notes += tables.notes.all() + _unused_relations(weighted, tables.graph.relations.all())
        notes += _strangers(given, titles)
    return Sweep(
        queries, top_k, runs, ids, [titles.get(id_, "") for id_ in ids], paths, unknown, notes
    )


def _search(
    index: Index,
    texts: list[str],
    profiles: list[Profile],
    baseline: AnyProfile,
    top_k: int,
    scheduler: str | None,
) -> tuple[dict[str, Records], Ints]:
    """Each profile's hits, and one table of the paths that they point into."""
    hits: dict[str, Records] = {}
    paths, listed = [np.zeros((0, 4, 3), np.int32)], 0
    for encoder in dict.fromkeys(profile.encoder for profile in profiles):
        group = [profile for profile in profiles if profile.encoder == encoder]
        job = index.job(group, baseline if isinstance(baseline, Profile) else Profile(), top_k)
        if scheduler:
            from graphrag.retrieval.cluster import run_on_cluster

        shards = []
        for found in (
            run_on_cluster(scheduler, index, job, texts) if scheduler else index.run(job, texts)
        ):
            shard = found.hits.copy()
            shard["path"] += listed * (shard["path"] >= 0)
            shards.append(shard)
            paths.append(found.paths)
            listed += len(found.paths)
        hits.update(zip((p.name for p in group), np.concatenate(shards, axis=1), strict=True))
    return hits, np.concatenate(paths)


def _widened(hits: Records, width: int) -> Records:
    if hits.shape[1] >= width:
        return hits[:, :width]
    wide = np.zeros((len(hits), width), hits.dtype)
    wide["document"] = wide["path"] = -1
    wide[:, : hits.shape[1]] = hits
    return wide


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


def _unused_relations(profiles: list[Profile], relations: list[str]) -> list[str]:
    known = set(relations)
    return [
        f"{profile.name}: no relation in the corpus has the type {', '.join(unused)}"
        for profile in profiles
        if (unused := [name for name in profile.relation_weights if plain_key(name) not in known])
    ]
