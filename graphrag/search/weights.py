"""A profile as a weight for each signal and each type of relation."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from graphrag.arrays import Bools, Floats, Records
from graphrag.model import Profile, plain_key
from graphrag.search import constants
from graphrag.search.signals import GROUPS, MULTIPLIERS, RERANKER, SIGNALS, check_profile

# Two views of the same floats: by signal, to write them, and by group, to weigh them.
BY_SIGNAL = np.dtype([(signal, "f4") for signal in SIGNALS])
BY_GROUP = np.dtype([(group, "f4", (len(signals),)) for group, signals in GROUPS.items()])
_NAMES = np.array(SIGNALS)
_PARTS = np.array(
    ["coverage" if group == "own" else group for group in GROUPS for _ in GROUPS[group]]
)


class Weights(NamedTuple):
    """A row for each profile."""

    signals: Records
    relations: Floats
    reranker: Floats


@cache
def _built_in(with_encoder: bool) -> Floats:
    """The shipped weights, which `benchmarks/fit_defaults.py` writes."""
    shipped = msgspec.json.decode(
        files(__package__).joinpath("weights.json").read_bytes(), type=dict[str, dict[str, float]]
    )
    return np.array([shipped["with_encoder" if with_encoder else "plain"][s] for s in SIGNALS])


def signal_weights(profile: Profile) -> Floats:
    """The profile's weight for each of `SIGNALS`."""
    check_profile(profile)
    weights = _built_in(profile.encoder is not None).copy()
    for signal, multiplier in profile.signals.items():
        weights[signal == _NAMES] *= multiplier
    for part, multiplier in profile.weights.items():
        weights[part == _PARTS] *= multiplier
    return weights


def relation_weights(profile: Profile, relations: Sequence[str]) -> Floats:
    """The profile's weight for each type of relation, however the two of them spell it."""
    given = {plain_key(name): weight for name, weight in profile.relation_weights.items()}
    if not given:
        return np.ones(len(relations))
    return np.array([given.get(relation, 1.0) for relation in relations])


def reranker_weight(profile: Profile) -> float:
    base = constants.RERANKER_WEIGHT_WITH_ENCODER if profile.encoder else constants.RERANKER_WEIGHT
    return base * profile.signals.get(RERANKER, 1) * profile.weights.get("coverage", 1)


class WeightCache:
    """Weighs profiles for one index. A program tends to search by the same ones again."""

    def __init__(self, relations: Sequence[str]) -> None:
        self._relations = relations
        self._last: tuple[list[Profile], Weights] | None = None

    def weigh(self, profiles: list[Profile]) -> Weights:
        last = self._last
        if last is None or last[0] != profiles:
            weights = _weigh(profiles, self._relations)
            last = self._last = list(map(_snapshot, profiles)), weights
        return last[1]


def _snapshot(profile: Profile) -> Profile:
    """A copy that an edit to the profile's dicts leaves as it was."""
    return replace(profile, **{field: dict(getattr(profile, field)) for field in MULTIPLIERS})


def _weigh(profiles: Sequence[Profile], relations: Sequence[str]) -> Weights:
    """The reranker is the first profile's. One that names another gives it no weight."""
    reranker = profiles[0].reranker
    return Weights(
        np.array([signal_weights(p) for p in profiles], np.float32).view(BY_GROUP).ravel(),
        np.array([relation_weights(p, relations) for p in profiles], np.float32),
        np.array([reranker_weight(p) * (p.reranker == reranker) for p in profiles], np.float32),
    )


class Job(NamedTuple):
    """A search by several profiles at once, which share their models."""

    weights: Weights
    encoder: str | None
    reranker: str | None
    top_k: int
    allowed: Bools
    """The passages that a filter lets through; empty for no filter."""
