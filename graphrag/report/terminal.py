"""Hits in a terminal: for `graphloop search`, and side by side for `graphloop explain`."""

import re
from collections.abc import Callable, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from graphrag.errors import printable, some
from graphrag.model import PARTS, Diagnosis, Hit, Passage, Query, Sweep
from graphrag.report.layout import WIDTH, clip, fold, query_line, trail

Marker = Callable[[str], list[tuple[int, int]]]
"""Gives the start and end of each stretch of a text that should stand out."""

_BOLD, _PLAIN = "\x1b[1m", "\x1b[0m"
_COLUMN = (WIDTH - 2) // 2
_INDENT = "   "


def hit_lines(
    rank: int, hit: Hit, width: int = WIDTH, mark: str = "", marker: Marker | None = None
) -> list[str]:
    """The hit's score, its path with the sentences that make its links, and its passage."""
    title = "" if hit.title == hit.id else hit.title
    lines = fold(f"{rank}. {mark}{hit.id}" + f" ({clip(title, width)})" * bool(title), width)
    if hit.evidence:
        parts = f"edge {hit.edge:.2f} + path {hit.path:.2f} + coverage {hit.coverage:.2f}"
        parts += f" (reranker {hit.reranker:.2f})" if hit.reranker else ""
        lines += [f"{_INDENT}{hit.score:.2f} = {parts}", *fold(trail(hit.evidence), width, _INDENT)]
    else:
        lines += [f"{_INDENT}{hit.score:.3f}"]
    for step in hit.evidence[1:]:
        if step.sentence:
            lead = f"link in {step.sentence_in}: "
            lines += marked_lines(" ".join(step.sentence.split()), width, _INDENT, marker, lead)
    if hit.corrections:
        read = ", ".join(f'"{typed}" as "{found}"' for typed, found in hit.corrections)
        lines += fold(f"read {read}", width, _INDENT)
    return lines + passage_lines(hit, width, marker)


def passage_lines(
    passage: Passage | Hit, width: int = WIDTH, marker: Marker | None = None
) -> list[str]:
    """The heading, the table's header and the text, behind a bar that no line of ours has."""
    heading = marked_lines(passage.heading, width, _INDENT, marker, "§ ") if passage.heading else []
    rows = [passage.table_header, *passage.text.replace("\r\n", "\n").split("\n")]
    bar = f"{_INDENT}│ "
    return heading + [
        line
        for row in filter(str.strip, rows)
        for line in marked_lines(row.rstrip().expandtabs(4), width, bar, marker)
    ]


def hits_of(sweep: Sweep, profile: str, query: int) -> list[Hit]:
    """One query's hits. Those of any retriever but the graph have no path, and parts of 0."""
    return [
        Hit(
            id=row["document"],
            title=sweep.titles[row["document"]],
            score=row["score"],
            edge=row["edge"] or 0,
            path=row["path"] or 0,
            coverage=row["coverage"] or 0,
            evidence=() if row["steps"] is None else sweep.paths[row["steps"]],
            text=row["text"] or "",
            start=row["start"] or 0,
            end=row["end"] or 0,
        )
        for row in sweep.hits_of(profile, query).iter_rows(named=True)
    ]


def side_by_side(
    query: Query,
    names: Sequence[str],
    sides: Sequence[list[Hit]],
    stars: Sequence[list[bool]],
    reasons: list[str],
    marker: Marker | None = None,
) -> list[str]:
    asked = [*(f"earlier: {turn}" for turn in query.history), query.query]
    asked += [f"where {field} is {value}" for field, value in query.where.items()]
    lines = [line for text in (query_line(query), *asked) for line in fold(text)]
    lines += [f"reasons: {', '.join(reasons)}", ""]
    columns = [
        [[clip(name, _COLUMN), "-" * _COLUMN]] for name in (f"{names[0]} (baseline)", names[1])
    ]
    for column, hits, starred in zip(columns, sides, stars, strict=True):
        for rank, (hit, is_starred) in enumerate(zip(hits, starred, strict=True), 1):
            column.append(hit_lines(rank, hit, _COLUMN, "* " * is_starred, marker))
        column += [] if hits else [["no results"]]
    for blocks in zip_longest(*columns, fillvalue=[]):
        for left, right in zip_longest(*blocks, fillvalue=""):
            padding = " " * (_COLUMN - cell_len(unmarked(left)))
            lines.append(f"{left}{padding}  {right}".rstrip())
    return lines + (
        ["", f"* {'has evidence' if query.evidence else 'relevant'}"] if query.relevant else []
    )


def why_missed(found: Diagnosis, hits: list[Hit], searched: bool) -> list[str]:
    """`searched` is false for any retriever but the graph: others don't say what they left out."""
    name = f"missed {found.id}" + (f" ({found.title})" if found.title else "")
    if not found.in_corpus:
        return fold(f"{name}: it is not in the corpus, so the label may be wrong")
    if found.rank and found.rank <= len(hits):
        why = f"it would rank {found.rank}, but starts no path at this top-k, and none leads to it"
    elif found.hit and hits:
        last = hits[-1]
        gaps = {part: getattr(last, part) - getattr(found.hit, part) for part in PARTS}
        why = (
            f"it ranks {found.rank}, {last.score - found.hit.score:.2f} behind the last hit, "
            f"mostly on {max(gaps, key=gaps.__getitem__)}; "
            f"its best path is {trail(found.hit.evidence)}"
        )
    elif not searched:
        why = "the profile does not rank it this high"
    elif found.matched_words:
        why = "it matches too weakly to start a path, and no path leads to it"
    else:
        why = "it shares no word with the question, and no path leads to it"
    holds, lacks = (some(w, 20) or "nothing" for w in (found.matched_words, found.missing_words))
    words = f"holds: {holds}; lacks: {lacks}"
    return [*fold(f"{name}: {why}"), *fold(words, indent="  ")]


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
