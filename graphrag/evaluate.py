"""`evaluate`: profiles to runs to verdicts to a `Report`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphrag.errors import InputError
from graphrag.model import Query

if TYPE_CHECKING:
    from graphrag.evaluation.verdicts import Gate
    from graphrag.io.columns import Columns
    from graphrag.profiles.collection import Documents
    from graphrag.profiles.registry import Source
    from graphrag.report.report import Report

File = str | PathLike[str]
_WHOLE = "give a whole number from 1"


def evaluate(
    queries: File | Iterable[Query | dict[str, Any] | str],
    profiles: Mapping[str, Source],
    *,
    documents: Documents | None = None,
    baseline: str | None = None,
    top_k: int = 10,
    max_tokens: int | None = None,
    columns: Columns | None = None,
    document_columns: Columns | None = None,
    qrels: File | None = None,
    judgments: File | None = None,
    gate: Gate | Mapping[str, float] | None = None,
    action_report: File | None = None,
    checkpoints: File | None = None,
    scheduler: str | None = None,
) -> Report:
    """Run every profile on the queries, and compare it with the baseline in every scope.

    Args:
        queries: A file, or `Query` objects, dicts or strings.
        profiles: By name: a function `search(text, k)`, a LangChain or LlamaIndex retriever, a
            `Profile`, a profile's or a run's file, or a dict of what a profile's file holds,
            in which "retriever" may be a function.
        documents: A file or folder, or `Document` objects or dicts. Graph profiles need them.
        baseline: The name of one of the profiles; by default the first.
        top_k: How many hits count.
        max_tokens: Where a question's hits are cut off. A token is four characters.
        columns: Which of the queries' columns hold which fields, as `{"query": "input"}`.
        document_columns: The same for a table of documents, as `{"text": "summary+steps"}`.
        qrels: A file or folder of further labels, for queries that come from a file.
        judgments: The file that `graphloop label` keeps.
        gate: Thresholds, as under `gate` in params.yaml.
        action_report: Skip the profiles that this report excludes.
        checkpoints: A folder in which functions' results wait until all profiles have run, so that
            an interrupted call can be made again without repeating them. It serves profiles that
            are given as files, since an edit to a Python object can't be seen.
        scheduler: The address of a Dask cluster, for graph profiles and "parallel" functions.

    Raises:
        InputError: For bad input, and for an exception in a function of yours, which is its cause.
    """
    from graphrag.evaluation.verdicts import Gate
    from graphrag.io import limits
    from graphrag.io.files import convert
    from graphrag.io.queries import queries_from, read_query_set
    from graphrag.labelling.judgment_log import read_judgments
    from graphrag.loop.experiment import Experiment
    from graphrag.loop.params import Count, Exclusion
    from graphrag.loop.stored import read_action_report
    from graphrag.migrations.ledger_entries import keep_fingerprints
    from graphrag.profiles.collection import Collection
    from graphrag.profiles.registry import Registry
    from graphrag.profiles.responses import ResponseStore
    from graphrag.report.report import Report

    if not isinstance(profiles, Mapping) or not profiles:
        raise InputError('give the profiles as a dict by name, as {"production": search}')
    for name in profiles:
        if not isinstance(name, str) or Path(name).name != name or not name.strip("."):
            raise InputError(f"{name!r} can't name a profile's files; use text with no slash")
    if not isinstance(baseline, str | None):
        raise InputError(f"baseline is {type(baseline).__name__}; give the name of a profile")
    if isinstance(queries, (str, PathLike)):
        query_set, questions_file = read_query_set(queries, qrels, columns), Path(queries)
    elif qrels:
        raise InputError('qrels go with a file of queries; give these queries "relevant" instead')
    else:
        query_set, questions_file = queries_from(queries, columns), None
    if judgments:
        limits.check_file(Path(judgments), limits.TABLE_BYTES)
    experiment = Experiment(
        Registry(profiles.items()).all(next(iter(profiles)) if baseline is None else baseline),
        query_set,
        None
        if documents is None
        else Collection(documents, None, questions_file, document_columns),
        convert(top_k, Count, "top_k", _WHOLE),
        gate if isinstance(gate, Gate) else convert(gate or {}, Gate, "gate"),
        read_judgments(Path(judgments)) if judgments else (),
        max_tokens if max_tokens is None else convert(max_tokens, Count, "max_tokens", _WHOLE),
    )

    selection = None
    if action_report:
        path = Path(action_report)
        report = read_action_report(path)
        recorded = {standing.fingerprint for standing in report.exclusions()}
        recorded |= {standing.context.baseline for standing in report.registry if standing.context}
        keep_fingerprints(experiment.retrievers, recorded)
        selection = experiment.select(Exclusion(), (path.as_posix(), report))
    store = ResponseStore(Path(checkpoints, ".graphloop-results"), "call") if checkpoints else None
    sweep = (experiment.only(selection) if selection else experiment).retrieve(store, scheduler)
    if store:
        store.clear()
    return Report(sweep, experiment, selection)
