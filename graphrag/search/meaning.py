"""The similarity of questions to every passage, by a sentence encoder."""

from collections.abc import Sequence

import numpy as np

from graphrag.arrays import Floats, offsets
from graphrag.index.tables import Tables
from graphrag.search.encoder import Encoder

_GRID = 2048
"""Vectors are rounded to whole numbers this large, whose products a float holds exactly. So the
order in which a library sums them, which varies with the batch, changes no bit."""

# No question here has to do with any passage, so their cosines show a model's floor.
_UNRELATED_QUESTIONS = (
    "How long should rice be boiled?",
    "who won the chess championship",
    "What causes thunder?",
    "rent an apartment",
    "Why does my printer jam?",
    "symptoms of a sprained ankle",
)
_UNRELATED_PASSAGES = (
    "The violin has four strings, tuned in fifths.",
    "Parliament passed the budget after a long debate.",
    "Glaciers carve valleys as they move.",
    "The function returns a sorted copy of the list.",
    "Otters sleep floating on their backs.",
    "The train to the coast leaves every hour.",
)
_HIGHEST_FLOOR = 0.99  # a model that tells no texts apart must not cause a division by zero


class Meaning:
    def __init__(self, tables: Tables, encoder: str) -> None:
        self._encoder = Encoder(encoder)
        windows = self._encoder.embed_passages(tables.passage_texts())
        self._starts = offsets(np.array([len(vectors) for vectors in windows]))[:-1]
        self._windows = np.rint(np.concatenate(windows) * _GRID)
        self._floor = _unrelated_cosine(self._encoder)

    def similarities(self, texts: Sequence[str]) -> Floats:
        """A row for each text: the cosine to each passage's nearest window, on a common scale.

        Unrelated texts have a cosine near 0 in some models and over 0.7 in others. Each model's
        floor is moved to 0, so that one set of weights serves them all.
        """
        vectors = np.rint(self._encoder.embed_questions(texts) * _GRID)
        cosines = np.maximum.reduceat(vectors @ self._windows.T, self._starts, axis=1) / _GRID**2
        return (cosines - self._floor) / (1 - self._floor)


def _unrelated_cosine(encoder: Encoder) -> float:
    questions = encoder.embed_questions(_UNRELATED_QUESTIONS)
    passages = np.concatenate(encoder.embed_passages(_UNRELATED_PASSAGES))
    return min(round(float(np.mean(questions @ passages.T)), 2), _HIGHEST_FLOOR)
