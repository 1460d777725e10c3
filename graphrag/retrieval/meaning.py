"""The similarity of questions to every passage, by a sentence encoder."""

from collections.abc import Sequence

import numpy as np

from graphrag.index.arrays import Floats, offsets
from graphrag.index.encoder import Encoder
from graphrag.index.tables import Tables

_GRID = 2048
"""Vectors are rounded to whole numbers this large, whose products a float holds exactly. So the
order in which a library sums them, which varies with the batch, changes no bit."""


class Meaning:
    def __init__(self, tables: Tables, encoder: str) -> None:
        self._encoder = Encoder(encoder)
        passages = zip(tables.titles.take(tables.owners), tables.texts.all(), strict=True)
        windows = self._encoder.embed_passages([f"{title}\n{text}" for title, text in passages])
        self._starts = offsets(np.array([len(vectors) for vectors in windows]))[:-1]
        self._windows = np.rint(np.concatenate(windows) * _GRID)

    def similarities(self, texts: Sequence[str]) -> Floats:
        """A row for each text: the cosine to each passage's nearest window."""
        vectors = np.rint(self._encoder.embed_questions(texts) * _GRID)
        return np.maximum.reduceat(vectors @ self._windows.T, self._starts, axis=1) / _GRID**2
