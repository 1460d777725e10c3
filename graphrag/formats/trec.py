"""Run files, and how TREC's formats write a name.

White space separates their fields, so inside a label or an id it is written as in a URL: `%20`.
"""

import gc
import logging
import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

_UNSAFE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufeff]|%(?=[0-9A-Fa-f]{2})|^#")


def escape(name: str) -> str:
    return _UNSAFE.sub(lambda found: quote(found[0]), name)


def unescape(field: str) -> str:
    """Undo `escape`. A field that it could not have written, such as most URLs, stays as it is."""
    name = unquote(field)
    return name if name == field or escape(name) == field else field


def resolve(field: str, known: Container[str]) -> str:
    """As `unescape`, unless only the field as it stands is a known name."""
    name = unescape(field)
    return field if name not in known and field in known else name


def read_ranked(path: Path, notes: list[str] | None = None) -> dict[str, list[tuple[str, float]]]:
    """By query label, each hit's id and score, best first; all three as the file writes them.

    Where the file's ranks and scores disagree, a note says which were followed. It is added to
    `notes`, or else logged as a warning.
    """
    from graphrag.formats.run_lines import read_hits
    from graphrag.formats.run_order import best_first

    hits, doubt = best_first(read_hits(path))
    if doubt and notes is not None:
        notes.append(f"{path.name}: {doubt}")
    elif doubt:
        logging.getLogger("graphrag").warning("%s: %s", path, doubt)
    with _no_collection():
        pairs = list(zip(hits["id"].to_list(), hits["score"].to_list(), strict=True))
    ranked, start = {}, 0
    for length, label in hits["label"].rle().struct.unnest().iter_rows():
        ranked[label] = pairs[start : start + length]
        start += length
    return ranked


@contextmanager
def _no_collection() -> Iterator[None]:
    """So many new tuples would set off the garbage collector again and again, to no end."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
