"""The engine's numbers as the model's hits and evidence paths."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from graphrag.arrays import Records
from graphrag.index.tables import Tables
from graphrag.model import EvidencePath, Hit, Step
from graphrag.search.excerpts import MOST_REMEMBERED, Excerpts
from graphrag.search.expansion import Term
from graphrag.search.found import Found
from graphrag.search.questions import Analyser

_STEP_FIELDS = "parent", "passage", "via", "relation", "tie_passage", "tie_sentence"
_read_metadata = msgspec.json.Decoder().decode


class Converter:
    def __init__(self, tables: Tables, analyser: Analyser) -> None:
        self.excerpts, self._analyser = Excerpts(tables), analyser
        self._postings, self._relations = tables.postings, tables.graph.relations.all()
        self._spelling = lru_cache(MOST_REMEMBERED)(tables.graph.spellings.reader())

    def paths(self, steps: Records, with_sentences: bool = False) -> list[EvidencePath]:
        """The path that ends at each of the steps."""
        passage, paths = self.excerpts.passage, list[EvidencePath]()
        rows = _rows(*map(steps.__getitem__, _STEP_FIELDS))
        for parent, number, via, relation, tie_passage, tie_sentence in rows:
            id_ = passage(number).id
            if via < 0:
                step = Step(id_)
            elif tie_sentence < 0 or not with_sentences:
                step = Step(id_, self._spelling(via), self._relations[relation])
            else:
                tie = passage(tie_passage)
                start, end = tie.sentences[tie_sentence : tie_sentence + 2]
                sentence = tie.text[start:end].strip()
                step = Step(id_, self._spelling(via), self._relations[relation], sentence, tie.id)
            paths.append((step,) if parent < 0 else (*paths[parent], step))
        return paths

    def hits(
        self, found: Found, texts: Sequence[str], terms: Sequence[Sequence[Term]], length: int
    ) -> list[list[Hit]]:
        """Each question's hits, for the first profile."""
        paths, top_k = self.paths(found.steps, with_sentences=True), found.hits.shape[-1]
        passage, cut, table = self.excerpts.passage, self.excerpts.cut, found.hits[0].ravel()
        parts = table["parts"]
        rows = _rows(
            *(table["path"], table["passage"], table["sentence"], table["score"]),
            *(parts[:, 0], parts[:, 1], parts[:, 2], table["reranker"]),
        )
        every: list[list[Hit]] = []
        for question, own_terms in zip(texts, terms, strict=True):
            mistyped = [term for term in own_terms if term.meant.substitute]
            matcher, hits = partial(self._analyser.matches, question), []
            for row in islice(rows, top_k):
                last, number, sentence, score, edge, path, coverage, reranker = row
                if last < 0:
                    continue
                best = passage(number)
                text, start, end, heading, header = cut(best, sentence, length, matcher)
                metadata = _read_metadata(best.metadata)
                corrections = self._corrections(mistyped, number) if mistyped else ()
                hit = Hit(
                    best.id, best.title, score, edge, path, coverage, paths[last],
                    text, start, end, heading, header, metadata, corrections, reranker,
                )  # fmt: skip
                hits.append(hit)
            every.append(hits)
        return every

    def _corrections(self, mistyped: list[Term], passage: int) -> tuple[tuple[str, str], ...]:
        """The words of the passage that stood in for words of the question."""
        return tuple(
            (term.word, variant.substitute)
            for term in mistyped
            for variant in term.meant.variants
            if self._postings.within(variant.term, passage, passage + 1)
        )


def _rows(*columns: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    """One at a time. A list of them all would keep the garbage collector busy."""
    return zip(*map(np.ndarray.tolist, columns), strict=True)
