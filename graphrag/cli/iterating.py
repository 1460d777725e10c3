"""The commands that make a workspace and take it from one iteration to the next."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from graphrag.cli.common import (
    Budget,
    Concurrency,
    Dataset,
    DocumentColumns,
    FailOn,
    JudgeModel,
    Markdown,
    Qrels,
    Queries,
    QueryColumns,
    Threshold,
    exit_at,
    named_model,
    say,
)
from graphrag.cli.running import new_app
from graphrag.errors import InputError

app = new_app()


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    dataset: Dataset = None,
    queries_file: Queries = None,
    qrels: Qrels = None,
    retriever: Annotated[
        str | None, Option(metavar="FILE:FUNCTION", help="Your own retriever, as the baseline.")
    ] = None,
    columns: QueryColumns = None,
    document_columns: DocumentColumns = None,
) -> None:
    """Make a git and DVC workspace, with your data or with the sample."""
    from graphrag.io.columns import parse_columns
    from graphrag.loop.init import Inputs, init_workspace

    names = parse_columns(columns), parse_columns(document_columns)
    say(init_workspace(folder, Inputs(dataset, queries_file, qrels, *names), retriever))


@app.command("next")
def next_iteration() -> None:
    """Commit, tag and seal this iteration, then run the next one."""
    from graphrag.loop.next import advance
    from graphrag.loop.workspace import enter_workspace

    enter_workspace()
    advance(lambda step: say([step]))
    print()
    status()


@app.command()
def status(
    markdown: Markdown = False,
    brief: Annotated[bool, Option("--brief", help="Only the verdict and what is skipped.")] = False,
    fail_on: Threshold = None,
) -> None:
    """Show the verdict, streaks, queues and exclusions."""
    from graphrag.loop.workspace import enter_workspace
    from graphrag.report.status import read_overview, status_brief, status_markdown, status_text

    state = read_overview(enter_workspace())
    print((status_markdown if markdown else status_brief if brief else status_text)(*state))
    if fail_on and state.notices:
        raise InputError(f"--fail-on needs current results. {state.notices[0]}")
    exit_at(fail_on, state.worst_status())


@app.command()
def check(
    against: Annotated[
        str | None, Option(metavar="REV", help="By default, the last sealed iteration.")
    ] = None,
    markdown: Markdown = False,
    fail_on: Threshold = FailOn.HARD_FAIL,
    llm: JudgeModel = None,
    concurrency: Concurrency = None,
    budget: Budget = None,
) -> None:
    """Compare the baseline's results now with its results at a git revision."""
    from graphrag.loop.check import check
    from graphrag.loop.workspace import enter_workspace
    from graphrag.report.changes import check_markdown, check_text

    if budget is not None and llm is None:
        raise InputError("--budget is for a model's judgments; give --llm MODEL too")
    model = named_model(llm, concurrency)
    found = check(enter_workspace(), against, model, budget)
    print((check_markdown if markdown else check_text)(found))
    exit_at(fail_on, found.verdict.status)


@app.command()
def upgrade() -> None:
    """Bring a workspace that an earlier release made up to this one."""
    from graphrag.loop.workspace import require_workspace
    from graphrag.migrations.upgrade import upgrade_workspace

    os.chdir(require_workspace())
    say(upgrade_workspace())
