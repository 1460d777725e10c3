"""How many judgments settle a comparison, and how often is the outcome wrong?

    python -m benchmarks.labelling cost SET [SET ...]     BM25 against the default profile
    python -m benchmarks.labelling trec FOLDER            pairs of real runs, with recorded grades
    python -m benchmarks.labelling errors SET             comparisons whose truth is known

A set's own labels play the person. Each trial draws another sample.
"""

import math
import random
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import combinations
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import typer
from msgspec.structs import replace

from benchmarks.peers import Bm25s
from benchmarks.timing import row
from graphrag import Index, Query, read_documents, read_queries
from graphrag.evaluation.aggregate import aggregate
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import Gate, Verdict
from graphrag.io.runs import read_run
from graphrag.labelling.sampling import Comparisons, Judge, next_items
from graphrag.model import Judgment, Sweep
from graphrag.profiles.run_file import RunFile
from graphrag.profiles.sweep import run_profiles

TOP_K = 10
FOUND, ACCEPTED = 0.85, 0.1  # by the simulated model: of the answers, and of the other hits
PERSON, MODEL = Judge("person", False, False), Judge("model", True, False)
Rankings = Mapping[str, list[str]]
Grader = Callable[[str, str], int]
app = typer.Typer()


class Case(NamedTuple):
    queries: list[Query]
    baseline: Rankings
    profile: Rankings

    def sweep(self, queries: list[Query]) -> Sweep:
        runs = RunFile.of_rankings("old", self.baseline), RunFile.of_rankings("new", self.profile)
        return run_profiles(runs, queries, None, TOP_K)

    def gap(self) -> float:
        """In nDCG, by the whole of the labels."""
        return PerQuery.of(self.sweep(self.queries)).rows("new")["ndcg_delta"].mean()


class Trial:
    """One comparison, judged from nothing."""

    def __init__(self, case: Case, seed: int) -> None:
        blind = [replace(q, query=f"{seed} {q.label}", relevant={}) for q in case.queries]
        self.gold = {query.label: query.relevant for query in case.queries}
        self.sweep, self.judgments = case.sweep(blind), []
        self._comparisons = [Comparisons(self.sweep, ["new"], self._verdicts)]

    def truth(self, label: str, id_: str) -> int:
        return int(self.gold[label].get(id_, 0))

    def judge(self, judge: Judge, grader: Grader, fewest: int | None = 20, most=10**9) -> int:
        """Until it is settled or, with None for `fewest`, everything. Return how many it took."""
        made = 0
        while made < most and (
            items := next_items(
                self._comparisons, self.judgments, judge, self.sweep.titles, (), fewest
            )
        ):
            for item in items[: most - made]:
                grade = grader(item.query.label, item.document)
                self.judgments.append(Judgment(*item.key[:2], grade, *judge[:2], content="text"))
                made += 1
        return made

    def verdict(self) -> Verdict:
        return self._verdicts(self.judgments)["new"]

    def _verdicts(self, judgments) -> dict[str, Verdict]:
        return aggregate(PerQuery.of(self.sweep, judgments), Gate())


def simulated_model(trial: Trial, seed: int) -> Grader:
    draw = random.Random(seed)
    return lambda *hit: int(draw.random() < (FOUND if trial.truth(*hit) else ACCEPTED))


def against_bm25(folder: Path, clusters: bool = False) -> Case:
    documents, queries = read_documents(folder), read_queries(folder / "queries.jsonl")
    queries = [replace(q, cluster=q.cluster if clusters else None, tags=()) for q in queries]
    texts, labels = [query.query for query in queries], [query.label for query in queries]
    theirs = (
        [documents[at].id for at in hits]
        for hits in Bm25s(documents).search(texts, TOP_K).documents
    )
    ours = ([hit.id for hit in hits] for hits in Index.build(documents).search_many(texts, TOP_K))
    return Case(
        queries, dict(zip(labels, theirs, strict=True)), dict(zip(labels, ours, strict=True))
    )


def drawn(case: Case, size: int, seed: int) -> Case:
    """A log of so many questions, drawn from the set's with replacement."""
    chosen = dict(enumerate(random.Random(seed).choices(case.queries, k=size)))
    return Case(
        [replace(query, label=str(n)) for n, query in chosen.items()],
        *({str(n): side[query.label] for n, query in chosen.items()} for side in case[1:]),
    )


@app.command()
def cost(sets: list[Path], size: int = 1_000, trials: int = 9, clusters: bool = False) -> None:
    row("set", "gap in nDCG", "a person", "settled", "a person after a model", "settled")
    for folder in sets:
        case, found = against_bm25(folder, clusters), {False: [], True: []}
        for seed in range(trials):
            for with_model, results in found.items():
                trial = Trial(drawn(case, size, seed), seed)
                if with_model:
                    trial.judge(MODEL, simulated_model(trial, seed), None)
                results.append((trial.judge(PERSON, trial.truth), trial.verdict().outcome))
        truth = "better" if case.gap() > 0 else "worse"
        cells = (
            cell
            for results in found.values()
            for cell in (median(n for n, _ in results), sum(o == truth for _, o in results))
        )
        row(folder.name, f"{case.gap():.3f}", *cells)


@app.command()
def trec(folder: Path, least: float = 0.10, most: float = 0.15, pairs: int = 40) -> None:
    """The folder has runs/, and qrels named nist and after each model."""
    queries = read_queries(folder / "queries.jsonl", folder / "nist.qrels")
    runs = [
        {
            label: [id_ for id_, _ in hits]
            for label, hits in read_run(path)[0].rows_by_key("label").items()
        }
        for path in sorted((folder / "runs").iterdir())
    ]
    cases = [Case(queries, *pair) for pair in combinations(runs, 2)]
    random.Random(0).shuffle(cases)
    chosen = [(case, gap) for case in cases if least <= abs(gap := case.gap()) <= most][:pairs]
    row("model", "pairs", "median of NIST's judgments", "settled rightly", "settled wrongly")
    for qrels in None, *sorted(set(folder.glob("*.qrels")) - {folder / "nist.qrels"}):
        grades = {q.label: q.relevant for q in read_queries(folder / "queries.jsonl", qrels)}
        costs, outcomes = [], Counter()
        for seed, (case, gap) in enumerate(chosen):
            trial = Trial(case, seed)
            if qrels:
                trial.judge(MODEL, lambda label, id_, g=grades: int(g[label].get(id_, 0)), None)
            costs.append(trial.judge(PERSON, trial.truth))
            outcome = trial.verdict().outcome
            outcomes[
                None if outcome == "open" else outcome == ("better" if gap > 0 else "worse")
            ] += 1
        row(
            qrels.stem if qrels else "none",
            len(chosen),
            median(costs),
            outcomes[True],
            outcomes[False],
        )


def dealt(case: Case, seed: int) -> Case:
    """Equal by symmetry: a coin deals each question's two rankings between the sides."""
    draw = random.Random(seed)
    hands = {
        label: draw.sample([own, case.profile[label]], 2) for label, own in case.baseline.items()
    }
    return Case(case.queries, *({label: own[at] for label, own in hands.items()} for at in (0, 1)))


def junk(label: str) -> list[str]:
    return [f"junk {label} {rank}" for rank in range(TOP_K)]


def skewed(case: Case, seed: int) -> Case:
    """Many answers rise by one rank, and a few first ones are lost, enough to cancel that."""
    draw, sides, rank = random.Random(seed), ({}, {}), 2 + seed % 2
    gain = 1 / math.log2(rank) - 1 / math.log2(rank + 1)
    for query in case.queries:
        answer, others = next(iter(query.relevant)), junk(query.label)[1:]
        before, after = ([*others[: at - 1], answer, *others[at - 1 :]] for at in (rank, rank - 1))
        if draw.random() < gain / (1 + gain):
            before, after = [answer, *others], ["lost", *others]
        sides[0][query.label], sides[1][query.label] = before, after
    return Case(case.queries, *sides)


def with_junk(case: Case, is_ruined: Callable[[Query], bool]) -> Case:
    profile = {
        q.label: junk(q.label) if is_ruined(q) else case.profile[q.label] for q in case.queries
    }
    return case._replace(profile=profile)


@app.command()
def errors(folder: Path, size: int = 300, trials: int = 60, seed: int = 0) -> None:
    whole = against_bm25(folder)
    answered = [q for q in whole.queries if q.relevant.keys() & set(whole.baseline[q.label][:3])]
    results = {}

    def note(name: str, is_wrong: bool) -> None:
        results.setdefault(name, []).append(is_wrong)

    for n in range(seed, seed + trials):
        case = drawn(whole, size, n)
        for name, equal in ("symmetric", dealt(case, n)), ("skewed", skewed(case, n)):
            trial = Trial(equal, n)
            trial.judge(PERSON, trial.truth)
            note(f"{name}, equal: called better", trial.verdict().outcome == "better")

        # The model takes a third of the hits that only the profile has for answers.
        trial, draw = Trial(equal := dealt(case, n), n), random.Random(n)

        def flattering(label: str, id_: str, trial=trial, draw=draw, equal=equal) -> int:
            return trial.truth(label, id_) or (
                id_ not in equal.baseline[label] and draw.random() < 1 / 3
            )

        trial.judge(MODEL, flattering, None)
        trial.judge(PERSON, trial.truth)
        note(
            "equal, with a model that favours one: called better",
            trial.verdict().outcome == "better",
        )

        found = drawn(whole._replace(queries=answered), size, n)
        ruined = set(random.Random(n).sample([q.label for q in found.queries], size // 20))
        trial = Trial(
            with_junk(found._replace(profile=found.baseline), lambda q, r=ruined: q.label in r), n
        )
        trial.judge(PERSON, trial.truth)
        note("junk on 5% of the questions: called level", trial.verdict().outcome == "level")

        clustered = [replace(q, cluster=f"c{int(q.label) % 5}") for q in case.queries]
        weak = {label: [*junk(label)[:1], *hits] for label, hits in case.baseline.items()}
        lost = drawn(whole._replace(queries=answered), 20, n)
        clustered += [replace(q, label=f"r{q.label}", cluster="ruined") for q in lost.queries]
        weak |= {f"r{label}": hits for label, hits in lost.baseline.items()}
        trial = Trial(
            with_junk(Case(clustered, weak, case.profile), lambda q: q.cluster == "ruined"), n
        )
        trial.judge(PERSON, trial.truth)
        is_named = trial.verdict().cluster_summaries["ruined"].outcome == "worse"
        note("better overall, with a ruined cluster of 20: not named", not is_named)

        for name, with_model in ("a person", False), ("a person after a model", True):
            trial = Trial(case, n)
            if with_model:
                trial.judge(MODEL, simulated_model(trial, n), None)
            trial.judge(PERSON, trial.truth, None, most=150)
            low, high = trial.verdict().versus_baseline.interval
            note(
                f"150 judgments by {name}: the interval misses the gap in nDCG",
                not low <= case.gap() <= high,
            )
    row("trial: error", "trials", "share")
    for name, wrong in results.items():
        row(name, len(wrong), f"{fmean(wrong):.1%}")


if __name__ == "__main__":
    app()
