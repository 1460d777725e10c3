"""Users' text wrapped for a terminal, with the words that match a question in bold."""

import re
from collections.abc import Callable

from rich.cells import cell_len, chop_cells

from graphrag.errors import printable

Marker = Callable[[str], list[tuple[int, int]]]
"""Gives the start and end of each stretch of a text that should stand out."""

_BOLD, _PLAIN = "\x1b[1m", "\x1b[0m"


def marked_lines(
    text: str, width: int, indent: str, marker: Marker | None, lead: str = ""
) -> list[str]:
    """Wrap at spaces. Control characters are escaped first, so the only escapes left are ours."""
    lead, text = printable(lead), printable(text)
    spans = [(len(lead) + start, len(lead) + end) for start, end in marker(text)] if marker else []
    room, rows = width - cell_len(indent), [""]
    for word in re.findall(r"[^ ]+ *| +", lead + text):
        for part in [word] if cell_len(word.rstrip()) <= room else chop_cells(word, room):
            if rows[-1] and cell_len((rows[-1] + part).rstrip()) > room:
                rows.append("")
            rows[-1] += part
    lines, origin = [], 0
    for row in rows:
        line = row.rstrip()
        for start, end in reversed(spans):
            start, end = max(start - origin, 0), min(end - origin, len(row.rstrip()))
            if start < end:
                line = f"{line[:start]}{_BOLD}{line[start:end]}{_PLAIN}{line[end:]}"
        lines.append(indent + line)
        origin += len(row)
    return lines


def unmarked(line: str) -> str:
    return line.replace(_BOLD, "").replace(_PLAIN, "")
