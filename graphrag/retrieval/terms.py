"""Which of a question's words a document holds: a measure that needs no labels."""

from collections.abc import Sequence

import numpy as np

from graphrag.index.arrays import Bools, Floats, Ints, offsets, pack_pairs, ranges, unpack_pairs
from graphrag.index.tables import Tables
from graphrag.retrieval.questions import Analyser


class QuestionTerms:
    """The distinct terms of some questions, those that no document has included."""

    def __init__(self, tables: Tables, texts: Sequence[str]) -> None:
        self._tables = tables
        read = [[t for t in terms if not t.is_extra] for terms in Analyser(tables).read(texts)[1]]
        self._terms = [term for terms in read for term in terms]
        self._starts = offsets(np.array(list(map(len, read)), np.int64))
        variants = [term.meant.variants for term in self._terms]
        self._variant_starts = offsets(np.array(list(map(len, variants)), np.int64))
        self._variants = np.array([v.term for own in variants for v in own], np.int64)

    def words(self) -> list[str]:
        """The word that each term came from."""
        return [term.word for term in self._terms]

    def held(self, questions: Ints, documents: Ints) -> Bools:
        """For each pair, a row that says which of the question's terms the document holds."""
        counts = np.diff(self._starts)
        terms = ranges(self._starts[questions], counts[questions])
        widths = np.diff(self._variant_starts)[terms]
        variants = self._variants[ranges(self._variant_starts[terms], widths)]
        bounds = self._tables.contents.passage_ranges(documents)
        first, stop = (bound.repeat(counts[questions]).repeat(widths) for bound in bounds)
        found = offsets(self._tables.postings.holds(variants, first, stop))
        held = np.arange(counts.max(initial=0)) < counts[questions, None]
        held[held.copy()] = np.diff(found[offsets(widths)]) > 0
        return held

    def covered(self, documents: Ints) -> Floats:
        """The share of each question's terms that its hits hold together.

        `documents` is by profile, question and rank, with -1 for no hit.
        """
        questions = np.arange(documents.shape[1])[:, None]
        pairs, inverse = np.unique(pack_pairs(questions, documents + 1), return_inverse=True)
        asked, numbers = unpack_pairs(pairs)
        held = np.packbits(self.held(asked, numbers - 1), axis=1)
        together = np.bitwise_or.reduce(held[inverse.transpose(2, 0, 1)])
        return np.bitwise_count(together).sum(axis=-1) / np.maximum(np.diff(self._starts), 1)
