"""The names of the signals that a score is made of, and the check of a profile against them.

A path is a chain of steps, and each step adds one passage. A hit's score is the weighted sum of
the *step* signals along its best path, and of its *own* signals. docs/signals.md describes each.
"""

from collections.abc import Mapping
from difflib import get_close_matches
from numbers import Real

from graphrag.errors import InputError
from graphrag.migrations.profile import RETIRED_SIGNALS, note_retired_signals
from graphrag.model import PARTS, Profile

GROUPS = {
    "edge": ("named", "names", "both_named"),
    "path": ("forward", "arrival", "back", "rare"),
    "coverage": ("words", "sentence", "meaning", "second", "third", "fourth"),
    "own": (
        *("own_meaning", "document", "topic", "title", "whole_title", "phrases"),
        *("copy", "no_text"),
    ),
}
"""Three groups of step signals, each named for its part; and the own signals, of coverage."""
SIGNALS = tuple(signal for group in GROUPS.values() for signal in group)
"""Costs are recorded as negative amounts, so that no weight is below 0."""

RERANKER = "reranker"
"""One more signal of the coverage part, which only the best hits get, once they are ranked."""
MULTIPLIERS = {"weights": PARTS, "signals": (*SIGNALS, RERANKER), "relation_weights": None}
"""A profile's dicts of multipliers, and the keys that each may have, if that is fixed."""
LARGEST_WEIGHT = 1e9
"""Three multipliers of this size still give a score that 32 bits can hold."""


def check_profile(profile: Profile) -> None:
    """Raise `InputError` for an unknown part or signal, or a weight that is no fit multiplier."""
    place = profile.path or profile.name
    for field, known in MULTIPLIERS.items():
        weights = getattr(profile, field)
        if not isinstance(weights, Mapping):
            raise InputError(f'{place}: "{field}" is {weights!r}; give a number for each name')
        for key, weight in weights.items():
            if field == "signals" and key in RETIRED_SIGNALS:
                note_retired_signals(place, tuple(filter(weights.__contains__, RETIRED_SIGNALS)))
            elif not isinstance(key, str) or (known and key not in known):
                likely = get_close_matches(str(key), known or (), 1) or known or ["a string"]
                raise InputError(
                    f'{place}: "{field}" has the unknown key "{key}"; use {", ".join(likely)}'
                )
            if not (isinstance(weight, Real) and 0 <= float(weight) <= LARGEST_WEIGHT):
                raise InputError(
                    f'{place}: "{field}" gives "{key}" the weight {weight!r}; '
                    f"use a number from 0 to {LARGEST_WEIGHT:,.0f}"
                )
