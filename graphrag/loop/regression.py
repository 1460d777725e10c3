"""The baseline's results now against its results at an earlier time, under today's labels."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import polars as pl
from msgspec import structs

from graphrag import __version__
from graphrag.evaluation.judged import with_judgments
from graphrag.evaluation.verdicts import BaselineChange, Gate, Verdict
from graphrag.io.sweeps import RUN, as_run
from graphrag.labelling.judgment_log import current
from graphrag.loop.ledger import Entry
from graphrag.loop.stored import Answered, BaselineRecord, Extent
from graphrag.migrations.ledger_entries import comparable_record
from graphrag.model import GRAPH, Judgments, LocatedQuote, Query, Sweep
from graphrag.profiles.collection import Collection
from graphrag.profiles.evidence import quote_key, with_evidence
from graphrag.profiles.labels import relabelled
from graphrag.profiles.protocol import Retriever, Run
from graphrag.profiles.sweep import run_profiles

if TYPE_CHECKING:
    from graphrag.evaluation.per_query import PerQuery
    from graphrag.profiles.task import Task

THEN, NOW = "then", "now"
_IS_FIRST_PROFILE = pl.col("profile").to_physical() == 0


def record_baseline(
    sweep: Sweep, collection: Collection, judgments: Judgments, queries_file: str
) -> BaselineRecord:
    hits = sweep.hits.filter(_IS_FIRST_PROFILE).select("query", "document", *Extent._fields)
    by_query, queries = hits.rows_by_key("query"), {}
    labels = [judgment for judgment in judgments if not judgment.is_sampled]
    for number, query in enumerate(with_judgments(sweep.queries, labels)):
        rows = by_query.get(number, [])
        queries[query.label] = Answered(
            key=query.key(),
            hits=[id_ for id_, *_ in rows],
            relevant=dict(sorted(query.relevant.items())),
            extents=[str(Extent(*extent)) for _, *extent in rows],
            evidence=sweep.evidence.get(query.label, []),
        )
    named = (id_ for answered in queries.values() for id_ in [*answered.hits, *answered.relevant])
    return BaselineRecord(
        release=__version__,
        name=sweep.profiles[0].name,
        kind=sweep.profiles[0].kind,
        top_k=sweep.top_k,
        max_tokens=sweep.max_tokens,
        queries_file=queries_file,
        queries=queries,
        documents=collection.content_hashes(named),
    )


class EarlierRun:
    """The record of an earlier baseline, and what has become of its documents."""

    def __init__(self, record: BaselineRecord, collection: Collection) -> None:
        self._collection = collection
        self.moved = _moved_documents(record, collection)
        """The new id of each document that only moved."""
        self.record = _renamed(record, self.moved)
        present = collection.content_hashes(self.record.documents)
        self._changed = [i for i, old in self.record.documents.items() if present.get(i) != old]

    def relabelled(self, queries: Sequence[Query]) -> list[Query]:
        """Labels may still name a document where it used to be."""
        return [relabelled(query, self.moved) for query in queries]

    def judgments(self, judgments: Judgments) -> Judgments:
        return [
            structs.replace(j, document=self.moved.get(j.document, j.document)) for j in judgments
        ]

    def beside(self, sweep: Sweep) -> Sweep | None:
        """The record and the sweep's baseline as two runs, on the questions that both were asked.

        Both are cut at the smaller top-k and budget. None if they share no question.
        """
        record, keys = self.record, {answered.key for answered in self.record.queries.values()}
        numbers = [number for number, query in enumerate(sweep.queries) if query.key() in keys]
        if not numbers:
            return None
        queries = self.relabelled([sweep.queries[number] for number in numbers])
        position = pl.col("query").replace_strict(numbers, range(len(numbers)), default=None)
        now = as_run(
            sweep.hits.filter(_IS_FIRST_PROFILE).with_columns(position).drop_nulls("query")
        )
        answers, now = comparable_record(
            record, _answers_to(record, queries), now, sweep.max_tokens
        )
        budgets = [
            most for most in (record.max_tokens, sweep.max_tokens) if most and record.release
        ]
        both = run_profiles(
            [
                _Finished(THEN, record.kind, self._as_run(answers)),
                _Finished(NOW, sweep.profiles[0].kind, now),
            ],
            queries,
            self._collection,
            min(record.top_k, sweep.top_k),
            max_tokens=min(budgets, default=None),
        )
        return self._with_earlier_evidence(both, answers)

    def is_of_another_graph(self, sweep: Sweep) -> bool:
        """Whether both ran the graph retriever, in releases that may rank differently."""
        are_graphs = self.record.kind.startswith(GRAPH) and sweep.profiles[-1].is_graph
        return are_graphs and self.record.release != __version__

    def judge(self, both: Sweep, judgments: Judgments, gate: Gate) -> tuple[PerQuery, Verdict]:
        """The limits on cost are left out: they concern today's results alone, and whole."""
        from graphrag.evaluation.aggregate import aggregate  # most iterations change no baseline
        from graphrag.evaluation.measures import is_relevant
        from graphrag.evaluation.per_query import PerQuery

        gate = structs.replace(gate, max_tokens=None, max_p95_ms=None)
        if self.is_of_another_graph(both):
            gate = structs.replace(gate, warn_top1=gate.hard_fail_top1)
        # What was judged of the earlier hits shows a loss, though their text has changed since.
        judgments, contents = self.judgments(judgments), self.record.documents
        earlier = [j for j in judgments if j.content and j.content == contents.get(j.document)]
        # That a page has no answer today does not show that it had none before it was edited.
        edited = self.edited_hits(both)
        today = [
            j
            for j in current(judgments, self._collection)
            if not (j.content and (j.question, j.document) in edited)
            or is_relevant(j.grade or 0, gate.relevant_from)
        ]
        table = PerQuery.of(both, today, gate.relevant_from, earlier)
        return table, aggregate(table, gate, fail_closed=True)[NOW]

    def edited_hits(self, both: Sweep) -> set[tuple[str, str]]:
        """The question's key and the document, for each earlier hit whose text is gone."""
        hits = both.hits_of(THEN).filter(pl.col("document").cast(str).is_in(self._changed))
        return {(both.queries[n].key(), id_) for n, id_ in hits.select("query", "document").rows()}

    def _as_run(self, answers: Sequence[Answered]) -> pl.DataFrame:
        """A record has no text, but a document that is as it was still has that of its chunks."""
        rows, changed = [], set(self._changed)
        for number, answered in enumerate(answers):
            extents = map(Extent.parse, answered.extents)
            for rank, (id_, extent) in enumerate(zip(answered.hits, extents, strict=True), 1):
                text = None
                if extent.chunk and extent.start is not None and id_ not in changed:
                    text = self._collection.locator(id_).text[extent.start : extent.end]
                rows.append((number, rank, id_, 1 / rank, text, *extent))
        columns = "query", "rank", "document", "score", "text", *Extent._fields
        return as_run(pl.DataFrame(rows, {name: RUN[name] for name in columns}, orient="row"))

    def _with_earlier_evidence(self, both: Sweep, answers: Sequence[Answered]) -> Sweep:
        """The earlier hits are scored where the evidence stood then: it may have gone since."""
        then, now = {}, dict(both.evidence)
        for query, answered in zip(both.queries, answers, strict=True):
            recorded = {quote.key: quote for quote in answered.evidence if quote.spans}
            missing = [LocatedQuote(quote_key(q), len(q.text), ()) for q in query.evidence]
            today = now.get(query.label, missing)
            earlier = [recorded.get(quote.key, quote) for quote in today]
            if any(quote.spans for quote in earlier):
                then[query.label] = earlier
                now[query.label] = [  # so that what is left of a quote does not pass for the whole
                    structs.replace(new, length=max(new.length, old.length))
                    for new, old in zip(today, earlier, strict=True)
                ]
        sides = (_IS_FIRST_PROFILE, then), (~_IS_FIRST_PROFILE, now)
        run = pl.concat(with_evidence(both.run.filter(s), both.queries, own) for s, own in sides)
        is_outdated = _IS_FIRST_PROFILE & pl.col("document").cast(str).is_in(self._changed)
        run = run.with_columns(pl.when(~is_outdated).then(name) for name in ("start", "end"))
        return replace(both, run=run, evidence=now)


class _Finished(Retriever):
    """A run that has already been made."""

    def __init__(self, name: str, kind: str, hits: pl.DataFrame) -> None:
        self.name, self.path, self.kind, self.fingerprint, self._hits = name, None, kind, "", hits

    @classmethod
    def retrieve(cls, retrievers: Sequence[Self], task: Task) -> Iterator[Run]:
        return (Run(retriever._hits) for retriever in retrievers)


def change_since(
    entry: Entry,
    now: BaselineRecord,
    sweep: Sweep,
    collection: Collection,
    judgments: Judgments,
    gate: Gate,
) -> BaselineChange | None:
    """None if the baseline's hits are those that this entry of the ledger has."""
    then = entry.baseline()
    if then is None or then.queries == now.queries:
        return None
    earlier = EarlierRun(then, collection)
    if (both := earlier.beside(sweep)) is None:
        return None
    _, verdict = earlier.judge(both, judgments, gate)
    if not verdict.rank_shifts:
        return None
    return BaselineChange(
        iteration=entry.iteration.number,
        status=verdict.status,
        blocking_scopes=verdict.blocking_scopes,
        quality_known=verdict.quality_known,
        versus=verdict.versus_baseline,
        measure=verdict.measure,
    )


def _answers_to(record: BaselineRecord, queries: Sequence[Query]) -> list[Answered]:
    """A run file may answer two askings of a question differently, so labels are tried first."""
    by_key = {answered.key: answered for answered in record.queries.values()}
    namesakes = ((query.key(), record.queries.get(query.label)) for query in queries)
    return [same if same and same.key == key else by_key[key] for key, same in namesakes]


def _moved_documents(record: BaselineRecord, collection: Collection) -> dict[str, str]:
    """A document has moved if it is gone, and a new one has its title and text. Among copies, the
    one that kept its file's name is taken."""
    gone = sorted(record.documents.keys() - collection.holds(record.documents))
    arrivals = defaultdict(list)
    new = set(collection.ids) - record.documents.keys() if gone else ()
    for id_, content in collection.content_hashes(new).items():
        arrivals[content].append(id_)
    moved = {}
    for old in gone:
        if copies := arrivals[record.documents[old]]:
            namesakes = (
                id_ for id_ in copies if posixpath.basename(id_) == posixpath.basename(old)
            )
            moved[old] = next(namesakes, copies[0])
            copies.remove(moved[old])
    return moved


def _renamed(record: BaselineRecord, names: Mapping[str, str]) -> BaselineRecord:
    def new(id_: str) -> str:
        return names.get(id_, id_)

    def quote(old: LocatedQuote) -> LocatedQuote:
        spans = (structs.replace(span, document=new(span.document)) for span in old.spans)
        return structs.replace(old, spans=tuple(spans))

    queries = {
        label: structs.replace(
            old,
            hits=list(map(new, old.hits)),
            relevant={new(id_): grade for id_, grade in old.relevant.items()},
            evidence=list(map(quote, old.evidence)),
        )
        for label, old in record.queries.items()
    }
    documents = {new(id_): content for id_, content in record.documents.items()}
    return structs.replace(record, queries=queries, documents=documents)
