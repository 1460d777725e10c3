"""From the hits that a function returned to rows of a run: each one's document, and its place."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl
from xxhash import xxh3_64_hexdigest

from graphrag.io.sweeps import RUN, as_run
from graphrag.model import Span
from graphrag.profiles.protocol import Note
from graphrag.profiles.responses import ReturnedHit
from graphrag.profiles.task import Task

_KEY_LENGTH = 10


class _Placed(NamedTuple):
    """The fields are columns of a run."""

    document: str
    start: int | None = None
    end: int | None = None
    text: str | None = None
    chunk: str | None = None
    characters: int | None = None


def chunk_key(text: str) -> str:
    """The same for two chunks with the same words, however they are spaced."""
    return xxh3_64_hexdigest(" ".join(text.split()).encode())[:_KEY_LENGTH]


class ChunkPlacer:
    """Each distinct hit is looked for once, however many questions and profiles return it."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._places: dict[object, list[int]] = {}
        """For each distinct hit, its rows in `_placed`: several if its text recurs."""
        self._placed: list[_Placed] = []

    def as_run(self, responses: Sequence[list[ReturnedHit]]) -> tuple[pl.DataFrame, list[Note]]:
        """From each query's hits, as they were returned: a hit that comes twice takes two ranks."""
        rows = []
        for number, (query, hits) in enumerate(zip(self._task.queries, responses, strict=True)):
            quotes = self._task.evidence.get(query.label, ())
            evidence = [span for quote in quotes for span in quote.spans]
            for rank, hit in enumerate(hits, 1):
                rows.append((number, rank, hit.score, self._place(hit, evidence)))
        schema = {"query": pl.UInt32, "rank": pl.UInt32, "score": pl.Float64, "at": pl.UInt32}
        ranked = pl.DataFrame(rows, schema, orient="row")
        used = ranked["at"].unique().sort()
        kinds = {name: RUN[name] for name in _Placed._fields}
        placed = pl.DataFrame([self._placed[at] for at in used], kinds, orient="row")
        run = ranked.hstack(placed[used.search_sorted(ranked["at"])])
        return as_run(run), self._notes(placed)

    def _place(self, hit: ReturnedHit, evidence: list[Span]) -> int:
        """Text that recurs reads the same in a prompt, so it is put where the evidence is."""
        key = hit.names, hit.text, hit.start, hit.end
        if (rows := self._places.get(key)) is None:
            places = self._look_for(hit)
            rows = self._places[key] = [len(self._placed) + at for at in range(len(places))]
            self._placed += places

        def evidence_held(at: int) -> int:
            document, start, end, *_ = self._placed[at]
            assert start is not None and end is not None
            near = (span for span in evidence if span.document == document)
            return sum(max(min(end, span.end) - max(start, span.start), 0) for span in near)

        return max(rows, key=evidence_held) if len(rows) > 1 else rows[0]

    def _look_for(self, hit: ReturnedHit) -> list[_Placed]:
        finder, collection = self._task.finder, self._task.collection
        name = finder.first_known(hit.names) if len(hit.names) > 1 else hit.names[0]
        document, text = finder[name], hit.text
        if not text and (hit.start is None or not hit.end):
            return [_Placed(document, chunk=None if name == document else name)]
        if not (collection and collection.holds([document])):
            return [_Placed(document, None, None, text, text and chunk_key(text), len(text or ""))]

        locator = collection.locator(document)
        text = text or locator.text[hit.start : hit.end]
        if text == locator.text:
            return [_Placed(document, characters=len(text))]
        stretches: Sequence[tuple[int | None, int | None]] = locator.find(text, hit.start)
        if not stretches:  # a short chunk may be mostly the title that was put before it
            title = collection.index.document(document).title
            stretches = locator.find(text.removeprefix(title).strip(), hit.start)
        return [
            _Placed(document, start, end, text, chunk_key(text), len(text))
            for start, end in stretches or [(None, None)]
        ]

    def _notes(self, placed: pl.DataFrame) -> list[Note]:
        collection = self._task.collection
        lost = placed.filter(pl.col("text").is_not_null(), pl.col("start").is_null())["document"]
        lost = lost.filter(lost.is_in(collection.holds(set(lost)) if collection else []))
        text = (
            "{amount} chunks are not in the document that they name, such as one of {example}, "
            "and so hold no evidence"
        )
        return [Note(text, len(lost), min(lost))] if len(lost) else []
