"""The engine's numbers as the model's hits and evidence paths."""

from collections.abc import Sequence
from functools import lru_cache, partial

import msgspec
import numpy as np

from graphrag.index.arrays import Records
from graphrag.index.tables import Tables
from graphrag.model import EvidencePath, Hit, Step
from graphrag.retrieval.excerpts import MOST_REMEMBERED, Excerpts
from graphrag.retrieval.expansion import Term
from graphrag.retrieval.found import Found
from graphrag.retrieval.questions import Analyser

_read_metadata = msgspec.json.Decoder().decode


class Converter:
    def __init__(self, tables: Tables, analyser: Analyser) -> None:
        self.excerpts, self._analyser = Excerpts(tables), analyser
        self._postings, self._relations = tables.postings, tables.graph.relations.all()
        self._spelling = lru_cache(MOST_REMEMBERED)(tables.graph.spellings.reader())

    def paths(self, steps: Records, with_sentences: bool = False) -> list[EvidencePath]:
        """The path that ends at each of the steps."""
        passage, paths = self.excerpts.passage, list[EvidencePath]()
        for parent, number, via, relation, tie_passage, tie_sentence in steps.tolist():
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
        paths, [rows] = self.paths(found.steps, with_sentences=True), found.hits
        passage, cut = self.excerpts.passage, self.excerpts.cut
        fields = rows["path"], rows["passage"], rows["sentence"], rows["score"], rows["parts"]
        columns = map(np.ndarray.tolist, (*fields, rows["reranker"]))
        every: list[list[Hit]] = []
        for question, own_terms, *own in zip(texts, terms, *columns, strict=True):
            mistyped = [term for term in own_terms if term.meant.substitute]
            matcher, hits = partial(self._analyser.matches, question), []
            for last, number, sentence, score, parts, reranker in zip(*own, strict=True):
                if last < 0:
                    break
                best, (edge, path, coverage) = passage(number), parts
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
