"""Paired tests of each profile against the baseline, in every scope at once."""

import numpy as np

from graphrag.evaluation.quality import Table, rounded
from graphrag.evaluation.scopes import Scopes
from graphrag.evaluation.verdicts import Difference

_TIE = 1e-9
_FULL_WEIGHT = 50  # labelled queries


def differences(values: Table, scopes: Scopes, alpha: float) -> list[list[Difference | None]]:
    """By profile and scope; None for a scope with no labels. The baseline is the first profile."""
    if not scopes.is_labelled.any():
        return [[None] * len(scopes.names) for _ in values]
    from scipy.special import stdtr, stdtrit  # slow to import, and only labels need it

    gaps = (values - values[0]) * scopes.is_labelled
    gaps[np.abs(gaps) < _TIE] = 0
    count = scopes.labelled
    wins, losses = (scopes.sum(side).astype(int) for side in (gaps > 0, gaps < 0))
    delta, freedom = scopes.labelled_mean(gaps), np.maximum(count - 1, 1)
    error = np.sqrt(np.maximum(scopes.labelled_mean(gaps**2) - delta**2, 0) / freedom)
    margin = np.where(count > 1, stdtrit(freedom, 0.975) * error, 2)
    p_values = 2 * stdtr(freedom, -np.abs(delta) / np.maximum(error, _TIE))
    # A few equal losses have no variance, and so fool a t-test. No exact test can go below the
    # chance that all the changes fall one way.
    p_values = np.clip(p_values, 2.0 ** np.minimum(1 - wins - losses, 0), 1)

    weights = np.minimum(count, _FULL_WEIGHT) * (count > 1)
    corrected = np.array([_holm(row, weights) for row in p_values])
    blind = 2.0 ** (1 - count) * weights.sum() >= alpha * weights
    low, high = (rounded(np.clip(bound, -1, 1)) for bound in (delta - margin, delta + margin))
    columns = (wins, count - wins - losses, losses, rounded(delta), low, high, p_values, corrected)
    return [
        [
            Difference(won, tied, lost, gap, (lo, hi), _brief(p), _brief(q), small)
            if won + tied + lost
            else None
            for won, tied, lost, gap, lo, hi, p, q, small in zip(
                *(column[profile].tolist() for column in columns), blind.tolist(), strict=True
            )
        ]
        for profile in range(len(values))
    ]


def _holm(p_values: Table, weights: Table) -> Table:
    """Holm's correction, weighted by size so that many tiny tags don't blunt a large cluster."""
    tested = np.flatnonzero(weights)
    order = tested[np.argsort(p_values[tested] / weights[tested], kind="stable")]
    remaining = np.cumsum(weights[order][::-1])[::-1]
    corrected = np.ones(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] / weights[order] * remaining)
    return np.minimum(corrected, 1)


def _brief(p_value: float) -> float:
    return float(f"{p_value:.6g}")
