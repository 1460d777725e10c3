"""Fit the built-in weights on a folder of sets: `python -m benchmarks.fit_defaults FOLDER`."""

from pathlib import Path

import numpy as np
import typer

from benchmarks.sets import Set, in_lower_case, read_sets, without_titles
from graphrag import Index, Profile
from graphrag.formats.syntax import write_json
from graphrag.retrieval import signals
from graphrag.retrieval.tuning import cross_fit, examples, folds

ENCODER = "Xenova/all-MiniLM-L6-v2"
PULL = 5.0
VARIANT_EMPHASIS = 0.4
LEAST = 0.05  # a profile can only multiply a weight, so none may be 0
# Most labelled sets are multi-hop, and a free fit lets links push a single-hop answer down. These
# keep a question that names no document close to its text ranking. An encoder does so by itself.
FLOORS = {"own_words": 0.5, "own_window": 0.5, "meaning": 0.0, "own_meaning": 0.0}


def fit(sets: list[Set], encoder: str | None) -> list[np.ndarray]:
    """The weights without each fold of every set, and last those from all of them.

    With no encoder, each set also counts without its titles and in lower case.
    """
    cases, fold, emphasis = [], [], []
    for given in sets:
        variants = [] if encoder else [without_titles(given), in_lower_case(given)]
        for variant in [given, *variants]:
            index = Index.build(variant.documents)
            cases += examples(index, variant.queries, Profile(encoder=encoder))
            fold += folds(given.queries).tolist()
            emphasis += [1 if variant is given else VARIANT_EMPHASIS] * len(given.queries)
    floor = np.array([LEAST if encoder else FLOORS.get(s, LEAST) for s in signals.SIGNALS])
    return cross_fit(cases, np.array(fold), np.array(emphasis), 0 * floor, PULL, floor)


def main(folder: Path) -> None:
    sets = read_sets(folder)
    fitted = {"plain": fit(sets, None)[-1], "with_encoder": fit(sets, ENCODER)[-1]}
    write_json(
        Path(signals.__file__).with_name("weights.json"),
        {
            kind: dict(zip(signals.SIGNALS, w.round(3).tolist(), strict=True))
            for kind, w in fitted.items()
        },
    )


if __name__ == "__main__":
    typer.run(main)
