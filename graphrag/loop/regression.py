"""The baseline's results now against its results at an earlier time, under today's labels."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from graphrag.evaluation.evidence import with_judgments
from graphrag.evaluation.verdicts import BaselineChange, Gate, Verdict
from graphrag.hashing import hash_value
from graphrag.loop.ledger import Entry
from graphrag.loop.records import Answered, BaselineRecord
from graphrag.model import Judgments, Query, Sweep
from graphrag.profiles.collection import Collection
from graphrag.profiles.run_file import RunFile

if TYPE_CHECKING:
    from graphrag.evaluation.per_query import PerQuery

THEN, NOW = "then", "now"


def record_baseline(
    sweep: Sweep, collection: Collection, judgments: Judgments, queries_file: str
) -> BaselineRecord:
    run = sweep.runs[0]
    queries = {
        query.label: Answered(
            query.key(),
            [sweep.ids[at] for at in row if at >= 0],
            dict(sorted(with_judgments(query, judgments).relevant.items())),
        )
        for query, row in zip(sweep.queries, run.documents.tolist(), strict=True)
    }
    hits = {id_ for answered in queries.values() for id_ in answered.hits}
    return BaselineRecord(
        name=run.name,
        kind=run.kind,
        top_k=sweep.top_k,
        queries_file=queries_file,
        queries=queries,
        documents=_content_hashes(collection, hits),
    )


def then_and_now(
    then: BaselineRecord, now: BaselineRecord, queries: list[Query], collection: Collection
) -> Sweep | None:
    """The two as runs, on the questions that both were asked; None if there is no such question."""
    from graphrag.profiles.sweep import run_profiles

    by_key = {answered.key: answered for answered in then.queries.values()}
    shared = [query for query in queries if query.key() in by_key]
    if not shared:
        return None

    def as_run(name: str, record: BaselineRecord) -> RunFile:
        rankings = {}
        for query in shared:
            same = record.queries.get(query.label)
            answered = same if same and same.key == query.key() else by_key[query.key()]
            rankings[query.label] = answered.hits
        run = RunFile.of_rankings(name, rankings)
        run.kind = record.kind
        return run

    top_k = min(then.top_k, now.top_k)
    sweep = run_profiles([as_run(THEN, then), as_run(NOW, now)], shared, collection, top_k)
    present = _content_hashes(collection, then.documents)
    changed = frozenset(id_ for id_, old in then.documents.items() if present.get(id_) != old)
    return replace(sweep, runs=[replace(sweep.runs[0], changed_since=changed), sweep.runs[1]])


def judge_change(sweep: Sweep, judgments: Judgments, gate: Gate) -> tuple[PerQuery, Verdict]:
    from graphrag.evaluation.aggregate import aggregate  # most iterations change no baseline
    from graphrag.evaluation.per_query import PerQuery

    table = PerQuery.of(sweep, judgments)
    return table, aggregate(table, gate)[NOW]


def change_since(
    entry: Entry,
    now: BaselineRecord,
    queries: list[Query],
    collection: Collection,
    judgments: Judgments,
    gate: Gate,
) -> BaselineChange | None:
    """None if the baseline's hits are those that this entry of the ledger has."""
    then = entry.baseline()
    if then is None or then.queries == now.queries:
        return None
    if (both := then_and_now(then, now, queries, collection)) is None:
        return None
    _, verdict = judge_change(both, judgments, gate)
    if not verdict.rank_shifts:
        return None
    return BaselineChange(
        entry.iteration.number,
        verdict.status,
        verdict.blocking_scopes,
        verdict.quality_known,
        verdict.versus_baseline,
    )


def _content_hashes(collection: Collection, ids: Iterable[str]) -> dict[str, str]:
    documents = map(collection.index.document, sorted(collection.holds(ids)))
    return {d.id: hash_value([d.title, d.text])[:8] for d in documents}
