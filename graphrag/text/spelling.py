"""The two normal forms of a word: with the marks that tell words apart, and without them."""

import unicodedata

import regex
from xxhash import xxh3_64_intdigest

_NEVER_COUNTS = regex.compile(
    r"[\p{Cf}\p{Variation_Selector}\u034f]"  # invisible, such as a soft hyphen
    r"|[\u0640\u064b-\u065f\u0670\u0591-\u05c7]"  # Arabic's and Hebrew's optional signs
    r"|(?<=\p{Cyrillic})[\u0300\u0301]"  # stress
    r"|(?<=i)\u0307"  # what is left of the Turkish capital İ
)
_ALEFS = str.maketrans(dict.fromkeys("\u0622\u0623\u0625\u0671", "\u0627"))
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}  # noqa: RUF001
    | dict.fromkeys(map(chr, range(0x300, 0x370)), "")
)


def tidy(word: str) -> str:
    """The word without the signs that make no difference to it. Case and accents stay."""
    if word.isascii():
        return word
    return _NEVER_COUNTS.sub("", unicodedata.normalize("NFKC", word)).translate(_ALEFS)


def form_of(word: str) -> str:
    """The word in lower case, with its accents and tones. Stemmers take this form."""
    return word.lower() if word.isascii() else tidy(word.casefold())


def fold(form: str) -> str:
    """A form without its accents and tones."""
    if form.isascii():
        return form
    return unicodedata.normalize("NFD", form).translate(_PLAIN_LETTERS)


def hash_text(text: str, seed: int = 0) -> int:
    return xxh3_64_intdigest(text.encode(), seed)
