"""Fitting the signals' weights to labelled queries, for `graphloop tune` and for the defaults."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize

from graphrag.arrays import Floats, Ints
from graphrag.errors import InputError
from graphrag.hashing import hash_value
from graphrag.model import Profile, Query
from graphrag.search.index import Index
from graphrag.search.signals import GROUPS, RERANKER, SIGNALS
from graphrag.search.weights import relation_weights, signal_weights

_LOGITS_PER_SCORE = 10.0
_PATH_TEMPERATURE = 0.5
"""A document scores by its best path. The loss takes a log-sum-exp at this temperature instead."""
_NEGATIVES_ALLOWED = 3.0
"""About this many irrelevant documents may come first at little cost."""
_LOSS_SCALE = 3.0
"""The loss flattens past this, so that answers which no weights can reach count for less."""
_LOWEST_LOGIT = -100
_STEP_SIGNALS = len(SIGNALS) - len(GROUPS["own"])


class Objective:
    """Each relevant document should outscore the irrelevant candidates of its question.

    With `odds` as exp(logit), the loss of one relevant document is a damped softmax cross-entropy:

        cross_entropy = log(1 + sum(odds of the irrelevant) / _NEGATIVES_ALLOWED / its own odds)
        loss = _LOSS_SCALE * log(1 + cross_entropy / _LOSS_SCALE)
    """

    def __init__(
        self, signals: Floats, parents: Ints, questions: Ints, documents: Ints, shares: Floats
    ) -> None:
        """Each has a row for each step. `shares` is how much of its question's answer that is."""
        pairs = np.ravel_multi_index(
            (questions, documents), (questions.max() + 1, documents.max() + 1)
        )
        _, first, self._step_candidate = np.unique(pairs, return_index=True, return_inverse=True)
        self._step_signals = np.ascontiguousarray(signals[:, :_STEP_SIGNALS]) * _LOGITS_PER_SCORE
        self._own_signals = signals[first, _STEP_SIGNALS:] * _LOGITS_PER_SCORE
        self._question, self._share = questions[first], shares[first]
        self._step_question = questions
        self._levels: list[tuple[Ints, Ints]] = []
        """The steps at each depth of the paths' tree below the first, and their parents."""
        level = parents < 0
        while (level := (parents >= 0) & level[parents]).any():
            self._levels.append((np.flatnonzero(level), parents[level]))

    def fit(self, prior: Floats, l2: float, question_weights: Floats, lowest: Floats) -> Floats:
        """The best weights, with an L2 penalty on their distance from `prior`.

        A question with a weight of 0 is held out.
        """

        def penalised(weights: Floats) -> tuple[float, Floats]:
            loss, gradient = self.loss(weights, question_weights)
            away = weights - prior
            return loss + l2 * float(away @ away) / 2, gradient + l2 * away

        bounds = [(low, None) for low in lowest]
        options = {"maxiter": 60, "maxcor": 30, "ftol": 1e-6}
        return minimize(
            penalised, prior, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x

    def loss(self, weights: Floats, question_weights: Floats) -> tuple[float, Floats]:
        """The loss, and its gradient by backpropagation through the tree of paths."""
        step_weights, own_weights = np.split(weights.astype(np.float32), [_STEP_SIGNALS])
        paths = self._add_ancestors((self._step_signals @ step_weights).astype(np.float64))
        path_odds = np.exp(_minus_best(paths, self._step_question) / _PATH_TEMPERATURE)
        total = np.bincount(self._step_candidate, self._add_descendants(path_odds.copy()))
        logits = _PATH_TEMPERATURE * np.log(total) + self._own_signals @ own_weights

        loss, by_logit = self._ranking_loss(logits, self._share * question_weights[self._question])
        by_path = path_odds * self._add_ancestors((by_logit / total)[self._step_candidate])
        gradient = [
            self._add_descendants(by_path).astype(np.float32) @ self._step_signals,
            by_logit.astype(np.float32) @ self._own_signals,
        ]
        return loss, np.concatenate(gradient, dtype=float)

    def _ranking_loss(self, logits: Floats, sample_weight: Floats) -> tuple[float, Floats]:
        """The formula above, summed, and its derivative by each candidate's logit."""
        odds, is_negative = np.exp(_minus_best(logits, self._question)), self._share == 0
        negatives = self._question_sums(odds * is_negative) / _NEGATIVES_ALLOWED
        scaled_entropy = np.log1p(negatives / odds) / _LOSS_SCALE
        by_negatives = sample_weight / (1 + scaled_entropy) / (negatives + odds)
        as_negative = odds * (self._question_sums(by_negatives) / _NEGATIVES_ALLOWED)
        loss = _LOSS_SCALE * float(sample_weight @ np.log1p(scaled_entropy))
        return loss, np.where(is_negative, as_negative, -by_negatives * negatives)

    def _question_sums(self, values: Floats) -> Floats:
        """For each candidate, the sum over all candidates of its question."""
        return np.asarray(np.bincount(self._question, values)[self._question], float)

    def _add_ancestors(self, values: Floats) -> Floats:
        """Add to each step's value, in place, those of the steps before it."""
        for steps, parents in self._levels:
            values[steps] += values[parents]
        return values

    def _add_descendants(self, values: Floats) -> Floats:
        """Add to each step's value, in place, those of the steps after it."""
        for steps, parents in reversed(self._levels):
            np.add.at(values, parents, values[steps])
        return values


def _minus_best(logits: Floats, questions: Ints) -> Floats:
    """Each logit less the highest of its question's, so that no exponential overflows."""
    best = np.full(questions[-1] + 1, -np.inf)
    np.maximum.at(best, questions, logits)
    return np.maximum(logits - best[questions], _LOWEST_LOGIT)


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
    unfitted = {s: ratio for s, ratio in start.signals.items() if s == RERANKER}
    return replace(start, name=name, path=None, signals=signals | unfitted)
