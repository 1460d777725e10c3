"""Each passage's language, by langid, and a word's term in a language, by Snowball."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from Stemmer import Stemmer
from stopwordsiso import langs, stopwords
from xxhash import xxh3_64_intdigest

from graphrag.arrays import Ints, Keys, lookup, offsets
from graphrag.text.tokens import Tokens
from graphrag.text.words import CAPITAL, CASELESS, LITERAL, STOP, hash_text

ENGLISH = "en"
UNDECIDED = ""
FOREIGN = "?"
_READ_AS = {"bs": "sr", "hr": "sr", "nn": "no", "nb": "no", "ms": "id", "grc": "el"}
_READ_AS |= {"ary": "ar", "arz": "ar", "hbo": "he", "zxx": UNDECIDED}
_READ_AS |= dict.fromkeys(["ja", "ko", "zh", "yue", "wuu", "th", "pcm"], ENGLISH)  # Latin words
_SAMPLE_CHARACTERS = 600
_POOLED_TEXTS = 200
_SHORTEST_POOL = 20  # characters
_LEAST_PROBABILITY = 0.8
_DIALECTS = 5  # of the likeliest languages, among which those that are read alike add up
_FOREIGN_SHARE = 0.15
"""Of a text's words, or of its bytes beyond one a character: enough to ask for its language."""
_NEGLIGIBLE_SHARE = 1 / 200
"""Of the passages. The detector takes most of a second to load, which so few do not repay."""


def first_guesses(texts: Sequence[str], tokens: Tokens, bounds: Ints) -> list[str]:
    """For each text `ENGLISH`, `UNDECIDED`, or `FOREIGN` for the signs of another language.

    Those are its stop words, its accents and its script. `bounds` divides the pieces by text.
    """
    pieces = tokens.pieces
    is_foreign = lookup(_foreign_stop_words(), pieces["form"]) >= 0
    is_foreign |= pieces["key"] != pieces["form"]
    is_foreign &= pieces["flags"] & (CAPITAL | LITERAL) == 0  # names are of any language
    english, foreign, east_asian = (
        np.diff(offsets(chosen)[bounds])
        for chosen in (
            tokens.flags & STOP != 0,
            is_foreign[tokens.kinds],
            tokens.flags & CASELESS != 0,
        )
    )
    has_signs = foreign > np.maximum(english, _FOREIGN_SHARE * np.diff(bounds))
    has_signs |= np.fromiter(map(_has_foreign_letters, texts), bool, len(texts))
    # East Asian scripts have no stemmer, and the Latin words among them are read as English.
    guesses = [2 * east_asian > np.diff(bounds), has_signs, english > foreign]
    return np.select(guesses, [ENGLISH, FOREIGN, ENGLISH], UNDECIDED).tolist()


def detect(text: str) -> str:
    """The text's language code, or `UNDECIDED`."""
    ranked = _detector().rank(text[:_SAMPLE_CHARACTERS].encode(errors="replace"))
    probabilities = Counter[str]()
    for code, probability in ranked[:_DIALECTS]:
        probabilities[_READ_AS.get(code, code)] += probability
    [(code, probability)] = probabilities.most_common(1)
    return code if probability >= _LEAST_PROBABILITY else UNDECIDED


def _has_foreign_letters(text: str) -> bool:
    if text.isascii():
        return False
    return len(text.encode(errors="replace")) > (1 + _FOREIGN_SHARE) * len(text)


@cache
def _foreign_stop_words() -> Keys:
    listed = stopwords(langs()) - stopwords(ENGLISH)
    words = [word for word in listed if len(word) > 1 and word.isalpha()]
    return np.sort(np.fromiter(map(hash_text, words), np.uint64, len(words)))


@cache
def _detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def settle(guesses: Sequence[str], texts: Sequence[str]) -> tuple[list[str], list[int]]:
    """The corpus's languages, commonest first, and each text's. The undecided take the first."""
    is_mixed = guesses.count(FOREIGN) > _NEGLIGIBLE_SHARE * len(guesses)
    detected = [
        guess if guess != FOREIGN else detect(text) if is_mixed else UNDECIDED
        for guess, text in zip(guesses, texts, strict=True)
    ]
    counts = Counter(filter(None, detected))
    languages = sorted(counts, key=lambda code: (-counts[code], code))
    if counts.total() < len(detected) / 2:  # short texts, which tell more when read together
        undecided = [text for text, code in zip(texts, detected, strict=True) if not code]
        together = " ".join(undecided[:_POOLED_TEXTS])
        pooled = (len(together) >= _SHORTEST_POOL and detect(together)) or ENGLISH
        languages = [pooled, *(code for code in languages if code != pooled)]
    number = {code: at for at, code in enumerate(languages)}
    return languages or [ENGLISH], [number.get(code, 0) for code in detected]


@cache
def term_maker(language: str) -> Callable[[Iterable[str]], list[int]]:
    """From forms to the hashes of their stems. Languages share no term, so no stemmers collide."""
    stem: Callable[[bytes], bytes] = bytes
    with suppress(KeyError):  # Snowball has none for it
        stem = Stemmer(language, 0).stemWord  # holds the GIL throughout, so threads may share it
    seed = hash_text(language)
    return lambda forms: [xxh3_64_intdigest(stem(form.encode()), seed) for form in forms]
