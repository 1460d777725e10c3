"""A profile beside the baseline: `graphloop diff` on all queries, and `explain` on one."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial

from graphrag.errors import InputError, printable, some
from graphrag.evaluation.aggregate import aggregate
from graphrag.evaluation.judged import with_judgments
from graphrag.evaluation.per_query import PerQuery
from graphrag.loop.experiment import Experiment
from graphrag.model import Query, question_key
from graphrag.profiles.graph_retriever import GraphRetriever
from graphrag.profiles.responses import ResponseStore
from graphrag.profiles.sweep import run_profiles
from graphrag.report.changes import diff_lines, starred
from graphrag.report.layout import clip, fold, percent, section
from graphrag.report.terminal import hits_of, side_by_side, why_missed
from graphrag.search.index import diagnose

_OFFERED = 8


def diff(experiment: Experiment, store: ResponseStore | None, most: int) -> list[str]:
    """Compare the experiment's last profile with its first."""
    baseline, *others = experiment.retrievers
    if not others:
        raise InputError(f"{baseline.name} is the baseline; name a profile to compare with it")
    sweep = experiment.retrieve(store)
    table = PerQuery.of(sweep, experiment.current_judgments(), experiment.gate.relevant_from)
    verdict = aggregate(table, experiment.gate, sweep.timing)[table.profiles[-1]]
    return diff_lines(sweep, table, verdict, most) + section("notes", sweep.notes)


def explain(
    experiment: Experiment, wanted: str, store: ResponseStore | None, marked: bool
) -> list[str]:
    """Compare the experiment's last profile with its first. `marked` is for a terminal."""
    query = find_query(experiment.queries.queries, wanted)
    collection, retrievers, budget = (
        experiment.collection,
        experiment.retrievers,
        experiment.max_tokens,
    )
    sweep = run_profiles(
        retrievers,
        [query],
        collection,
        experiment.top_k,
        max_tokens=budget,
        store=store,
        is_whole=False,
    )
    [query] = with_judgments(sweep.queries, experiment.current_judgments())
    names = sweep.profiles[0].name, sweep.profiles[-1].name
    sides = [hits_of(sweep, name, 0) for name in names]
    index = collection.index if collection else None
    if index is not None:  # a hit that came with no text is shown by its best passage
        filled = (zip(hits, index.with_passages(query.query, hits), strict=True) for hits in sides)
        sides = [[own if own.text else best for own, best in pairs] for pairs in filled]
    table = PerQuery.of(sweep, experiment.current_judgments(), experiment.gate.relevant_from)
    row = table.rows(names[1]).row(0, named=True)
    stars = [starred(sweep.hits_of(name, 0), row).to_list() for name in names]
    marker = partial(index.matches, query.query) if marked and index is not None else None
    lines = side_by_side(query, names, sides, stars, row["reasons"], marker)
    if row["by_evidence"]:
        shares = (
            f"{percent(row['baseline_score'])} in {names[0]}, {percent(row['score'])} in {names[1]}"
        )
        lines += section(printable(f"evidence: {shares}"), (quote.text for quote in query.evidence))

    found = {hit.id for hit in sides[1]}
    missed = [id_ for id_ in row["relevant"] if id_ not in found]
    if missed and index is None:
        return [*lines, "", *fold(f"missed {some(missed, 20)}; give --dataset to see why")]
    if missed and index is not None:
        weighted = retrievers[-1].profile if isinstance(retrievers[-1], GraphRetriever) else None
        for diagnosis in diagnose(index, query.query, missed, weighted):
            lines += ["", *why_missed(diagnosis, sides[1], searched=weighted is not None)]
    return lines + section("notes", sweep.notes)


def find_query(queries: Sequence[Query], wanted: str) -> Query:
    """By its label, by its text, or as the only question that has all these words."""
    words = wanted.casefold().split()
    found = (
        [query for query in queries if query.label == wanted]
        or [query for query in queries if question_key(query.query) == question_key(wanted)]
        or [query for query in queries if all(word in query.query.casefold() for word in words)]
    )
    if len({query.key() for query in found}) == 1:
        return found[0]
    if not found:
        labels = [query.label for query in queries]
        likely = some(get_close_matches(wanted, labels) or labels)
        raise InputError(f'no query has the label or the words "{wanted}"; try {likely}')
    offered = [f"  {printable(q.label)}: {clip(q.query, 80)}" for q in found[:_OFFERED]]
    raise InputError(
        "\n".join([f"{len(found)} questions have those words; give more, or a label", *offered])
    )
