"""One written word to its pieces, which are the atoms of both search terms and entity names.

`PaymentService`, `payment-service` and `Payment Service` all give the pieces `payment`, `service`.
Korean, Chinese and Japanese give a piece for each character, with the next one making a bigram
term. Pieces and terms are kept as 64-bit hashes, so that no vocabulary has to be loaded.
"""

import re
import unicodedata
from struct import Struct

from Stemmer import Stemmer
from xxhash import xxh3_64_intdigest

# What a piece is, as bit flags.
CAPITAL = 1
OPENS = 2  # a name may start here
CLOSES = 4  # a name may end here
STOP = 8  # a function word
JOINER = 16  # a lower-case word that may stand inside a name
CASELESS = 32
COMPOUND = 64  # continues an identifier
NUMBER = 128
PAUSE = 256  # punctuation, which ends a name
FULL_STOP = 512  # punctuation that ends a sentence too

_piece = Struct("=4Q").pack
"""The hash that names are made of, up to two search terms (0 for none), and the flags."""
PIECE_BYTES = 32
_REMEMBERED = 500_000  # words

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being between both but by can
    could did do does during each for from had has have he her here hers him his how however i if
    in into is it its me my no nor not of on or other our s she should so some such t than that the
    their them then there these they this those to too was we were what when where whether which
    while who whom whose why will with would you your""".split()  # noqa: SIM905
)
_JOINERS = frozenset("of the de del der di du da la le van von al el bin ibn for on".split())  # noqa: SIM905

_HANGUL = "가-힣"
_IDEOGRAPHS = "々ぁ-ヿ㐀-䶿一-鿿\U00020000-\U0002ffff"
_UNSPACED = "ก-๛ກ-ໟក-៹က-႟"  # Thai, Lao, Khmer, Burmese
_SCRIPT_RUNS = re.compile(f"([{_HANGUL}]+)|([{_IDEOGRAPHS}{_UNSPACED}]+)")
_PARTICLES = re.compile(
    "(?:들)?(?:에서|에게|한테|으로|부터|까지|처럼|보다|마다|이나|이란|이랑|이라|[에로와과나란랑라께만])?"
    "(?:[은는이가을를의도만서써]|부터|입니다|이다|이며|이고|인가요?|이었다|였다|예요|이에요|인)?"
)
_VERB_ENDING = re.compile(
    "(?:[하되][다고며는여였어었기게지면나시도려거므더]|[했됐였었았]|[합됩입습]니|[한된]다|해[서야])[가-힣]{0,4}$|[된될됨]$"
)
_CAMEL_PARTS = re.compile(r"AA+s(?![as])|A+(?![as])|A?[as]+|0+")  # over a word's shape
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}  # noqa: RUF001
    | dict.fromkeys(map(chr, range(0x300, 0x370)), "")
)


class _Shapes(dict[int, str]):
    """What `_CAMEL_PARTS` sees of each character. A plural's `s` is told apart, for "APIs"."""

    def __missing__(self, code: int) -> str:
        c = chr(code)
        self[code] = "A" if c.isupper() else "0" if c.isdigit() else "a"
        return self[code]


_SHAPES = _Shapes(str.maketrans({"-": " ", "_": " ", "s": "s"}))


def fold(word: str) -> str:
    """The word without case or accents."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFD", word.casefold()).translate(_PLAIN_LETTERS)


class Vocabulary(dict[str, bytes]):
    """Maps a token, which is a word or a mark of punctuation, to its packed pieces."""

    def __init__(self) -> None:
        self._stem = Stemmer("english", 0).stemWord

    def __missing__(self, token: str) -> bytes:
        if token.isascii() and token.isalpha() and (token.islower() or token.istitle()):
            found = self._simple(token, OPENS | CLOSES)  # most words
        elif not token[0].isalnum():
            found = _piece(0, 0, 0, PAUSE | (FULL_STOP if token[0] in ".!?。\n" else 0))
        else:
            found = self._mixed(token)
        if len(self) > _REMEMBERED:
            self.clear()
        self[token] = found
        return found

    def _mixed(self, word: str) -> bytes:
        found: list[bytes] = []
        for place, run in enumerate(_SCRIPT_RUNS.split(word)):
            if not run:
                continue
            if place % 3 == 0:
                found += self._spaced(run.strip("-_."))
            elif place % 3 == 2:
                found += _unspaced(run)
            elif not (found and _PARTICLES.fullmatch(run)):  # "API를" is "API"
                found += _hangul(run)
        return b"".join(found)

    def _spaced(self, word: str) -> list[bytes]:
        """A word of a script that has spaces. An identifier is also a term as a whole."""
        parts = [word[slice(*at.span())] for at in _CAMEL_PARTS.finditer(word.translate(_SHAPES))]
        whole = _hash(self._stem(fold("".join(parts)))) if len(parts) > 1 else 0
        first = [self._simple(part, OPENS | CLOSES, whole) for part in parts[:1]]
        return first + [self._simple(part, OPENS | CLOSES | COMPOUND) for part in parts[1:]]

    def _simple(self, word: str, flags: int, extra: int = 0) -> bytes:
        folded = fold(word)
        if word[0].isupper():
            flags |= CAPITAL
        elif folded in _JOINERS:
            flags |= JOINER
        elif folded.isdigit():
            flags |= NUMBER
        spelling = folded.encode()
        key = xxh3_64_intdigest(spelling)
        if folded in STOP_WORDS and not (len(word) > 1 and word.isupper()):  # "WHO" is a name
            return _piece(key, 0, extra, flags | STOP)
        return _piece(key, xxh3_64_intdigest(self._stem(spelling)), extra, flags)


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode())


def _hangul(word: str) -> list[bytes]:
    """A Korean word. Its stem gives the terms; a name may close where only particles follow."""
    closes = [bool(_PARTICLES.fullmatch(word, end)) for end in range(1, len(word) + 1)]
    verb = _VERB_ENDING.search(word, 2)
    stem = min(closes.index(True) + 1, verb.start() if verb else len(word))
    return [
        _piece(
            _hash(syllable),
            # "국가" looks like "국" and a particle, so a stem of one syllable is read both ways.
            _hash(word[at : at + 2]) if at + 1 < min(max(stem, 2), len(word)) else 0,
            _hash(syllable) if at == 0 and stem == 1 else 0,
            CASELESS | OPENS * (at == 0) | CLOSES * closes[at],
        )
        for at, syllable in enumerate(word)
    ]


def _unspaced(run: str) -> list[bytes]:
    """A run of a script with no spaces, in which a name may open and close anywhere."""
    return [
        _piece(
            _hash(character),
            _hash(run[at : at + 2]) if at + 1 < len(run) else 0,
            _hash(character) if character >= "㐀" or len(run) == 1 else 0,  # an ideograph is a word
            CASELESS | OPENS | CLOSES,
        )
        for at, character in enumerate(run)
    ]
