"""Paired tests of each profile against the baseline, in every scope at once."""

from typing import Any

import numpy as np

from graphrag.evaluation.measures import rounded
from graphrag.evaluation.scopes import Scopes, Table
from graphrag.evaluation.verdicts import Difference

LOOKS = 10
"""Labelling stops when the result is clear, so it gets many chances. Looks that follow one another
are alike, and all of them together count as this many tests. benchmarks/labelling.py checks it."""
_TIE = 1e-9
_UPPER_QUANTILE = 0.975  # of a two-sided 95% interval
_FULL_WEIGHT = 50  # labelled questions
_LEAST_FREEDOM = 0.1


def differences(
    gaps: Table, scopes: Scopes, alpha: float, least_errors: Table | float = 0
) -> list[list[Difference | None]]:
    """By profile and scope, from each query's gap to the baseline; None for a scope with none.

    It is a paired t-test of a weighted mean, with the sandwich estimate of its standard error and
    Kish's effective number of questions. With equal weights, those are the usual ones.
    """
    if np.isnan(gaps).all():
        return [[None] * len(scopes.names) for _ in gaps]
    from scipy.special import stdtr, stdtrit  # slow to import, and only labels need it

    weights, gaps, total = scopes.askings(gaps), scopes.by_question(gaps), scopes.sum_questions
    gaps[np.abs(gaps) < _TIE] = 0
    count, wins, losses = (total(s).astype(int) for s in (~np.isnan(gaps), gaps > 0, gaps < 0))
    askings = np.maximum(total(weights), 1)
    delta = total(weights * gaps) / askings
    squares = (gaps - scopes.per_question(delta)) ** 2
    variance = total(weights**2 * squares) / askings**2 * count / np.maximum(count - 1, 1)
    error = np.maximum(np.sqrt(variance), least_errors)
    freedom = np.maximum(askings**2 / np.maximum(total(weights**2), 1) - 1, _LEAST_FREEDOM)
    margin = np.where(count > 1, stdtrit(freedom, _UPPER_QUANTILE) * error, np.inf)

    sizes = np.minimum(count, _FULL_WEIGHT) * (count > 1)

    def tested(error: Table, freedom: Table, changes: Table) -> tuple[Table, Table]:
        """The p-value, and the same corrected across scopes."""
        # A few equal losses have no variance, and so fool a t-test. No exact test can go below the
        # chance that all the changes fall one way.
        floor = 2.0 ** np.minimum(1 - changes, 0)
        p = np.clip(2 * stdtr(freedom, -np.abs(delta) / np.maximum(error, _TIE)), floor, 1)
        return p, np.array([holm(*row) for row in zip(p, sizes, strict=True)])

    p_values, corrected = tested(error, freedom, wins + losses)
    by_askings = corrected
    if (askings > np.maximum(count, 1)).any():
        spread = np.sqrt(total(weights * squares) / askings / np.maximum(askings - 1, 1))
        changes = total(weights * (np.abs(gaps) > 0))
        _, by_askings = tested(
            np.maximum(spread, least_errors), np.maximum(askings - 1, 1), changes
        )

    columns = {
        "wins": wins,
        "ties": count - wins - losses,
        "losses": losses,
        "delta": rounded(delta),
        "interval": rounded(np.clip(np.stack([delta - margin, delta + margin], axis=-1), -1, 1)),
        "standard_error": rounded(error),
        "p_value": _brief(p_values),
        "p_corrected": _brief(corrected),
        "p_sequential": _brief(np.minimum(LOOKS * p_values, 1)),
        "p_askings": _brief(by_askings),
        # Even with every change one way, the corrected p-value would not be under alpha.
        "too_small_to_tell": 2.0 ** (1 - count) * sizes.sum(axis=1, keepdims=True) >= alpha * sizes,
    }

    def difference(*values: object) -> Difference | None:
        fields: dict[str, Any] = dict(zip(columns, values, strict=True))
        fields["interval"] = tuple(fields["interval"])
        found = Difference(**fields)
        return found if found.questions else None

    by_profile = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [list(map(difference, *by_scope)) for by_scope in by_profile]


def holm(p_values: Table, weights: Table) -> Table:
    """Holm's correction. Weights by size keep many tiny tags from blunting a large cluster."""
    tested = np.flatnonzero(weights)
    order = tested[np.argsort(p_values[tested] / weights[tested], kind="stable")]
    remaining = np.cumsum(weights[order][::-1])[::-1]
    corrected = np.ones(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] / weights[order] * remaining)
    return np.minimum(corrected, 1)


def _brief(p_values: Table) -> Table:
    """To six digits."""
    return np.array([float(f"{p:.6g}") for p in p_values.ravel()]).reshape(p_values.shape)
