"""The encoders and rerankers that an index's searches have named, each loaded once."""

from collections.abc import Sequence
from functools import cache, partial
from threading import Lock

import numpy as np

from graphrag.arrays import Floats
from graphrag.index.tables import Tables
from graphrag.search.meaning import Meaning
from graphrag.search.reranker import Reranker


class LoadedModels:
    def __init__(self, tables: Tables) -> None:
        self._is_empty, self._lock = not tables.ids.size, Lock()
        self._meaning, self._reranker = cache(partial(Meaning, tables)), cache(Reranker)

    def similarities(self, encoder: str | None, texts: Sequence[str]) -> Floats:
        """A row for each text: its similarity to each passage, or nothing without an encoder."""
        if encoder is None or self._is_empty:
            return np.zeros((len(texts), 0), np.float32)
        with self._lock:
            meaning = self._meaning(encoder)
        return meaning.similarities(texts)

    def reranker(self, name: str) -> Reranker:
        with self._lock:
            return self._reranker(name)
