"""Query analysis: questions as the index's terms and entities, laid out for the compiled search."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, count, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from graphrag.arrays import Ints, Records
from graphrag.index.corpus import Tables
from graphrag.search import constants
from graphrag.search.expansion import VARIANT, Expander, Expansion, Term
from graphrag.text.names import find_names
from graphrag.text.tokens import Tokens, tokenize
from graphrag.text.words import AFTER_PAUSE, LETTER, LITERAL, STOP, Words, fold, hash_text

TERM = np.dtype(
    [
        ("first", "i8"),  # its rows in `Questions.variants`
        ("stop", "i8"),
        ("idf", "f8"),  # times its weight in the question
        ("reach", "i8"),  # how far after the term before it may stand in a phrase; 0 for no phrase
    ]
)
NAME = np.dtype([("entity", "i4"), ("certainty", "f4")])
_pack_term, _pack_name = struct.Struct("=qqdq").pack, struct.Struct("=if").pack


class Questions(NamedTuple):
    """The arrays that the compiled search reads."""

    terms: Records
    term_starts: Ints
    variants: Records
    names: Records
    name_starts: Ints
    widest: int
    """The most variants and names that one question has."""


def lay_out(terms: Sequence[Sequence[Term]], named: Sequence[Mapping[int, float]]) -> Questions:
    """`named` has each question's entities, each with its certainty."""
    rows: list[bytes] = []
    variants: list[bytes] = []
    starts, widest, stop = [0], 0, 0
    for own, entities in zip(terms, named, strict=True):
        before, follows = stop, False
        for term in own:
            if term.idf:
                first, stop = stop, stop + len(term.expansion.variants)
                variants.append(term.expansion.packed)
                rows.append(_pack_term(first, stop, term.idf, term.reach if follows else 0))
            follows = term.idf > 0
        starts.append(len(rows))
        widest = max(widest, stop - before + len(entities))
    names = [_pack_name(*name) for entities in named for name in entities.items()]
    return Questions(
        np.frombuffer(b"".join(rows), TERM),
        np.array(starts),
        np.frombuffer(b"".join(variants), VARIANT),
        np.frombuffer(b"".join(names), NAME),
        np.array([0, *accumulate(map(len, named))]),
        widest,
    )


_Piece = tuple[int, ...]
"""Its place in the `Tokens`, its form, its extra form, its flags, its start and its end."""
_READING = STOP | LITERAL
"""The flags that a word's expansion depends on."""
_NEVER_JOINED = LITERAL | LETTER
_MOST_FORMS = 200_000  # that an analyser remembers


class Analyser:
    """Reads questions for one index, with the tokeniser that read its documents."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self._expander, self._words = tables, Expander(tables), Words()
        self._entity_idf = tables.graph.entities["idf"].data

    def analyse(self, texts: Sequence[str]) -> tuple[Questions, list[list[Term]]]:
        """The questions for the search, and each one's terms, those that match nothing included."""
        tokens, terms = self.read(texts)
        return lay_out(terms, self._names(tokens)), terms

    def read(self, texts: Sequence[str]) -> tuple[Tokens, list[list[Term]]]:
        """The tokens with their typos mended, and each question's terms in reading order."""
        tokens, pieces, forms = self._tokenize(texts)
        mended: dict[int, str] = {}
        terms = [
            _without_commonest(self._terms(text, pieces[first:stop], forms, mended))
            for text, (first, stop) in zip(texts, pairwise(tokens.starts.tolist()), strict=True)
        ]
        for piece, word in mended.items():
            tokens.pieces["key"][tokens.kinds[piece]] = hash_text(fold(word))
        return tokens, terms

    def _terms(
        self, text: str, pieces: list[_Piece], forms: dict[int, str], mended: dict[int, str]
    ) -> list[Term]:
        """One question's terms. `mended` gets the word in the place of each mistyped piece."""
        expand, keywords = self._expander.expand, self._expander.keywords
        marked = not text.isascii() and fold(text) != text
        joined = self._joined(pieces, forms, marked)
        terms: dict[int, Term] = {}
        extras: dict[int, Term] = {}
        dropped = 0 if self._expander.keeps_stop_words else STOP
        previous = -1  # the piece of the last term, if a phrase may go on from it
        for at, form, extra, flags, start, end in pieces:
            if extra:
                [expansion] = expand(forms[extra], LITERAL, marked)
                key = expansion.variants[0][0] if expansion.variants else extra
                extras[key] = Term(expansion, text[start:end], expansion.idf, is_extra=bool(form))
            if form and not flags & dropped:
                expansions = joined.get(at) or expand(forms[form], flags & _READING, marked)
            elif form in keywords:
                expansions = keywords[form]
            else:
                continue
            for expansion in expansions:
                key = expansion.variants[0][0] if expansion.variants else form
                if key in terms:
                    terms[key].idf += expansion.idf
                    previous = -1
                else:
                    # Terms with stop words between them may have one more between them in a text.
                    reach = 0 if previous < 0 else at - previous + (at - previous > 1)
                    terms[key] = Term(expansion, text[start:end], expansion.idf, reach)
                    previous = at
                if expansion.substitute and len(expansions) == 1:
                    mended[at] = expansion.substitute
        for key, term in extras.items():
            terms.setdefault(key, term)
        return list(terms.values())

    def _joined(
        self, pieces: list[_Piece], forms: dict[int, str], marked: bool
    ) -> dict[int, list[Expansion]]:
        """By place: the words that spell one of the corpus's together with a neighbour."""
        found, before, expander = {}, "", self._expander
        for at, form, _, flags, _, _ in pieces:
            if flags & _NEVER_JOINED:
                before = ""
                continue
            if before and not flags & AFTER_PAUSE and expander.may_be_word(before + forms[form]):
                for place, word in (at - 1, before), (at, forms[form]):
                    found[place] = expander.with_joined(word, before + forms[form], marked)
            before = "" if flags & STOP else forms[form]
        return found

    def matches(self, question: str, text: str) -> list[tuple[int, int]]:
        """Where the words of the question stand in a text, in order."""
        [terms] = self.read([question])[1]
        wanted = {variant.term for term in terms if term.idf for variant in term.expansion.variants}
        spans: list[tuple[int, int]] = []
        for form, start, end in self._forms(text):
            if not wanted.isdisjoint(self._expander.own_terms(form).values()):
                spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, end))
        return spans

    def _forms(self, text: str) -> Iterator[tuple[str, int, int]]:
        _, pieces, forms = self._tokenize([text])
        for _, form, extra, flags, start, end in pieces:
            if extra:
                yield forms[extra], start, end
            if form and not flags & STOP:
                is_bigram = end - start == 1 and len(forms[form]) == 2
                yield forms[form], start, end + is_bigram

    def _tokenize(self, texts: Sequence[str]) -> tuple[Tokens, list[_Piece], dict[int, str]]:
        words = self._words
        if len(words.forms) > _MOST_FORMS:
            words = self._words = Words()
        tokens, places = tokenize(texts, words)
        kinds = tokens.pieces.take(tokens.kinds)
        columns = kinds["form"], kinds["extra"], tokens.flags, places.starts, places.ends
        return tokens, list(zip(count(), *map(np.ndarray.tolist, columns))), words.forms

    def _names(self, tokens: Tokens) -> list[dict[int, float]]:
        """Each question's distinct entities, each at its most certain."""
        found: list[dict[int, float]] = [{} for _ in range(len(tokens.starts) - 1)]
        matches = find_names(tokens, self._tables.graph.lexicon)
        for question, entity, certainty, _, _ in sorted(matches.tolist()):
            if self._entity_idf[entity] > constants.LEAST_ENTITY_IDF:
                found[question][entity] = certainty
        return found


def _without_commonest(terms: list[Term]) -> list[Term]:
    """Pass over the terms that nearly every document has, if there is a rarer one."""
    commonest = [term for term in terms if term.expansion.is_ubiquitous]
    if commonest and not any(term.idf and not term.expansion.is_ubiquitous for term in terms):
        commonest = []
    if len(terms) > constants.MOST_TERMS:
        commonest += sorted(terms, key=attrgetter("idf"))[: -constants.MOST_TERMS]
    for term in commonest:
        term.idf = 0.0
    return terms
