"""`graphloop tune`: fit a profile, and judge it only on queries that its fit did not see."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from graphrag.errors import InputError, some
from graphrag.evaluation.labelled import can_tell
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.scopes import Scopes, Table
from graphrag.evaluation.significance import differences
from graphrag.evaluation.verdicts import Difference, Gate
from graphrag.io.profiles import SETTINGS_SUFFIXES, is_as_tuned
from graphrag.model import Profile, Query
from graphrag.profiles.collection import Collection
from graphrag.profiles.evidence import locate_evidence
from graphrag.profiles.graph_retriever import GraphRetriever
from graphrag.profiles.labels import resolve_labels, unknown_labels
from graphrag.profiles.sweep import run_profiles
from graphrag.report.layout import fold, interval, number, p_text, table
from graphrag.search.tuning import FOLDS, cross_fit, examples, folds, with_weights
from graphrag.search.weights import signal_weights

FEWEST_QUERIES = 2 * FOLDS
_PULL = 20.0  # towards the starting profile, which a few dozen queries should hardly move
_PROTECTED_EMPHASIS = 3.0
_STRIDES = (1.0, 0.75, 0.5, 0.25)  # shares of the way to the fitted weights, to fall back on
_ROUNDING = 1e-12
_UNCHANGED = "The weights are unchanged."


class Tuned(NamedTuple):
    profile: Profile
    """The starting profile itself, where nothing better was found."""
    report: list[str]


class _Trial(NamedTuple):
    profile: Profile
    scores: Table
    """By measure (nDCG, recall); then the start, held out, and as written; then by query."""


def check_out(path: Path) -> None:
    """Only a profile that `tune` wrote, and that no one has edited since, may be replaced."""
    if path.suffix.lower() not in SETTINGS_SUFFIXES:
        raise InputError(f"--out {path}: end its name in {', '.join(SETTINGS_SUFFIXES)}")
    if os.path.lexists(path) and not is_as_tuned(path):
        raise InputError(f"--out {path} exists, and is not as tune wrote it; choose another file")


def tune(
    collection: Collection,
    queries: Sequence[Query],
    start: Profile,
    protect: Sequence[str],
    top_k: int,
) -> Tuned:
    queries = locate_evidence(resolve_labels(queries, collection), collection).queries
    unknown = unknown_labels(queries, collection, set())
    labelled = [query for query in queries if can_tell(query, unknown)]
    if len(labelled) < FEWEST_QUERIES:
        raise InputError(
            f"tuning needs {FEWEST_QUERIES} labelled queries, and there are {len(labelled)}; "
            'add "relevant" to more of them, or give --qrels'
        )
    scopes = Scopes(labelled, map(Query.key, labelled))
    guarded = [_find(scope, scopes) for scope in protect]
    emphasis = np.ones(len(labelled))
    for at in guarded:
        emphasis[scopes.members[at]] = _PROTECTED_EMPHASIS

    for trial in _trials(collection, labelled, start, emphasis, top_k):
        gains = scopes.mean(trial.scores - trial.scores[:, :1])
        if safe := bool((gains[..., guarded] >= -_ROUNDING).all()):
            break
    gaps = trial.scores[0] - trial.scores[0, 0]
    versus = [found for found in differences(gaps, scopes, Gate().hard_fail_p)[1] if found]
    gain, p_value = versus[0].delta, versus[0].p_value
    rise = f"nDCG@{top_k} rose by {gain:.3f} on held-out queries (p {p_text(p_value)})"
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
    seen = start.fitted_on | {query.key() for query in labelled}
    return Tuned(
        replace(trial.profile, fitted_on=seen) if safe and gain > 0 else start,
        report + fold(verdict),
    )


def _find(scope: str, scopes: Scopes) -> int:
    if scope not in scopes.names:
        raise InputError(
            f"--protect {scope}: no labelled query is in that scope; "
            f"choose from {some(scopes.names, 10)}"
        )
    return scopes.names.index(scope)


def _trials(
    collection: Collection, queries: list[Query], start: Profile, emphasis: Table, top_k: int
) -> Iterator[_Trial]:
    """The fit, and then ever shorter strides towards it, each scored by real searches."""
    fold_of, centre = folds(queries), signal_weights(start)
    cases = examples(collection.index, queries, start)
    fits = cross_fit(cases, fold_of, emphasis, centre, _PULL)
    for stride in _STRIDES:
        moved = (centre + stride * (weights - centre) for weights in fits)
        profiles = [with_weights(start, weights, f"fit/{at}") for at, weights in enumerate(moved)]
        retrievers = [GraphRetriever(profile) for profile in (start, *profiles)]
        measures = PerQuery.of(run_profiles(retrievers, queries, collection, top_k))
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
