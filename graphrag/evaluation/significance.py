"""Paired tests of each profile against the baseline, in every scope at once."""

import math

import numpy as np

from graphrag.evaluation.quality import rounded
from graphrag.evaluation.scopes import Scopes, Table
from graphrag.evaluation.verdicts import Difference

_TIE = 1e-9
_UPPER_QUANTILE = 0.975  # of a two-sided 95% interval
_FULL_WEIGHT = 50  # labelled questions
_EFFECT_VARIANCE = 0.3
"""Of the sequential test's prior on the effect size: it suits a gap of half a deviation."""
_OVERSHOOT = 0.75
"""A Bayes factor jumps past its threshold, so Ville's bound is loose. Simulation puts the error
rate under this share of it for up to 1,000 questions; benchmarks/labelling.py measures it."""


def differences(gaps: Table, scopes: Scopes, alpha: float) -> list[list[Difference | None]]:
    """By profile and scope, from each query's gap to the baseline; None for a scope with none."""
    if np.isnan(gaps).all():
        return [[None] * len(scopes.names) for _ in gaps]
    from scipy.special import stdtr, stdtrit  # slow to import, and only labels need it

    gaps = scopes.by_question(gaps)
    gaps[np.abs(gaps) < _TIE] = 0
    count, wins, losses = (
        scopes.sum_questions(side).astype(int) for side in (~np.isnan(gaps), gaps > 0, gaps < 0)
    )
    delta, mean_square = (scopes.sum_questions(gaps**n) / np.maximum(count, 1) for n in (1, 2))
    freedom = np.maximum(count - 1, 1)
    error = np.sqrt(np.maximum(mean_square - delta**2, 0) / freedom)
    margin = np.where(count > 1, stdtrit(freedom, _UPPER_QUANTILE) * error, np.inf)
    t = np.abs(delta) / np.maximum(error, _TIE)
    # A few equal losses have no variance, and so fool a t-test. No exact test can go below the
    # chance that all the changes fall one way.
    floor = 2.0 ** np.minimum(1 - wins - losses, 0)
    p_values = np.clip(2 * stdtr(freedom, -t), floor, 1)
    sequential = np.clip(_sequential_p(t, count), p_values, 1)

    weights = np.minimum(count, _FULL_WEIGHT) * (count > 1)
    corrected = np.array([holm(*row) for row in zip(p_values, weights, strict=True)])
    # Even with every change one way, the corrected p-value would not be under alpha.
    blind = 2.0 ** (1 - count) * weights.sum(axis=1, keepdims=True) >= alpha * weights
    low, high = (rounded(np.clip(bound, -1, 1)) for bound in (delta - margin, delta + margin))
    columns = wins, count - wins - losses, losses, rounded(delta), low, high
    return [
        [
            Difference(won, tied, lost, gap, (lo, hi), _brief(p), _brief(q), _brief(s), small)
            if won + tied + lost
            else None
            for won, tied, lost, gap, lo, hi, p, q, s, small in zip(
                *(c[profile].tolist() for c in (*columns, p_values, corrected, sequential, blind)),
                strict=True,
            )
        ]
        for profile in range(len(gaps))
    ]


def holm(p_values: Table, weights: Table) -> Table:
    """Holm's correction. Weights by size keep many tiny tags from blunting a large cluster."""
    tested = np.flatnonzero(weights)
    order = tested[np.argsort(p_values[tested] / weights[tested], kind="stable")]
    remaining = np.cumsum(weights[order][::-1])[::-1]
    corrected = np.ones(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] / weights[order] * remaining)
    return np.minimum(corrected, 1)


def questions_to_settle(gaps: Table, alpha: float) -> float:
    """How many questions the sequential test needs in all, if the rest go as these did."""
    effect = abs(gaps.mean()) / max(gaps.std(ddof=1), _TIE)
    counts = np.unique(np.geomspace(len(gaps) + 1, 1e6, 200).astype(int))
    enough = counts[_sequential_p(effect * np.sqrt(counts), counts) < alpha]
    return float(enough[0]) if len(enough) else math.inf


def _sequential_p(t: Table, count: Table) -> Table:
    """From the Bayes factor of a t-test with a normal prior on the effect (Gönen et al., 2005).

    With no true difference the factor is a martingale, so by Ville's inequality its inverse is a
    p-value that holds however often one looks while the labels come in.
    """
    spread, freedom = 1 + count * _EFFECT_VARIANCE, np.maximum(count - 1, 1)
    ratio = np.log1p(t**2 / freedom) - np.log1p(t**2 / freedom / spread)
    return _OVERSHOOT * np.exp((np.log(spread) - count * ratio) / 2)


def _brief(p_value: float) -> float:
    return float(f"{p_value:.6g}")
