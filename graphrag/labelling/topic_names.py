"""Naming each topic by the words that set its questions apart. No word comes from a document."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count
from math import log
from unicodedata import normalize

import regex
import stopwordsiso

_NAME_WORDS = 3
_LONGEST_WORD = 24  # characters
_STEM_LETTERS = 5
"""Two words that start with this many of the same letters are taken as forms of one."""
_WORD = regex.compile(
    r"(?V1)[\p{Katakana}\u30fc]{2,}"
    r"|[\p{L}--\p{Han}\p{Hiragana}\p{Katakana}][\p{L}\p{M}\p{N}--\p{Han}\p{Hiragana}\p{Katakana}]+"
)
_IDEOGRAPH_PAIR = regex.compile(r"\p{Han}{2}")  # most Chinese words are two characters


def name_topics(
    topics: Sequence[Sequence[str]], all_texts: Sequence[str], taken: Iterable[str]
) -> list[str]:
    """A name such as `refund-invoice-card` for each topic, unlike the others and those `taken`."""
    words = {text: _words(text) for text in all_texts}
    overall = Counter(word for each in words.values() for word in each)
    used = {normalize("NFKC", name).casefold() for name in taken}
    names = []
    for topic in topics:
        within = Counter(word for text in topic for word in words[text])
        base = "-".join(_telling_words(within, overall, len(all_texts) / len(topic))) or "topic"
        numbered = (f"{base}-{number}" if number > 1 else base for number in count(1))
        names.append(next(name for name in numbered if name.casefold() not in used))
        used.add(names[-1].casefold())
    return names


def _words(text: str) -> set[str]:
    plain = normalize("NFKC", text).replace("\u0130", "i").lower()  # "İ" would leave a loose dot
    words = _WORD.findall(plain) + _IDEOGRAPH_PAIR.findall(plain, overlapped=True)
    return {word for word in words if len(word) <= _LONGEST_WORD}


def _telling_words(within: Counter[str], overall: Counter[str], scale: float) -> list[str]:
    """The words that are common in the topic and rare outside it, which is `scale` times smaller.

    A word's score is its term in the Kullback-Leibler divergence of the topic from all questions.
    """

    def score(word: str) -> tuple[float, int, str]:
        return -within[word] * log(scale * within[word] / overall[word]), -within[word], word

    chosen: list[str] = []
    for word in sorted(within.keys() - _stop_words(within), key=score):
        if len(chosen) < _NAME_WORDS and not any(_same_stem(word, other) for other in chosen):
            chosen.append(word)
    return chosen


def _same_stem(word: str, other: str) -> bool:
    return word.startswith(other[:_STEM_LETTERS]) or other.startswith(word[:_STEM_LETTERS])


def _stop_words(counts: Counter[str]) -> set[str]:
    """Those of the language whose stop words occur most often."""
    return max(_stop_lists(), key=lambda words: sum(counts[w] for w in counts.keys() & words))


@cache
def _stop_lists() -> list[set[str]]:
    return [stopwordsiso.stopwords(language) for language in sorted(stopwordsiso.langs())]
