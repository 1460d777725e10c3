"""Questions as what the index knows of them: terms and entities."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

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


class Term(Struct, gc=False):
    """A distinct term of one question."""

    meant: Meant
    word: str
    """As it was typed."""
    idf: float
    """Summed over its repeats. 0 if it matches nothing, or is passed over."""
    reach: int = 0
    is_extra: bool = False
    """Whether it is a second reading of pieces that have terms of their own."""


class Analyser:
    """Reads questions for one index, with the tokeniser that read its documents."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self._expander, self._words = tables, Expander(tables), Words()

    def analyse(self, texts: Sequence[str]) -> tuple[Questions, list[list[Term]]]:
        """The questions for the search, and each one's terms, those that match nothing included."""
        tokens, terms = self.read(texts)
        wanted = [[term for term in own if term.idf] for own in terms]
        flat = [term for own in wanted for term in own]
        variants = [variant for term in flat for variant in term.meant.variants]
        bounds = offsets(np.array([len(term.meant.variants) for term in flat], np.int64))
        rows, variant_rows = np.empty(len(flat), TERM), np.empty(len(variants), VARIANT)
        rows["first"], rows["stop"] = bounds[:-1], bounds[1:]
        rows["idf"], rows["reach"] = [term.idf for term in flat], [term.reach for term in flat]
        variant_rows["term"] = [variant.term for variant in variants]
        variant_rows["weight"] = [variant.weight for variant in variants]
        term_starts = offsets(np.array(list(map(len, wanted)), np.int64))
        return Questions(rows, term_starts, variant_rows, *self._names(tokens)), terms

    def read(self, texts: Sequence[str]) -> tuple[Tokens, list[list[Term]]]:
        """The tokens with their typos mended, and each question's terms in reading order."""
        tokens, places, forms = self._tokenize(texts)
        own_forms, extras = tokens.forms[tokens.kinds], tokens.extras[tokens.kinds]
        at = np.flatnonzero(
            (tokens.flags & STOP == 0) | (extras != 0) | self._expander.keeps_stop_words
        )
        columns = own_forms, extras, tokens.flags, places.starts, places.ends
        pieces = list(zip(at.tolist(), *(column[at].tolist() for column in columns), strict=True))
        mended: dict[int, str] = {}
        bounds = pairwise(np.searchsorted(at, tokens.starts).tolist())
        terms = [
            _without_ubiquitous(self._terms(text, pieces[first:stop], forms, mended))
            for text, (first, stop) in zip(texts, bounds, strict=True)
        ]
        for piece, word in mended.items():
            tokens.keys[tokens.kinds[piece]] = hash_text(fold(word))
        return tokens, terms

    def _terms(
        self,
        text: str,
        pieces: list[tuple[int, ...]],
        forms: dict[int, str],
        mended: dict[int, str],
    ) -> list[Term]:
        """One question's terms. `mended` gets the word in the place of each mistyped piece."""
        expand, marked = self._expander.expand, not text.isascii() and fold(text) != text
        terms: dict[int, Term] = {}
        extras: dict[int, Term] = {}
        previous = -1  # the piece of the last term, if a phrase may go on from it
        for at, form, extra, flags, start, end in pieces:
            if extra:
                [meant] = expand(forms[extra], False, True, marked)
                key = meant.variants[0].term if meant.variants else extra
                extras[key] = Term(meant, text[start:end], meant.idf, is_extra=bool(form))
            meanings = (
                expand(forms[form], flags & STOP != 0, flags & LITERAL != 0, marked) if form else ()
            )
            for meant in meanings:
                key = meant.variants[0].term if meant.variants else form
                if key in terms:
                    terms[key].idf += meant.idf
                    previous = -1
                else:
                    # Terms with stop words between them may have one more between them in a text.
                    reach = 0 if previous < 0 else at - previous + (at - previous > 1)
                    terms[key], previous = Term(meant, text[start:end], meant.idf, reach), at
                if meant.substitute and len(meanings) == 1:
                    mended[at] = meant.substitute
        return [*terms.values(), *(term for key, term in extras.items() if key not in terms)]

    def matches(self, question: str, text: str) -> list[tuple[int, int]]:
        """Where the words of the question stand in a text, in order."""
        [terms] = self.read([question])[1]
        wanted = {variant.term for term in terms if term.idf for variant in term.meant.variants}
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


def _without_ubiquitous(terms: list[Term]) -> list[Term]:
    """Pass over the terms that nearly every document has, if there is a rarer one."""
    has_rarer = any(term.idf and not term.meant.is_ubiquitous for term in terms)
    follows = False
    for term in terms:
        if has_rarer and term.meant.is_ubiquitous:
            term.idf = 0.0
        if not follows:
            term.reach = 0
        follows = term.idf > 0
    return terms
