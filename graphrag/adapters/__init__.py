"""The retriever as other frameworks want it. Each module needs the extra of its name."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from graphrag.model import Hit

DEFAULT_TOKENS = 1_000
DEFAULT_K = 10


def hit_metadata(hit: Hit, *fields: str) -> dict[str, Any]:
    """The document's metadata, the passage's place, and any further `fields` of the hit.

    A key of the document's that the hit also has gets `document_` in front.
    """
    names = ["id", "title", "heading", "table_header", "start", "end", *fields]
    own = {name: getattr(hit, name) for name in names}
    given = deepcopy(hit.metadata)  # later steps of a chain often write into it
    return {f"document_{key}" if key in own else key: value for key, value in given.items()} | own


def hit_size(length: int | None, max_tokens: int | None) -> dict[str, Any]:
    """The arguments of `Index.search` that size its hits. With neither given, there is a budget."""
    if length is None:
        return {"max_tokens": DEFAULT_TOKENS if max_tokens is None else max_tokens}
    return {"length": length} | ({} if max_tokens is None else {"max_tokens": max_tokens})


def stretch_ids(hits: Sequence[Hit]) -> list[str]:
    """The document's id, and for each further hit of that document its offset too: `faq.md#812`.

    Frameworks take two results with one id for the same text.
    """
    firsts = {hit.id: hit for hit in reversed(hits)}
    return [hit.id if firsts[hit.id] is hit else f"{hit.id}#{hit.start}" for hit in hits]
