"""How likely it is that some words are meant as the name that they spell, from 0 to 1."""

import numpy as np

from graphrag.index.arrays import Bools, Floats, Ints, offsets
from graphrag.index.pieces import CAPITAL, CASELESS, COMPOUND, LITERAL, NUMBER, OPENS_SENTENCE, STOP
from graphrag.index.tokens import Tokens

SURE = 1.0
"""Written with capitals, or as an identifier."""
UNCASED_PHRASE, UNCASED_WORD = 0.9, 0.6
"""A known name, in a text or a script that has no capitals."""
PARTLY_CAPITALISED = 0.8
LOWER_CASE_PHRASE, LOWER_CASE_WORD = 0.4, 0.2
CAPITAL_BY_PLACE = 0.3
"""A word that opens a sentence, or a whole heading. The rest of the corpus decides if it is one."""
INSIDE_NAME, INSIDE_LONGER_FORM = 0.5, 0.9
"""The factors for "Paris" in "Paris, Texas", and for "Harald III" in "King Harald III"."""


def judge_mentions(tokens: Tokens, starts: Ints, lengths: Ints, claimed: Bools) -> Floats:
    """Judge each match by how it is written, and by whether it is part of a longer name.

    The matches are in reading order, the longest first. A `claimed` name is a title or was given.
    """
    flags, ends, several = tokens.flags, starts + lengths, lengths > 1
    first, last = flags[starts], flags[ends - 1]
    telling = flags & (CAPITAL | OPENS_SENTENCE) == CAPITAL
    is_cased = np.bincount(tokens.texts[telling], minlength=len(tokens.starts)) > 0
    capitals_before = offsets(flags & CAPITAL != 0)
    capitals = capitals_before[ends] - capitals_before[starts]
    # "orders-db" and "short-lived" look alike, unless one is known to be a name.
    identifier = several & (last & COMPOUND != 0) & (claimed | (last & NUMBER != 0))
    ends_sentence = np.append(flags, OPENS_SENTENCE)[ends] & OPENS_SENTENCE != 0
    by_place = first & (OPENS_SENTENCE | CAPITAL | LITERAL) == OPENS_SENTENCE | CAPITAL
    is_partly = (capitals > 0) & (last & STOP == 0) & (claimed | (first & (CAPITAL | LITERAL) != 0))
    written = np.where(several, LOWER_CASE_PHRASE, LOWER_CASE_WORD)
    for applies, word, phrase in [  # a later rule overrides an earlier one
        (claimed & ~is_cased[tokens.texts[starts]], UNCASED_WORD, UNCASED_PHRASE),
        (is_partly, PARTLY_CAPITALISED, PARTLY_CAPITALISED),
        (last & CASELESS != 0, LOWER_CASE_WORD, UNCASED_PHRASE),
        ((capitals > several) | identifier, SURE, SURE),
        (by_place & ~claimed & (~several | ends_sentence), CAPITAL_BY_PLACE, CAPITAL_BY_PLACE),
    ]:
        written[applies] = np.where(several[applies], phrase, word)

    def inside(container: Bools) -> Bools:
        return np.maximum.accumulate(np.append(0, ends * container))[:-1] >= ends

    in_claimed, in_any = (
        inside(claimed & (written >= UNCASED_WORD)),
        inside(written >= LOWER_CASE_PHRASE),
    )
    is_longer_form = claimed & several & ~in_claimed
    return written * np.where(in_any, np.where(is_longer_form, INSIDE_LONGER_FORM, INSIDE_NAME), 1)
