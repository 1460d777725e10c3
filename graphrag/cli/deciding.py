"""The commands that lead from profiles and questions to a decision."""

import sys
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from typer import Argument, Option

from graphrag.cli.common import (
    Baseline,
    Budget,
    Concurrency,
    Dataset,
    DocumentColumns,
    JudgeModel,
    MaxTokens,
    Qrels,
    Queries,
    QueryColumns,
    Threshold,
    TopK,
    exit_at,
    named_model,
    say,
)
from graphrag.cli.running import new_app
from graphrag.errors import InputError

app = new_app()
ProfileName = Annotated[str, Argument(metavar="PROFILE", help="A profile's name or file.")]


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
    max_tokens: MaxTokens = None,
    columns: QueryColumns = None,
    document_columns: DocumentColumns = None,
    relevant_from: Annotated[
        float | None, Option(min=0, help="The lowest grade that counts as relevant.")
    ] = None,
    judgments: Annotated[Path | None, Option(help="The file that `label` keeps.")] = None,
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
    from graphrag.cli.inputs import named_profiles
    from graphrag.evaluate import evaluate
    from graphrag.evaluation.verdicts import Gate
    from graphrag.io.columns import parse_columns
    from graphrag.loop.params import read_params
    from graphrag.report.outputs import check_folder, output_files

    profiles = {retriever.name: retriever for retriever in named_profiles(baseline, profile or [])}
    check_folder(trace_dir, output_files(profiles))  # before any time is spent
    gate = read_params(params).gate if params else Gate()
    report = evaluate(
        queries_file,
        profiles,
        documents=dataset,
        top_k=top_k,
        max_tokens=max_tokens,
        columns=parse_columns(columns),
        document_columns=parse_columns(document_columns),
        qrels=qrels,
        judgments=judgments,
        gate=replace(gate, relevant_from=relevant_from or gate.relevant_from),
        action_report=exclude_action_report,
        checkpoints=trace_dir,
        scheduler=scheduler,
    )
    report.save(trace_dir)
    print(report)
    say(["", f"Clusters, tags and queries: {trace_dir / 'summary.txt'} and report.html"])
    exit_at(fail_on, report.status)


@app.command()
def group(
    out: Annotated[
        Path | None, Option(help="The question file to write; by default, one beside the present.")
    ] = None,
) -> None:
    """Propose clusters by topic and tags by shape, in a question file that you can edit."""
    from graphrag.cli.regrouping import write_groups
    from graphrag.loop.workspace import enter_workspace

    out = out and out.absolute()
    say(write_groups(enter_workspace(), out))


@app.command()
def label(
    profile: Annotated[
        list[str] | None, Option(help="Only this profile, even if it is skipped. Repeatable.")
    ] = None,
    judge: Annotated[
        str | None, Option(metavar="FILE:FUNCTION", help="Ask judge(question, document).")
    ] = None,
    llm: JudgeModel = None,
    concurrency: Concurrency = None,
    budget: Budget = None,
    export: Annotated[
        Path | None, Option(help="Write a page (.html) or a sheet (.csv) for someone to grade.")
    ] = None,
    sheet: Annotated[
        Path | None, Option("--import", help="Read the grades that came back.")
    ] = None,
) -> None:
    """Judge the fewest hits that settle each profile's comparison with the baseline."""
    from graphrag.cli import grading
    from graphrag.errors import counted
    from graphrag.loop.handouts import import_grades
    from graphrag.loop.label import Session
    from graphrag.loop.workspace import enter_workspace
    from graphrag.profiles.user_code import UserFunction

    if sum(option is not None for option in (judge, llm, export, sheet)) > 1:
        raise InputError("give only one of --judge, --llm, --export and --import")
    function = UserFunction(judge, Path.cwd(), "--judge") if judge else None
    model = named_model(llm, concurrency)
    export, sheet = export and export.absolute(), sheet and sheet.absolute()
    workspace = enter_workspace()
    session = Session(workspace, profile or [])
    if export:
        grading.hand_out(session, export, budget)
    elif sheet:
        if blank := import_grades(session, sheet):
            say([f"{counted(blank, 'row')} had no grade."])
    elif model:
        grading.grade_by_model(session, model, budget)
    elif function:
        grading.grade_by_function(session, function, budget)
    else:
        grading.grade_by_keys(session, budget)
    say(grading.progress_lines(session, workspace.params))


@app.command()
def diff(
    profile: ProfileName,
    limit: Annotated[int, Option(min=1, help="The most questions to list of each kind.")] = 20,
) -> None:
    """List the questions that a profile won and lost against the baseline."""
    from graphrag.cli.inputs import pair_experiment
    from graphrag.report.explain import diff

    say(diff(*pair_experiment(profile), limit))


@app.command()
def explain(
    question: Annotated[list[str], Argument(help="A query's label, or some of its words.")],
    profile: Annotated[str, Option(help="A profile's name or file.")],
    baseline: Baseline = None,
    dataset: Dataset = None,
    queries_file: Queries = None,
    qrels: Qrels = None,
    top_k: Annotated[int | None, Option(min=1, max=10**9, help="How many hits count.")] = None,
    max_tokens: MaxTokens = None,
    columns: QueryColumns = None,
    document_columns: DocumentColumns = None,
) -> None:
    """Show one query under the baseline and a profile. Options default to params.yaml."""
    from graphrag.cli.inputs import pair_experiment
    from graphrag.io.columns import parse_columns
    from graphrag.report.explain import explain

    experiment, store = pair_experiment(
        *(profile, baseline, dataset, queries_file, qrels),
        top_k=top_k,
        max_tokens=max_tokens,
        columns=parse_columns(columns),
        document_columns=parse_columns(document_columns),
    )
    print("\n".join(explain(experiment, " ".join(question), store, sys.stdout.isatty())))


@app.command()
def promote(profile: ProfileName) -> None:
    """Make a profile the baseline. The old baseline stays as a profile."""
    from graphrag.loop.promotion import promote
    from graphrag.loop.workspace import enter_workspace
    from graphrag.report.status import grounds_for_promotion

    workspace = enter_workspace()
    grounds = grounds_for_promotion(workspace, profile)
    say([*grounds, *promote(workspace, profile)])
