"""Ranking quality beside bm25s: `python -m benchmarks.recall FOLDER [--encoder M [--reranker M]]`.

The measure is Recall@5 on a multi-hop set, and nDCG@10 on any other.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import typer
from msgspec.structs import replace

from benchmarks.fit_defaults import Fitter
from benchmarks.peers import Bm25s
from benchmarks.sets import Set, in_lower_case, read_sets, sample, with_typos, without_titles
from benchmarks.timing import row
from graphrag import Index, Profile
from graphrag.search.tuning import FOLDS, folds, with_weights

DISCOUNTS = 1 / np.log2(np.arange(10) + 2)
RERANKED_QUERIES = 100  # the first of a single-hop set, in the order of their hashes
NO_PATH = {"path": 0.0}


def measure(given: Set, rankings: list[list[str]], ndcg: bool = False) -> np.ndarray:
    values = []
    for query, ranking in zip(given.queries, rankings, strict=True):
        gains = np.array([query.relevant.get(id_, 0) for id_ in ranking])
        ideal = np.array(sorted(query.relevant.values(), reverse=True))
        if given.is_multi_hop and not ndcg:
            values.append(np.count_nonzero(gains[:5]) / np.count_nonzero(ideal))
        else:
            values.append(gains @ DISCOUNTS[: len(gains)] / (ideal[:10] @ DISCOUNTS[: len(ideal)]))
    return np.array(values)


def ours(given: Set, index: Index, profile: Profile, ndcg: bool = False) -> np.ndarray:
    found = index.search_many([query.query for query in given.queries], 10, profile)
    return measure(given, [[hit.id for hit in hits] for hits in found], ndcg)


def peer(given: Set) -> np.ndarray:
    found = Bm25s(given.documents, language=given.language).search(
        [q.query for q in given.queries], 10
    )
    return measure(given, [[given.documents[at].id for at in row] for row in found.documents])


class Trial:
    """The sets, their indexes, and the weights that were fitted without each part of them."""

    def __init__(self, sets: list[Set], encoder: str | None) -> None:
        self.sets, self.shipped = sets, Profile(encoder=encoder)
        self.indexes = {given.name: Index.build(given.documents) for given in sets}
        self._fit = cache(Fitter([given for given in sets if given.is_english], encoder).fit)

    def fitted(self, **left_out: str | int) -> Profile:
        return with_weights(self.shipped, self._fit(**left_out), "held out")

    def by_other_sets(self, given: Set, **changes: object) -> np.ndarray:
        profile = replace(self.fitted(without_set=given.name), **changes)
        return ours(given, self.indexes[given.name], profile)

    def by_other_folds(
        self, given: Set, index: Index | None = None, **changes: object
    ) -> np.ndarray:
        values, fold_of = np.zeros(len(given.queries)), folds(self._whole(given).queries)
        for fold in range(FOLDS):
            at = np.flatnonzero(fold_of[: len(values)] == fold)
            part = given._replace(queries=[given.queries[n] for n in at])
            profile = replace(self.fitted(without_fold=fold), **changes)
            values[at] = ours(part, index or self.indexes[given.name], profile)
        return values

    def as_shipped(self, given: Set, ndcg: bool = False, **changes: object) -> np.ndarray:
        return ours(given, self.indexes[given.name], replace(self.shipped, **changes), ndcg)

    def _whole(self, given: Set) -> Set:
        return next(whole for whole in self.sets if whole.name == given.name)


def table(sets: list[Set], rows: dict[str, Callable[[Set], np.ndarray]]) -> None:
    if sets:
        row("", *(given.name for given in sets), "mean")
        row(*["---"] * (len(sets) + 2))
        for name, values in rows.items():
            means = [100 * values(given).mean() for given in sets]
            row(name, *(f"{value:.1f}" for value in [*means, np.mean(means)]))
        print()


def without_models(trial: Trial) -> None:
    def lost_to_typos(given: Set) -> np.ndarray:
        return trial.as_shipped(given, ndcg=True) - trial.as_shipped(with_typos(given), ndcg=True)

    def changed(change: Callable[[Set], Set]) -> Callable[[Set], np.ndarray]:
        return lambda given: trial.by_other_folds(given, Index.build(change(given).documents))

    rows = {
        "bm25s": peer,
        "fitted on the other sets": trial.by_other_sets,
        "… with no path part": lambda given: trial.by_other_sets(given, weights=NO_PATH),
        "cross-validated": trial.by_other_folds,
        "shipped weights": trial.as_shipped,
        "… with no path part ": lambda given: trial.as_shipped(given, weights=NO_PATH),
        "nDCG@10 lost to two typos": lost_to_typos,
    }
    english = [given for given in trial.sets if given.is_english]
    table([given for given in english if not given.is_multi_hop], rows)
    variants = {
        "no titles: bm25s": lambda given: peer(without_titles(given)),
        "no titles: cross-validated": changed(without_titles),
        "lower case: cross-validated": lambda given: changed(in_lower_case)(in_lower_case(given)),
    }
    table([given for given in english if given.is_multi_hop], rows | variants)
    unfitted = {"bm25s": peer, "graphloop": trial.as_shipped, "lost to two typos": lost_to_typos}
    table([given for given in trial.sets if not given.is_english], unfitted)


def with_encoder(trial: Trial) -> None:
    rows = {
        "encoder, fitted on the other sets": trial.by_other_sets,
        "encoder, cross-validated": trial.by_other_folds,
    }
    for is_multi_hop in False, True:
        table([given for given in trial.sets if given.is_multi_hop == is_multi_hop], rows)


def with_reranker(trial: Trial, reranker: str, names: list[str]) -> None:
    """Multi-hop sets are cross-validated, and the others get the other sets' weights."""

    def held_out(given: Set, **changes: object) -> np.ndarray:
        if given.is_multi_hop:
            return trial.by_other_folds(given, **changes)
        return trial.by_other_sets(sample(given, RERANKED_QUERIES), **changes)

    rows = {"without": held_out, "with the reranker": partial(held_out, reranker=reranker)}
    for given in trial.sets:
        table([given] if given.name in (names or [given.name]) else [], rows)


def main(
    folder: Path,
    encoder: str | None = None,
    reranker: str | None = None,
    rerank: list[str] | None = None,
) -> None:
    """`--rerank SET` keeps the reranker, which is slow, to some of the sets."""
    sets = read_sets(folder)
    trial = Trial([given for given in sets if given.is_english or not encoder], encoder)
    (with_encoder if encoder else without_models)(trial)
    if reranker:
        with_reranker(trial, reranker, rerank or [])


if __name__ == "__main__":
    typer.run(main)
