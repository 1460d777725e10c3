"""`graphloop tune`: fit a profile, and judge it only on queries that its fit did not see."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphrag.errors import InputError
from graphrag.evaluation.quality import Table, measure
from graphrag.evaluation.scopes import Scopes
from graphrag.evaluation.significance import differences
from graphrag.evaluation.verdicts import Gate
from graphrag.model import Profile, Query
from graphrag.report.layout import fold, some, table
from graphrag.retrieval.labels import resolve_labels
from graphrag.retrieval.search import Index
from graphrag.retrieval.signals import signal_weights
from graphrag.retrieval.sweep import run_profiles
from graphrag.retrieval.tuning import FOLDS, cross_fit, examples, folds, with_weights

FEWEST_QUERIES = 2 * FOLDS
_PULL = 20.0  # towards the starting profile, which a few dozen queries should hardly move
_PROTECTED_EMPHASIS = 3.0
_STRIDES = (1.0, 0.75, 0.5, 0.25)  # shares of the way to the fitted weights, to fall back on


class Tuned(NamedTuple):
    profile: Profile
    """The starting profile itself, where nothing better was found."""
    report: list[str]


def tune(
    index: Index, queries: Sequence[Query], start: Profile, protect: Sequence[str], top_k: int
) -> Tuned:
    labelled, unknown = resolve_labels([query for query in queries if query.relevant], index.tables)
    if len(labelled) < FEWEST_QUERIES:
        raise InputError(
            f"tuning needs {FEWEST_QUERIES} labelled queries, and there are {len(labelled)}; "
            'add "relevant" to more of them, or give --qrels'
        )
    scopes = Scopes(labelled)
    for scope in protect:
        if scope not in scopes.names:
            raise InputError(
                f"--protect {scope}: no labelled query is in that scope; "
                f"choose from {some(scopes.names, 10)}"
            )
    guarded = [scopes.names.index(scope) for scope in protect]
    emphasis, fold_of, centre = np.ones(len(labelled)), folds(labelled), signal_weights(start)
    for at in guarded:
        emphasis[scopes.members[at]] = _PROTECTED_EMPHASIS
    fits = cross_fit(examples(index, labelled, start), fold_of, emphasis, centre, _PULL, 0 * centre)

    strides = _STRIDES if protect else _STRIDES[:1]
    trials = [
        with_weights(start, centre + stride * (weights - centre), f"{stride}/{at}")
        for stride in strides
        for at, weights in enumerate(fits)
    ]
    measures = measure(run_profiles(index, labelled, [start, *trials], top_k))
    # By measure, then profile, then query.
    scores = np.stack([measures[f"ndcg@{top_k}"], measures[f"recall@{top_k}"]])
    notes = (
        [f"not in the corpus: {some(i for ids in unknown.values() for i in ids)}"]
        if unknown
        else []
    )
    for first in range(1, len(trials), len(fits)):
        held_out, final = scores[:, first + fold_of, np.arange(len(labelled))], first + FOLDS
        gains = scopes.mean(np.stack([held_out, scores[:, final]]) - scores[:, 0])
        if safe := bool((gains[..., guarded] >= -1e-12).all()):
            break
    lines, p_value = _table(scopes, np.stack([scores[:, 0], held_out], axis=1), top_k)
    gain = gains[0, 0, 0]
    rise = f"nDCG@{top_k} rose by {gain:.3f} on held-out queries (p = {p_value:.2g})"
    if not safe:
        verdict = (
            f"No gain: every fit made {' or '.join(protect)} worse. The weights are unchanged."
        )
    elif gain <= 0:
        verdict = "No gain: the fit does no better on held-out queries. The weights are unchanged."
    elif p_value >= Gate().hard_fail_p:
        verdict = f"No clear gain: {rise}, which may be chance."
    else:
        verdict = f"Gain: {rise}."
    title = f"{FOLDS}-fold cross-validation on {len(labelled)} labelled queries, from {start.name}"
    said = [line for text in (*notes, verdict) for line in fold(text)]
    return Tuned(
        trials[final - 1] if safe and gain > 0 else start, [*fold(title), "", *lines, "", *said]
    )


def _table(scopes: Scopes, scores: Table, k: int) -> tuple[list[str], float]:
    """`scores` is by measure, before and after, and query. Also gives the overall p-value."""
    versus = [found for found in differences(scores[0], scopes, Gate().hard_fail_p)[1] if found]
    ndcg, recall = scopes.mean(scores)
    rows = [
        ["scope", "queries", f"ndcg@{k}", "tuned", "gain", "95% interval", f"recall@{k}", "tuned"]
    ]
    for at, (scope, found) in enumerate(zip(scopes.names, versus, strict=True)):
        before, after, recall_before, recall_after = (
            f"{v:.3f}" for v in (*ndcg[:, at], *recall[:, at])
        )
        interval = "{:+.3f} to {:+.3f}".format(*found.interval)
        rows.append(
            [
                scope,
                str(scopes.sizes[at]),
                before,
                after,
                f"{found.delta:+.3f}",
                interval,
                recall_before,
                recall_after,
            ]
        )
    return table(rows), versus[0].p_value
