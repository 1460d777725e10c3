"""The `graphloop` command. Each subcommand imports what it needs, so light ones start fast."""

import os
import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec
import typer
from typer import Argument, Option

from graphrag.cli.inputs import Experiment, named_profiles, weighted_profile
from graphrag.cli.running import FAILED_GATE, new_app, run
from graphrag.errors import InputError
from graphrag.evaluation.verdicts import STATUSES, Gate, Status, worst
from graphrag.formats.profiles import WEIGHT_SUFFIXES, check_overlap, read_profile, write_profile
from graphrag.formats.queries import read_queries
from graphrag.loop.params import PARAMS, Params, read_params
from graphrag.phrasing import printable


class FailOn(StrEnum):
    WARN = "warn"
    HARD_FAIL = "hard-fail"


_DATASET = "A file or a folder of documents."
Dataset = Annotated[Path | None, Option(help=_DATASET)]
OwnDataset = Annotated[Path | None, Option(help=f"{_DATASET} By default, that of params.yaml.")]
Queries = Annotated[Path | None, Option(help="The questions.")]
Qrels = Annotated[Path | None, Option(help="Relevance labels, in TREC's or BEIR's format.")]
Baseline = Annotated[
    str | None, Option(help="By default configs/default.json, or else the built-in weights.")
]
TopK = Annotated[int, Option(min=1, max=10**9, help="How many hits count.")]
Threshold = Annotated[
    FailOn | None, Option(case_sensitive=False, help="Exit with 1 at this status or worse.")
]

app = new_app()


@app.callback(no_args_is_help=True)
def graphloop() -> None:
    """A GraphRAG retriever with no LLM, and the experiment loop around it."""


@app.command("eval")
def evaluate(
    queries_file: Annotated[Path, Option(help="The questions.")],
    trace_dir: Annotated[Path, Option(help="Where to write the summary, runs and traces.")],
    dataset: Dataset = None,
    qrels: Qrels = None,
    baseline: Baseline = None,
    profile: Annotated[
        list[str] | None, Option(help="A profile, a run file or a folder of them. Repeatable.")
    ] = None,
    top_k: TopK = 10,
    exclude_action_report: Annotated[
        Path | None, Option(help="Skip the profiles that it excludes.")
    ] = None,
    params: Annotated[
        Path | None, Option(help="Take the gate's thresholds from this params.yaml.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(help="Search on the Dask cluster at this address.")
    ] = None,
    fail_on: Threshold = None,
) -> None:
    """Compare profiles with a baseline once, without DVC."""
    profiles, queries = named_profiles(baseline, profile or []), read_queries(queries_file, qrels)
    check_overlap(profiles, queries)
    experiment = Experiment(
        dataset, queries, profiles, top_k, read_params(params).gate if params else Gate()
    )

    from graphrag.cli.evaluate import evaluate
    from graphrag.report.text import overview

    summary = evaluate(experiment, trace_dir, exclude_action_report, scheduler)
    _say(
        [
            *overview(summary),
            "",
            f"Clusters, tags and queries: {trace_dir / 'summary.txt'} and report.html",
        ]
    )
    _fail_on(fail_on, (verdict.status for verdict in summary.profiles.values()))


@app.command()
def search(
    question: str,
    dataset: OwnDataset = None,
    profile: Baseline = None,
    top_k: TopK = 10,
    as_json: Annotated[bool, Option("--json", help="Print the hits as a JSON list.")] = False,
) -> None:
    """Ask one question, and see each hit's score and evidence path."""
    from graphrag.report.hits import hit_lines
    from graphrag.retrieval.search import Index

    weights, index = weighted_profile(profile), Index.from_dataset(dataset or _own_dataset())
    for note in index.tables.notes.all():
        print(f"note: {printable(note)}", file=sys.stderr)
    hits = index.search(question, top_k, weights)
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(hits)).decode())
    else:
        lines = [line for rank, hit in enumerate(hits, 1) for line in hit_lines(rank, hit)]
        _say(lines or ["No document has any of the question's words."])


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    dataset: Dataset = None,
    queries_file: Queries = None,
    qrels: Qrels = None,
) -> None:
    """Make a git and DVC workspace, with your data or with the sample."""
    from graphrag.cli.scaffold import init_workspace

    _say(init_workspace(folder, dataset, queries_file, qrels))


@app.command("next")
def next_iteration() -> None:
    """Commit, tag and seal this iteration, then run the next one."""
    from graphrag.loop.advance import advance

    _enter_workspace()
    advance(lambda step: print(printable(step), flush=True))
    print()
    status()


@app.command()
def status(
    markdown: Annotated[bool, Option("--markdown", help="For a pull request.")] = False,
    fail_on: Threshold = None,
) -> None:
    """Show streaks, queues and exclusions."""
    from graphrag.cli.standings import read_standings, staleness
    from graphrag.report.status import status_markdown, status_text

    params = _enter_workspace()
    namespaces = read_standings(params)
    current = namespaces[0].history.current
    notice = staleness(params, current)
    print((status_markdown if markdown else status_text)(namespaces, notice))
    if fail_on and notice:
        raise InputError(f"--fail-on needs current results. {notice}")
    _fail_on(fail_on, (outcome.status for outcome in current.outcomes.values()))


@app.command()
def explain(
    label: str,
    profile: Annotated[str, Option(help="A profile's name or file.")],
    baseline: Baseline = None,
    dataset: Dataset = None,
    queries_file: Queries = None,
    qrels: Qrels = None,
    top_k: Annotated[int | None, Option(min=1, max=10**9, help="How many hits count.")] = None,
) -> None:
    """Show one query under the baseline and a profile. Options default to params.yaml."""
    from graphrag.cli.explain import explain

    if queries_file and not PARAMS.exists():
        profiles, queries = named_profiles(baseline, [profile]), read_queries(queries_file, qrels)
    else:
        home = _workspace()
        params = read_params(home / PARAMS)
        profiles = named_profiles(
            baseline or str(home / params.baseline), [profile], home / params.profiles
        )
        own_qrels = home / params.qrels if params.qrels and not queries_file else None
        queries = read_queries(queries_file or home / params.queries, qrels or own_qrels)
        dataset, top_k = dataset or home / params.dataset, top_k or params.top_k
    check_overlap(profiles, queries)
    _say(explain(Experiment(dataset, queries, profiles, top_k or 10, Gate()), label))


@app.command()
def graph(
    entity: Annotated[str | None, Argument(help="Show this entity's neighbourhood.")] = None,
    dataset: OwnDataset = None,
    graphml: Annotated[Path | None, Option(help="Export what is shown to this file.")] = None,
) -> None:
    """Show the graph's size and hubs, or an entity's neighbourhood."""
    from graphrag.cli.graph import show_graph

    _say(show_graph(dataset or _own_dataset(), entity, graphml))


@app.command()
def tune(
    dataset: Annotated[Path, Option(help=_DATASET)],
    queries_file: Annotated[Path, Option(help="The questions.")],
    out: Annotated[Path, Option(help="The profile to write.")],
    qrels: Qrels = None,
    baseline: Baseline = None,
    protect: Annotated[
        list[str] | None,
        Option(help="A scope that must not get worse, as cluster:NAME. Repeatable."),
    ] = None,
    top_k: TopK = 5,
) -> None:
    """Fit a profile to labelled queries, starting from the baseline."""
    from graphrag.cli.tune import tune
    from graphrag.retrieval.search import Index

    if out.suffix.lower() not in WEIGHT_SUFFIXES:
        raise InputError(f"--out {out}: end its name in {', '.join(WEIGHT_SUFFIXES)}")
    if out.exists():
        try:
            read_profile(out)
        except InputError as error:
            raise InputError(
                f"--out {out} exists and is not a profile; choose another file"
            ) from error
    start, queries = weighted_profile(baseline), read_queries(queries_file, qrels)
    tuned = tune(Index.from_dataset(dataset), queries, start, protect or [], top_k)
    write_profile(out, tuned.profile)
    _say([*tuned.report, f"Wrote {out}"])


def _say(lines: Iterable[str]) -> None:
    print("\n".join(map(printable, lines)))


def _fail_on(threshold: FailOn | None, statuses: Iterable[Status]) -> None:
    if threshold and STATUSES.index(worst(statuses)) >= STATUSES.index(threshold.upper()):
        raise typer.Exit(FAILED_GATE)


def _workspace() -> Path:
    """This folder or the nearest above it with a pipeline, relative to this one."""
    for folder in Path.cwd(), *Path.cwd().parents:
        if (folder / PARAMS).is_file() and (folder / "dvc.yaml").is_file():
            return Path(os.path.relpath(folder))
    raise InputError(
        "this is not a workspace (no params.yaml and dvc.yaml here or above); "
        "make one with `graphloop init DIR`, or name the inputs with options"
    )


def _enter_workspace() -> Params:
    os.chdir(_workspace())
    return read_params()


def _own_dataset() -> Path:
    home = _workspace()
    return home / read_params(home / PARAMS).dataset


def main() -> None:
    run(app)
