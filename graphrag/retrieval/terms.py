"""Which of a question's words a document holds: a measure that needs no labels."""

from collections.abc import Sequence

import numpy as np

from graphrag.index.arrays import Bools, Floats, Ints, lookup, ranges, row_offsets
from graphrag.index.tables import Tables
from graphrag.index.tokens import tokenize


class QuestionTerms:
    """The distinct terms of some questions, those that no document has included."""

    def __init__(self, tables: Tables, texts: Sequence[str]) -> None:
        self._tables, self._tokens = tables, tokenize(texts)
        main, extra = self._tokens.terms.T
        keys = np.where(main == 0, extra, main)[self._tokens.kinds]
        at = np.flatnonzero(keys)
        numbers = np.unique(keys[at], return_inverse=True)[1]
        pairs = self._tokens.texts[at].astype(np.int64) << 32 | numbers
        self._pieces = np.sort(at[np.unique(pairs, return_index=True)[1]])
        self._terms = lookup(tables.postings.terms, keys[self._pieces])
        self._starts = row_offsets(self._tokens.texts[self._pieces], len(texts))

    def words(self) -> list[str]:
        """The word that each term came from."""
        return self._tokens.spell(self._pieces, np.ones_like(self._pieces))

    def held(self, questions: Ints, documents: Ints) -> Bools:
        """For each pair, a row that says which of the question's terms the document holds."""
        counts = np.diff(self._starts)
        sizes = counts[questions]
        terms = self._terms[ranges(self._starts[questions], sizes)]
        first, stop = (
            np.searchsorted(self._tables.owners, documents, side) for side in ("left", "right")
        )
        known = terms >= 0
        flat = np.zeros(len(terms), bool)
        flat[known] = self._tables.postings.holds(
            terms[known], first.repeat(sizes)[known], stop.repeat(sizes)[known]
        )
        held = np.arange(counts.max(initial=0)) < sizes[:, None]
        held[held.copy()] = flat
        return held

    def covered(self, documents: Ints) -> Floats:
        """The share of each question's terms that its hits hold together.

        `documents` is by profile, question and rank, with -1 for no hit.
        """
        questions = np.arange(documents.shape[1])[:, None]
        pairs, inverse = np.unique(questions << 32 | documents + 1, return_inverse=True)
        held = np.packbits(self.held(pairs >> 32, (pairs & 0xFFFFFFFF) - 1), axis=1)
        together = np.bitwise_or.reduce(held[inverse.transpose(2, 0, 1)])
        return np.bitwise_count(together).sum(axis=-1) / np.maximum(np.diff(self._starts), 1)
