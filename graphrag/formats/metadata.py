"""The fields of a document that nothing else reads, as values that JSON can hold."""

import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import Any

from graphrag.formats.fields import field_key, whole_characters
from graphrag.formats.syntax import Literal

VECTOR_LENGTH = 32  # a list of this many fractions is an embedding, whatever its name
_VECTOR_NAME = re.compile("(?i)embedding|vector")
_DEPTH = 16


def metadata_of(fields: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """Keys stay as written. The fields of one named `metadata` join the others."""
    own, nested = {}, {}
    for key, written in fields:
        name = whole_characters(str(key).strip())
        value = _json_value(name, _parsed(written), _DEPTH)
        if isinstance(value, dict) and field_key(name) == "metadata":
            nested = value
        elif name and value not in (None, "", [], {}):
            own[name] = value
    return {key: value for key, value in nested.items() if value is not None} | own


def is_vector(name: str, value: Any) -> bool:
    if not isinstance(value, list) or not value or not isinstance(value[0], (float, int, Literal)):
        return False
    is_long = len(value) >= VECTOR_LENGTH
    return bool(_VECTOR_NAME.search(name)) or (is_long and any("." in str(n) for n in value))


def _parsed(cell: Any) -> Any:
    """A list or a map that was written into one cell as JSON."""
    if isinstance(cell, str) and cell[:1] + cell[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _json_value(name: str, value: Any, depth: int) -> Any:
    """None for what is left out: embeddings, bytes, and whatever lies deeper than `depth`."""
    if isinstance(value, Literal):
        value = json.loads(value.lower())
    if isinstance(value, str):
        return whole_characters(value.strip())
    if value is None or isinstance(value, bytes) or not depth or is_vector(name, value):
        return None
    if isinstance(value, int):
        return value if value.bit_length() < 64 else str(value)
    if isinstance(value, (float, Decimal)):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list):
        return [_json_value(name, item, depth - 1) for item in value]
    if isinstance(value, dict):
        named = ((whole_characters(str(key)), item) for key, item in value.items())
        return {key: _json_value(key, item, depth - 1) for key, item in named}
    return value.isoformat() if isinstance(value, (date, time)) else str(value)
