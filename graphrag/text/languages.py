"""Each passage's language, by CLD2, and a word's term in a language, by Snowball."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

import pycld2
import regex
from Stemmer import Stemmer
from xxhash import xxh3_64_intdigest

from graphrag.text.words import hash_text

ENGLISH = "en"
UNDECIDED = ""
_READ_AS = {"bs": "sr", "hr": "sr", "sr-ME": "sr", "nn": "no", "ms": "id", "iw": "he"}
_READ_AS |= dict.fromkeys(["ja", "ko", "zh", "zh-Hant", "th", "sco"], ENGLISH)  # their Latin words
_SAMPLE_CHARACTERS = 600
_POOLED_TEXTS = 200
_REFUSED_BY_CLD2 = regex.compile(r"[^\P{C}\t\n\r]")


def detect(text: str) -> str:
    """The text's language code, or `UNDECIDED`."""
    sample = _REFUSED_BY_CLD2.sub(" ", text[:_SAMPLE_CHARACTERS])
    is_reliable, _, ((_, code, *_), *_) = pycld2.detect(sample, isPlainText=True)
    return _READ_AS.get(code, code) if is_reliable and code != "un" else UNDECIDED


def settle(detected: Sequence[str], texts: Sequence[str]) -> tuple[list[str], list[int]]:
    """The corpus's languages, commonest first, and each text's. The undecided take the first."""
    counts = Counter(filter(None, detected))
    languages = sorted(counts, key=lambda code: (-counts[code], code))
    if counts.total() < len(detected) / 2:  # short texts, which tell more when read together
        undecided = [text for text, code in zip(texts, detected, strict=True) if not code]
        pooled = detect(" ".join(undecided[:_POOLED_TEXTS])) or ENGLISH
        languages = [pooled, *(code for code in languages if code != pooled)]
    number = {code: at for at, code in enumerate(languages)}
    return languages or [ENGLISH], [number.get(code, 0) for code in detected]


@cache
def term_maker(language: str) -> Callable[[str], int]:
    """From a form to the hash of its stem. Languages share no term, so no stemmers can collide."""
    stem: Callable[[bytes], bytes] = bytes
    with suppress(KeyError):  # Snowball has none for it
        stem = Stemmer(language, 0).stemWord  # holds the GIL throughout, so threads may share it
    seed = hash_text(language)
    return lambda form: xxh3_64_intdigest(stem(form.encode()), seed)
