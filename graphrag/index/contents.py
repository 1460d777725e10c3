"""The documents themselves, whole. Every format of a saved index keeps these arrays."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from graphrag.arrays import Ints, Strings
from graphrag.errors import InputError
from graphrag.model import Document, Relation


class _Details(msgspec.Struct, omit_defaults=True):
    entities: tuple[str, ...] = ()
    relations: tuple[Relation, ...] = ()
    links: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    anchor_texts: tuple[str, ...] = ()


_read_details = msgspec.json.Decoder(_Details).decode
_write_json = msgspec.json.Encoder(order="sorted").encode


class Contents(NamedTuple):
    ids: Strings
    titles: Strings
    owners: Ints
    """The document of each passage, in ascending order. Each has at least one."""
    texts: Strings
    """The text of each passage."""
    metadata: Strings
    """A JSON object for each document."""
    details: Strings
    """Another, with its remaining fields."""
    notes: Strings
    """What the reader had to say about the corpus."""

    @classmethod
    def of(
        cls, documents: Sequence[Document], owners: Ints, texts: list[str], notes: Sequence[str]
    ) -> "Contents":
        details = (
            _Details(d.entities, d.relations, d.links, d.aliases, d.anchor_texts) for d in documents
        )
        return cls(
            Strings.of([document.id for document in documents]),
            Strings.of([document.title for document in documents]),
            owners,
            Strings.of(texts),
            Strings.of_bytes(list(map(_metadata_json, documents))),
            Strings.of_bytes(list(map(_write_json, details))),
            Strings.of(notes),
        )

    def documents(self, numbers: Ints | None = None) -> list[Document]:
        numbers = np.arange(self.ids.size) if numbers is None else numbers
        rows: Iterable[tuple[Any, ...]] = zip(
            self.ids.take(numbers),
            self.titles.take(numbers),
            self.texts.join(*self.passage_ranges(numbers)),
            self.metadata_of(numbers),
            map(_read_details, self.details.take(numbers)),
            strict=True,
        )
        return [
            Document(id_, title, text, metadata=metadata, **msgspec.structs.asdict(details))
            for id_, title, text, metadata, details in rows
        ]

    def metadata_of(self, numbers: Ints) -> list[dict[str, Any]]:
        return msgspec.json.decode(f"[{','.join(self.metadata.take(numbers))}]")

    def passage_ranges(self, numbers: Ints) -> tuple[Ints, Ints]:
        """Each document's first passage, and the one after its last."""
        numbers = numbers.astype(self.owners.dtype)
        return self.owners.searchsorted(numbers), self.owners.searchsorted(numbers, side="right")


def _metadata_json(document: Document) -> bytes:
    try:
        return _write_json(document.metadata)
    except (TypeError, ValueError) as error:
        raise InputError(
            f'document "{document.id}": its metadata cannot be stored ({error}); '
            "use strings, numbers, lists and dicts"
        ) from error
