"""Questions as what the index knows of them: terms and entities."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice, pairwise
from operator import attrgetter

import numpy as np

from graphrag.index.tables import Tables
from graphrag.search import constants
from graphrag.search.expansion import Expander, Term
from graphrag.search.question_arrays import Questions, lay_out
from graphrag.text.names import find_names
from graphrag.text.pieces import LITERAL, STOP
from graphrag.text.spelling import fold, hash_text
from graphrag.text.tokens import Tokens, tokenize
from graphrag.text.words import Words

_Piece = tuple[int, ...]
"""Its place in the `Tokens`, its form, its extra form, its flags, its start and its end."""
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
            _without_commonest(self._terms(text, islice(pieces, stop - first), forms, mended))
            for text, (first, stop) in zip(texts, pairwise(tokens.starts.tolist()), strict=True)
        ]
        for piece, word in mended.items():
            tokens.pieces["key"][tokens.kinds[piece]] = hash_text(fold(word))
        return tokens, terms

    def _terms(
        self, text: str, pieces: Iterable[_Piece], forms: dict[int, str], mended: dict[int, str]
    ) -> list[Term]:
        """One question's terms. `mended` gets the word in the place of each mistyped piece."""
        expand, marked = self._expander.expand, not text.isascii() and fold(text) != text
        terms: dict[int, Term] = {}
        extras: dict[int, Term] = {}
        dropped = 0 if self._expander.keeps_stop_words else STOP
        previous = -1  # the piece of the last term, if a phrase may go on from it
        for at, form, extra, flags, start, end in pieces:
            if extra:
                [meant] = expand(forms[extra], False, True, marked)
                key = meant.variants[0].term if meant.variants else extra
                extras[key] = Term(meant, text[start:end], meant.idf, is_extra=bool(form))
            if not form or flags & dropped:
                continue
            meanings = expand(forms[form], flags & STOP != 0, flags & LITERAL != 0, marked)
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
        _, pieces, forms = self._tokenize([text])
        for _, form, extra, flags, start, end in pieces:
            if extra:
                yield forms[extra], start, end
            if form and not flags & STOP:
                is_bigram = end - start == 1 and len(forms[form]) == 2
                yield forms[form], start, end + is_bigram

    def _tokenize(self, texts: Sequence[str]) -> tuple[Tokens, Iterator[_Piece], dict[int, str]]:
        words = self._words
        if len(words.forms) > _MOST_FORMS:
            words = self._words = Words()
        tokens, places = tokenize(texts, words)
        kinds = tokens.pieces.take(tokens.kinds)
        columns = kinds["form"], kinds["extra"], tokens.flags, places.starts, places.ends
        return tokens, zip(count(), *map(np.ndarray.tolist, columns)), words.forms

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
    commonest = [term for term in terms if term.meant.is_ubiquitous]
    if commonest and not any(term.idf and not term.meant.is_ubiquitous for term in terms):
        commonest = []
    if len(terms) > constants.MOST_TERMS:
        commonest += sorted(terms, key=attrgetter("idf"))[: -constants.MOST_TERMS]
    for term in commonest:
        term.idf = 0.0
    return terms
