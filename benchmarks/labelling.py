"""How many judgments settle a comparison? `python -m benchmarks.labelling SET [SET ...]`.

Each set's own labels play the judge. The default profile is paired with random weights, and with
BM25 on all or a random share of each question's words. Each trial asks in another order.
"""

import random
from collections import defaultdict
from dataclasses import replace as with_fields
from pathlib import Path
from statistics import median

import numpy as np
import typer
from msgspec.structs import replace

from benchmarks.drift import random_profiles
from benchmarks.peers import Bm25s
from benchmarks.timing import row
from graphrag import read_documents, read_queries
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import Gate
from graphrag.labelling.labelling import Labelling
from graphrag.labelling.pool import Pool
from graphrag.model import Judgment, Sweep
from graphrag.profiles.collection import Collection
from graphrag.profiles.registry import Registry
from graphrag.profiles.sweep import run_profiles

GAPS = {"0.2": (0.18, 0.22), "0.1": (0.08, 0.12)}


def sweep_of(folder: Path, top_k: int) -> Sweep:
    documents, queries = read_documents(folder), read_queries(folder / "queries.jsonl")
    peer = Bm25s(documents)

    def bm25(share: float):
        def search(text: str, k: int) -> list[str]:
            draw = random.Random(text)
            kept = " ".join(word for word in text.split() if draw.random() < share)
            return [documents[at].id for at in peer.search([kept], top_k).documents[0]]

        return search

    profiles = random_profiles(60, seed=2) | {f"bm25-{s}": bm25(s) for s in (0.55, 0.7, 0.85, 1)}
    return run_profiles(Registry(profiles.items()).all(), queries, Collection(documents), top_k)


def trial(sweep: Sweep, seed: int) -> tuple[str, int]:
    """The outcome for the second run against the first, and the judgments that it took."""
    blind = [replace(q, query=f"{seed} {q.query}", relevant={}) for q in sweep.queries]
    gold = {query.label: query.relevant for query in sweep.queries}
    pool = Pool(with_fields(sweep, queries=blind), [sweep.runs[1].name], set(sweep.ids), Gate())
    labelling, judgments, cost = Labelling([pool], blind, None), {}, 0
    labelling.restart(judgments)
    while item := labelling.next(judgments):
        query, id_ = item
        grade = gold[query.label].get(id_, 0)
        judgments.setdefault(query.key(), {})[id_] = Judgment(grade, "gold", False)
        labelling.answered(query, judgments)
        cost += 1
    return labelling.comparisons(judgments)[0].outcome, cost


def equals(sweep: Sweep, seed: int) -> Sweep:
    """Two runs that are equally good: a coin deals each question's two rankings between them."""
    first, second = sweep.runs
    swap = np.random.default_rng(seed).random((len(sweep.queries), 1)) < 0.5
    dealt = [
        np.where(swap, b.documents, a.documents) for a, b in ((first, second), (second, first))
    ]
    runs = [
        with_fields(run, documents=d, evidence=None)
        for run, d in zip(sweep.runs, dealt, strict=True)
    ]
    return with_fields(sweep, runs=runs)


def main(sets: list[Path], top_k: int = 5, trials: int = 10, equal_trials: int = 20) -> None:
    results = defaultdict(list)
    for folder in sets:
        sweep = sweep_of(folder, top_k)
        gaps = np.nanmean(PerQuery.of(sweep, {})["ndcg_delta"], axis=1)
        for run, gap in zip(sweep.runs, gaps, strict=True):
            for name, (low, high) in GAPS.items():
                for seed in range(trials * (low <= abs(gap) <= high)):
                    sign = 1 if seed % 2 else -1  # which of the two is the baseline
                    pair = with_fields(sweep, runs=[sweep.runs[0], run][::sign])
                    truth = "better" if sign * gap > 0 else "worse"
                    rival = "other weights" if run.evidence else "BM25"
                    results[name, rival].append((truth, *trial(pair, seed)))
        pair = with_fields(sweep, runs=[sweep.runs[0], sweep.runs[-1]])
        results["0", "BM25"] += [("", *trial(equals(pair, n), n)) for n in range(equal_trials)]

    row("true gap", "against", "trials", "median judgments", "settled rightly", "settled wrongly")
    for names, found in sorted(results.items(), reverse=True):
        right = sum(outcome == truth for truth, outcome, _ in found)
        wrong = sum(outcome in ("better", "worse") for _, outcome, _ in found) - right
        row(*names, len(found), median(cost for *_, cost in found) if found else "-", right, wrong)


if __name__ == "__main__":
    typer.run(main)
