"""What a user's function returns for a question: reading it, and keeping it so as not to ask again.

LangChain's and LlamaIndex's objects are read by their attributes, so neither library is imported.
"""

import math
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any

import msgspec

from graphrag.errors import InputError
from graphrag.profiles.labels import CHUNK_MARK

_DOCUMENT_KEYS = "doc_id", "document_id", "source", "file_path", "file_name", "id"
"""Where a framework's metadata may name the document that a chunk was cut from."""
_REMEDY = 'return a list of ids, (id, score) pairs or {"id": ..., "text": ...}, best first'


class ReturnedHit(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    names: tuple[str, ...]
    """Its id or, for a framework's object, all that may be its document's."""
    score: float
    text: str | None = None
    start: int | None = None
    end: int | None = None


class Response(msgspec.Struct, frozen=True, array_like=True):
    request: str
    """Its key."""
    milliseconds: float
    hits: list[ReturnedHit]

    def has_chunks(self) -> bool:
        names = [hit.names for hit in self.hits]
        is_part = any(hit.text or hit.end or CHUNK_MARK in hit.names[0] for hit in self.hits)
        return is_part or len(set(names)) < len(names)


def read_hits(returned: Any, most: int, place: str) -> list[ReturnedHit]:
    """The first hits, in order. `place` is for an error."""
    if isinstance(returned, (str, bytes, Mapping, set)) or not isinstance(returned, Iterable):
        raise InputError(f"{place}: the search gave {type(returned).__name__}; {_REMEDY}")
    hits = []
    for rank, given in zip(range(1, most + 1), returned, strict=False):
        if (hit := _read_hit(given, 1 / rank)) is None:
            raise InputError(f"{place}: hit {rank} is {given!r:.80}; {_REMEDY}")
        hits.append(hit)
    return hits


def _read_hit(hit: Any, score: Any) -> ReturnedHit | None:
    if isinstance(hit, (tuple, list)) and len(hit) == 2:
        hit, score = hit
    elif not isinstance(hit, str):
        score = _field(hit, "score", default=score)
    if not (hasattr(score, "__float__") and math.isfinite(score)):
        return None
    if isinstance(hit, (str, Integral)):
        return ReturnedHit((str(hit),), float(score))

    hit = _field(hit, "node", default=hit)  # of LlamaIndex's NodeWithScore
    metadata = _field(hit, "metadata", default={})
    names = [_field(hit, "document", "id")]
    if _field(hit, "page_content", "node_id") is not None:
        named = (_field(metadata, key) for key in _DOCUMENT_KEYS)
        names = [_field(hit, "ref_doc_id"), *named, _field(hit, "id", "node_id")]
    elif not isinstance(names[0], (str, Integral)):
        names = [_field(hit, "id")]
    ids = tuple(str(name) for name in names if isinstance(name, (str, Integral, Path)))
    text = _field(hit, "text", "page_content")
    start = _field(hit, "start", "start_char_idx", default=_field(metadata, "start_index"))
    start, end = (
        int(at) if isinstance(at, Integral) else None for at in (start, _field(hit, "end"))
    )
    if not ids or not isinstance(text, str | None):
        return None
    return ReturnedHit(ids, float(score), text and _encodable(text), start, end)


def _field(value: Any, *names: str, default: Any = None) -> Any:
    """The first of these keys or attributes that it has."""
    for name in names:
        found = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
        if found is not None:
            return found
    return default


def _encodable(text: str) -> str:
    """A chunker that counts UTF-16 units can cut an emoji in half."""
    return text.encode(errors="replace").decode()


class ResponseStore:
    """A file for each profile and a line for each response, in a folder of its own."""

    def __init__(self, folder: Path, period: str) -> None:
        """Responses hold for one `period`, such as an iteration. Those of any other are dropped."""
        self._folder = folder.absolute() / period
        for other in self._folder.parent.glob("*"):
            if other != self._folder:
                shutil.rmtree(other, ignore_errors=True)

    def load(self, key: str) -> dict[str, Response]:
        """By request. A line that a kill cut short holds nothing."""
        path, responses = self._folder / key, {}
        for line in path.read_bytes().splitlines() if path.exists() else []:
            with suppress(msgspec.DecodeError):
                response = msgspec.json.decode(line, type=Response)
                responses[response.request] = response
        return responses

    def add(self, key: str, responses: Iterable[Response]) -> None:
        """In one write, so that several processes may add to a file."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / key).open("ab", buffering=0) as file:
            file.write(b"".join(b"\n" + msgspec.json.encode(response) for response in responses))

    def clear(self) -> None:
        shutil.rmtree(self._folder.parent, ignore_errors=True)
