"""Hits in a terminal: for `graphloop search`, and side by side for `graphloop explain`."""

from collections.abc import Sequence
from itertools import zip_longest

from rich.cells import set_cell_size

from graphrag.model import PARTS, Diagnosis, Hit, Query, Run, Sweep
from graphrag.phrasing import some
from graphrag.report.layout import WIDTH, clip, fold, trail
from graphrag.report.text import query_line

_COLUMN = (WIDTH - 2) // 2


def hit_lines(rank: int, hit: Hit, width: int = WIDTH, mark: str = "") -> list[str]:
    title = "" if hit.title == hit.id else hit.title
    lines = fold(f"{rank}. {mark}{hit.id}" + f" ({clip(title, width)})" * bool(title), width)
    if not hit.evidence:
        return [*lines, f"   {hit.score:.3f}"]
    parts = f"edge {hit.edge:.2f} + path {hit.path:.2f} + coverage {hit.coverage:.2f}"
    return [*lines, f"   {hit.score:.2f} = {parts}", *fold(trail(hit.evidence), width, "   ")]


def hits_of(sweep: Sweep, run: Run, query: int, most: int) -> list[Hit]:
    """One query's hits. A run file's have no evidence, and parts of 0."""
    hits = []
    for rank, document in enumerate(run.documents[query, :most].tolist()):
        if document >= 0:
            edge, path, coverage = (
                run.evidence.parts[query, rank].tolist() if run.evidence else (0, 0, 0)
            )
            evidence = sweep.paths[run.evidence.paths[query, rank]] if run.evidence else ()
            score = float(run.scores[query, rank])
            hits.append(
                Hit(
                    sweep.ids[document],
                    sweep.titles[document],
                    score,
                    edge,
                    path,
                    coverage,
                    evidence,
                )
            )
    return hits


def side_by_side(
    query: Query, names: Sequence[str], sides: Sequence[list[Hit]], reasons: list[str]
) -> list[str]:
    lines = [*fold(query_line(query)), *fold(query.query), f"reasons: {', '.join(reasons)}", ""]
    columns = [
        [[clip(name, _COLUMN), "-" * _COLUMN]] for name in (f"{names[0]} (baseline)", names[1])
    ]
    for column, hits in zip(columns, sides, strict=True):
        for rank, hit in enumerate(hits, 1):
            column.append(hit_lines(rank, hit, _COLUMN, "* " * (query.relevant.get(hit.id, 0) > 0)))
        column += [] if hits else [["no results"]]
    for blocks in zip_longest(*columns, fillvalue=[]):
        for left, right in zip_longest(*blocks, fillvalue=""):
            lines.append(f"{set_cell_size(left, _COLUMN)}  {right}".rstrip())
    return lines + (["", "* relevant"] if query.relevant else [])


def why_missed(found: Diagnosis, hits: list[Hit], searched: bool) -> list[str]:
    """`searched` is false for a run file, which tells nothing of what it left out."""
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
        why = "the run file does not rank it this high"
    elif found.matched_words:
        why = "it matches too weakly to start a path, and no path leads to it"
    else:
        why = "it shares no word with the question, and no path leads to it"
    holds, lacks = (some(w, 20) or "nothing" for w in (found.matched_words, found.missing_words))
    words = f"holds: {holds}; lacks: {lacks}"
    return [*fold(f"{name}: {why}"), *fold(words, indent="  ")]
