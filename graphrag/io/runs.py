"""Reading run files."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.files import convert, parse_json, read_text

_LABEL, _ID = (pl.Categorical(pl.Categories(name, "graphloop")) for name in ("label", "id"))
"""Run files repeat these, so each is stored once for all files, and a hit holds only its code."""
_MOST_CODED_HITS = 1_000_000
"""The ids of a longer file are mostly distinct, and coding them costs more than reading it."""
_TREC = {
    "label": _LABEL,
    "Q0": pl.String(),
    "id": pl.String(),
    "rank": pl.Float64(),
    "score": pl.Float64(),
    "name": pl.String(),
}
_MS_MARCO = {name: _TREC[name] for name in ("label", "id", "rank")}
_JSON_START = re.compile(r'\s*\{\s*["}]')
_WRONG_WIDTH = (
    '{width} fields where "query Q0 document rank score name" has 6; '
    "separate them with spaces, and write a space inside one as %20"
)
_IS_RANK = (pl.col("rank") % 1 == 0) & pl.struct("label", "rank").is_first_distinct()
_RANK_AS_SCORE = 0 - pl.col("rank")
"""For MS MARCO's layout, which has ranks alone."""


def read_hits(path: Path) -> pl.DataFrame:
    """A row for each hit, in the file's order: `line`, `label`, `id`, `rank` and `score`."""
    text = read_text(path, limits.TABLE_BYTES)
    if _JSON_START.match(text):
        hits = _json_hits(text, path)
    elif (flawless := _flawless_hits(text)) is not None:
        hits = flawless
    elif ((lines := _fields(text))["width"] == len(_MS_MARCO)).all():
        hits = _ms_marco_hits(lines, path)
    else:
        hits = _trec_hits(lines, path)
    if hits.is_empty():
        raise InputError(f"{path} holds no results; run the retriever that makes it again")
    hits = hits.select("line", "label", "id", "rank", "score").cast({"label": _LABEL})
    if hits.height <= _MOST_CODED_HITS:
        hits = hits.cast({"id": _ID})
    # Hashes are far quicker to sort than pairs, and only a collision costs both.
    hashes = np.sort(hits.select("label", "id").hash_rows().to_numpy())
    if (hashes[1:] == hashes[:-1]).any():
        problem = '"{id}" is listed twice for "{label}"; keep one line'
        _refuse(hits, ~pl.struct("label", "id").is_first_distinct(), path, problem)
    return hits


def _flawless_hits(text: str) -> pl.DataFrame | None:
    """As programs write them, with one separator between fields, which a CSV parser reads quickest.

    None for any other file, and for one with a fault, which the slower reading will name.
    """
    has_comments = "#" in text and (text.startswith("#") or "\n#" in text)
    if has_comments or (" " in text) == ("\t" in text):
        return None
    separator = " " if " " in text else "\t"
    first = text[: text.find("\n")].lower().split(separator)
    layout, numeric = (_TREC, "score") if len(first) > len(_MS_MARCO) else (_MS_MARCO, "rank")
    headers = int((numeric, numeric) in zip(layout, first, strict=False))
    with suppress(pl.exceptions.PolarsError):
        hits = pl.read_csv(
            text.encode(),
            has_header=False,
            skip_lines=headers,
            separator=separator,
            quote_char=None,
            schema=layout,
        ).with_row_index("line", 1 + headers)
        is_sound = pl.col("score").is_finite() if layout is _TREC else _IS_RANK
        if not any(hits.null_count().row(0)) and hits.select(is_sound.all()).item():
            return hits if layout is _TREC else hits.with_columns(score=_RANK_AS_SCORE)
    return None


def _json_hits(text: str, path: Path) -> pl.DataFrame:
    """`{query: {document: score}}`, as BEIR and ranx save a run. It has no ranks."""
    remedy = "write {query: {document: score}}"
    scores = convert(parse_json(text, str(path)), dict[str, dict[str, float]], path, remedy)
    rows = [(label, id_, score) for label, hits in scores.items() for id_, score in hits.items()]
    schema = {"label": pl.String, "id": pl.String, "score": pl.Float64}
    hits = pl.DataFrame(rows, schema, orient="row").with_row_index("line")
    if not hits["score"].is_finite().all():
        raise InputError(f"{path}: a score is not a number; write it like 1.5")
    return hits.with_columns(rank=pl.lit(0.0))


def _fields(text: str) -> pl.DataFrame:
    """Each line's number, its `fields` and their number, its `width`.

    Comments and empty lines are skipped. Where tabs separate fields, they may hold spaces.
    """
    line = pl.col("text")
    lines = (
        pl.DataFrame({"text": pl.Series([text]).str.split("\n")[0].str.strip_chars()})
        .with_row_index("line", 1)
        .filter(line != "", ~line.str.starts_with("#"))
    )
    tabs = line.str.count_matches("\t", literal=True)
    is_trec = (tabs >= len(_TREC) - 1) & ~line.str.contains("\t\t", literal=True)
    is_ms_marco = (tabs == len(_MS_MARCO) - 1).all() & ~line.str.contains(" Q0 ")
    split = (
        pl.when(is_trec | is_ms_marco)
        .then(line.str.split("\t").list.eval(pl.element().str.strip_chars()))
        .otherwise(line.str.extract_all(r"\S+"))
    )
    return lines.select("line", fields=split).with_columns(width=pl.col("fields").list.len())


def _trec_hits(lines: pl.DataFrame, path: Path) -> pl.DataFrame:
    _refuse(lines, pl.col("width") < len(_TREC), path, _WRONG_WIDTH)
    hits = _columns(lines, _TREC, "score").with_columns(rank=_number("rank"))
    # Like trec_eval, ignore what follows the run's name, unless a space has shifted the fields.
    is_shifted = pl.col("rank").is_null() | (
        _number("name").is_not_null() & (pl.col("name").n_unique() > 1)
    )
    if (hits["width"] > len(_TREC)).any():
        _refuse(hits, (pl.col("width") > len(_TREC)) & is_shifted, path, _WRONG_WIDTH)
    problem = 'the score "{written}" is not a number; write it like 1.5'
    _refuse(hits, ~pl.col("score").is_finite().fill_null(False), path, problem)
    return hits


def _ms_marco_hits(lines: pl.DataFrame, path: Path) -> pl.DataFrame:
    hits = _columns(lines, _MS_MARCO, "rank")
    problem = (
        '"{written}" is not a rank of its own, as in "query document rank"; '
        'to give scores, write "query Q0 document rank score name"'
    )
    _refuse(hits, ~_IS_RANK.fill_null(False), path, problem)
    return hits.with_columns(score=_RANK_AS_SCORE)


def _columns(lines: pl.DataFrame, layout: Iterable[str], numeric: str) -> pl.DataFrame:
    """The fields by name, without a header. `written` keeps the numeric one's spelling."""
    named = {name: pl.col("fields").list.get(at) for at, name in enumerate(layout)}
    hits = lines.select("line", "width", **named)
    if hits.height and hits[numeric][0].lower() == numeric:
        hits = hits[1:]
    return hits.with_columns(_number(numeric), written=numeric)


def _number(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.Float64, strict=False)


def _refuse(rows: pl.DataFrame, is_wrong: pl.Expr, path: Path, problem: str) -> None:
    """Fail at the first wrong row, whose columns fill in `problem`."""
    for row in rows.filter(is_wrong).head(1).iter_rows(named=True):
        raise InputError(f"{path}, line {row['line']}: {problem.format(**row)}")


DISTANCE_SHARE = 0.9
"""Scores are distances if this share of their changes, from one rank to the next, are rises."""


def best_first(hits: pl.DataFrame) -> tuple[pl.DataFrame, str | None]:
    """The hits by query and then best first, and a note if the file leaves that in doubt.

    The order is trec_eval's: by score and then by id, both descending. The rank column is the
    order instead for a query whose scores are all equal, and where scores are distances.
    """
    hits = _by_rank(hits.rechunk())
    query, rank, score = (hits[name].to_numpy() for name in ("query", "rank", "score"))

    def queries_with(steps: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each query, whether it has one of these steps from a hit to the next."""
        return np.bincount(query[1:][steps], minlength=query[-1] + 1) > 0

    in_a_query, to_next_rank = query[1:] == query[:-1], rank[1:] > rank[:-1]
    up, down = in_a_query & (score[1:] > score[:-1]), in_a_query & (score[1:] < score[:-1])
    rises, falls = up & to_next_rank, down & to_next_rank
    are_distances = rises.sum() > DISTANCE_SHARE * (rises | falls).sum()
    ranks_are_noise = not are_distances and (queries_with(rises) & queries_with(falls)).any()

    doubt = None
    if rises.any() and falls.any():
        label = hits["label"][int((falls if are_distances else rises).argmax())]
        followed = "scores, as in trec_eval" if ranks_are_noise else "ranks"
        doubt = (
            f'its scores both rise and fall with the rank, as for "{label}"; '
            f"hits are ordered by their {followed}"
        )
    elif (up & ~rises).any() and not (down & ~falls).any() and not are_distances:
        doubt = (
            "its scores rise from line to line, and its ranks don't tell the order; the highest "
            "score counts as the best, so if they are distances, number the ranks"
        )

    is_constant = ~queries_with(up | down)
    is_ranked = (is_constant | are_distances | queries_with(rises) & (not ranks_are_noise))[query]
    key = np.where(is_ranked, rank, -score)
    unsettled = np.flatnonzero(queries_with(in_a_query & (key[1:] <= key[:-1]))[query])
    if len(unsettled):  # few queries are, and sorting is the larger part of the work
        order = np.arange(len(hits))
        order[unsettled] = unsettled[_order(hits[unsettled], key[unsettled], is_ranked[unsettled])]
        hits = hits[order]
    return hits, doubt


def _by_rank(hits: pl.DataFrame) -> pl.DataFrame:
    """With a `query` column that numbers the labels as they first appear, and in that order."""
    label = pl.col("label")
    hits = hits.with_columns(query=label.rle_id(), rank=pl.col("rank").fill_nan(None).fill_null(0))
    if hits["query"][-1] >= hits["label"].n_unique():  # a query's lines don't stand together
        hits = hits.with_columns(query=pl.col("query").min().over(label))
    query, rank = hits["query"].to_numpy(), hits["rank"].to_numpy()
    follows = np.where(query[1:] == query[:-1], rank[1:] >= rank[:-1], query[1:] > query[:-1])
    return hits if follows.all() else hits.sort("query", "rank", "line")


def _order(hits: pl.DataFrame, key: NDArray[Any], is_ranked: NDArray[np.bool_]) -> NDArray[Any]:
    """By query and key. Equal ranks go by the smaller distance, and equal scores by id."""
    ranked = pl.lit(pl.Series(is_ranked))
    distance, id_ = pl.when(ranked).then("score"), pl.when(~ranked).then("id")
    keys = "query", pl.lit(pl.Series(key)), distance, id_, "line"
    order = pl.arg_sort_by(keys, descending=[False, False, False, True, False])
    return hits.select(order).to_series().to_numpy()


def read_run(path: Path) -> tuple["pl.DataFrame", str | None]:
    """The `label`, `id` and `score` of each hit as the file writes them, by query and best first.

    Where the file's ranks and scores disagree, a note comes with them on which were followed.
    """

    hits, doubt = best_first(read_hits(path))
    return hits.select("label", "id", "score"), doubt
