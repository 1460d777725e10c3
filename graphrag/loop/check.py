"""`graphloop check`: has what ships got worse since a git revision?"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec import structs

from graphrag.errors import InputError, counted, printable
from graphrag.evaluation.aggregate import aggregate
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import LIMITS, Gate, Verdict
from graphrag.io.queries import read_query_set
from graphrag.labelling.judges import ModelJudge, judgment_of
from graphrag.labelling.judgment_log import current
from graphrag.labelling.llm import LLM
from graphrag.labelling.sampling import next_items
from graphrag.loop.experiment import Experiment
from graphrag.loop.git import ask_git, dvc, git_file
from graphrag.loop.label import against_earlier
from graphrag.loop.ledger import LEDGER, latest, read_ledger, tagged_commit
from graphrag.loop.params import Params
from graphrag.loop.pipeline import stages_making
from graphrag.loop.regression import EarlierRun, record_baseline
from graphrag.loop.stored import BASELINE_RECORD, BaselineRecord, record_at
from graphrag.loop.workspace import Workspace
from graphrag.model import Judgments, QuerySet, Sweep, Timing
from graphrag.profiles.protocol import with_members

_STDOUT, _STDERR = 1, 2
_OTHER_RELEASE = (
    "another release of graphloop made the earlier hits, and its graph retriever may rank "
    "differently, so only large drift fails; `graphloop next` records today's"
)


class InputChanges(NamedTuple):
    questions_added: list[str]
    questions_removed: list[str]
    labels_added: list[str]
    labels_removed: list[str]
    labels_regraded: list[str]
    pages_moved: list[str]


class Check(NamedTuple):
    """The baseline now against the baseline at a revision."""

    since: str
    earlier_name: str
    name: str
    sweep: Sweep
    """The two runs."""
    verdict: Verdict
    table: PerQuery
    timing: Timing | None
    changes: InputChanges
    notes: list[str]


def check(
    workspace: Workspace, revision: str | None, llm: LLM | None = None, budget: int | None = None
) -> Check:
    """Run the baseline afresh, and no other profile. No file of the pipeline's is changed.

    `llm` judges the hits that differ, up to `budget` of them, for this verdict only.
    """
    params, model = workspace.params, llm and ModelJudge(llm)
    since, record = _at_revision(revision) if revision else _last_sealed(workspace)
    with _output_kept_apart():
        experiment = Experiment.of(_with_inputs_made(params), [])
        assert experiment.collection
        earlier = EarlierRun(record, experiment.collection)
        queries = QuerySet(earlier.relabelled(experiment.queries.queries), experiment.queries.notes)
        sweep = replace(experiment, queries=queries).retrieve()
    if (both := earlier.beside(sweep)) is None:
        raise InputError(
            f"{params.queries} has none of the questions that were asked at {since}; "
            "give --against a revision that has these questions"
        )
    graded, notes = experiment.judgments, list[str]()
    if model:
        graded, notes = _with_grades_of(model, budget, experiment, earlier, both)
    table, verdict = earlier.judge(both, graded, params.gate)

    then, judgments = earlier.record, earlier.judgments(experiment.judgments)
    now = record_baseline(sweep, experiment.collection, judgments, params.queries)
    texts = {query.key(): query.query for query in sweep.queries}
    if {answered.key for answered in then.queries.values()} - texts.keys():
        texts |= _earlier_questions(since, then, params)
    notes += [_OTHER_RELEASE] if earlier.is_of_another_graph(both) and verdict.rank_shifts else []
    if not verdict.quality_known and (edited := earlier.edited_hits(both)):
        notes.append(
            f"the pages of {counted(len(edited), 'earlier hit')} have been edited or deleted, and "
            "no judge can now tell what was lost with them"
        )
    return Check(
        since=since,
        earlier_name=then.name,
        name=now.name,
        sweep=both,
        verdict=_within_limits(verdict, sweep, params.gate),
        table=table,
        timing=sweep.timing.get(now.name),
        changes=_input_changes(then, now, texts, earlier.moved),
        notes=notes + sweep.notes,
    )


def _with_grades_of(
    model: ModelJudge, budget: int | None, experiment: Experiment, earlier: EarlierRun, both: Sweep
) -> tuple[Judgments, list[str]]:
    """The stored judgments and the model's, and a note on those. A call that fails is an error."""
    collection, stored, llm = (
        experiment.collection,
        earlier.judgments(experiment.judgments),
        model.llm,
    )
    assert collection
    standing = current(stored, collection)
    known, lapsed = model.without_other_models(standing), set(stored).difference(standing)
    comparisons = against_earlier(earlier, both, lambda: stored, experiment.gate)
    items = next_items([comparisons], known, model.judge, set(collection.ids), fewest=None)
    if not (asked := items[:budget]):
        return stored, []
    plan = f'Asking "{llm.model}" at {llm.host}: {model.estimate(asked, collection)}.'
    print(printable(plan), file=sys.stderr, flush=True)
    made = []
    for item, grade in model.grades(asked, collection):
        if llm.usage.failed:
            raise InputError(
                f"a call to {llm.host} failed ({llm.usage.last_failure}), so there is no verdict; "
                "run the check again"
            )
        made += [] if grade is None else [judgment_of(item, grade, model.judge, collection)]
    hits = f"{len(made):,} of the {counted(len(items), 'hit')} that lacked a grade"
    note = f"the model {llm.model} judged {hits}, and no person has checked those ({llm.usage})"
    return [*(j for j in stored if j in lapsed), *known, *made], [note]


@contextmanager
def _output_kept_apart() -> Iterator[None]:
    """What the user's code prints is not the verdict, though it comes from another process."""
    sys.stdout.flush()
    kept = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, _STDOUT)
        os.close(kept)


def _within_limits(verdict: Verdict, sweep: Sweep, gate: Gate) -> Verdict:
    """The limits on cost and on filters hold for all of today's hits, whatever is compared."""
    [today] = aggregate(PerQuery.of(sweep), gate, sweep.timing).values()
    verdict = structs.replace(
        verdict, cost=today.cost, hits_outside_filter=today.hits_outside_filter
    )
    if today.gate not in LIMITS:
        return verdict
    fields = "status", "overall_status", "gate", "blocking_scopes", "quality_known"
    return structs.replace(verdict, **{name: getattr(today, name) for name in fields})


def _at_revision(revision: str) -> tuple[str, BaselineRecord]:
    commit = ask_git("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    if commit is None:
        raise InputError(f"git has no revision {revision}; check the name, or fetch it")
    if record := record_at(commit):
        return revision, record
    raise InputError(
        f"{revision} has no {BASELINE_RECORD}, so its results are unknown; give a revision "
        "at which `dvc repro` had been run and committed, as `graphloop next` does"
    )


def _last_sealed(workspace: Workspace) -> tuple[str, BaselineRecord]:
    """Of any namespace if this one is new, as it is when the questions move to another file."""
    ledger = read_ledger(LEDGER)
    last = latest(ledger, workspace.params.history_name()) or (ledger[-1] if ledger else None)
    if last and (record := last.baseline()):
        tag = f"{workspace.params.tag_prefix}{last.iteration.number}"
        return tag if tagged_commit(tag) else f"iteration {last.iteration.number}", record
    raise InputError(
        "no sealed iteration has the baseline's results; "
        "run `graphloop next` once, or give --against REV"
    )


def _with_inputs_made(params: Params) -> Workspace:
    """Run the user's own stages, where those make the baseline's inputs."""
    _make([params.dataset, params.queries, params.qrels, params.baseline])
    workspace = Workspace(params)
    try:
        members = with_members(workspace.registry.select([], workspace.baseline))
        paths = [member.path for member in members[:-1]]
    except InputError:  # a member of its fusion may be yet to be made
        paths = [params.profiles]
    return Workspace(params) if _make(paths) else workspace


def _make(paths: Iterable[str | None]) -> bool:
    """Whether any stage makes one of them."""
    if stages := stages_making(Path(path) for path in paths if path):
        dvc("repro", "--", *stages)
    return bool(stages)


def _earlier_questions(revision: str, then: BaselineRecord, params: Params) -> dict[str, str]:
    """Their texts by key, if git has them."""
    content = git_file(revision, then.queries_file)
    with TemporaryDirectory() as scratch, suppress(InputError):
        copy = Path(scratch, Path(then.queries_file).name)
        copy.write_bytes(content or b"")
        queries = read_query_set(copy, columns=params.columns).queries
        return {query.key(): query.query for query in queries}
    return {}


def _input_changes(
    then: BaselineRecord, now: BaselineRecord, texts: dict[str, str], moved: dict[str, str]
) -> InputChanges:
    def questions(record: BaselineRecord) -> dict[str, str]:
        return {
            a.key: f'{label} ("{texts[a.key]}")' if a.key in texts else label
            for label, a in record.queries.items()
        }

    def labels(record: BaselineRecord) -> dict[tuple[str, str], tuple[str, float]]:
        return {
            (answered.key, id_): (label, grade)
            for label, answered in record.queries.items()
            if answered.key in old_questions and answered.key in new_questions
            for id_, grade in answered.relevant.items()
        }

    old_questions, new_questions = questions(then), questions(now)
    old, new = labels(then), labels(now)
    return InputChanges(
        questions_added=[name for key, name in new_questions.items() if key not in old_questions],
        questions_removed=[name for key, name in old_questions.items() if key not in new_questions],
        labels_added=[f"{pair[1]} for {new[pair][0]}" for pair in new if pair not in old],
        labels_removed=[f"{pair[1]} for {old[pair][0]}" for pair in old if pair not in new],
        labels_regraded=[
            f"{pair[1]} for {label}"
            for pair, (label, grade) in new.items()
            if pair in old and old[pair][1] != grade
        ],
        pages_moved=[f"{old_id} to {new_id}" for old_id, new_id in moved.items()],
    )
