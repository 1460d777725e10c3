"""The retriever as other frameworks want it. Each module needs the extra of its name."""

from copy import deepcopy
from typing import Any

from graphrag.model import Hit


def hit_metadata(hit: Hit, *fields: str) -> dict[str, Any]:
    """The document's metadata, the passage's place, and any further `fields` of the hit.

    A key of the document's that the hit also has gets `document_` in front.
    """
    names = ["id", "title", "heading", "table_header", "start", "end", *fields]
    own = {name: getattr(hit, name) for name in names}
    given = deepcopy(hit.metadata)  # later steps of a chain often write into it
    return {f"document_{key}" if key in own else key: value for key, value in given.items()} | own
