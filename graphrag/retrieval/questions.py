"""Questions as what the index knows of them: terms and entities."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from graphrag.index.arrays import Ints, Records, offsets, pack_pairs, row_offsets
from graphrag.index.names import find_names
from graphrag.index.pieces import LITERAL, STOP
from graphrag.index.spelling import fold, hash_text
from graphrag.index.tables import Tables
from graphrag.index.tokens import Places, Tokens, tokenize
from graphrag.index.words import Words
from graphrag.retrieval import constants
from graphrag.retrieval.expansion import Expander, Meant

TERM = np.dtype(
    [
        ("first", "i8"),  # its rows in `Questions.variants`
        ("stop", "i8"),
        ("idf", "f8"),  # times its weight in the question
        ("reach", "i8"),  # how far after the term before it may stand in a phrase; 0 for no phrase
    ]
)
VARIANT = np.dtype([("term", "i8"), ("weight", "f8")])
NAME = np.dtype([("entity", "i4"), ("certainty", "f4")])
_MOST_FORMS = 200_000  # that an analyser remembers


class Questions(NamedTuple):
    """The arrays that the compiled search reads."""

    terms: Records
    term_starts: Ints
    variants: Records
    names: Records
    name_starts: Ints


class Term(NamedTuple):
    """A distinct term of one question."""

    meant: Meant
    word: str
    """As it was typed."""
    is_extra: bool
    """Whether it is a second reading of pieces that have terms of their own."""
    reach: int
    repeats: int = 1


class Analyser:
    """Reads questions for one index, with the tokeniser that read its documents."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self._expander, self._words = tables, Expander(tables), Words()

    def analyse(self, texts: Sequence[str]) -> tuple[Questions, list[list[Term]]]:
        """The questions for the search, and each one's terms, those that match nothing included."""
        tokens, terms = self.read(texts)
        rows: list[tuple[int, int, float, int]] = []
        variants: list[tuple[int, float]] = []
        sizes = []
        for own in terms:
            weighted = self.weigh(own)
            sizes.append(len(weighted))
            for term, idf in weighted:
                first = len(variants)
                variants += [variant[:2] for variant in term.meant.variants]
                rows.append((first, len(variants), idf, term.reach))
        arrays = np.array(rows, TERM), offsets(np.array(sizes)), np.array(variants, VARIANT)
        return Questions(*arrays, *self._names(tokens)), terms

    def weigh(self, terms: Sequence[Term]) -> list[tuple[Term, float]]:
        """The terms that are worth a search, each with its idf, as Lucene's BM25 has it."""
        documents = self._tables.ids.size
        most = max(constants.UBIQUITOUS_SHARE * documents, constants.UBIQUITOUS_COUNT)
        if not any(t.meant.variants and t.meant.document_frequency <= most for t in terms):
            most = math.inf
        weighted, follows = [], False
        for term in terms:
            variants, frequency, weight = term.meant
            if is_wanted := bool(variants) and frequency <= most:
                idf = math.log((documents + 1) / (min(frequency, documents) + 0.5))
                weight *= term.repeats**constants.REPEAT_EXPONENT
                weighted.append((term if follows else term._replace(reach=0), idf * weight))
            follows = is_wanted
        return weighted

    def read(self, texts: Sequence[str]) -> tuple[Tokens, list[list[Term]]]:
        """Each question's terms in reading order, and the tokens with their typos mended."""
        tokens, places, forms = self._tokenize(texts)
        keys, kinds = tokens.keys.copy(), tokens.kinds.tolist()
        columns = tokens.forms[tokens.kinds], tokens.extras[tokens.kinds], tokens.flags
        pieces = list(
            zip(*(c.tolist() for c in (*columns, places.starts, places.ends)), strict=True)
        )
        expand, read = self._expander.expand, []
        for text, (first, stop) in zip(texts, pairwise(tokens.starts.tolist()), strict=True):
            marked = not text.isascii() and fold(text) != text
            terms: dict[object, Term] = {}
            extras: dict[object, Term] = {}
            previous = None  # the piece of the last term, if a phrase may go on from it
            for at in range(first, stop):
                form, extra, flags, start, end = pieces[at]
                word = text[start:end]
                if extra:
                    [meant] = expand(forms[extra], False, True, marked)
                    extras.setdefault(meant.variants or extra, Term(meant, word, bool(form), 0))
                if not form:
                    continue
                meanings = expand(forms[form], bool(flags & STOP), bool(flags & LITERAL), marked)
                for meant in meanings:
                    key = meant.variants[0].term if meant.variants else forms[form]
                    if known := terms.get(key):
                        terms[key], previous = known._replace(repeats=known.repeats + 1), None
                    else:
                        reach = 0 if previous is None else _reach(at - previous)
                        terms[key], previous = Term(meant, word, False, reach), at
                if len(meanings) == 1 and meant.variants and meant.variants[0].substitute:
                    keys[kinds[at]] = hash_text(fold(meant.variants[0].substitute))
            more = (
                t for t in extras.values() if not any(v.term in terms for v in t.meant.variants)
            )
            read.append([*terms.values(), *more])
        return replace(tokens, keys=keys), read

    def matches(self, question: str, text: str) -> list[tuple[int, int]]:
        """Where the words of the question stand in a text, in order."""
        [terms] = self.read([question])[1]
        wanted = {variant.term for term, _ in self.weigh(terms) for variant in term.meant.variants}
        spans: list[tuple[int, int]] = []
        for form, start, end in self._forms(text):
            if not wanted.isdisjoint(self._expander.own_terms(form).values()):
                spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, end))
        return spans

    def _forms(self, text: str) -> Iterator[tuple[str, int, int]]:
        tokens, places, forms = self._tokenize([text])
        for at, (kind, flags) in enumerate(zip(tokens.kinds, tokens.flags, strict=True)):
            start, end = int(places.starts[at]), int(places.ends[at])
            if tokens.extras[kind]:
                yield forms[tokens.extras[kind]], start, end
            if tokens.forms[kind] and not flags & STOP:
                form = forms[tokens.forms[kind]]
                yield form, start, end + (end - start == 1 and len(form) == 2)  # a bigram

    def _tokenize(self, texts: Sequence[str]) -> tuple[Tokens, Places, dict[int, str]]:
        words = self._words
        if len(words.forms) > _MOST_FORMS:
            words = self._words = Words()
        return *tokenize(texts, words), words.forms

    def _names(self, tokens: Tokens) -> tuple[Records, Ints]:
        """Each question's distinct entities, each at its most certain."""
        graph = self._tables.graph
        spans, entities, certainty = find_names(tokens, graph.lexicon)
        questions = tokens.texts[spans.starts]
        at = np.argsort(-certainty, kind="stable")
        at = at[np.unique(pack_pairs(questions, entities)[at], return_index=True)[1]]
        at = at[graph.entities["idf"][entities[at]] > constants.LEAST_ENTITY_IDF]
        rows = np.zeros(len(at), NAME)
        rows["entity"], rows["certainty"] = entities[at], certainty[at]
        return rows, row_offsets(questions[at], len(tokens.starts) - 1)


def _reach(distance: int) -> int:
    """Terms with stop words between them may have one more between them in a passage."""
    return distance + 1 if distance > 1 else 1
