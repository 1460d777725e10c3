"""Every profile's hits, their texts and their scores, in layers for the page's budget.

A query's pool has an entry for each of its relevant documents, and for each distinct chunk, passage
or document that any profile returned for it. A hit is a place in that pool, so it takes about a
byte, and profiles share an entry's title, grade and text. Layers come in order of rank, so a page
that can't hold everything loses the ends of its lists.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from graphrag.arrays import Ints, distinct, pack_pairs
from graphrag.evaluation.judged import PASSAGE, with_grades, with_judgments
from graphrag.model import PARTS, Judgments, Sweep
from graphrag.report.page_packing import Layer, Payload, coarse
from graphrag.text.spans import Locator

if TYPE_CHECKING:
    from graphrag.search.index import Index

LAYER_HITS, LAYER_CHARACTERS = 30_000, 500_000
"""A layer has the whole ranks that hold about so many hits, or about so much new text."""
_MOST_HITS, _MOST_TEXTS, _MOST_CANDIDATES = 1_300_000, 60_000, 500_000
"""More would seldom fit, and take long to prepare. A candidate is a passage that is scored."""
_LARGEST_PART = 2e7  # which in hundredths still fits 32 bits
_IDENTITY = ["document", "chunk", "start", "end"]


def add_hits(payload: Payload, sweep: Sweep, judgments: Judgments, corpus: Index | None) -> None:
    """The budget goes to the hits first, then to their texts, and last to their scores."""
    pools = _Pools(sweep, judgments, corpus)
    kept = payload.fill(map(pools.hit_layer, pools.bands))
    shown = [range(b.start, min(b.stop, sweep.top_k + 1)) for b in pools.bands[:kept]]
    if shown := list(filter(None, shown)):
        entries = pools.entries.filter(pl.col("rank") < shown[-1].stop)
        payload.fill(_text_layers(entries, sweep, corpus))
        payload.fill(pools.score_layers(shown))


class _Pools:
    """Arrays of hits are by rank, query and profile, so that each layer continues the last."""

    def __init__(self, sweep: Sweep, judgments: Judgments, corpus: Index | None) -> None:
        self._sweep, self._corpus = sweep, corpus
        lists = len(sweep.queries) * len(sweep.profiles)
        deepest = max(sweep.top_k, *(profile.depth for profile in sweep.profiles))
        depth, step = min(deepest, max(_MOST_HITS // lists, 1)), max(LAYER_HITS // lists, 1)
        self.bands = [range(1)]
        """The ranks of each layer. Rank 0 stands for the relevant documents."""
        self.bands += [range(r, min(r + step, depth + 1)) for r in range(1, depth + 1, step)]
        self._shape = depth, len(sweep.queries), len(sweep.profiles)

        profile, query, rank = (pl.col(n).to_physical() for n in ("profile", "query", "rank"))
        self._hits = sweep.run.filter(rank <= depth).with_columns(
            pl.col("document").to_physical().cast(int),
            cell=(rank - 1) * lists + query * len(sweep.profiles) + profile,
        )
        labels = _labels(sweep, judgments)
        ids = pl.Series("id", [*sweep.titles], pl.String).append(labels["id"])
        self._documents = _documents(ids.unique(maintain_order=True), corpus)
        self._is_named = np.zeros(len(self._documents), bool)
        labels = labels.join(self._documents.select("id", "document"), "id", maintain_order="left")

        answers = labels.filter(pl.col("grade") > 0).select("query", "document", rank=0)
        taken = np.bincount(answers["query"].to_numpy(), minlength=len(sweep.queries))
        found, self._places = self._pooled(self._hits, _IDENTITY, taken)
        found = found.select("query", "rank", *_IDENTITY, "characters", "text")
        self.entries = (
            pl.concat([answers, found], how="diagonal_relaxed")
            .with_row_index("entry")
            .join(labels.drop("id"), ["query", "document"], "left", maintain_order="left")
            .join(self._documents, "document", maintain_order="left")
        )
        """In order of their best `rank`."""
        self._judged = _judged(self.entries, sweep, judgments)

    def hit_layer(self, ranks: range) -> Layer:
        """The hits at these ranks, and the entries that are new with them."""
        new, judged = _at(self.entries, ranks), _at(self._judged, ranks)
        columns = {"Queries": "query", "Documents": "document"}
        columns |= {"Starts": "start", "Ends": "end", "Characters": "characters"}
        return {
            "bands": [ranks.stop - 1],
            "places": self._places[max(ranks.start - 1, 0) : ranks.stop - 1],
            **{f"entry{key}": new[name].fill_null(-1).to_numpy() for key, name in columns.items()},
            "entryGrades": new["grade"].to_numpy(),
            "judgments": judged.select("entry", "person", "person_by", "model", "model_by").rows(),
            "entryIsChunk": new["chunk"].is_not_null().to_numpy(),
            "entryIsAnswer": new["rank"].to_numpy() == 0,
            "documents": self._names(new["document"].to_numpy()),
        }

    def score_layers(self, bands: list[range]) -> Iterator[Layer]:
        """A graph profile's hit has parts, in hundredths, and a place among its query's paths."""
        sweep = self._sweep
        is_graph = np.array([profile.is_graph for profile in sweep.profiles])
        hits = self._hits.select("query", "rank", "cell", "score", "steps", *PARTS)
        is_shown = pl.col("rank") < bands[-1].stop
        hits = hits.filter(is_shown)
        paths, places = self._pooled(hits.drop_nulls("steps"), ["steps"])
        position = {id_: at for at, id_ in enumerate(sweep.titles)}
        # The hits' last layer may have named documents and then not fitted.
        self._is_named[:] = False
        self._is_named[self.entries.filter(is_shown)["document"].to_numpy()] = True

        scores, *parts = (self._by_cell(hits, hits[name].to_numpy()) for name in ("score", *PARTS))
        for ranks in bands[1:]:
            own, new = slice(ranks.start - 1, ranks.stop - 1), _at(paths, ranks)
            new_paths = [sweep.paths[at] for at in new["steps"].to_list()]
            steps = list(chain.from_iterable(new_paths))
            documents = np.array([position[step.id] for step in steps], int)
            by_part = np.stack([part[own][..., is_graph] for part in parts], axis=1)
            hundredths = 100 * np.nan_to_num(by_part).clip(-_LARGEST_PART, _LARGEST_PART)
            yield {
                "scoredBands": [ranks.stop - 1],
                "scores": coarse(scores[own][..., ~is_graph]),
                "parts": hundredths.round().astype(np.int32),
                "pathPlaces": places[own][..., is_graph],
                "pathQueries": new["query"].to_numpy(),
                "pathLengths": np.array(list(map(len, new_paths)), int),
                "stepDocuments": documents,
                "stepVias": [step.via for step in steps],
                "stepRelations": [step.relation for step in steps],
                "documents": self._names(documents),
            }

    def _pooled(
        self, hits: pl.DataFrame, identity: list[str], taken: Ints | None = None
    ) -> tuple[pl.DataFrame, Ints]:
        """The first hit of each query with each identity, and each hit's place among those.

        `taken` is how many places each query has filled already.
        """
        first = hits.select(pl.col("cell").min().over("query", *identity)).to_series()
        firsts = hits.filter(hits["cell"] == first).sort("cell")
        places = firsts.select(pl.int_range(pl.len()).over("query")).to_series().to_numpy()
        if taken is not None:
            places = places + taken[firsts["query"].to_numpy()]
        of_firsts = self._by_cell(firsts, places).ravel()
        return firsts, self._by_cell(hits, of_firsts[first.to_numpy()])

    def _by_cell(self, hits: pl.DataFrame, values: np.ndarray) -> np.ndarray:
        """A value for each of the hits, as an array with -1 for no hit."""
        array = np.full(self._shape, -1, values.dtype)
        array.ravel()[hits["cell"].to_numpy()] = values
        return array

    def _names(self, documents: Ints) -> list[tuple[int, str, str, bool]]:
        """The position, id and title of those not yet named, and whether the corpus lacks each."""
        new = distinct(documents[~self._is_named[documents]])
        self._is_named[new] = True
        ids, numbers = (
            self._documents["id"][new].to_list(),
            self._documents["number"][new].to_numpy(),
        )
        titles = np.full(len(new), "", object)
        if self._corpus:
            titles[numbers >= 0] = self._corpus.tables.titles.take(numbers[numbers >= 0])
        is_stray = (numbers < 0) & (self._corpus is not None)
        return list(zip(new.tolist(), ids, titles.tolist(), is_stray.tolist(), strict=True))


def _at(rows: pl.DataFrame, ranks: range) -> pl.DataFrame:
    """Of rows that are in order of rank."""
    start, stop = rows["rank"].to_numpy().searchsorted([ranks.start, ranks.stop]).tolist()
    return rows[start:stop]


def _documents(ids: pl.Series, corpus: Index | None) -> pl.DataFrame:
    """Each `id`, its position (`document`), and its `number` in the corpus or -1."""
    numbers = corpus.tables.find(ids.to_list()) if corpus else np.full(len(ids), -1)
    return pl.DataFrame({"id": ids, "document": np.arange(len(ids)), "number": numbers})


def _labels(sweep: Sweep, judgments: Judgments) -> pl.DataFrame:
    """The grades of whole documents, which nDCG goes by."""
    rows = [
        (number, id_, float(grade))
        for number, query in enumerate(with_judgments(sweep.queries, judgments))
        for id_, grade in query.relevant.items()
    ]
    schema = {"query": pl.UInt32, "id": pl.String, "grade": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")


def _judged(entries: pl.DataFrame, sweep: Sweep, judgments: Judgments) -> pl.DataFrame:
    """The entries that a person or a model has judged, with their grades and judges."""
    items = entries.select("entry", "rank", "query", PASSAGE, document="id")
    graded = with_grades(items if judgments else items.clear(), sweep, judgments)
    is_judged = pl.any_horizontal(pl.col("person_by", "model_by").is_not_null())
    return graded.filter(is_judged)


def _text_layers(entries: pl.DataFrame, sweep: Sweep, corpus: Index | None) -> Iterator[Layer]:
    """Each entry's own text or, failing that, a passage: the relevant first, then by rank.

    A text is stored once. A `mark` is an entry, and a start and an end of evidence in its text.
    """
    is_relevant = pl.col("grade").fill_null(0) > 0
    entries = entries.sort(~is_relevant, maintain_order=True).head(_MOST_TEXTS)
    entries = entries.with_columns(
        passage=-1, origin="start", length=pl.col("text").str.len_chars()
    )
    if corpus:
        entries = _with_passages(entries, sweep, corpus)
    entries = entries.filter(pl.col("text").is_not_null() | (pl.col("passage") >= 0))
    numbers: dict[str, int] = {}
    evidence = _Evidence(sweep, corpus) if corpus and sweep.evidence else None
    is_new = pl.struct("text", "passage").is_first_distinct()
    characters = (pl.col("length") * is_new).cum_sum().shift(fill_value=0)
    for layer in entries.with_columns(layer=characters // LAYER_CHARACTERS).partition_by("layer"):
        texts, known = _texts(layer, corpus), len(numbers)
        places = [numbers.setdefault(text, len(numbers)) for text in texts]
        new = {text: None for text, place in zip(texts, places, strict=True) if place >= known}
        yield {
            "textEntries": layer["entry"].to_numpy(),
            "textPlaces": np.array(places),
            "texts": list(new),
            "marks": evidence.marks(layer, texts) if evidence else [],
        }


def _with_passages(entries: pl.DataFrame, sweep: Sweep, corpus: Index) -> pl.DataFrame:
    """Give an entry with no text the best `passage` in its span, with its `origin` and `length`.

    A chunk that was given only by its id has none, since no one knows what it holds.
    """
    from graphrag.search.terms import best_passages  # only a corpus needs an index

    lacks_text = pl.col("text").is_null() & pl.col("chunk").is_null() & (pl.col("number") >= 0)
    rows = entries.select(lacks_text.arg_true()).to_series().to_numpy()
    wanted, tables = entries[rows], corpus.tables
    numbers, starts = wanted["number"].to_numpy(), tables.passages["start"]
    keys = pack_pairs(tables.owners, starts)
    ends = wanted["start"].fill_null(0), (wanted["end"] - 1).clip(0).fill_null(2**31 - 1)
    first, last = (
        keys.searchsorted(pack_pairs(numbers, at.to_numpy()), "right") - 1 for at in ends
    )

    chosen = np.where(last > first, -1, first)
    is_open = (last > first) & (np.cumsum(last - first) <= _MOST_CANDIDATES)
    queries = wanted["query"].cast(int).to_numpy()
    best = best_passages(tables, sweep.terms, queries[is_open], numbers[is_open])
    chosen[is_open] = best.clip(first[is_open], last[is_open])
    passages = np.full(len(entries), -1)
    passages[rows] = chosen
    spans = pl.DataFrame({"passage": passages, "origin": starts[passages]})
    spans = spans.with_columns(length=tables.passages["end"][passages] - starts[passages])
    return entries.update(spans.select(pl.when(pl.col("passage") >= 0).then(pl.all().cast(int))))


def _texts(entries: pl.DataFrame, corpus: Index | None) -> list[str]:
    """A passage stops where its hit does, which may have been cut at `max_tokens`."""
    read = corpus.tables.texts.reader() if corpus else str
    rows = entries.select("text", "passage", pl.col("end") - pl.col("origin")).rows()
    return [read(passage)[:length] if text is None else text for text, passage, length in rows]


class _Evidence:
    """Finds the questions' evidence in their hits, whose white space or markup may be their own."""

    def __init__(self, sweep: Sweep, corpus: Index) -> None:
        spans = [
            (number, span.document, span.start, span.end)
            for number, query in enumerate(sweep.queries)
            for quote in sweep.evidence.get(query.label, ())
            for span in quote.spans
        ]
        schema = {"query": pl.UInt32, "id": pl.String, "first": pl.Int64, "stop": pl.Int64}
        self._spans = pl.DataFrame(spans, schema, orient="row")
        self._documents = {id_: corpus.document(id_).text for id_ in set(self._spans["id"])}

    def marks(self, entries: pl.DataFrame, texts: list[str]) -> list[tuple[Any, ...]]:
        overlaps = (
            entries.with_row_index("row")
            .drop_nulls("origin")
            .join(self._spans, ["query", "id"], maintain_order="left_right")
            .with_columns(pl.col("first", "stop").clip("origin", "end"))
            .filter(pl.col("first") < pl.col("stop"))
            .select("row", "entry", "id", "origin", "first", "stop", "passage")
        )
        marks = []
        for row, entry, id_, origin, first, stop, passage in overlaps.rows():
            text, start = texts[row], first - origin
            if passage >= 0:
                found = [(start, min(stop - origin, len(text)))] if start < len(text) else []
            else:
                found = Locator(text).find(self._documents[id_][first:stop], start)
            marks += [(entry, *stretch) for stretch in found]
        return marks
