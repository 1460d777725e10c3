"""Fitting the signals' weights to labelled queries. For `graphloop tune` and the defaults."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from graphrag.arrays import Floats, Ints
from graphrag.errors import InputError
from graphrag.hashing import hash_value
from graphrag.model import Profile, Query
from graphrag.search.index import Index
from graphrag.search.objective import Objective
from graphrag.search.signals import GROUPS, SIGNALS
from graphrag.search.weights import relation_weights, signal_weights

FOLDS = 5
_EDGE_SIGNALS, _PATH_SIGNALS = (np.isin(SIGNALS, GROUPS[part]) for part in ("edge", "path"))


class Example(NamedTuple):
    """One labelled query's candidate steps."""

    signals: Floats
    parents: Ints
    documents: Ints
    shares: Floats
    """The part of the query's answer that each step's document is."""


def examples(index: Index, queries: Sequence[Query], start: Profile) -> list[Example]:
    """The candidates of each query, with `start`'s encoder and relation weights applied."""
    job = index.job([start], start, 1)
    relations = relation_weights(start, index.tables.graph.relations.all())
    candidates = index.candidates(job, [query.query for query in queries])
    made = []
    for query, (steps, signals) in zip(queries, candidates, strict=True):
        signals[:, _EDGE_SIGNALS] *= relations[steps["edge_relation"], None]
        signals[:, _PATH_SIGNALS] *= relations[steps["relation"], None]
        grades = np.maximum(list(query.relevant.values()), 0)
        held = steps["document"][:, None] == index.tables.find(list(query.relevant))
        shares = held @ grades / max(grades.sum(), 1)
        made.append(Example(signals, steps["parent"], steps["document"], shares))
    return made


def folds(queries: Sequence[Query]) -> Ints:
    """Each query's fold: even within each cluster, and the same for a repeated question."""
    texts = {query.query: query.cluster or "" for query in queries}
    order = sorted(texts, key=lambda text: (texts[text], hash_value(text)))
    fold = {text: at % FOLDS for at, text in enumerate(order)}
    return np.array([fold[query.query] for query in queries])


def objective_of(cases: Sequence[Example]) -> Objective:
    sizes = [len(case.parents) for case in cases]
    signals, parents, documents, shares = map(np.concatenate, zip(*cases, strict=True))
    if not shares.any():
        raise InputError("no query reaches a document that it names as relevant; check the ids")
    parents = np.where(parents < 0, -1, parents + np.repeat(np.cumsum(sizes) - sizes, sizes))
    return Objective(signals, parents, np.repeat(np.arange(len(cases)), sizes), documents, shares)


def cross_fit(
    cases: Sequence[Example], fold: Ints, query_weights: Floats, prior: Floats, l2: float
) -> list[Floats]:
    """The weights fitted without each fold in turn, and last those fitted on all.

    None is negative, and an L2 penalty draws them towards `prior`.
    """
    objective, zeros = objective_of(cases), np.zeros(len(prior))
    return [
        objective.fit(prior, l2, query_weights * (fold != held_out), zeros)
        for held_out in range(FOLDS + 1)
    ]


def with_weights(start: Profile, weights: Floats, name: str) -> Profile:
    """`start`, with the multipliers on its signals that give these weights."""
    base = signal_weights(replace(start, signals={}))
    ratios = np.divide(weights, base, out=np.ones(len(base)), where=base > 0).round(3)
    signals = {s: ratio for s, ratio in zip(SIGNALS, ratios.tolist(), strict=True) if ratio != 1}
    unfitted = {s: ratio for s, ratio in start.signals.items() if s not in SIGNALS}
    return replace(start, name=name, path=None, signals=signals | unfitted)
