"""The `graphloop` command. Each subcommand imports what it needs, so light ones start fast."""

from typing import Annotated

import typer

from graphrag import __version__
from graphrag.cli.running import exit_on_interrupt, new_app, run


def main() -> None:
    exit_on_interrupt()

    from graphrag.cli import asking, deciding, iterating, searching

    app = new_app()
    app.callback(no_args_is_help=True)(_options)
    for group in asking, iterating, deciding, searching:
        app.add_typer(group.app)
    run(app)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"graphloop {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A GraphRAG retriever with no LLM, and the experiment loop around it."""
