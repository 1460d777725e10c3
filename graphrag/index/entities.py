"""A corpus's entities: the names that come with its documents, and those spotted in their text.

A title is such a name, unless the corpus reads like a manual, whose titles describe topics.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from graphrag.arrays import Ints, Keys, Strings, distinct, lookup, read_only, row_offsets
from graphrag.model import Document, plain_key
from graphrag.text.names import Lexicon, Spans, name_keys, nameable, spot_names
from graphrag.text.passages import PASSAGE_CHARACTERS
from graphrag.text.tokens import Places, Tokens, tokenize
from graphrag.text.words import JOINERS, STOP_WORDS, Words

BUILT_IN_RELATIONS = ("mentions", "shares", "links_to")
MENTIONS, SHARES, LINKS_TO = BUILT_IN_RELATIONS
LONGEST_NAMING_TITLE = 7
"""Words. A longer title describes its document, and no part of it is the document's name."""

_QUALIFIER = re.compile(r"\([^()]*\)\s*$")
_ACRONYM = re.compile(r"\(\s*([A-Z][A-Za-z0-9]*[A-Z])\s*\)")
_TICKET = re.compile(r"[A-Z]{2,}-\d{2,}(?=[ :])")
_LONGEST_HANDLE = 40  # characters
_MOST_ANCHORS = 8


class GivenName(Struct, frozen=True, gc=False):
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


def given_names(documents: Sequence[Document]) -> Iterator[GivenName]:
    """Titles and their aliases, given entities, the ends of relations, and links."""
    handles = _link_handles(documents)
    anchors = {d.id: d.anchor_texts[:_MOST_ANCHORS] for d in documents if d.id in handles}
    for number, document in enumerate(documents):
        for alias, certainty in _aliases(document):
            yield GivenName(number, alias, certainty)
        if document.id in handles:
            yield GivenName(number, handles[document.id], 1.0)
        text = document.text.lower() if len(document.text) > PASSAGE_CHARACTERS else ""
        for entity in document.entities:
            yield GivenName(number, entity, offset=_first_place(text, entity))
        for relation in document.relations:
            kind = plain_key(relation.type) or MENTIONS
            offset = _first_place(text, relation.target, relation.source)
            yield GivenName(number, relation.source, relation=kind, offset=offset)
            yield GivenName(number, relation.target, relation=kind, is_target=True, offset=offset)
        for target in document.links:
            if target in handles:
                offset = _first_place(text, handles[target], *anchors[target])
                yield GivenName(number, handles[target], relation=LINKS_TO, offset=offset)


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


class Names(NamedTuple):
    keys: Keys
    prefixes: Keys
    spellings: Strings


def usable_names(given_names: Sequence[GivenName], words: Words) -> tuple[list[GivenName], Names]:
    """Those that can be names, and their keys and spellings."""
    tokens, _ = tokenize([given_name.name for given_name in given_names], words)
    spans = Spans(tokens.starts[:-1], np.diff(tokens.starts))
    usable = nameable(tokens, spans).tolist()
    kept = [
        replace(given_name, is_target=False)
        if given_name.is_target and not usable[at - 1]
        else given_name
        for at, given_name in enumerate(given_names)
        if usable[at]
    ]
    keys, prefixes = name_keys(tokens, spans.where(np.flatnonzero(usable)))
    return kept, Names(keys, prefixes, Strings.of([given_name.name for given_name in kept]))


def spotted_names(tokens: Tokens, places: Places, texts: Sequence[str]) -> Names:
    spans = spot_names(tokens)
    keys, prefixes = name_keys(tokens, spans)
    keys, first = np.unique(keys, return_index=True)
    starts, lengths = spans.where(first)
    written = zip(
        tokens.texts[starts].tolist(),
        places.starts[starts].tolist(),
        places.ends[starts + lengths - 1].tolist(),
        strict=True,
    )
    spellings = [" ".join(texts[text][start:end].split()) for text, start, end in written]
    return Names(keys, prefixes, Strings.of(spellings))


def build_lexicon(given: Names, spotted: Sequence[Names]) -> tuple[Lexicon, Strings]:
    """Every name once, spelled as it was first met."""
    keys, prefixes, spellings = zip(given, *spotted, strict=True)
    names, first = np.unique(np.concatenate(keys), return_index=True)
    leading = distinct(np.concatenate(prefixes))
    arrays = (
        names,
        leading,
        _buckets(leading),
        lookup(names, leading).astype(np.int32),
        first < len(given.keys),
    )
    return Lexicon._make(map(read_only, arrays)), Strings.joined(spellings).select(first)


def _buckets(keys: Keys) -> Ints:
    """Keys are hashes, so with twice as many buckets most have one to themselves."""
    count = 2 * len(keys) + 1
    return row_offsets((keys >> 32).astype(np.int64) * count >> 32, count).astype(np.int32)


ENTRY, THING_IN_MANUAL, TOPIC_IN_MANUAL = range(3)
_TOPICS_OF_A_MANUAL = 1 / 3  # the least share of its pages
_SHORTEST_DESCRIPTION = 3  # words


def page_kinds(documents: Sequence[Document]) -> list[int]:
    """Among titles that are names, the few that look like descriptions are likely names too."""
    topics = [_describes_topic(document.title) for document in documents]
    if sum(topics) < _TOPICS_OF_A_MANUAL * len(topics):
        return [ENTRY] * len(topics)
    return [TOPIC_IN_MANUAL if is_topic else THING_IN_MANUAL for is_topic in topics]


def _describes_topic(title: str) -> bool:
    """As "Changing the picture size" does, and "Bank of England" does not."""
    words = without_qualifier(title).split()
    if len(words) < _SHORTEST_DESCRIPTION or title.islower():
        return False
    is_prose = any(len(word) > 3 and word.islower() and word not in STOP_WORDS for word in words)
    is_task = words[0].endswith("ing") and words[1].lower() in STOP_WORDS - JOINERS
    return is_prose or is_task or len(words) > LONGEST_NAMING_TITLE or title.endswith("?")
