"""`graphloop explain`: one query under the baseline and a profile, and why answers were missed."""

from difflib import get_close_matches

from graphrag.cli.inputs import Experiment
from graphrag.errors import InputError
from graphrag.evaluation.compare import compare, reasons_of
from graphrag.model import Profile
from graphrag.phrasing import some
from graphrag.report.hits import hits_of, side_by_side, why_missed
from graphrag.report.layout import fold
from graphrag.retrieval.diagnosis import diagnose
from graphrag.retrieval.search import Index
from graphrag.retrieval.sweep import run_profiles


def explain(experiment: Experiment, label: str) -> list[str]:
    """Compare the experiment's last profile with its first."""
    queries = {query.label: query for query in experiment.queries}
    if label not in queries:
        likely = get_close_matches(label, queries) or queries
        raise InputError(f'no query has the label "{label}"; try {some(likely)}')
    index = Index.from_dataset(experiment.dataset) if experiment.dataset else None
    sweep = run_profiles(index, [queries[label]], experiment.profiles, experiment.top_k)
    [query], runs, profile = sweep.queries, (sweep.runs[0], sweep.runs[-1]), experiment.profiles[-1]
    sides = [hits_of(sweep, run, 0, sweep.top_k) for run in runs]
    lines = side_by_side(
        query, [run.name for run in runs], sides, reasons_of(compare(sweep)[-1, 0])
    )

    found = {hit.id for hit in sides[1]}
    missed = [id_ for id_, grade in query.relevant.items() if grade > 0 and id_ not in found]
    if missed and index is None:
        return [*lines, "", *fold(f"missed {some(missed, 20)}; give --dataset to see why")]
    if missed and index is not None:
        weighted = profile if isinstance(profile, Profile) else None
        for diagnosis in diagnose(index, query.query, missed, weighted):
            lines += ["", *why_missed(diagnosis, sides[1], searched=weighted is not None)]
    return lines
