"""Users' text and figures, made fit for a terminal or for Markdown."""

import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, chop_cells, set_cell_size

from graphrag.errors import printable
from graphrag.model import EvidencePath, Query

WIDTH = 100
Item = tuple[str, Sequence[tuple[str, str]]]
"""An entry of a list, with steps below it: what each is for, and its command if it has one."""

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#@!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_MENTION = re.compile(r"(?i)(?:(?<!\w)@|#(?=\d)|\bGH-(?=\d))(?=\w)")
"""GitHub finds these after it has read the Markdown, so a backslash does not stop it."""


def markdown(text: str) -> str:
    inert = _MENTION.sub("\\g<0>\N{WORD JOINER}", printable(text))
    return _MARKUP.sub(lambda found: "\\" + found[0], inert)


def markdown_table(rows: Sequence[Sequence[str]]) -> list[str]:
    heading, *others = (f"| {' | '.join(map(markdown, row))} |" for row in rows)
    return [heading, f"|{' --- |' * len(rows[0])}", *others]


def query_line(query: Query) -> str:
    return f"{query.label} | cluster={query.cluster or '-'} | tags={','.join(query.tags) or '-'}"


def percent(share: float) -> str:
    """Only a whole is 100%, and only nothing is 0%."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def number(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def interval(bounds: tuple[float, float]) -> str:
    return "{:+.3f} to {:+.3f}".format(*bounds)


def counts(amounts: dict[str, int]) -> str:
    return ",".join(f"{name}:{amount}" for name, amount in amounts.items()) or "none"


def trail(path: EvidencePath) -> str:
    """As `[mentions: Ada] d1 -[depends_on: Redis]-> d2 + d3`, where `+` joins without a link."""
    text = ""
    for step in path:
        tie = f"[{step.relation}: {step.via}]" if step.via else ""
        if text:
            text += f" -{tie}-> {step.id}" if tie else f" + {step.id}"
        else:
            text = f"{tie} {step.id}".lstrip()
    return text


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Aligned lines. A column that holds only dashes below its heading is left out."""
    columns = [list(map(printable, column)) for column in zip(*rows, strict=True)]
    columns = [column for column in columns if set(column[1:]) != {"-"}]
    padded = []
    for column in columns:
        sizes = list(map(cell_len, column))
        width = max(sizes)
        padded.append(
            [cell + " " * (width - size) for cell, size in zip(column, sizes, strict=True)]
        )
    return [("  " + "  ".join(row)).rstrip() for row in zip(*padded, strict=True)]


def fold(text: str, width: int = WIDTH, indent: str = "") -> list[str]:
    """Wrap at spaces to `width` cells. Later lines hang two cells further in."""
    lines = [indent]
    for word in printable(text).split(" "):
        for part in chop_cells(word, width - len(indent) - 2):
            if not lines[-1].strip():
                lines[-1] += part
            elif cell_len(f"{lines[-1]} {part}") <= width:
                lines[-1] += f" {part}"
            else:
                lines.append(f"{indent}  {part}")
    return lines


def section(heading: str, items: Iterable[str | Item]) -> list[str]:
    """A heading over its folded items; nothing where there are none."""
    lines = []
    for text, steps in map(as_item, items):
        lines += fold(text, indent="  ")
        for purpose, command in steps:  # a command is never folded, so that it can be copied
            lines += fold(purpose, indent="    ") + [f"      {printable(command)}"] * bool(command)
    return ["", heading, *lines] if lines else []


def markdown_list(items: Iterable[str | Item]) -> str:
    lines = []
    for text, steps in map(as_item, items):
        lines.append(f"- {markdown(text)}")
        for purpose, command in steps:
            fence = "`" * (command.count("`") + 1)
            code = f" {fence} {printable(command)} {fence}" if command else ""
            lines.append(f"  - {markdown(purpose)}{code}")
    return "\n".join(lines)


def as_item(item: str | Item) -> Item:
    return (item, ()) if isinstance(item, str) else item


def clip(text: str, width: int) -> str:
    text = printable(text)
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
