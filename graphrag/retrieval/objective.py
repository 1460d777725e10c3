"""How well a weight vector ranks labelled candidates, as a smooth loss with its gradient."""

import numpy as np
from scipy.optimize import minimize

from graphrag.index.arrays import Floats, Ints
from graphrag.retrieval.signals import GROUPS

_SHARPNESS = 10.0  # a score's unit, in logits
_SOFTNESS = 0.5  # a smooth stand-in for "its best path", in logits
_ROOM = 3.0  # about how many wrong documents may come first at little cost
_OUTLIER = 3.0  # the loss flattens past this, so that hopeless answers pull less
_OWN = sum(len(signals) for group, signals in GROUPS.items() if not group.startswith("own_"))


class Objective:
    """Each relevant document should outscore its question's other candidates.

    Its loss is the softmax cross-entropy of it against the irrelevant ones, whose odds are divided
    by `_ROOM`. That is passed through `_OUTLIER * log(1 + loss / _OUTLIER)`.
    """

    def __init__(
        self, signals: Floats, parents: Ints, questions: Ints, documents: Ints, shares: Floats
    ) -> None:
        """All five run over steps. `shares` is how much of its question's answer each is."""
        pairs = questions.astype(np.int64) << 32 | documents
        _, first, self._candidate = np.unique(pairs, return_index=True, return_inverse=True)
        self._steps = np.ascontiguousarray(signals[:, :_OWN]) * _SHARPNESS
        self._own = signals[first, _OWN:] * _SHARPNESS
        self._question, self._share = questions[first], shares[first]
        self._step_question = questions
        self._levels: list[tuple[Ints, Ints]] = []
        level = parents < 0
        while (level := (parents >= 0) & level[parents]).any():
            self._levels.append((np.flatnonzero(level), parents[level]))

    def fit(self, centre: Floats, pull: float, emphasis: Floats, floor: Floats) -> Floats:
        """The best weights no lower than `floor`, drawn towards `centre`.

        `emphasis` is how much each question counts; 0 holds it out.
        """

        def penalised(weights: Floats) -> tuple[float, Floats]:
            loss, gradient = self.loss(weights, emphasis)
            away = weights - centre
            return loss + pull * float(away @ away) / 2, gradient + pull * away

        bounds = [(low, None) for low in floor]
        options = {"maxiter": 60, "maxcor": 30, "ftol": 1e-6}
        return minimize(
            penalised, centre, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x

    def loss(self, weights: Floats, emphasis: Floats) -> tuple[float, Floats]:
        weights = weights.astype(np.float32)
        paths = self._down((self._steps @ weights[:_OWN]).astype(np.float64))
        likelihood = np.exp(_below_best(paths, self._step_question) / _SOFTNESS)
        total = np.bincount(self._candidate, self._up(likelihood.copy()))
        scores = _SOFTNESS * np.log(total) + self._own @ weights[_OWN:]

        odds = np.exp(_below_best(scores, self._question))
        wrong = self._share == 0
        rivals = np.bincount(self._question, odds * wrong)[self._question] / _ROOM
        losses = np.log1p(rivals / odds) / _OUTLIER
        sample_weight = self._share * emphasis[self._question]
        slope = sample_weight / (1 + losses) / (rivals + odds)
        pressure = np.bincount(self._question, slope)[self._question] / _ROOM
        by_score = np.where(wrong, odds * pressure, -slope * rivals)
        by_step = self._up(likelihood * self._down((by_score / total)[self._candidate]))
        gradient = [
            by_step.astype(np.float32) @ self._steps,
            by_score.astype(np.float32) @ self._own,
        ]
        return _OUTLIER * float(sample_weight @ np.log1p(losses)), np.concatenate(
            gradient, dtype=float
        )

    def _down(self, values: Floats) -> Floats:
        """Add to each step's value those of the steps before it."""
        for steps, parents in self._levels:
            values[steps] += values[parents]
        return values

    def _up(self, values: Floats) -> Floats:
        """Add to each step's value those of the steps after it."""
        for steps, parents in reversed(self._levels):
            np.add.at(values, parents, values[steps])
        return values


def _below_best(values: Floats, groups: Ints) -> Floats:
    best = np.full(groups[-1] + 1, -np.inf)
    np.maximum.at(best, groups, values)
    return np.maximum(values - best[groups], -100)
