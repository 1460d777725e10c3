"""Recall@5 beside bm25s, with ablations: `python -m benchmarks.recall FOLDER [--encoder NAME]`."""

from pathlib import Path

import numpy as np
import typer

from benchmarks.fit_defaults import fit
from benchmarks.peers import Bm25s
from benchmarks.sets import Set, in_lower_case, read_sets, without_titles
from graphrag import Index, Profile
from graphrag.retrieval.tuning import FOLDS, folds, with_weights

K = 5
ABLATIONS = {
    "no edge part": Profile(weights={"edge": 0}),
    "no path part": Profile(weights={"path": 0}),
    "paths of one document": Profile(signals={"second": 1000}),
    "paths of up to two": Profile(signals={"third": 1000}),
    "no sentences, windows or phrases": Profile(
        signals={"sentence": 0, "own_window": 0, "phrases": 0}
    ),
}


def recalls(given: Set, rankings: list[list[str]]) -> np.ndarray:
    wanted = [{id_ for id_, grade in q.relevant.items() if grade > 0} for q in given.queries]
    return np.array([len(w & set(r)) / len(w) for w, r in zip(wanted, rankings, strict=True)])


def ours(given: Set, index: Index, profile: Profile) -> np.ndarray:
    found = index.search_many([query.query for query in given.queries], K, profile)
    return recalls(given, [[hit.id for hit in hits] for hits in found])


def held_out(
    given: Set, index: Index, fits: list[np.ndarray], encoder: str | None = None
) -> np.ndarray:
    """Each query under the weights that were fitted without its fold."""
    profiles = [with_weights(Profile(encoder=encoder), weights, "fold") for weights in fits[:FOLDS]]
    return np.choose(folds(given.queries), [ours(given, index, profile) for profile in profiles])


def peer(given: Set) -> np.ndarray:
    found = Bm25s(given.documents).search([query.query for query in given.queries], K)
    return recalls(given, [[given.documents[at].id for at in row] for row in found.documents])


def main(folder: Path, encoder: str | None = None) -> None:
    sets = read_sets(folder)
    indexes = [Index.build(given.documents) for given in sets]
    pairs = list(zip(sets, indexes, strict=True))

    def row(name: str, values: list[np.ndarray]) -> None:
        print(f"| {name} | {' | '.join(f'{100 * v.mean():.1f}' for v in values)} |", flush=True)

    print(f"| Recall@{K} | {' | '.join(s.name for s in sets)} |\n|{' --- |' * (len(sets) + 1)}")
    row("bm25s", [peer(given) for given in sets])
    fits = fit(sets, None)
    row("graphloop, cross-validated", [held_out(*pair, fits) for pair in pairs])
    if len(sets) > 1:
        others = [fit([s for s in sets if s is not given], None)[-1] for given in sets]
        profiles = [with_weights(Profile(), weights, "others") for weights in others]
        row(
            "graphloop, fitted on the other sets",
            [ours(*p, f) for p, f in zip(pairs, profiles, strict=True)],
        )
    row("graphloop, shipped weights", [ours(*pair, Profile()) for pair in pairs])
    for name, profile in ABLATIONS.items():
        row(f"… {name}", [ours(*pair, profile) for pair in pairs])
    if encoder:
        dense = fit(sets, encoder)
        row(
            "with the encoder, cross-validated", [held_out(*pair, dense, encoder) for pair in pairs]
        )
        row(
            "with the encoder, shipped weights", [ours(*p, Profile(encoder=encoder)) for p in pairs]
        )
    for name, change in ("no titles", without_titles), ("lower case", in_lower_case):
        changed = list(map(change, sets))
        row(f"{name}: bm25s", [peer(given) for given in changed])
        row(
            f"{name}: graphloop, cross-validated",
            [held_out(s, Index.build(s.documents), fits) for s in changed],
        )


if __name__ == "__main__":
    typer.run(main)
