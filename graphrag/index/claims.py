"""The names that come with a document rather than out of its text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from graphrag.model import Document, plain_key
from graphrag.text.passages import PASSAGE_CHARACTERS

BUILT_IN_RELATIONS = ("mentions", "shares", "links_to")
MENTIONS, SHARES, LINKS_TO = BUILT_IN_RELATIONS
LONGEST_NAMING_TITLE = 7
"""Words. A longer title describes its document, and no part of it is the document's name."""

_QUALIFIER = re.compile(r"\([^()]*\)\s*$")
_ACRONYM = re.compile(r"\(\s*([A-Z][A-Za-z0-9]*[A-Z])\s*\)")
_TICKET = re.compile(r"[A-Z]{2,}-\d{2,}(?=[ :])")
_LONGEST_HANDLE = 40  # characters
_MOST_ANCHORS = 8


class Claim(Struct, frozen=True, gc=False):
    document: int
    name: str
    subject: float = 0.0
    """How sure a sign the name is of this very document; 0 for a name that it only holds."""
    relation: str = MENTIONS
    is_target: bool = False
    """The target of a relation comes right after its source."""
    offset: int = 0
    """Where in a long document's text it belongs."""


def without_qualifier(title: str) -> str:
    """As `Mercury` for `Mercury (planet)`."""
    return _QUALIFIER.sub("", title).rstrip() if "(" in title else title


def claims(documents: Sequence[Document]) -> Iterator[Claim]:
    """Titles and their aliases, given entities, the ends of relations, and links."""
    handles = _link_handles(documents)
    anchors = {d.id: d.anchor_texts[:_MOST_ANCHORS] for d in documents if d.id in handles}
    for number, document in enumerate(documents):
        for alias, certainty in _aliases(document):
            yield Claim(number, alias, certainty)
        if document.id in handles:
            yield Claim(number, handles[document.id], 1.0)
        text = document.text.lower() if len(document.text) > PASSAGE_CHARACTERS else ""
        for entity in document.entities:
            yield Claim(number, entity, offset=_first_place(text, entity))
        for relation in document.relations:
            kind = plain_key(relation.type) or MENTIONS
            offset = _first_place(text, relation.target, relation.source)
            yield Claim(number, relation.source, relation=kind, offset=offset)
            yield Claim(number, relation.target, relation=kind, is_target=True, offset=offset)
        for target in document.links:
            if target in handles:
                offset = _first_place(text, handles[target], *anchors[target])
                yield Claim(number, handles[target], relation=LINKS_TO, offset=offset)


def _first_place(text: str, *names: str) -> int:
    """Where a text in lower case has the first of these names that it has at all; or 0."""
    places = (text.find(name.lower()) for name in names) if text else ()
    return next((place for place in places if place >= 0), 0)


def _link_handles(documents: Sequence[Document]) -> dict[str, str]:
    """The name by which each linked document is reached: its title, or else its id."""
    linked = {target for document in documents for target in document.links}
    targets = [document for document in documents if document.id in linked]
    titles = Counter(document.title.casefold() for document in documents) if linked else Counter()
    return {
        d.id: d.title
        if titles[d.title.casefold()] == 1 and 3 < len(d.title) <= _LONGEST_HANDLE
        else d.id
        for d in targets
    }


def _aliases(document: Document) -> Iterator[tuple[str, float]]:
    """The names that a document goes by, each with how sure a sign it is."""
    title = document.title
    if not title:
        return
    yield title, 1.0
    plain = without_qualifier(title)
    if plain != title:
        yield plain, 0.9
    if ("," in plain or ":" in plain) and plain.count(" ") < LONGEST_NAMING_TITLE:
        yield re.split("[,:]", plain)[0], 0.6
    if plain.count(" ") > 1 and plain.startswith(("The ", "A ", "An ")):
        yield plain.partition(" ")[2], 0.8
    if " " not in plain and plain.isascii() and not (plain.isalpha() and plain[1:].islower()):
        yield re.sub("[-_]", "", plain.lower()), 0.9  # "youtube" for "YouTube"
    if ticket := _TICKET.match(title):
        yield ticket[0], 0.8
    if acronym := _ACRONYM.search(f"{title} {document.text[: len(title) + 24]}"):
        yield acronym[1], 0.7
