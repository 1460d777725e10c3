"""Cutting documents into passages, which are the unit that is indexed.

The headings and tables of a text in light Markdown give each passage its context.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from graphrag.arrays import Ints, Strings, pack_pairs
from graphrag.model import Document

LONGEST_CONTEXT = 500  # characters of a heading, or of a table's header
_UNDERLINES = "=-~^"
_ROW = r"[^|\n]*+\|.*+"  # possessive, as is all that could backtrack along a line
_BLOCK = re.compile(  # It starts with a line break, since a search for that is fast.
    r"\n(?:(?P<hashes>#{1,6})[ \t]++(?P<heading>\S.*)"
    rf"|(?=[ :-]*+\|)[ |:]*+-[- |:]*+\r?$(?=(?P<rows>(?:\n{_ROW})*+))"
    rf"|(?P<line>[{re.escape(_UNDERLINES)}])(?P=line){{2,}}+[ \r]*+$"
    r"|```|~~~)",
    re.MULTILINE,
)
"""A heading, the rule below a table's header, the rule below a heading, or perhaps a fence."""
_FENCED = re.compile(
    r"\n(?P<fence>`{3,}+(?=[^`\n]*+$)|~~~(?=\w*+\r?$)).*+(?:\n(?!(?P=fence)).*+)*+(?:\n.)?",
    re.MULTILINE,
)
_WORD = re.compile(r"\w")


class Section(NamedTuple):
    """The context that holds from `start` up to the next section."""

    start: int
    headings: tuple[str, ...]
    """Outermost first."""
    table_header: str = ""
    is_heading: bool = False


def find_sections(text: str) -> list[Section]:
    sections, end = [Section(0, ())], 0
    levels: dict[int, str] = {}
    lines = f"\n{text}" if "\n" in text else ""  # a line break's place is its line's in `text`
    while block := _BLOCK.search(lines, end):
        start = lines.rfind("\n", end, block.start())  # of the line above, unless a block took it
        above, end = lines[start + 1 : block.start()] if start >= 0 else "", block.end()
        if block["rows"] is not None and "|" in above:
            headings, end = sections[-1].headings, block.end("rows")
            sections += [Section(block.end() - 1, headings, above.strip()[:LONGEST_CONTEXT])]
            sections += [Section(end - 1, headings)]
        elif block["hashes"] or (block["line"] and _WORD.match(above)):
            level = len(block["hashes"] or "") or 1 + _UNDERLINES.index(block["line"])
            levels = {outer: heading for outer, heading in levels.items() if outer < level}
            levels[level] = (block["heading"] or above).strip()[:LONGEST_CONTEXT]
            start = block.start() if block["hashes"] else start
            sections.append(Section(start, tuple(levels.values()), is_heading=True))
        elif fenced := _FENCED.match(lines, block.start()):
            end = fenced.end()
    return sections


class Outline(NamedTuple):
    """Every document's sections, in order."""

    places: Ints
    """Each one's document and start, packed."""
    headings: Strings
    table_headers: Strings

    @classmethod
    def of(cls, sections: Sequence[Sequence[Section]]) -> "Outline":
        owners = np.repeat(np.arange(len(sections)), list(map(len, sections)))
        flat = [section for own in sections for section in own]
        return cls(
            pack_pairs(owners, np.array([section.start for section in flat], np.int64)),
            Strings.of([section.headings[-1] if section.headings else "" for section in flat]),
            Strings.of([section.table_header for section in flat]),
        )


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
