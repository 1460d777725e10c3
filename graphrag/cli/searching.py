"""The commands of the graph retriever itself."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Option

from graphrag.cli.common import (
    DATASET_HELP,
    Baseline,
    DocumentColumns,
    OwnDataset,
    Qrels,
    QueryColumns,
    TopK,
    say,
)
from graphrag.cli.running import new_app
from graphrag.errors import InputError, printable

app = new_app()


@app.command()
def search(
    question: str,
    dataset: OwnDataset = None,
    document_columns: DocumentColumns = None,
    profile: Baseline = None,
    top_k: TopK = 10,
    where: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="Only documents with this metadata. Repeatable."),
    ] = None,
    length: Annotated[int, Option(min=1, help="The most characters of a passage.")] = 2_000,
    max_tokens: Annotated[
        int | None, Option(min=1, help="Show the best sentences that fit in so many tokens.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the hits as a JSON list.")] = False,
) -> None:
    """Ask one question, and see each hit's passage, score and evidence path."""
    from graphrag.cli.inputs import chosen_dataset, weighted_profile
    from graphrag.report.terminal import hit_lines
    from graphrag.search.index import Index

    weights, conditions = weighted_profile(profile), _conditions(where or [])
    index = Index.from_dataset(*chosen_dataset(dataset, document_columns))
    _note(index.tables.notes.all())
    hits = index.search(
        question, top_k, weights, where=conditions or None, length=length, max_tokens=max_tokens
    )
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(hits)).decode())
        return
    marker = partial(index.matches, question) if sys.stdout.isatty() else None
    lines = [line for at, hit in enumerate(hits, 1) for line in hit_lines(at, hit, marker=marker)]
    among = "that passes --where " if where else ""
    print("\n".join(lines or [f"No document {among}has any of the question's words."]))


@app.command()
def graph(
    entity: Annotated[str | None, Argument(help="Show this entity's neighbourhood.")] = None,
    dataset: OwnDataset = None,
    document_columns: DocumentColumns = None,
    graphml: Annotated[Path | None, Option(help="Export what is shown to this file.")] = None,
) -> None:
    """Show the graph's size and hubs, or an entity's neighbourhood."""
    from graphrag.cli.inputs import chosen_dataset
    from graphrag.report.neighbourhood import show_graph

    say(show_graph(*chosen_dataset(dataset, document_columns), entity, graphml))


@app.command()
def tune(
    dataset: Annotated[Path, Option(help=DATASET_HELP)],
    queries_file: Annotated[Path, Option(help="The questions.")],
    out: Annotated[Path, Option(help="The profile to write.")],
    qrels: Qrels = None,
    columns: QueryColumns = None,
    document_columns: DocumentColumns = None,
    baseline: Baseline = None,
    protect: Annotated[
        list[str] | None,
        Option(help="A scope that must not get worse, as cluster:NAME. Repeatable."),
    ] = None,
    top_k: TopK = 5,
) -> None:
    """Fit a profile to labelled queries, starting from the baseline."""
    from graphrag.cli.inputs import weighted_profile
    from graphrag.cli.tune import check_out, tune
    from graphrag.io.columns import parse_columns
    from graphrag.io.profiles import write_tuned
    from graphrag.io.queries import read_query_set
    from graphrag.profiles.collection import Collection

    check_out(out)
    start = weighted_profile(baseline)
    queries, notes = read_query_set(queries_file, qrels, parse_columns(columns))
    collection = Collection(dataset, None, queries_file, parse_columns(document_columns))
    _note(notes + collection.index.tables.notes.all())
    tuned = tune(collection, queries, start, protect or [], top_k)
    write_tuned(out, tuned.profile)
    say([*tuned.report, f"Wrote {out}"])


def _conditions(options: list[str]) -> dict[str, list[str]]:
    """A key that is given twice may have either value."""
    conditions: dict[str, list[str]] = {}
    for option in options:
        key, equals, value = option.partition("=")
        if not key.strip() or not equals:
            raise InputError(f'--where {option}: write it as KEY=VALUE, such as "team=payments"')
        conditions.setdefault(key.strip(), []).append(value.strip())
    return conditions


def _note(notes: list[str]) -> None:
    for note in notes:
        print(f"note: {printable(note)}", file=sys.stderr)
