"""Profiles of earlier releases, which may name signals that no longer exist.

Such a profile is read as it is, so that its file and its fingerprint stay the same.
"""

import logging
from functools import cache

from graphrag.errors import printable

RETIRED_SIGNALS = (
    *("lead", "context", "mutual", "bridge", "fresh", "unlinked"),
    *("own_named", "own_words", "own_window", "heading", "breadth"),
)


@cache
def note_retired_signals(place: str, names: tuple[str, ...]) -> None:
    """Once in a process for each profile."""
    logging.getLogger(__name__).warning(
        "note: %s: these signals were retired and have no effect: %s; take them out, or tune again",
        printable(place),
        ", ".join(names),
    )
