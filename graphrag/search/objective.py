"""How well a weight vector ranks labelled candidates, as a smooth loss with its gradient."""

import numpy as np
from scipy.optimize import minimize

from graphrag.arrays import Floats, Ints
from graphrag.search.signals import GROUPS

_LOGITS_PER_SCORE = 10.0
_PATH_TEMPERATURE = 0.5
"""A document scores by its best path. The loss takes a log-sum-exp at this temperature instead."""
_NEGATIVES_ALLOWED = 3.0
"""About this many irrelevant documents may come first at little cost."""
_LOSS_SCALE = 3.0
"""The loss flattens past this, so that answers which no weights can reach count for less."""
_LOWEST_LOGIT = -100
_STEP_SIGNALS = sum(len(names) for group, names in GROUPS.items() if not group.startswith("own_"))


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
