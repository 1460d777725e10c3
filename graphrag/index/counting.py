"""From a batch's pieces to its terms, and where each stands in each passage."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphrag.arrays import Bools, Ints, Keys, Unsigned, distinct, firsts, lookup
from graphrag.index.batches import FIELDS, LAST_POSITION, Batch
from graphrag.parallel import in_threads
from graphrag.text.languages import ENGLISH, term_maker
from graphrag.text.passages import TITLE
from graphrag.text.pieces import CASELESS, NUMBER, STOP
from graphrag.text.words import Words

# An occurrence is sorted as one integer: its term, passage, position and segment, in that order.
_TERM_SHIFT, _PASSAGE_SHIFT, _POSITION_SHIFT = 39, 22, 6


class Counts(NamedTuple):
    """One batch's postings, which have no weights yet."""

    terms: Keys
    sizes: Ints
    occurrences: Ints
    """Each term's number of postings, and of positions."""
    passages: Unsigned
    counts: Unsigned
    segments: Ints
    positions: Unsigned
    lengths: Ints
    """Each passage's number of terms."""
    title_lengths: Ints
    """And of distinct terms in its title."""
    words: tuple[Keys, Keys]
    """The forms of its words, and their terms."""


class _Stems(dict[int, int]):
    """From the hash of a form to its term in one language."""

    def __init__(self, words: Words, language: str) -> None:
        self._forms, self._make_term = words.forms, term_maker(language)

    def __missing__(self, form: int) -> int:
        term = self[form] = self._make_term(self._forms[form])
        return term

    def of(self, forms: Keys) -> Keys:
        once, inverse = np.unique(forms, return_inverse=True)
        return np.fromiter(map(self.__getitem__, once.tolist()), np.uint64, len(once))[inverse]


def count_batches(
    batches: list[Batch], words: Words, languages: Sequence[str], passage_languages: Ints
) -> list[Counts]:
    """Empties `batches` on the way, so that their memory serves the postings."""
    waiting = dict(enumerate(batches))
    batches.clear()
    stems = [_Stems(words, language) for language in languages]
    is_english = np.array([language == ENGLISH for language in languages])

    def count(number: int) -> Counts:
        batch = waiting.pop(number)
        present, spoken = np.unique(
            passage_languages[batch.first : batch.first + len(batch)], return_inverse=True
        )
        return _count(batch, [stems[at] for at in present], is_english[present], spoken)

    return list(in_threads(count, list(waiting), "Counting terms"))


def _count(batch: Batch, stems: list[_Stems], is_english: Bools, spoken: Ints) -> Counts:
    """`spoken` gives each passage's language, as a position in `stems`."""
    tokens, pieces = batch.tokens, batch.tokens.pieces
    passages = tokens.texts // FIELDS
    is_stop_word = is_english[spoken][passages] & (tokens.flags & STOP != 0)

    # Terms are made once for each cell of a table by language and distinct piece.
    cells = (spoken * len(pieces))[passages] + tokens.kinds
    has_own, has_extra = np.zeros((2, len(stems), len(pieces)), bool)
    has_own.ravel()[cells[~is_stop_word]] = has_extra.ravel()[cells] = True
    has_own &= pieces["form"] != 0
    has_extra &= pieces["extra"] != 0
    own, extra = np.zeros((2, len(stems), len(pieces)), np.uint64)
    for row, language in enumerate(stems):
        own[row, has_own[row]] = language.of(pieces["form"][has_own[row]])
        extra[row, has_extra[row]] = language.of(pieces["extra"][has_extra[row]])
    terms = distinct(np.append(own[has_own], extra[has_extra]))
    own_terms, extra_terms = (lookup(terms, table.ravel())[cells] for table in (own, extra))
    own_terms[is_stop_word] = -1

    is_word = has_own & (pieces["flags"] & (CASELESS | NUMBER) == 0)
    forms = np.broadcast_to(pieces["form"], own.shape)[is_word]
    _, first = np.unique(forms ^ own[is_word], return_index=True)
    return _invert(batch, terms, own_terms, extra_terms, (forms[first], own[is_word][first]))


def _invert(batch: Batch, terms: Keys, own: Ints, extra: Ints, words: tuple[Keys, Keys]) -> Counts:
    """`own` and `extra` have each piece's two terms, as positions in `terms`, or -1."""
    passages = batch.tokens.texts.astype(np.int64) // FIELDS
    places = passages << _PASSAGE_SHIFT | batch.positions.astype(np.int64) << _POSITION_SHIFT
    places |= batch.segments
    packed = distinct(np.concatenate([(n << _TERM_SHIFT | places)[n >= 0] for n in (own, extra)]))
    heads = firsts(packed >> _PASSAGE_SHIFT)
    holders = (packed[heads] & (1 << _TERM_SHIFT) - 1) >> _PASSAGE_SHIFT
    segments = np.bitwise_or.reduceat(1 << (packed & (1 << _POSITION_SHIFT) - 1), heads)
    return Counts(
        terms=terms,
        sizes=np.bincount(packed[heads] >> _TERM_SHIFT, minlength=len(terms)),
        occurrences=np.bincount(packed >> _TERM_SHIFT, minlength=len(terms)),
        passages=(batch.first + holders).astype(np.uint32),
        counts=np.diff(heads, append=len(packed)).astype(np.uint16),
        segments=segments,
        positions=(packed >> _POSITION_SHIFT & LAST_POSITION).astype(np.uint16),
        lengths=np.bincount(passages[own >= 0], minlength=len(batch)),
        title_lengths=np.bincount(holders[segments & 1 << TITLE != 0], minlength=len(batch)),
        words=words,
    )
