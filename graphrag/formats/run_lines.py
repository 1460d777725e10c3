"""A run file as a table: from TREC's six fields, MS MARCO's three, or JSON."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.streams import read_text
from graphrag.formats.syntax import convert, parse_json

CODED = {name: pl.Categorical(pl.Categories(name, "graphloop")) for name in ("label", "id")}
"""Run files repeat these, so each is stored once for all files, and a hit holds only its code."""

_JSON_START = re.compile(r'\s*\{\s*["}]')
_TREC = {"label": 0, "id": 2, "rank": 3, "score": 4, "name": 5}
_MS_MARCO = {"label": 0, "id": 1, "rank": 2}
_TREC_WIDTH = 6
_WRONG_WIDTH = (
    '{width} fields where "query Q0 document rank score name" has 6; '
    "separate them with spaces, and write a space inside one as %20"
)


def read_hits(path: Path) -> pl.DataFrame:
    """A row for each hit, in the file's order: `line`, `label`, `id`, `rank` and `score`."""
    text = read_text(path, limits.TABLE_BYTES)
    if _JSON_START.match(text):
        hits = _json_hits(text, path)
    elif ((lines := _fields(text))["width"] == len(_MS_MARCO)).all():
        hits = _ms_marco_hits(lines, path)
    else:
        hits = _trec_hits(lines, path)
    if hits.is_empty():
        raise InputError(f"{path} holds no results; run the retriever that makes it again")
    hits = hits.select("line", "label", "id", "rank", "score").cast(CODED)  # type: ignore[arg-type]
    # Hashes are far quicker to sort than pairs, and only a collision costs both.
    hashes = np.sort(hits.select("label", "id").hash_rows().to_numpy())
    if (hashes[1:] == hashes[:-1]).any():
        problem = '"{id}" is listed twice for "{label}"; keep one line'
        _refuse(hits, ~pl.struct("label", "id").is_first_distinct(), path, problem)
    return hits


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
    """Each line's number, its `width` in fields, and its first fields, named by their position."""
    has_comments = "#" in text and (text.startswith("#") or "\n#" in text)
    # Programs put one separator between fields and nothing else, which a CSV parser reads quickest.
    if (" " in text) != ("\t" in text) and not has_comments:
        with suppress(pl.exceptions.PolarsError):
            table = pl.read_csv(
                text.encode(),
                has_header=False,
                separator=" " if " " in text else "\t",
                quote_char=None,
                infer_schema=False,
            )
            if not any(table.null_count().row(0)):
                table.columns = [str(at) for at in range(table.width)]
                return table.with_columns(width=table.width).with_row_index("line", 1)
    return _loose_fields(text)


def _loose_fields(text: str) -> pl.DataFrame:
    """Comments and empty lines are skipped. Where tabs separate fields, they may hold spaces."""
    line = pl.col("text")
    lines = (
        pl.DataFrame({"text": pl.Series([text]).str.split("\n")[0].str.strip_chars()})
        .with_row_index("line", 1)
        .filter(line != "", ~line.str.starts_with("#"))
    )
    tabs = line.str.count_matches("\t", literal=True)
    is_trec = (tabs >= _TREC_WIDTH - 1) & ~line.str.contains("\t\t", literal=True)
    is_ms_marco = (tabs == len(_MS_MARCO) - 1).all() & ~line.str.contains(" Q0 ")
    split = (
        pl.when(is_trec | is_ms_marco)
        .then(line.str.split("\t").list.eval(pl.element().str.strip_chars()))
        .otherwise(line.str.extract_all(r"\S+"))
    )
    fields = pl.col("fields").list
    first = {str(at): fields.get(at, null_on_oob=True) for at in range(_TREC_WIDTH)}
    return lines.select("line", fields=split).select("line", width=fields.len(), **first)


def _trec_hits(lines: pl.DataFrame, path: Path) -> pl.DataFrame:
    _refuse(lines, pl.col("width") < _TREC_WIDTH, path, _WRONG_WIDTH)
    hits = _columns(lines, _TREC, "score").with_columns(rank=_number("rank"))
    # Like trec_eval, ignore what follows the run's name, unless a space has shifted the fields.
    is_shifted = pl.col("rank").is_null() | (
        _number("name").is_not_null() & (pl.col("name").n_unique() > 1)
    )
    if (hits["width"] > _TREC_WIDTH).any():
        _refuse(hits, (pl.col("width") > _TREC_WIDTH) & is_shifted, path, _WRONG_WIDTH)
    problem = 'the score "{written}" is not a number; write it like 1.5'
    _refuse(hits, ~pl.col("score").is_finite().fill_null(False), path, problem)
    return hits


def _ms_marco_hits(lines: pl.DataFrame, path: Path) -> pl.DataFrame:
    """These have ranks alone, so a hit's score is its rank, negated."""
    hits = _columns(lines, _MS_MARCO, "rank")
    is_rank = (pl.col("rank") % 1 == 0) & pl.struct("label", "rank").is_first_distinct()
    problem = (
        '"{written}" is not a rank of its own, as in "query document rank"; '
        'to give scores, write "query Q0 document rank score name"'
    )
    _refuse(hits, ~is_rank.fill_null(False), path, problem)
    return hits.with_columns(score=0 - pl.col("rank"))


def _columns(lines: pl.DataFrame, layout: dict[str, int], numeric: str) -> pl.DataFrame:
    """The fields by name, without a header. `written` keeps the numeric one's spelling."""
    named = {name: pl.col(str(at)) for name, at in layout.items()}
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
