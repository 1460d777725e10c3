"""The compiled tokeniser, on seeded random text of every kind."""

import random

import numpy as np
import pytest

from graphrag.text.tokens import tokenize
from graphrag.text.words import MARK, PIECE, Words

BITS = [
    *"word Word WORD camelCase don't 1,000 10:30 a/b 1/2 v1.2 A. end. C++ --force".split(),  # noqa: SIM905
    *[" Mr. ", "東京", "서울에서", "élite", "ﷺ", "㍿", "😀", "\ud83d", "\u200b", "\x00", "ÿ"],
    *'   \n\n\t\r.,:/?!()"-_',
]


def random_texts(seed):
    draw = random.Random(seed)
    return ["".join(draw.choices(BITS, k=draw.randrange(30))) for _ in range(200)]


def pieces_of(texts):
    """For each text, each piece's form, flags, start and end."""
    tokens, places = tokenize(texts, Words())
    forms = tokens.pieces["form"][tokens.kinds]
    rows = list(zip(forms, tokens.flags, places.starts, places.ends, strict=True))
    return [rows[first:stop] for first, stop in zip(tokens.starts, tokens.starts[1:], strict=False)]


@pytest.mark.parametrize("seed", range(3))
def test_a_text_is_read_alike_alone_and_in_a_batch(seed):
    texts = random_texts(seed)
    assert pieces_of(texts) == [pieces_of([text])[0] for text in texts]


@pytest.mark.parametrize("seed", range(3))
def test_cutting_at_marks_first_gives_the_same_words_in_the_same_places(seed):
    for text, found in zip(random_texts(seed), pieces_of(random_texts(seed)), strict=True):
        expected, end = [], -1
        for chunk in text.split(" "):
            end += 1
            for _, form, _, flags, advance, width in np.frombuffer(Words()[chunk], PIECE).tolist():
                end += advance
                expected += [] if flags & MARK else [(form, end - width, end)]
        assert [(form, start, end) for form, _, start, end in found] == expected, ascii(text)
