"""The `graphloop` command. Each subcommand imports what it needs, so light ones start fast."""

from graphrag.interrupt import exit_on_interrupt


def main() -> None:
    exit_on_interrupt()

    from graphrag.cli import deciding, iterating, searching
    from graphrag.running import new_app, run

    app = new_app()
    app.info.help = "A GraphRAG retriever with no LLM, and the experiment loop around it."
    app.info.no_args_is_help = True
    for group in iterating, deciding, searching:
        app.add_typer(group.app)
    run(app)
