"""Korean, and the scripts that have no spaces. Each character is a piece; pairs are the terms."""

import re
from typing import NamedTuple

HANGUL = r"\p{Hangul}"
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰﾞﾟ\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_FIRST_IDEOGRAPH = "㐀"

PARTICLES = re.compile(
    "(?:들)?(?:에서|에게|한테|으로|부터|까지|처럼|보다|마다|이나|이란|이랑|이라|[에로와과나란랑라께만])?"
    "(?:[은는이가을를의도만서써]|부터|입니다|이다|이며|이고|인가요?|이었다|였다|예요|이에요|인)?"
)
_VERB_ENDING = re.compile(
    "(?:[하되][다고며는여였어었기게지면나시도려거므더]|[했됐였었았]|[합됩입습]니|[한된]다|해[서야])[가-힣]{0,4}$|[된될됨]$"
)


class Character(NamedTuple):
    text: str
    bigram: str
    """It and the next one; empty where that is no term."""
    is_term: bool
    may_open_name: bool
    may_close_name: bool


def korean_characters(word: str) -> list[Character]:
    """The word's stem gives the terms, and a name may close where only particles follow."""
    closes = [bool(PARTICLES.fullmatch(word, end)) for end in range(1, len(word) + 1)]
    verb = _VERB_ENDING.search(word, 2)
    stem = min(closes.index(True) + 1, verb.start() if verb else len(word))
    # "국가" looks like "국" and a particle, so a stem of one syllable is read both ways.
    paired = min(max(stem, 2), len(word))
    return [
        Character(
            syllable,
            word[at : at + 2] if at + 1 < paired else "",
            is_term=at == 0 and stem == 1,
            may_open_name=at == 0,
            may_close_name=closes[at],
        )
        for at, syllable in enumerate(word)
    ]


def unspaced_characters(run: str) -> list[Character]:
    """A name may open and close anywhere, and an ideograph is a word by itself."""
    return [
        Character(
            character,
            run[at : at + 2] if at + 1 < len(run) else "",
            is_term=character >= _FIRST_IDEOGRAPH or len(run) == 1,
            may_open_name=True,
            may_close_name=True,
        )
        for at, character in enumerate(run)
    ]
