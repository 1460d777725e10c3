"""A profile beside the baseline: `graphloop diff` on all queries, and `explain` on one."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial

from graphrag.errors import InputError, printable, some
from graphrag.evaluation.aggregate import aggregate
from graphrag.evaluation.evidence import with_judgments
from graphrag.evaluation.per_query import PerQuery
from graphrag.loop.experiment import Experiment
from graphrag.model import Query
from graphrag.profiles.graph import GraphRetriever
from graphrag.profiles.result_store import ResultStore
from graphrag.profiles.sweep import run_profiles
from graphrag.report.changes import diff_lines
from graphrag.report.hits import hits_of, side_by_side, why_missed
from graphrag.report.layout import clip, fold, section
from graphrag.search.index import diagnose

_OFFERED = 8


def diff(experiment: Experiment, store: ResultStore | None, most: int) -> list[str]:
    """Compare the experiment's last profile with its first."""
    baseline, *others = experiment.retrievers
    if not others:
        raise InputError(f"{baseline.name} is the baseline; name a profile to compare with it")
    sweep = experiment.retrieve(store)
    table = PerQuery.of(sweep, experiment.judgments)
    verdict = aggregate(table, experiment.gate)[table.profiles[-1]]
    titles = dict(zip(sweep.ids, sweep.titles, strict=True))
    return diff_lines(table, verdict, titles, sweep.top_k, most) + section("notes", sweep.notes)


def explain(
    experiment: Experiment, wanted: str, store: ResultStore | None, marked: bool
) -> list[str]:
    """Compare the experiment's last profile with its first. `marked` is for a terminal."""
    query = find_query(experiment.queries.queries, wanted)
    collection, retrievers = experiment.collection, experiment.retrievers
    sweep = run_profiles(retrievers, [query], collection, experiment.top_k, store, is_whole=False)
    query = with_judgments(sweep.queries[0], experiment.judgments)
    runs = sweep.runs[0], sweep.runs[-1]
    sides = [hits_of(sweep, run, 0, sweep.top_k) for run in runs]
    index = collection.index if collection else None
    if index is not None:
        sides = [index.with_passages(query.query, hits) for hits in sides]
    reasons = PerQuery.of(sweep, {}).rows(runs[1].name)["reasons"][0].to_list()
    marker = partial(index.matches, query.query) if marked and index is not None else None
    lines = side_by_side(query, [run.name for run in runs], sides, reasons, marker)

    found = {hit.id for hit in sides[1]}
    missed = [id_ for id_, grade in query.relevant.items() if grade > 0 and id_ not in found]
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
        or [query for query in queries if query.key() == Query("", wanted).key()]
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
