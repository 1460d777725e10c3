"""Corpora of any size, whose words and names follow Zipf's law as real ones do."""

from itertools import product

import numpy as np

from graphrag import Document, Query
from graphrag.text.words import STOP_WORDS

_SYLLABLES = ["".join(pair) for pair in product("bdfghklmnprstvz", "aiou")]
_SENTENCES, _WORDS = 4, 16  # so about 75 words a passage, with the names


def _coin(number: int) -> str:
    """A different word for each number, and the shorter the commoner."""
    word, number = "", number + len(_SYLLABLES)
    while number:
        number, at = divmod(number, len(_SYLLABLES))
        word += _SYLLABLES[at]
    return word


def _zipf(draw, size: int, offset: int, shape) -> np.ndarray:
    """Ranks below `size`, each as likely as 1 / (rank + offset)."""
    return (offset * (1 + size / offset) ** draw.random(shape) - offset).astype(int)


def generate(size: int, questions: int, tags: int = 10) -> tuple[list[Document], list[Query]]:
    """Each question names one passage, and has words of a second that the first mentions."""
    draw, stops = np.random.default_rng(0), sorted(STOP_WORDS)
    words = np.array(
        stops + [_coin(n) for n in range(int(30 * (75 * size) ** 0.55))], object
    )  # Heaps
    given, family = _zipf(draw, 20_000, 20, 3 * size), _zipf(draw, 3 * size, 2_000, 3 * size)
    names = np.array(
        [
            f"{_coin(a)}x {_coin(b)}n".title()
            for a, b in zip(given.tolist(), family.tolist(), strict=True)
        ],
        object,
    )
    # Every third name has a passage of its own. Half the mentions go to the famous, half to anyone.
    famous, anyone = (
        _zipf(draw, 3 * size, 3, (size, _SENTENCES)),
        draw.integers(size, size=(size, _SENTENCES)) * 3,
    )
    documents = []
    for number in range(size):
        sentences = words[_zipf(draw, len(words), 2, (_SENTENCES, _WORDS))]
        sentences[:, 5], sentences[:, 11] = names[famous[number]], names[anyone[number]]
        sentences[0, 0] = names[3 * number]
        documents.append(
            Document(f"d{number}", names[3 * number], ". ".join(map(" ".join, sentences)) + ".")
        )

    queries = []
    for number, first in enumerate(draw.integers(size, size=questions).tolist()):
        second = documents[anyone[first, 0] // 3]
        asked = [
            draw.choice([w for w in d.text.split() if w.islower()], 4)
            for d in (documents[first], second)
        ]
        text = f"What {' '.join(asked[0])} {documents[first].title} {' '.join(asked[1])}?"
        relevant = {documents[first].id: 1, second.id: 1}
        queries.append(
            Query(f"q{number}", text, f"c{number % 5}", (f"t{number % tags}",), relevant)
        )
    return documents, queries
