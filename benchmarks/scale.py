"""Large inputs: `python -m benchmarks.scale large SET [SET ...]`, or `... growth`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from msgspec.structs import replace

from benchmarks.generate import generate
from benchmarks.sets import enlarged, union
from benchmarks.timing import measured, process, row, side_by_side, write_lines, write_profiles
from graphrag import Index
from graphrag.io.files import read_json
from graphrag.loop.history import HISTORY, History
from graphrag.loop.ledger import ACTIONS, LEDGER, seal
from graphrag.loop.stored import read_action_report

app = typer.Typer()
USUAL = {"documents": 15_000, "queries": 1_000, "profiles": 16, "tags": 20, "top-k": 10}


@app.command(hidden=True)
def write(folder: Path, documents: int, queries: int, tags: int) -> None:
    for name, rows in zip(("d.jsonl", "q.jsonl"), generate(documents, queries, tags), strict=True):
        write_lines(folder / name, rows)


def generated(folder: Path, documents: int, queries: int, tags: int) -> tuple[Path, Path]:
    """Made in another process, since children inherit the peak memory of this one."""
    process(sys.executable, "-m", "benchmarks.scale", "write", folder, documents, queries, tags)
    return folder / "d.jsonl", folder / "q.jsonl"


@app.command(hidden=True)
def enlarge(corpus: Path, size: int, sets: list[Path]) -> None:
    write_lines(corpus, enlarged(union(sets)[0], size))


@app.command()
def large(sets: list[Path], size: int = 1_000_000) -> None:
    """Index, open and search the sets' union, enlarged to this many documents."""
    with TemporaryDirectory() as scratch:
        corpus = Path(scratch, "documents.jsonl")
        process(sys.executable, "-m", "benchmarks.scale", "enlarge", corpus, size, *sets)
        search = "graphloop", "search", "--dataset", corpus, "anything"
        row(f"read, index and store {size:,} passages", measured(*search, GRAPHLOOP_CACHE=scratch))
        row("`graphloop search` again, whole process", measured(*search, GRAPHLOOP_CACHE=scratch))
        [folder] = Path(scratch, "indexes").iterdir()
        row("`Index.open`", f"{side_by_side(lambda: Index.open(folder))[0]:.3f} s")
        index, queries = Index.open(folder), union(sets)[1]
        texts = [query.query for query in queries]
        index.search_many(texts[::2])
        for work in "`search_many`, questions that it has not met", "the same again":
            [seconds] = side_by_side(lambda: index.search_many(texts[1::2]), rounds=1)
            row(work, f"{len(texts[1::2]) / seconds:,.0f} queries a second")


@app.command()
def growth() -> None:
    """`eval` with ten times each usual size, and the pipeline with a long ledger."""
    usual = ", ".join(f"{size:,} {name}" for name, size in USUAL.items())
    for grown in [None, *USUAL]:
        sizes = {name: size * (10 if name == grown else 1) for name, size in USUAL.items()}
        with TemporaryDirectory() as scratch:
            profiles = write_profiles(Path(scratch, "profiles"), sizes.pop("profiles"))
            top_k = sizes.pop("top-k")
            corpus, questions = generated(Path(scratch), **sizes)
            options = "--dataset", corpus, "--queries-file", questions, "--profile", profiles
            command = (
                "graphloop",
                "eval",
                *options,
                *("--top-k", top_k),
                "--baseline",
                profiles / "p000.json",
                "--trace-dir",
                Path(scratch, "out"),
            )
            row(
                f"ten times the {grown}" if grown else f"`eval`: {usual}",
                measured(*command, GRAPHLOOP_CACHE=scratch),
            )

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        process("graphloop", "init", folder)
        process("dvc", "repro", cwd=folder)
        first, report = (
            read_json(folder / HISTORY, History).current,
            read_action_report(folder / ACTIONS),
        )
        ledger = []
        for number in range(1, 1001):
            ledger.append(
                seal(
                    folder / LEDGER, ledger, replace(first, number=number), report, folder / "entry"
                )
            )
            if number in (100, 1000):
                row(
                    f"`dvc repro -f`, {number} iterations",
                    measured("dvc", "repro", "-f", cwd=folder),
                )


if __name__ == "__main__":
    app()
