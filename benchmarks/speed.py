"""graphloop and its peers side by side: `python -m benchmarks.speed SET [SET ...]`.

The corpus is the union of the sets, which `--size N` enlarges to N documents. Their queries are
repeated, under new labels, to make 1,000. All times are wall-clock.
"""

import sys
from functools import partial
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import igraph
import numpy as np
import typer
from msgspec.structs import replace

from benchmarks.peers import Bm25s
from benchmarks.sets import enlarged, union
from benchmarks.timing import process, row, side_by_side, write_lines, write_profiles
from graphrag import Index


def sweeps(scratch, documents, queries):
    corpus, questions = (
        write_lines(scratch / "d.jsonl", documents),
        write_lines(scratch / "q.jsonl", queries),
    )
    profiles, fresh = write_profiles(scratch / "profiles", 64), (scratch / str(n) for n in count())

    def ours(*others, **environment):
        process(
            *("graphloop", "eval", "--dataset", corpus, "--queries-file", questions),
            *("--baseline", profiles / "p000.json", *others, "--trace-dir", scratch / "out"),
            GRAPHLOOP_CACHE=next(fresh),
            **environment,
        )

    def peer(backend):
        process(
            sys.executable,
            "-W",
            "ignore",
            "-m",
            "benchmarks.peer_sweep",
            corpus,
            questions,
            backend,
            64,
        )

    one, many, cold, with_numba, with_numpy = side_by_side(
        ours,
        lambda: ours("--profile", profiles),
        lambda: ours("--profile", profiles, NUMBA_CACHE_DIR=next(fresh)),
        lambda: peer("numba"),
        lambda: peer("numpy"),
    )
    best = min(with_numba, with_numpy)
    peers = f"bm25s: numba {with_numba:.1f} s, numpy {with_numpy:.1f} s"
    row("`eval`, 64 profiles, index included", f"{many:.1f} s", peers, f"{best / many:.1f}x faster")
    row(
        "the same, first run after install",
        f"{cold:.1f} s",
        "the same",
        f"{best / cold:.1f}x faster",
    )
    row(
        "the same sweep",
        f"{many:.1f} s",
        f"our own with 1 profile: {one:.1f} s",
        f"{many / one:.1f}x its time",
    )


def searches(index, documents, texts):
    default, compiled = Bm25s(documents), Bm25s(documents, "numba")
    works = (
        lambda: index.search_many(texts),
        lambda: default.search(texts, 10),
        lambda: compiled.search(texts, 10),
    )
    side_by_side(*works, rounds=1)
    ours, *peers = (len(texts) / seconds for seconds in side_by_side(*works, rounds=9))
    peers.append(page_rank_rate(index, texts[:20]))
    for name, rate in zip(["bm25s", "bm25s, numba", "igraph's PageRank"], peers, strict=True):
        row("`search_many`", f"{ours:,.0f} a second", f"{name}: {rate:,.0f}", f"{ours / rate:.2f}x")

    # A new `Index` remembers no word and no passage.
    distinct = list(dict.fromkeys(texts))
    [seconds] = side_by_side(lambda: Index(index.tables).search_many(distinct), rounds=9)
    first = len(distinct) / seconds
    row("the same, first call", f"{first:,.0f} a second", "bm25s", f"{first / peers[0]:.2f}x")

    works = (
        lambda: [index.search(text) for text in texts],
        lambda: [default.search([text], 10) for text in texts],
    )
    ours, theirs = (1000 * seconds / len(texts) for seconds in side_by_side(*works, rounds=5))
    row(
        "one `search`",
        f"{ours:.2f} ms",
        f"bm25s: {theirs:.2f} ms",
        f"{ours / theirs:.2f}x its time",
    )


def filters_and_depths(index, texts):
    search = partial(index.search_many, texts)
    cases = {
        "`where=`, half": {"where": {"half": 0}},
        "top 100": {"k": 100},
        "top 1,000": {"k": 1000},
    }
    usual, *others = side_by_side(search, *(partial(search, **case) for case in cases.values()))
    for name, seconds in zip(cases, others, strict=True):
        rate = f"{len(texts) / seconds:,.0f} a second"
        row(f"`search_many`, {name}", rate, "our own top 10", f"{seconds / usual:.1f}x its time")


def page_rank_rate(index, texts):
    """Queries a second on our own graph, from the entities that each question names."""
    mentions, passages = index.tables.graph.mentions, len(index.tables.owners)
    graph = igraph.Graph(
        np.column_stack([mentions["passage"], mentions["name"] + passages]).tolist()
    )
    questions, _ = index.analyser.analyse(texts)
    seeds = np.split(questions.names["entity"] + passages, questions.name_starts[1:-1])
    seeds = [seed.tolist() for seed in seeds if len(seed)]
    [seconds] = side_by_side(
        lambda: [graph.personalized_pagerank(damping=0.5, reset_vertices=s) for s in seeds],
        rounds=1,
    )
    return len(seeds) / seconds


def builds(documents):
    ours, peer = side_by_side(lambda: Index.build(documents), lambda: Bm25s(documents))
    row("`Index.build`", f"{ours:.2f} s", f"bm25s: {peer:.2f} s", f"{ours / peer:.1f}x its time")


def pipelines(scratch, first):
    for name, options in (
        ("the sample", ()),
        (first.name, ("--dataset", first, "--queries-file", first / "queries.jsonl")),
    ):
        folder = scratch / name
        process("graphloop", "init", folder, *options)
        forced, idle = side_by_side(
            lambda at=folder: process("dvc", "repro", "-f", cwd=at),
            lambda at=folder: process("dvc", "repro", cwd=at),
        )
        row(
            f"`dvc repro -f`, {name}",
            f"{forced:.1f} s",
            f"nothing to do: {idle:.1f} s",
            f"{forced / idle:.1f}x its time",
        )


def main(sets: list[Path], size: int = 0, library_only: bool = False) -> None:
    documents, asked = union(sets)
    documents = enlarged(documents, size) if size else documents
    queries = [replace(query, label=f"q{n}") for n, query in zip(range(1000), cycle(asked))]
    print(f"{len(documents):,} documents, {len(asked)} distinct queries\n")
    row("work", "graphloop", "peer", "ratio")
    row(*["---"] * 4)
    index = Index.build(replace(d, metadata={"half": at % 2}) for at, d in enumerate(documents))
    searches(index, documents, [query.query for query in queries])
    filters_and_depths(index, [query.query for query in queries[:200]])
    builds(documents)
    if library_only:
        return
    with TemporaryDirectory() as scratch:
        sweeps(Path(scratch), documents, queries)
        pipelines(Path(scratch), sets[0])


if __name__ == "__main__":
    typer.run(main)
