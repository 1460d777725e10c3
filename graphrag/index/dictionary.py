"""The corpus's words as they are written, for finding those nearest to a question's word."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from graphrag.arrays import Ints, Keys, Strings, firsts, lookup, offsets, row_offsets
from graphrag.text.words import Words, fold, hash_text

LONGEST_WORD = 48  # letters
_MOST_CONTAINING = 500


class Dictionary(NamedTuple):
    """A row for each form and term, in order of the folded form's length and then of its hash."""

    forms: Strings
    terms: Ints
    keys: Keys
    """The hash of the folded form."""
    letters: Keys
    """A bit for each of its letters."""
    length_starts: Ints

    def same_letters(self, folded: str) -> range:
        """The rows of the words that differ from this one only in accents and tones."""
        if len(folded) > LONGEST_WORD:
            return range(0)
        keys, key = self.keys.data, hash_text(folded)
        low, high = self.length_starts.data[len(folded) : len(folded) + 2]
        low = bisect_left(keys, key, low, high)
        return range(low, bisect_right(keys, key, low, high))

    def within_edits(self, folded: str, edits: int) -> list[tuple[int, int]]:
        """The distance and row of each word so near. Swapping two neighbours is one edit."""
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import extract

        bounds = np.clip([len(folded) - edits, len(folded) + edits + 1], 0, LONGEST_WORD + 1)
        low, high = self.length_starts[bounds]
        # An edit brings in at most one letter, and takes out at most one.
        letters, own = self.letters[low:high], _letters([folded])[0]
        rows = np.flatnonzero(np.bitwise_count(letters & ~own) <= edits)
        rows = low + rows[np.bitwise_count(~letters[rows] & own) <= edits]
        forms = fold("\n".join(self.forms.take(rows))).split("\n") if len(rows) else []
        near = extract(folded, forms, scorer=OSA.distance, score_cutoff=edits, limit=None)
        return [(distance, int(rows[at])) for _, distance, at in near]

    def containing(self, form: str) -> list[tuple[int, str]]:
        """The row and form of each word that holds this text, shortest first."""
        long_enough = self.forms.starts[self.length_starts[min(len(fold(form)), LONGEST_WORD + 1)]]
        found = re.compile(re.escape(form.encode())).finditer(self.forms.utf8.data, long_enough)
        places = [match.start() for match in islice(found, _MOST_CONTAINING)]
        rows = np.unique(np.searchsorted(self.forms.starts, places, side="right") - 1)
        words = zip(rows.tolist(), self.forms.take(rows), strict=True)
        return [(row, word) for row, word in words if form in word]


def build_dictionary(found: Sequence[tuple[Keys, Keys]], words: Words, terms: Keys) -> Dictionary:
    """`found` has the hashes of forms, and of their terms."""
    nothing = (np.zeros(0, np.uint64),) * 2
    hashes, stems = map(np.concatenate, zip(nothing, *found, strict=True))
    order = np.lexsort((stems, hashes))
    order = order[firsts(hashes[order], stems[order])]
    hashes, stems = hashes[order], stems[order]
    forms = list(map(words.forms.__getitem__, hashes.tolist()))
    folded = list(map(fold, forms))
    keys = hashes.copy()
    marked = [at for at, form in enumerate(forms) if not form.isascii()]
    keys[marked] = np.array([hash_text(folded[at]) for at in marked], np.uint64)
    lengths = np.fromiter(map(len, folded), np.int64, len(folded))
    order = np.lexsort((keys, lengths))
    order = order[(lengths[order] > 0) & (lengths[order] <= LONGEST_WORD)]
    rows = order.tolist()
    return Dictionary(
        Strings.of([forms[at] for at in rows]),
        lookup(terms, stems[order]).astype(np.int32),
        keys[order],
        _letters([folded[at] for at in rows]),
        row_offsets(lengths[order], LONGEST_WORD + 1),
    )


def _letters(words: Sequence[str]) -> Keys:
    codes = np.frombuffer("".join(words).encode("utf-32-le"), np.uint32).astype(np.uint64)
    starts = offsets(np.fromiter(map(len, words), np.int64, len(words)))[:-1]
    return np.bitwise_or.reduceat(np.uint64(1) << codes % np.uint64(64), starts)
