"""The grades that judgments give to hits.

A judgment is of one chunk, or of a whole document. A person's and a model's are kept side by side,
so that the one can correct the other.
"""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl
from msgspec.structs import replace

from graphrag.evaluation.measures import is_relevant
from graphrag.evaluation.verdicts import Agreement
from graphrag.model import Judgment, Judgments, Query, Sweep

PASSAGE = pl.when(pl.col("characters").is_not_null()).then("chunk").alias("passage")
"""For a hit that is a chunk with text, what a judgment knows it by. Null for any other hit."""
_JUDGMENT = pl.Schema(
    dict.fromkeys(["question", "document", "passage"], pl.String())
    | {"grade": pl.Float64(), "by": pl.String(), "by_model": pl.Boolean()}
)


def in_force(judgments: Judgments) -> list[Judgment]:
    """Of several by one kind of judge on one thing, the last holds; but any grade beats a skip."""
    kept: dict[object, Judgment] = {}
    for new in judgments:
        key = new.question, new.document, new.chunk, new.by_model
        if key not in kept or new.grade is not None or kept[key].grade is None:
            kept[key] = new
    return list(kept.values())


def with_judgments(queries: Sequence[Query], judgments: Judgments) -> list[Query]:
    """With the judgments of whole documents among their labels.

    A person's judgment overrides the query's own labels, and those override a model's.
    """
    by_people, by_models = (defaultdict[str, dict[str, int]](dict) for _ in range(2))
    for judgment in judgments:
        if judgment.grade is not None and judgment.chunk is None:
            grades = by_models if judgment.by_model else by_people
            grades[judgment.question][judgment.document] = judgment.grade

    def judged(query: Query) -> Query:
        if (key := query.key()) not in by_people and key not in by_models:
            return query
        return replace(query, relevant={**by_models[key], **query.relevant, **by_people[key]})

    return list(map(judged, queries)) if judgments else list(queries)


def with_grades(items: pl.DataFrame, sweep: Sweep, judgments: Judgments) -> pl.DataFrame:
    """For rows with a `query`, a `document` and a `passage`, add what each kind of judge said.

    `person` and `model` are the grades, and `person_by` and `model_by` the judges. A skip has a
    judge and no grade. If a document is not relevant, neither is any chunk of it.
    """
    rows = [
        (j.question, j.document, j.chunk, j.grade, j.by, j.by_model) for j in in_force(judgments)
    ]
    keys = pl.DataFrame({"question": [query.key() for query in sweep.queries]})
    table = (
        pl.DataFrame(rows, _JUDGMENT, orient="row")
        .cast({"document": items.schema["document"]}, strict=False)
        .join(keys.with_row_index("query"), "question")
    )
    for kind, by_model in ("person", False), ("model", True):
        names = kind, f"{kind}_by"
        own = table.filter(by_model=by_model).rename(dict(zip(("grade", "by"), names, strict=True)))
        irrelevant = own.filter(pl.col("passage").is_null(), pl.col(kind) <= 0)
        for known, key in (own, ["passage"]), (irrelevant, []):
            key = ["query", "document", *key]
            items = items.join(
                known.select(*key, *names), key, "left", nulls_equal=True, maintain_order="left"
            )
        items = items.with_columns(pl.coalesce(name, f"{name}_right") for name in names)
        items = items.drop(f"{name}_right" for name in names)
    return items


def graded_hits(sweep: Sweep, judgments: Judgments) -> pl.DataFrame:
    """The scored hits, each with its `grade` from a judgment, the judge (`by`), and `by_model`.

    A chunk that was not judged itself has the grade of its document, if that was.
    """
    own, whole = (
        with_grades(sweep.hits.select("query", "document", passage), sweep, judgments)
        for passage in (PASSAGE, pl.lit(None, pl.String).alias("passage"))
    )
    found = [
        side.select(
            pl.when(pl.col(kind).is_not_null()).then(
                pl.struct(grade=kind, by=f"{kind}_by", by_model=pl.lit(kind == "model"))
            )
        ).to_series()
        for side in (own, whole)
        for kind in ("person", "model")
    ]
    return sweep.hits.hstack(pl.select(pl.coalesce(found)).to_series().struct.unnest())


def agreement(judgments: Judgments, relevant_from: float | None) -> Agreement | None:
    """How often a person and a model, given the same hit, agreed on whether it is relevant."""
    said = defaultdict(list)
    for judgment in in_force(judgments):
        if judgment.grade is not None:
            hit = judgment.question, judgment.document, judgment.chunk
            said[hit].append(is_relevant(judgment.grade, relevant_from))
    pairs = [own for own in said.values() if len(own) > 1]

    def share(among: list[list[bool]]) -> float:
        return round(sum(first == second for first, second in among) / len(among), 6)

    relevant = list(filter(any, pairs))
    return (
        Agreement(len(pairs), share(pairs), share(relevant) if relevant else None)
        if pairs
        else None
    )
