"""Fit the built-in weights on a folder of sets: `python -m benchmarks.fit_defaults FOLDER`."""

import json
from pathlib import Path

import numpy as np
import typer

from benchmarks.sets import Set, in_lower_case, read_sets, sample, without_titles
from graphrag import Index, Profile
from graphrag.io.files import write_json
from graphrag.search import signals
from graphrag.search.tuning import examples, folds, objective_of

PULL = 5.0
"""Towards weights of 0."""
SET_EMPHASIS = 200
"""Every set counts as this many queries."""
MOST_QUERIES = 300
VARIANT_EMPHASIS = 0.3
LEAST = 0.02  # a profile can only multiply a weight, so none may be 0
# The sets hold too few copies, empty pages and file names to show their worth.
FLOORS = {"copy": 0.6, "no_text": 0.6, "title": 0.1}
NEEDS_ENCODER = {"meaning", "own_meaning"}


class Fitter:
    """The sets' candidates. With no encoder, a set of titled passages that name each other also
    counts without its titles and in lower case, so that the weights lean on neither."""

    def __init__(self, sets: list[Set], encoder: str | None = None) -> None:
        cases, self.names, self.folds, self.emphasis = [], [], [], []
        for whole in sets:
            given = sample(whole, MOST_QUERIES)
            variants = [without_titles(given), in_lower_case(given)]
            for variant in [given, *(variants if whole.is_multi_hop and not encoder else [])]:
                index = Index.build(variant.documents)
                cases += examples(index, variant.queries, Profile(encoder=encoder))
                self.names += [given.name] * len(given.queries)
                self.folds += folds(whole.queries)[: len(given.queries)].tolist()
                share = 1 if variant is given else VARIANT_EMPHASIS
                self.emphasis += [share * SET_EMPHASIS / len(given.queries)] * len(given.queries)
        self._objective = objective_of(cases)
        self._floor = np.array(
            [
                0 if signal in NEEDS_ENCODER and not encoder else FLOORS.get(signal, LEAST)
                for signal in signals.SIGNALS
            ]
        )

    def fit(self, without_set: str | None = None, without_fold: int | None = None) -> np.ndarray:
        used = (np.array(self.names) != without_set) & (np.array(self.folds) != without_fold)
        return self._objective.fit(0 * self._floor, PULL, used * self.emphasis, self._floor)


def main(folder: Path, encoder: str | None = None) -> None:
    """Writes the plain weights or, given an encoder, those for profiles that have one."""
    weights = Fitter([s for s in read_sets(folder) if s.is_english], encoder).fit()
    path = Path(signals.__file__).with_name("weights.json")
    fitted = dict(zip(signals.SIGNALS, weights.round(3).tolist(), strict=True))
    write_json(
        path, json.loads(path.read_bytes()) | {"with_encoder" if encoder else "plain": fitted}
    )


if __name__ == "__main__":
    typer.run(main)
