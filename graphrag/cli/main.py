"""The `graphloop` command. Each subcommand imports what it needs, so light ones start fast."""

from graphrag.cli.interrupt import exit_on_interrupt


def main() -> None:
    exit_on_interrupt()

    from graphrag.cli import about, deciding, iterating, searching
    from graphrag.cli.running import new_app, run

    app = new_app()
    app.callback(no_args_is_help=True)(about.options)
    for group in iterating, deciding, searching:
        app.add_typer(group.app)
    run(app)
