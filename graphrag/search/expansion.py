"""From a word of a question to the corpus's terms for it: its own, or else its nearest."""

import math
import struct
from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from stopwordsiso import stopwords
from xxhash import xxh3_64_intdigest

from graphrag.index.corpus import Tables
from graphrag.index.dictionary import LONGEST_WORD
from graphrag.search import constants
from graphrag.text.languages import ENGLISH, term_maker
from graphrag.text.words import KEYWORDS, LITERAL, STOP, STOP_WORDS, fold, hash_text

_COMPOUNDING = {"af", "da", "de", "et", "fi", "hu", "is", "nl", "no", "sv"}
_PARTICLES = ("in", "on")  # stop words, and so in no index
_LINKING_LETTERS = 2  # between the parts of a compound, as the s of "Urlaubsantrag"
_MOST_REMEMBERED = 100_000
_FILTER_SLOTS = 16  # for each word
_SHORTEST_NEIGHBOUR = 2  # letters


VARIANT = np.dtype([("term", "i8"), ("weight", "f8")])
_pack_variant = struct.Struct("=qd").pack


class Variant(NamedTuple):
    """One of the corpus's terms that a word matches."""

    term: int
    weight: float
    substitute: str = ""
    """The corpus's word, if it stands in for one that the corpus lacks."""


class Expansion(Struct, frozen=True, gc=False):
    """A word as the corpus knows it. Its variants count as one term, and the first is likeliest."""

    variants: tuple[Variant, ...]
    idf: float
    """As Lucene's BM25 has it, by passages, times the word's weight. 0 if it has no variants."""
    is_ubiquitous: bool
    substitute: str
    """The likeliest word in its place, if the corpus lacks it."""
    packed: bytes
    """The variants as rows of `VARIANT`."""


class Term(Struct, gc=False):
    """A distinct term of one question."""

    expansion: Expansion
    word: str
    """As it was typed."""
    idf: float
    """Summed over its repeats. 0 if it matches nothing, or is passed over."""
    reach: int = 0
    is_extra: bool = False
    """Whether it is a second reading of pieces that have terms of their own."""


class Expander:
    def __init__(self, tables: Tables) -> None:
        self._postings, self._dictionary = tables.postings, tables.dictionary
        self._rows = tables.postings.starts.data
        self._positions = tables.postings.position_starts.data
        self._passages = len(tables.owners)
        self._ubiquitous = max(
            constants.UBIQUITOUS_SHARE * self._passages, constants.UBIQUITOUS_COUNT
        )
        self._languages = tables.languages.all()
        self._hashes = tables.postings.terms.data
        self._term_makers = [(code, term_maker(code)) for code in self._languages]
        self._is_english = self._languages == [ENGLISH]
        self.keeps_stop_words = self._languages[0] != ENGLISH
        """Whether an English stop word in a question may be a word of another language."""
        sizes = dict(zip(self._languages, tables.language_sizes.tolist(), strict=True))
        self._english_passages = sizes.get(ENGLISH, 0)
        self._stop_words = {code: stopwords(code) for code in self._languages if code != ENGLISH}
        self.expand = lru_cache(_MOST_REMEMBERED)(self._expand)
        self.with_joined = lru_cache(_MOST_REMEMBERED)(self._with_joined)
        self.keywords = self._titled_keywords()
        """By the hash of its form: each keyword that some page is about. A question may be about
        it too with no sign of that, as "what does with do" is, so it counts for a little."""
        keys = self._dictionary.keys
        self._keys, self._word_terms = keys.data, self._dictionary.terms.data
        self._length_starts = self._dictionary.length_starts.data
        self._bounds = self._dictionary.forms.starts.data
        slots = np.zeros(_FILTER_SLOTS * len(keys) + 1, bool)
        slots[keys % np.uint64(len(slots))] = True
        self._filter = slots.data

    def may_be_word(self, form: str) -> int:
        """Whether the corpus has the word, marks aside. A Bloom filter: seldom wrongly true."""
        return self._filter[xxh3_64_intdigest(fold(form).encode()) % len(self._filter)]

    def _with_joined(self, form: str, joined: str, marked: bool) -> list[Expansion]:
        """A word that, with its neighbour, spells one of the corpus's: "roll back" for "rollback".

        The joined word matches in the place of each. Empty if the corpus lacks it after all.
        """
        terms = self.own_terms(joined).values()
        if not terms or not self._dictionary.same_letters(fold(joined)):
            return []
        if any(form in listed for listed in self._stop_words.values()):
            return []
        [own] = self.expand(form, LITERAL, marked)
        return [self._expansion([*own.variants, *(Variant(term, 1.0) for term in terms)], 1.0)]

    def _titled_keywords(self) -> dict[int, list[Expansion]]:
        terms = {word: self.own_terms(word).get(ENGLISH) for word in KEYWORDS}
        return {
            hash_text(word): [self._expansion([Variant(term, 1.0)], constants.STOP_WORD_WEIGHT)]
            for word, term in terms.items()
            if term is not None and self._postings.is_in_title(term)
        }

    def _expand(self, form: str, flags: int, marked: bool) -> list[Expansion]:
        """What the word means: nothing if it is a mistyped stop word, and two if a compound.

        `marked` is whether the question has any accent or tone.
        """
        if self._is_english and (term := self._only_term(form)) >= 0:
            return [self._weighed((Variant(term, 1.0),), self._frequency(term), 1.0)]  # most words
        own, is_stop, is_literal = self.own_terms(form), flags & STOP != 0, flags & LITERAL != 0
        variants = [Variant(term, 1.0) for term in own.values()]
        if not is_stop:
            variants += self._other_marks(form, marked, is_known=bool(own))
        is_correctable = not is_literal and form not in STOP_WORDS
        is_correctable &= len(form) >= constants.SHORTEST_TYPO
        if is_correctable and not variants:
            return self._nearest(form)
        language = next(iter(own), self._languages[0])
        if form in self._stop_words.get(language, ()):
            weight = constants.STOP_WORD_WEIGHT
        else:
            weight = 1.0
            if is_correctable and language in _COMPOUNDING:
                variants += [variant._replace(substitute="") for variant in self._compounds(form)]
        # An English stop word is in nearly all the English passages, though not indexed there.
        return [self._expansion(variants, weight, self._english_passages * is_stop)]

    def _only_term(self, form: str) -> int:
        """The term of a word that the corpus has as it is, and with no other marks; or -1."""
        if not form.isascii() or len(form) > LONGEST_WORD:
            return -1
        keys, key, stop = self._keys, hash_text(form), self._length_starts[len(form) + 1]
        row = bisect_left(keys, key, self._length_starts[len(form)], stop)
        if row == stop or keys[row] != key or (row + 1 < stop and keys[row + 1] == key):
            return -1
        has_marks = self._bounds[row + 1] - self._bounds[row] > len(form)
        return -1 if has_marks else self._word_terms[row]

    def own_terms(self, form: str) -> dict[str, int]:
        """The word's term in each language that has it."""
        hashes, terms = self._hashes, {}
        for language, make_terms in self._term_makers:
            at = bisect_left(hashes, wanted := make_terms([form])[0])
            if at < len(hashes) and hashes[at] == wanted:
                terms[language] = at
        return terms

    def _other_marks(self, form: str, marked: bool, is_known: bool) -> list[Variant]:
        """A word without marks matches it with any. One with marks also matches it with none."""
        folded = fold(form)
        rows = self._dictionary.same_letters(folded)
        terms = self._dictionary.terms.data[rows.start : rows.stop]
        if not is_known:
            return [Variant(term, 1.0) for term in terms]
        if form != folded:
            forms = self._dictionary.forms.take(np.array(rows, np.int64))
            plain = (term for term, other in zip(terms, forms, strict=True) if other == folded)
            return [Variant(term, constants.OTHER_MARKS_WEIGHT) for term in plain]
        return [Variant(term, constants.OTHER_MARKS_WEIGHT if marked else 1.0) for term in terms]

    def _nearest(self, form: str) -> list[Expansion]:
        """For a word that the corpus lacks: two words that stand together there, a typo, its parts
        or its other forms, in that order."""
        if neighbours := self._neighbours(form):
            return neighbours
        folded = fold(form)
        if not self.keeps_stop_words and _is_mistyped_stop_word(folded):
            return []
        edits = 1 if len(folded) < constants.SHORTEST_DOUBLE_TYPO else 2
        near = self._dictionary.within_edits(folded, edits)
        fewest = min((distance for distance, _ in near), default=edits + 1)
        rows = [row for distance, row in near if distance == fewest]
        typos = self._substitutes(rows, constants.TYPO_WEIGHT**fewest)
        if fewest > 1 and (parts := self._parts(form)):
            return parts
        variants = typos + self._compounds(form)
        return [self._expansion(variants or self._forms(form), 1.0)]

    def _compounds(self, form: str) -> list[Variant]:
        """The words that begin or end with this one."""
        rows = [
            row
            for row, word in self._dictionary.containing(form)
            if word.startswith(form) or form in word[-len(form) - _LINKING_LETTERS :]
        ]
        return self._substitutes(rows, constants.FORM_WEIGHT)

    def _neighbours(self, form: str) -> list[Expansion]:
        """The two words that this one joins, as "auditlog" does "audit log"."""
        cuts = range(_SHORTEST_NEIGHBOUR, min(len(form), LONGEST_WORD) - _SHORTEST_NEIGHBOUR + 1)
        for parts in ((form[:cut], form[cut:]) for cut in cuts if self.may_be_word(form[:cut])):
            first, second = map(self.own_terms, parts)
            for language in filter(second.__contains__, first):
                terms = first[language], second[language]
                if self._postings.are_neighbours(*terms):
                    pairs = zip(terms, parts, strict=True)
                    return [self._expansion([Variant(t, 1.0, part)], 1.0) for t, part in pairs]
        return []

    def _parts(self, form: str) -> list[Expansion]:
        """The two known words that this one is made of, the last as long as it can be; or the one
        before a particle, as in "signin"."""
        if form.endswith(_PARTICLES) and (verb := self.own_terms(form[:-2])):
            variants = [Variant(term, 1.0, form[:-2]) for term in verb.values()]
            return [self._expansion(variants, constants.TYPO_WEIGHT)]
        shortest = constants.SHORTEST_PART
        for cut in range(shortest, len(form) - shortest + 1):
            if last := self.own_terms(form[cut:]):
                for end in range(cut, max(cut - _LINKING_LETTERS, shortest) - 1, -1):
                    if first := self.own_terms(form[:end]):
                        return [
                            self._expansion(
                                [Variant(t, 1.0, part) for t in own.values()], constants.TYPO_WEIGHT
                            )
                            for part, own in [(form[:end], first), (form[cut:], last)]
                        ]
        return []

    def _forms(self, form: str) -> list[Variant]:
        """The words that share the longest start with this one."""
        least = max(len(form) - constants.LONGEST_ENDING, constants.SHORTEST_PART + 1)
        found = self._dictionary.containing(form[:least]) if len(form) > least else []
        for length in range(len(form) - 1, least - 1, -1):
            if rows := [row for row, word in found if word.startswith(form[:length])]:
                return self._substitutes(rows, constants.FORM_WEIGHT)
        return []

    def _substitutes(self, rows: list[int], weight: float) -> list[Variant]:
        """The commonest of these words of the dictionary."""
        terms = self._dictionary.terms.data
        rows = sorted(rows, key=lambda row: -self._frequency(terms[row]))
        chosen = np.array(rows[: constants.MOST_SUBSTITUTES], np.int64)
        forms = self._dictionary.forms.take(chosen)
        return [Variant(terms[row], weight, form) for row, form in zip(rows, forms, strict=False)]

    def _frequency(self, term: int) -> int:
        """The number of passages that have the term."""
        return self._rows[term + 1] - self._rows[term]

    def _burstiness(self, term: int) -> float:
        """Occurrences for each passage that has any. Words that carry a topic recur within it,
        and those that only frame a question do not (Church and Gale, 1995)."""
        first, stop = self._rows[term], self._rows[term + 1]
        return (self._positions[stop] - self._positions[first]) / (stop - first)

    def _expansion(
        self, variants: Iterable[Variant], weight: float, unindexed: int = 0
    ) -> Expansion:
        """The best-weighted variants count towards the frequency, as one term would."""
        distinct: dict[int, Variant] = {}
        for variant in variants:
            distinct.setdefault(variant.term, variant)
        if not distinct:
            return Expansion((), 0.0, False, "", b"")
        kept = tuple(distinct.values())
        best = max(variant.weight for variant in kept)
        frequency = unindexed + sum(self._frequency(v.term) for v in kept if v.weight == best)
        return self._weighed(kept, frequency, weight)

    def _weighed(self, variants: tuple[Variant, ...], frequency: int, weight: float) -> Expansion:
        passages, likeliest = self._passages, variants[0]
        idf = math.log((passages + 1) / (min(frequency, passages) + 0.5))
        weight *= self._burstiness(likeliest.term) ** constants.BURSTINESS_EXPONENT
        is_ubiquitous = frequency > self._ubiquitous
        packed = b"".join([_pack_variant(term, fit) for term, fit, _ in variants])
        return Expansion(variants, idf * weight, is_ubiquitous, likeliest.substitute, packed)


def _is_mistyped_stop_word(word: str) -> bool:
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extractOne

    return extractOne(word, STOP_WORDS, scorer=OSA.distance, score_cutoff=1) is not None
