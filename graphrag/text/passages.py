"""Cutting documents into passages: the unit that is indexed, and that a hit shows."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from graphrag.model import Document
from graphrag.text.outline import Section

PASSAGE_CHARACTERS = 2_000
_MOST_OTHER_NAMES = 1_000  # characters of a document's aliases and anchor texts
_LAST_BREAK = re.compile(r"(?s).*\n\s*\n|.*(?:[.!?]\s|[。\n])|.*\s")
_START = attrgetter("start")


class Fields(NamedTuple):
    """What is indexed of one passage."""

    title: str
    context: str
    """The headings above it, and the header of the table that it starts in."""
    other_names: str
    """Its document's aliases and anchor texts, if it is the first passage."""
    text: str


TITLE, CONTEXT, OTHER_NAMES, TEXT = range(len(Fields._fields))


def split_document(document: Document, sections: Sequence[Section]) -> Iterator[tuple[int, Fields]]:
    """Each passage's start, and its fields. The texts, end to end, are the document's."""
    names = dict.fromkeys([*document.aliases, *document.anchor_texts])
    other_names = "\n\n".join(name for name in names if name != document.title)[:_MOST_OTHER_NAMES]
    if len(document.text) <= PASSAGE_CHARACTERS and len(sections) == 1:  # the usual case
        yield 0, Fields(document.title, "", other_names, document.text)
        return
    start = 0
    for end in _ends(document.text, sections):
        section = sections[bisect_right(sections, start, key=_START) - 1]
        above = [*section.headings, section.table_header]
        context = "\n\n".join(line for line in above if line and line != document.title)
        yield start, Fields(document.title, context, other_names, document.text[start:end])
        start, other_names = end, ""


def _ends(text: str, sections: Sequence[Section]) -> Iterator[int]:
    """Parts of about equal length, cut before a heading, or else after a paragraph or sentence."""
    start = 0
    while (left := len(text) - start) > PASSAGE_CHARACTERS:
        even_share = left // -(-left // PASSAGE_CHARACTERS)
        earliest = start + even_share // 2
        latest = start + min(even_share * 5 // 4, PASSAGE_CHARACTERS)
        low, high = (bisect_right(sections, at, key=_START) for at in (earliest, latest))
        headings = [
            sections[at].start
            for at in range(low, high)
            if sections[at].is_heading and not _is_bare(text, sections[at - 1], sections[at].start)
        ]
        if headings:
            start = headings[-1]
        else:
            found = _LAST_BREAK.match(text, start + even_share * 3 // 4, latest)
            start = found.end() if found else latest
        yield start
    yield len(text)


def _is_bare(text: str, section: Section, end: int) -> bool:
    """Whether the section is only a heading, which should stay with the one below it."""
    return section.is_heading and "\n" not in text[section.start : end].rstrip("=-~^\r\n ")
