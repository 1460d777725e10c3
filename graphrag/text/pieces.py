"""A piece is the atom of both search terms and entity names: a word, or a part of one."""

from struct import Struct

import numpy as np

PIECE = np.dtype(
    [
        ("key", "u8"),  # the hash that names are made of, which ignores accents
        ("form", "u8"),  # the hash of the form that gives its term; 0 for none
        ("extra", "u8"),  # and of a second one, such as the identifier that it is part of
        ("flags", "i4"),
        ("advance", "i4"),  # characters from the end of the piece before to the end of this one
        ("width", "i4"),  # characters of the written word that it comes from
    ]
)
pack_piece = Struct("=3Q3i").pack

# What a piece is.
CAPITAL = 1 << 0
OPENS = 1 << 1  # a name may start here
CLOSES = 1 << 2  # a name may end here
STOP = 1 << 3  # an English stop word
JOINER = 1 << 4  # a lower-case word that may stand inside a name
CASELESS = 1 << 5
COMPOUND = 1 << 6  # continues an identifier
NUMBER = 1 << 7
LETTER = 1 << 8  # a single letter
LITERAL = 1 << 9  # part of an identifier, a number or an acronym, which is never corrected
PRONOUN = 1 << 10  # "I", whose capital tells nothing
# Where it stands.
AFTER_PAUSE = 1 << 11  # punctuation, or the start of the text, comes just before
OPENS_SENTENCE = 1 << 12
# Marks between words, which are dropped once the two flags above are set.
MARK = 1 << 13
PAUSE = 1 << 14  # ends a name
FULL_STOP = 1 << 15
LINE_BREAK = 1 << 16

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being between both but by can
    could did do does during each for from had has have he her here hers him his how however i if
    in into is it its me my no nor not of on or other our s she should so some such t than that the
    their them then there these they this those to too was we were what when where whether which
    while who whom whose why will with would you your""".split()  # noqa: SIM905
)
JOINERS = frozenset("of the de del der di du da la le van von al el bin ibn for on".split())  # noqa: SIM905
