"""The experiment's commands on one real set: `python -m benchmarks.commands runs|workspace SET`.

Its questions are repeated, each with a number added, to reach each size.
"""

import random
import sys
import time
from contextlib import chdir, redirect_stdout
from io import StringIO
from itertools import cycle, pairwise
from pathlib import Path
from shutil import copy
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import Mock, patch

import typer
from msgspec.structs import replace

from benchmarks.timing import measured, process, row, side_by_side, write_lines
from graphrag import Index, Query, read_queries
from graphrag.cli.grading import grade_by_keys
from graphrag.io.files import write_json
from graphrag.loop.label import Session
from graphrag.loop.workspace import enter_workspace

EXAMPLE = Path(__file__).parents[1] / "docs/examples/bm25_chunks.py"
app = typer.Typer()


def questions(folder: Path, count: int) -> list[Query]:
    asked = zip(range(count), cycle(read_queries(folder / "queries.jsonl")))
    return [replace(query, label=f"q{n}", query=f"{query.query} {n}") for n, query in asked]


@app.command(hidden=True)
def write_runs(folder: Path, scratch: Path, count: int) -> None:
    """The default profile's first 100 hits, with noise on their scores."""
    queries, draw = questions(folder, 1_000), random.Random(0)
    found = Index.from_dataset(folder).search_many([q.query for q in queries], 100, length=1)
    write_lines(scratch / "q.jsonl", [replace(query, relevant={}) for query in queries])
    labels = (f"{q.label} 0 {id_} {grade}\n" for q in queries for id_, grade in q.relevant.items())
    (scratch / "qrels").write_text("".join(labels))
    (scratch / "runs").mkdir()
    for run in range(count):
        with (scratch / f"runs/r{run:03}.trec").open("w") as file:
            for query, hits in zip(queries, found, strict=True):
                scored = sorted(((h.score + draw.gauss(0, 0.1), h.id) for h in hits), reverse=True)
                for rank, (score, id_) in enumerate(scored, 1):
                    file.write(f"{query.label} Q0 {id_} {rank} {score:.6f} r{run}\n")


@app.command()
def runs(folder: Path, count: int = 32) -> None:
    """`eval` of run files, 1,000 queries and 100 deep, beside pytrec_eval."""
    with TemporaryDirectory() as name:
        scratch = Path(name)
        process(sys.executable, "-m", "benchmarks.commands", "write-runs", folder, scratch, count)
        qrels, files = scratch / "qrels", scratch / "runs"
        ours = ["graphloop", "eval", "--queries-file", scratch / "q.jsonl", "--qrels", qrels]
        ours += ["--baseline", files / "r000.trec", "--profile", files]
        ours += ["--trace-dir", scratch / "out"]
        peer = sys.executable, "-W", "ignore", "-m", "benchmarks.peer_runs", qrels, files
        seconds = side_by_side(lambda: process(*ours), lambda: process(*peer), rounds=5)
        cells = (
            f"{s:.1f} s, {process(*c) / 2**20:.0f} MiB"
            for s, c in zip(seconds, (ours, peer), strict=True)
        )
        row(f"`eval` of {count} run files", *cells, f"{seconds[0] / seconds[1]:.2f} of its time")


@app.command()
def workspace(folder: Path, queries: int = 1_000, points: int = 200) -> None:
    """Each command of a workspace, as a whole process."""
    folder = folder.resolve()
    with TemporaryDirectory() as scratch, chdir(scratch):
        asked = write_lines(
            Path("q.jsonl"), [replace(q, relevant={}) for q in questions(folder, queries)]
        )
        process("graphloop", "init", "w", "--dataset", folder, "--queries-file", asked)
        with chdir("w"):
            row("the first `dvc repro`", measured("dvc", "repro"))
            row("`dvc repro`, with nothing to do", measured("dvc", "repro"))
            write_json(Path("configs/one.json"), {"weights": {"edge": 2}})
            row("`dvc repro`, after adding a profile", measured("dvc", "repro"))
            for command in "next", "status", "check", "diff one", "group", "promote one":
                row(f"`{command}`", measured("graphloop", *command.split()))
            row("`label`, between two answers", between_answers())
            grid = {"weights.path": [n / 100 for n in range(points // 2)], "weights.edge": [1, 2]}
            write_json(Path("configs/grid.json"), {"grid": grid})
            row(f"`dvc repro`, a grid of {points} weights", measured("dvc", "repro"))
            Path("configs/grid.json").unlink()
            copy(EXAMPLE, "configs")
            for parallel, b in (False, 0.7), (True, 0.8):
                profile = {"retriever": f"{EXAMPLE.name}:build", "parallel": parallel}
                profile |= {"options": {"b": b}, "grid": {"options.k1": [*range(1, 13)]}}
                write_json(Path("configs/bm25.json"), profile)
                work = f"`dvc repro`, 12 bm25s profiles{', in parallel' * parallel}"
                row(work, measured("dvc", "repro"))


def between_answers(answers: int = 400) -> str:
    """All that the terminal does between a key and the next passage."""
    session, draw, times = Session(enter_workspace(), []), random.Random(0), []

    def key(_: int) -> str:
        times.append(time.perf_counter())
        return "2" if draw.random() < 0.2 else "0"

    with patch("sys.stdin", Mock(read=key, isatty=bool)), redirect_stdout(StringIO()):
        grade_by_keys(session, answers)
    seconds = [later - earlier for earlier, later in pairwise(times)]
    return f"{median(seconds):.3f} s; at most {max(seconds):.2f} s"


if __name__ == "__main__":
    app()
