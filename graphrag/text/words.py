"""Words as pieces, which are the atoms of both search terms and entity names.

`PaymentService`, `payment-service` and `Payment Service` all give the pieces `payment`, `service`.
An identifier, an address or a dotted number is also a term as a whole. In Korean and the scripts
that have no spaces, each character is a piece, and pairs of them are the terms. Nothing here
depends on the text's language.
"""

import re
import unicodedata
from struct import Struct
from typing import NamedTuple

import numpy as np
import regex
from xxhash import xxh3_64_intdigest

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
QUOTE = 1 << 17
# What tells that a keyword is spoken of rather than used, as in "the with statement".
KEYWORD = 1 << 18
ARTICLE = 1 << 19
SYNTAX_NOUN = 1 << 20
_ANY_ROLE = KEYWORD | ARTICLE | SYNTAX_NOUN

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being between both but by can
    could did do does during each for from had has have he her here hers him his how however i if
    in into is it its me my no nor not of on or other our s she should so some such t than that the
    their them then there these they this those to too was we were what when where whether which
    while who whom whose why will with would you your""".split()  # noqa: SIM905
)
KEYWORDS = frozenset(
    """after all and any as before between by do each for from if in into is not on or then this
    when where while with""".split()  # noqa: SIM905
)
"""The stop words that are also keywords of programming and query languages."""
_SYNTAX_NOUNS = "block clause condition expression keyword loop operator statement".split()  # noqa: SIM905
_ROLES = {"the": ARTICLE} | dict.fromkeys(KEYWORDS, KEYWORD)
_ROLES |= {noun + plural: SYNTAX_NOUN for noun in _SYNTAX_NOUNS for plural in ("", "s")}
JOINERS = frozenset("of the de del der di du da la le van von al el bin ibn for on".split())  # noqa: SIM905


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


_LETTER = rf"[[\p{{L}}\p{{N}}]--[{HANGUL}{UNSPACED}]]"
_RUN = rf"{_LETTER}[{_LETTER}\p{{M}}\p{{Cf}}]*"
_CONNECTOR = r"(?:[-_\u2010\u2011]+|[.@]|(?<=\d)[:/,](?=\d))"
_SIGIL = r"(?<![\w.])(?:[.$@#]|--|__?)(?=\p{L})"  # .NET, $HOME, --force
_SUFFIX = r"(?<=\p{L})(?:\+\+(?!\p{L})|[+#](?!\w))"  # C++, C#
_TOKEN = regex.compile(
    "|".join(
        [
            r"(?:\p{Lu}|St|Dr|Mrs?|Ms|Jr|Sr|Mt)\.(?![\p{Ll}\d])",  # an initial ends no sentence
            r"\p{L}+n['\u2019][tT]\b",
            r"(?<=\p{L})['\u2019](?i:s|re|ve|ll|d|m)\b",
            rf"(?:{_SIGIL})?{_RUN}(?:{_CONNECTOR}{_RUN})*(?:{_SUFFIX})?[{HANGUL}]*",
            rf"[{HANGUL}][{HANGUL}\p{{Cf}}]*",
            rf"[{UNSPACED}][{UNSPACED}\p{{M}}\p{{Cf}}]*",
            r"[.!?]”?(?:\s|$)",
            r"(?s:.)",
        ]
    ),
    regex.V1,
)
_ONE_PIECE = regex.compile(r"\p{Lu}?\p{Ll}+|[A-Z]+|[0-9]+|[\u0621-\u063a\u0641-\u064a]+")
_ASCII_NAME = re.compile(r"[^\W_][-\w.]*\w", re.ASCII)
_ASCII_IDENTIFIER = re.compile(r"[a-zA-Z0-9]++(?:(?:[-_]++|\.(?=[a-z0-9]))[a-zA-Z0-9]++)*+")
_WORD = regex.compile(rf"([-_.$@#]*)(.*?)([+#]*)\.?([{HANGUL}]*)", regex.S)
_EAST_ASIAN = regex.compile(rf"([{HANGUL}])|[{UNSPACED}]")
_NEGATION = re.compile("n['\u2019][tT]$")
_DOTS = re.compile("[.@:/,]")
_HYPHENS = re.compile(r"(?<!\d)[-_\u2010]+|[-_\u2010]+(?!\d)")
_VERSION = re.compile(r"[vV](?=\d)")
_PARTS = "{upper}{upper}+s(?!{lower})|{upper}+(?!{lower})|{upper}?{lower}+|{digit}+"
_ASCII_PARTS = re.compile(_PARTS.format(upper="[A-Z]", lower="[a-z]", digit="[0-9]"))
_CAMEL_PARTS = re.compile(_PARTS.format(upper="A", lower="[as]", digit="0"))  # over a word's shape
_FULL_STOPS = ".!?。！？؟।"  # noqa: RUF001
_PAUSES = '、，،,;:()（）[]"“”「」《》/|*•'  # noqa: RUF001
_QUOTES = "`'\"\u2018\u2019“”"
_FUNCTION_WORDS = STOP_WORDS | JOINERS | _ROLES.keys()
_WHOLE = OPENS | CLOSES
_MOST_REMEMBERED = 500_000


class _Shapes(dict[int, str]):
    """What `_CAMEL_PARTS` sees of each character. A plural's `s` is told apart, for "APIs"."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        self[code] = "A" if character.isupper() else "0" if character.isdigit() else "a"
        return self[code]


_SHAPES = _Shapes(str.maketrans({"-": " ", "\u2010": " ", "_": " ", "s": "s"}))


class Words(dict[str, bytes]):
    """Maps a text without spaces to its packed pieces, and remembers the answer."""

    def __init__(self) -> None:
        self.forms: dict[int, str] = {}
        """Every form met so far, by its hash."""
        self._tokens: dict[str, bytes] = {}
        self._parts: dict[str, tuple[int, int, int]] = {}

    def __missing__(self, text: str) -> bytes:
        form, size = text.lower(), len(text)
        is_plain = text.isascii() and text.isalpha() and (form == text or text.istitle())
        if is_plain and size > 1 and form not in _FUNCTION_WORDS:  # a shortcut, for most words
            hashed = xxh3_64_intdigest(form.encode())
            self.forms[hashed] = form
            found = pack_piece(hashed, hashed, 0, _WHOLE | CAPITAL * (form != text), size, size)
        elif is_plain or _ONE_PIECE.fullmatch(text):
            found = self._piece(text, 0, size, size)
        elif _ASCII_IDENTIFIER.fullmatch(text):  # one token, for which `_analyse` does nothing more
            found = self._spaced("", text, "", size)
        else:
            found = b"".join(map(self._token, _TOKEN.findall(text)))
        if len(self) > _MOST_REMEMBERED:
            self.clear()
            self._tokens.clear()
            self._parts.clear()
        self[text] = found
        return found

    def _token(self, token: str) -> bytes:
        if (found := self._tokens.get(token)) is None:
            found = self._tokens[token] = self._analyse(token)
        return found

    def _analyse(self, token: str) -> bytes:
        if _ONE_PIECE.fullmatch(token):
            return self[token]
        if _ASCII_NAME.fullmatch(token):  # most identifiers, for which the steps below do nothing
            return self._spaced("", token, "", len(token))
        word, size = tidy(token.replace("\u200b", "-")).strip(), len(token)
        if token[0] in "'\u2019" or not any(map(str.isalnum, word)):
            return _mark(token)
        if _NEGATION.search(word):
            return self._piece("not", 0, size, size)
        if script := _EAST_ASIAN.match(word):
            word = word.replace("-", "")
            if script[1]:
                return self._characters(korean_characters(word), size, size)
            return self._characters(unspaced_characters(word), size, size, apart=size == len(word))
        sigil, body, suffix, korean = _WORD.fullmatch(word).groups()  # type: ignore[union-attr]
        found = self._spaced(sigil, body, suffix, size) or _mark(token)
        if not PARTICLES.fullmatch(korean):  # "API를" is "API"
            found += self._characters(korean_characters(korean), 0, size)
        return found

    def _spaced(self, sigil: str, body: str, suffix: str, size: int) -> bytes:
        """A word of a script that has spaces."""
        parts: list[tuple[str, int, str]] = []  # each with its flags and its extra form
        for name in _DOTS.split(body):
            if _is_plain(name):
                parts.append((name, 0, ""))
                continue
            first, *others = _split_identifier(name) or [""]
            whole = _HYPHENS.sub("", name) if others else ""
            parts.append((first, NUMBER if _VERSION.match(name) else 0, whole))
            parts += [(part, COMPOUND, "") for part in others]
        parts = [part for part in parts if part[0]]
        typed = sigil + body + suffix
        if len(parts) == 1 and (suffix or sigil == "."):  # C++ is not C, and .NET is no net
            extra = body if len(body) > 1 else ""
            flags = LITERAL | CAPITAL * body[0].isupper()
            return self._piece(typed, flags, size, size, extra)
        if parts and (sigil or suffix or _DOTS.search(body)):
            parts[-1] = (*parts[-1][:2], typed[1:] if _VERSION.match(typed) else typed)
        literal = LITERAL if len(parts) > 1 or sigil else 0
        packed, advance = [], size
        for part, flags, extra in parts:
            packed.append(self._piece(part, flags | literal, advance, size, extra))
            advance = 0
        return b"".join(packed)

    def _piece(self, word: str, flags: int, advance: int, width: int, extra: str = "") -> bytes:
        key, form, own_flags = self._parts.get(word) or self._part(word)
        flags |= own_flags & ~_ANY_ROLE if flags & LITERAL else own_flags
        return pack_piece(
            key, form, self._hash(form_of(extra)) if extra else 0, flags, advance, width
        )

    def _part(self, word: str) -> tuple[int, int, int]:
        """The key, form and flags that a word has wherever it stands. Identifiers share many."""
        form = form_of(word)
        flags = _WHOLE | _ROLES.get(form, 0)
        if word[0].isupper():
            flags |= CAPITAL
        elif form in JOINERS:
            flags |= JOINER
        elif form.isdigit():
            flags |= NUMBER | LITERAL
        if len(word) == 1 and word.isalpha():
            flags |= PRONOUN if word == "I" else LETTER
        if len(word) > 1 and word.isupper():  # "WHO" is a name
            flags |= LITERAL
        elif form in STOP_WORDS:
            flags |= STOP
        hashed = self._hash(form)
        part = self._parts[word] = (
            hashed if form.isascii() else hash_text(fold(form)),
            hashed,
            flags,
        )
        return part

    def _characters(
        self, characters: list[Character], advance: int, width: int, apart: bool = False
    ) -> bytes:
        """If `apart`, each character has its own place. Otherwise they share the word's."""
        return b"".join(
            pack_piece(
                hash_text(character.text),
                self._hash(character.bigram) if character.bigram else 0,
                self._hash(character.text) if character.is_term else 0,
                CASELESS
                | LITERAL
                | OPENS * character.may_open_name
                | CLOSES * character.may_close_name,
                1 if apart else 0 if at else advance,
                1 if apart else width,
            )
            for at, character in enumerate(characters)
        )

    def _hash(self, form: str) -> int:
        hashed = xxh3_64_intdigest(form.encode())
        self.forms[hashed] = form
        return hashed


def _split_identifier(name: str) -> list[str]:
    """At hyphens and underscores, and where the case changes or digits begin or end."""
    if name.isascii():
        return _ASCII_PARTS.findall(name)
    return [name[slice(*part.span())] for part in _CAMEL_PARTS.finditer(name.translate(_SHAPES))]


def _is_plain(word: str) -> bool:
    return word.isascii() and word.isalpha() and (word.islower() or word.istitle())


def _mark(token: str) -> bytes:
    flags = MARK | QUOTE * (token in _QUOTES)
    if token == "\n":
        flags |= LINE_BREAK
    elif token[0] in _FULL_STOPS:
        flags |= FULL_STOP
    elif token in _PAUSES:
        flags |= PAUSE
    return pack_piece(0, 0, 0, flags, len(token), len(token))
