"""graphloop and its peers side by side: `python -m benchmarks.speed SET [SET ...]`.

The corpus is the union of the sets, which `--size N` enlarges to N documents. For `eval`, their
queries are repeated, under new labels, to make 1,000. All times are wall-clock.
"""

import sys
from functools import partial
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from msgspec.structs import replace

from benchmarks.peers import Bm25s, Tantivy
from benchmarks.sets import enlarged, union
from benchmarks.timing import process, row, side_by_side, write_lines, write_profiles
from graphrag import Index

ROUNDS = 9
BUDGET = 500  # tokens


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
    """Each round has a new `Index`, which first serves half of the questions and is then timed on
    the others. So it has met some of their words and passages, as in use, but none of them."""
    served, asked = texts[::2], texts[1::2]
    default, compiled, tantivy = Bm25s(documents), Bm25s(documents, "numba"), Tantivy(documents)
    compiled.search(served, 10)

    def in_use():
        fresh = Index(index.tables)
        fresh.search_many(served)
        fresh.search(served[0], max_tokens=BUDGET)
        return fresh

    def compare(work, ours, peers, prepare=in_use):
        ready = [prepare() for _ in range(ROUNDS)]
        own, *others = side_by_side(lambda: ours(ready.pop()), *peers.values(), rounds=ROUNDS)
        for name, seconds in zip(peers, others, strict=True):
            rates = f"{len(asked) / own:,.0f} a second", f"{name}: {len(asked) / seconds:,.0f}"
            row(work, *rates, f"{seconds / own:.2f}x as fast")

    together = {
        "bm25s": lambda: default.search(asked, 10),
        "bm25s, numba": lambda: compiled.search(asked, 10),
    }
    singly = {"bm25s": lambda: [default.search([text], 10) for text in asked]}
    snippets = {"tantivy": lambda: [tantivy.snippets(text, 10, BUDGET) for text in asked]}
    index.search_many(texts)
    for suffix, prepare in ("", in_use), (", asked before", lambda: index):
        compare(f"`search_many`{suffix}", lambda own: own.search_many(asked), together, prepare)
        compare(f"one `search`{suffix}", lambda own: list(map(own.search, asked)), singly, prepare)
    within = f"one `search` within {BUDGET} tokens"
    compare(within, lambda own: [own.search(text, max_tokens=BUDGET) for text in asked], snippets)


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


def builds(documents):
    ours, peer = side_by_side(lambda: Index.build(documents), lambda: Bm25s(documents), rounds=5)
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
    searches(index, documents, list(dict.fromkeys(query.query for query in asked)))
    filters_and_depths(index, [query.query for query in queries[:200]])
    builds(documents)
    if library_only:
        return
    with TemporaryDirectory() as scratch:
        sweeps(Path(scratch), documents, queries)
        pipelines(Path(scratch), sets[0])


if __name__ == "__main__":
    typer.run(main)
