"""Questions' evidence: where each quote stands in the documents, and how much of it hits bring."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from graphrag.errors import InputError, counted, some
from graphrag.hashing import hash_value
from graphrag.model import LocatedQuote, Query, Quote, Span
from graphrag.profiles.collection import Collection
from graphrag.text.spans import find_holders

_KEY_LENGTH = 8
_SHOWN_CHARACTERS = 50


class Located(NamedTuple):
    queries: list[Query]
    """Those with no `relevant` of their own have the documents that hold their evidence."""
    evidence: dict[str, list[LocatedQuote]]
    """By label, for the queries that have a quote which some document holds."""
    notes: list[str]


def quote_key(quote: Quote) -> str:
    return hash_value(quote.text)[:_KEY_LENGTH]


def locate_evidence(
    queries: Sequence[Query],
    collection: Collection | None,
    is_whole: bool = True,
    is_private: bool = False,
) -> Located:
    """A quote is looked for in the document that it names and, failing that, in all of them.

    A whole query set whose evidence is nowhere would let any run pass, so that is an error.
    Notes go into git, so those on a private set name its queries and quote none of their text.
    """
    quotes = list(dict.fromkeys(quote for query in queries for quote in query.evidence))
    if not quotes:
        return Located(list(queries), {}, [])
    if collection is None:
        named = {quote: [quote.document] if quote.document else [] for quote in quotes}
        labelled = [_with_holders(query, named) for query in queries]
        if not any(query.relevant for query in labelled):
            raise InputError("the questions' evidence needs the documents; give --dataset")
        return Located(labelled, {}, ["evidence is not scored without the documents"])

    def spans_in(ids: Sequence[str], quote: Quote) -> tuple[Span, ...]:
        found = ((id_, collection.locator(id_).find(quote.text, quote.start)) for id_ in ids)
        return tuple(Span(id_, *stretch) for id_, stretches in found for stretch in stretches)

    held = collection.holds(quote.document for quote in quotes if quote.document)
    holders = {quote: [*held.intersection([quote.document])] for quote in quotes}
    spans = {quote: spans_in(holders[quote], quote) for quote in quotes}
    if strays := [quote for quote in quotes if not spans[quote]]:
        found = find_holders([quote.text for quote in strays], collection.documents)
        for quote, ids in zip(strays, found, strict=True):
            holders[quote], spans[quote] = ids, spans_in(ids, quote)

    evidence = {
        query.label: [_located(quote, spans[quote]) for quote in query.evidence]
        for query in queries
        if any(spans[quote] for quote in query.evidence)
    }
    labelled = [_with_holders(query, holders) for query in queries]
    missing = [
        query.label if is_private else f'"{quote.text:.{_SHOWN_CHARACTERS}}" ({query.label})'
        for query in queries
        for quote in query.evidence
        if not spans[quote]
    ]
    problem = f"{counted(len(missing), 'quote')} in no document: {some(missing)}"
    if is_whole and not any(query.relevant for query in labelled):
        raise InputError(f"{problem}; give evidence from these documents")
    note = f"{problem}; they count as missed, and a query with no other answer as unlabelled"
    return Located(labelled, evidence, [note] if missing else [])


def _located(quote: Quote, spans: tuple[Span, ...]) -> LocatedQuote:
    length = max((span.end - span.start for span in spans), default=len(quote.text))
    return LocatedQuote(quote_key(quote), length, spans)


def _with_holders(query: Query, holders: Mapping[Quote, list[str]]) -> Query:
    """Where several documents hold one quote, any one of them will do."""
    if query.relevant or not query.evidence:
        return query
    groups = dict.fromkeys(tuple(holders[quote]) for quote in query.evidence)
    return replace(
        query,
        relevant={id_: 1 for group in groups for id_ in group},
        alternatives=tuple(group for group in groups if len(group) > 1),
    )


def with_evidence(
    run: pl.DataFrame, queries: Sequence[Query], evidence: Mapping[str, list[LocatedQuote]]
) -> pl.DataFrame:
    """Add `evidence_characters` and `evidence_share`. A character counts at its first hit only."""
    quotes = [_merged(evidence.get(query.label, [])) for query in queries]
    places = pl.DataFrame(
        [
            (number, at, span.document, span.start, span.end)
            for number, own in enumerate(quotes)
            for at, quote in enumerate(own)
            for span in quote.spans
        ],
        {"query": pl.UInt32, "quote": pl.UInt32, "document": pl.String}
        | {"origin": pl.Int64, "limit": pl.Int64},
        orient="row",
    ).cast({"document": run.schema["document"]}, strict=False)
    overlaps = (
        run.with_row_index("row")
        .join(places, on=["query", "document"])
        .select(
            *("row", "profile", "query", "quote"),
            first=pl.col("start").clip("origin", "limit") - pl.col("origin"),
            stop=pl.col("end").clip("origin", "limit") - pl.col("origin"),
        )
        .filter(pl.col("first") < pl.col("stop"))
        .sort("row", "quote", "first")
    )
    brought: dict[int, int] = defaultdict(int)
    seen: dict[tuple[str, int, int], int] = defaultdict(
        int
    )  # a bit for each of a quote's characters
    for row, profile, query, quote, first, stop in overlaps.iter_rows():
        held = (1 << stop) - (1 << first)
        brought[row] += (held & ~seen[profile, query, quote]).bit_count()
        seen[profile, query, quote] |= held

    characters = pl.zeros(len(run), pl.Int64, eager=True).scatter([*brought], [*brought.values()])
    totals = pl.Series([sum(quote.length for quote in own) or 1 for own in quotes], dtype=pl.Int64)
    return run.with_columns(
        evidence_characters=characters, evidence_share=characters / totals.gather(run["query"])
    )


def _merged(quotes: list[LocatedQuote]) -> list[LocatedQuote]:
    """Quotes that overlap are one, so that no character counts twice."""
    merged: list[Span] = []
    for span in sorted(quote.spans[0] for quote in quotes if len(quote.spans) == 1):
        if merged and merged[-1].document == span.document and span.start < merged[-1].end:
            merged[-1] = replace(merged[-1], end=max(merged[-1].end, span.end))
        else:
            merged.append(span)
    others = [quote for quote in quotes if len(quote.spans) != 1]
    return others + [LocatedQuote("", span.end - span.start, (span,)) for span in merged]
