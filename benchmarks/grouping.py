"""Whether `group` finds each question's set: `python -m benchmarks.grouping FOLDER MIX...`."""

import random
from pathlib import Path
from statistics import mean

import typer
from msgspec.structs import replace
from sklearn.metrics import adjusted_rand_score

from benchmarks.sets import Set, read_sets
from graphrag import Index, Query
from graphrag.labelling.grouping import group

SIZES = {"80 each": [80] * 5, "30 each": [30] * 5, "140 to 25": [140, 100, 60, 40, 25]}
DRAWS = 5


def agreement(sets: list[Set], index: Index, sizes: list[int], seed: int) -> tuple[float, int]:
    """The adjusted Rand index and the number of clusters, for one draw of bare questions."""
    rng = random.Random(seed)
    drawn = [
        (given.name, query.query)
        for given, size in zip(sets, rng.sample(sizes, len(sizes)), strict=True)
        for query in rng.sample(given.queries, min(size, len(given.queries)))
    ]
    grouped = group([Query(f"q{n}", text) for n, (_, text) in enumerate(drawn)], index)
    clusters = [query.cluster or "" for query in grouped]
    return adjusted_rand_score([name for name, _ in drawn], clusters), len(set(clusters) - {""})


def main(folder: Path, mixes: list[str], drawn: int = 0) -> None:
    """Each mix is five names: a,b,c,d,e. With --drawn N, N mixes of five are drawn from each."""
    by_name = {given.name: given for given in read_sets(folder)}
    if drawn:
        rng = random.Random(0)
        pools = [mix.split(",") for mix in mixes for _ in range(drawn)]
        mixes = [",".join(sorted(rng.sample(pool, 5))) for pool in pools]
    print("| mix |", " | ".join(SIZES), "| clusters |")
    for mix in mixes:
        sets = [by_name[name] for name in mix.split(",")]
        index = Index.build(replace(d, id=f"{s.name}/{d.id}") for s in sets for d in s.documents)
        cells, counts = [], []
        for sizes in SIZES.values():
            draws = [agreement(sets, index, sizes, seed) for seed in range(DRAWS)]
            scores = [score for score, _ in draws]
            cells.append(f"{mean(scores):.2f} ({min(scores):.2f})")
            counts += [count for _, count in draws]
        row = [mix.replace(",", ", "), *cells, f"{min(counts)} to {max(counts)}"]
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
