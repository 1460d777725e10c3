"""The headings and tables of a text in light Markdown, which give each passage its context."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphrag.index.arrays import Ints, pack_pairs
from graphrag.index.strings import Strings

LONGEST_CONTEXT = 500  # characters of a heading, or of a table's header
_UNDERLINES = "=-~^"
_ROW = r"[^|\n]*+\|.*+"  # possessive, as is all that could backtrack along a line
_BLOCK = re.compile(
    r"^(?:(?P<fence>`{3,}+(?=[^`\n]*+$)|~~~(?=\w*+\r?$)).*+(?s:.*?)(?:\n(?P=fence)|\Z)"
    r"|(?P<hashes>#{1,6})[ \t]++(?P<heading>\S.*)"
    rf"|(?P<header>{_ROW})\n(?={_ROW})[ |:]*+-[- |:]*+\r?$(?P<rows>(?:\n{_ROW})*+)"
    rf"|(?P<underlined>\w.*+)\n(?P<line>[{re.escape(_UNDERLINES)}])(?P=line){{2,}}+[ \r]*+$)",
    re.MULTILINE,
)


class Section(NamedTuple):
    """The context that holds from `start` up to the next section."""

    start: int
    headings: tuple[str, ...]
    """Outermost first."""
    table_header: str = ""
    is_heading: bool = False


def find_sections(text: str) -> list[Section]:
    sections = [Section(0, ())]
    levels: dict[int, str] = {}
    for block in _BLOCK.finditer(text) if "\n" in text else ():
        if block["header"]:
            headings, header = sections[-1].headings, block["header"].strip()[:LONGEST_CONTEXT]
            sections += [Section(block.start("rows"), headings, header)]
            sections += [Section(block.end(), headings)]
        elif not block["fence"]:
            level = len(block["hashes"] or "") or 1 + _UNDERLINES.index(block["line"])
            levels = {above: heading for above, heading in levels.items() if above < level}
            levels[level] = (block["heading"] or block["underlined"]).strip()[:LONGEST_CONTEXT]
            sections.append(Section(block.start(), tuple(levels.values()), is_heading=True))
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
