"""The headings and tables of a text in light Markdown, which give each passage its context."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphrag.arrays import Ints, Strings, pack_pairs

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

    @staticmethod
    def place(document: int, offset: int) -> int:
        return document << 32 | offset
