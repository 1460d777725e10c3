"""`graphloop tune`: fit a profile, and judge it only on queries that its fit did not see."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from graphrag.errors import InputError
from graphrag.evaluation.quality import Table, measure
from graphrag.evaluation.scopes import Scopes
from graphrag.evaluation.significance import differences
from graphrag.evaluation.verdicts import Difference, Gate
from graphrag.model import Profile, Query
from graphrag.phrasing import some
from graphrag.report.layout import fold, interval, number, table
from graphrag.retrieval.labels import resolve_labels
from graphrag.retrieval.search import Index
from graphrag.retrieval.sweep import run_profiles
from graphrag.retrieval.tuning import FOLDS, cross_fit, examples, folds, with_weights
from graphrag.retrieval.weights import signal_weights

FEWEST_QUERIES = 2 * FOLDS
_PULL = 20.0  # towards the starting profile, which a few dozen queries should hardly move
_PROTECTED_EMPHASIS = 3.0
_STRIDES = (1.0, 0.75, 0.5, 0.25)  # shares of the way to the fitted weights, to fall back on
_UNCHANGED = "The weights are unchanged."


class Tuned(NamedTuple):
    profile: Profile
    """The starting profile itself, where nothing better was found."""
    report: list[str]


class _Trial(NamedTuple):
    profile: Profile
    scores: Table
    """By measure (nDCG, recall); then the start, held out, and as written; then by query."""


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
    guarded = [_find(scope, scopes) for scope in protect]
    emphasis = np.ones(len(labelled))
    for at in guarded:
        emphasis[scopes.members[at]] = _PROTECTED_EMPHASIS

    for trial in _trials(index, labelled, start, emphasis, top_k):
        gains = scopes.mean(trial.scores - trial.scores[:, :1])
        if safe := bool((gains[..., guarded] >= -1e-12).all()):
            break
    versus = [
        found for found in differences(trial.scores[0], scopes, Gate().hard_fail_p)[1] if found
    ]
    gain, p_value = versus[0].delta, versus[0].p_value
    rise = f"nDCG@{top_k} rose by {gain:.3f} on held-out queries (p = {p_value:.2g})"
    if not safe:
        verdict = f"No gain: every fit made {' or '.join(protect)} worse. {_UNCHANGED}"
    elif gain <= 0:
        verdict = f"No gain: the fit does no better on held-out queries. {_UNCHANGED}"
    elif p_value >= Gate().hard_fail_p:
        verdict = f"No clear gain: {rise}, which may be chance."
    else:
        verdict = f"Gain: {rise}."

    title = f"{FOLDS}-fold cross-validation on {len(labelled)} labelled queries, from {start.name}"
    report = [*fold(title), "", *_table(scopes, trial.scores, versus, top_k), ""]
    if unknown:
        report += fold(f"Not in the corpus: {some(chain.from_iterable(unknown.values()))}")
    return Tuned(trial.profile if safe and gain > 0 else start, report + fold(verdict))


def _find(scope: str, scopes: Scopes) -> int:
    if scope not in scopes.names:
        raise InputError(
            f"--protect {scope}: no labelled query is in that scope; "
            f"choose from {some(scopes.names, 10)}"
        )
    return scopes.names.index(scope)


def _trials(
    index: Index, queries: list[Query], start: Profile, emphasis: Table, top_k: int
) -> Iterator[_Trial]:
    """The fit, and then ever shorter strides towards it, each scored by real searches."""
    fold_of, centre = folds(queries), signal_weights(start)
    fits = cross_fit(examples(index, queries, start), fold_of, emphasis, centre, _PULL, 0 * centre)
    for stride in _STRIDES:
        moved = (centre + stride * (weights - centre) for weights in fits)
        profiles = [with_weights(start, weights, f"fit/{at}") for at, weights in enumerate(moved)]
        measures = measure(run_profiles(index, queries, [start, *profiles], top_k))
        scores = np.stack([measures[f"ndcg@{top_k}"], measures[f"recall@{top_k}"]])
        held_out = scores[:, 1 + fold_of, np.arange(len(queries))]
        yield _Trial(profiles[-1], np.stack([scores[:, 0], held_out, scores[:, -1]], axis=1))


def _table(scopes: Scopes, scores: Table, versus: list[Difference], k: int) -> list[str]:
    ndcg, recall = scopes.mean(scores[:, :2]).transpose(0, 2, 1)
    headings = ["scope", "queries", f"ndcg@{k}", "tuned", "gain", "95% interval"]
    rows = [[*headings, f"recall@{k}", "tuned"]]
    for at, found in enumerate(versus):
        row = [scopes.names[at], str(scopes.sizes[at]), *map(number, ndcg[at])]
        row += [number(found.delta, "+.3f"), interval(found.interval), *map(number, recall[at])]
        rows.append(row)
    return table(rows)
