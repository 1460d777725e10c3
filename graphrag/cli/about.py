"""The options that come before a subcommand."""

from typing import Annotated

import typer

from graphrag import __version__


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"graphloop {__version__}")
        raise typer.Exit


def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A GraphRAG retriever with no LLM, and the experiment loop around it."""
