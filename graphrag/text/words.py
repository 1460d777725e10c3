"""What stands between two spaces, as pieces. Nothing here depends on the text's language.

`PaymentService`, `payment-service` and `Payment Service` all give the pieces `payment`, `service`.
An identifier, an address or a dotted number is also a term as a whole.
"""

import re

import regex

from graphrag.text import pieces
from graphrag.text.east_asian import (
    HANGUL,
    PARTICLES,
    UNSPACED,
    Character,
    korean_characters,
    unspaced_characters,
)
from graphrag.text.pieces import CLOSES, LITERAL, MARK, OPENS, PAUSE, pack_piece
from graphrag.text.spelling import fold, form_of, hash_text, tidy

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
_WORD = regex.compile(rf"([-_.$@#]*)(.*?)([+#]*)\.?([{HANGUL}]*)", regex.S)
_EAST_ASIAN = regex.compile(rf"([{HANGUL}])|[{UNSPACED}]")
_NEGATION = re.compile("n['\u2019][tT]$")
_DOTS = re.compile("[.@:/,]")
_HYPHENS = re.compile(r"(?<!\d)[-_\u2010]+|[-_\u2010]+(?!\d)")
_VERSION = re.compile(r"[vV](?=\d)")
_CAMEL_PARTS = re.compile(r"AA+s(?![as])|A+(?![as])|A?[as]+|0+")  # over a word's shape
_FULL_STOPS = ".!?。！？؟।"  # noqa: RUF001
_PAUSES = '、，،,;:()（）[]"“”「」《》/|*•'  # noqa: RUF001
_FUNCTION_WORDS = pieces.STOP_WORDS | pieces.JOINERS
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

    def __missing__(self, text: str) -> bytes:
        if _is_plain(text):
            found = self._plain(text)
        elif _ONE_PIECE.fullmatch(text):
            found = self._piece(text, 0, len(text), len(text))
        else:
            found = b"".join(map(self._token, _TOKEN.findall(text)))
        if len(self) > _MOST_REMEMBERED:
            self.clear()
            self._tokens.clear()
        self[text] = found
        return found

    def _plain(self, word: str) -> bytes:
        """A shortcut to `_piece` for most words."""
        form, size = word.lower(), len(word)
        if size == 1 or form in _FUNCTION_WORDS:
            return self._piece(word, 0, size, size)
        hashed = hash_text(form)
        self.forms[hashed] = form
        return pack_piece(
            hashed, hashed, 0, OPENS | CLOSES | pieces.CAPITAL * (form != word), size, size
        )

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
            shape = name.translate(_SHAPES)
            first, *others = [name[slice(*m.span())] for m in _CAMEL_PARTS.finditer(shape)] or [""]
            whole = _HYPHENS.sub("", name) if others else ""
            parts.append((first, pieces.NUMBER if _VERSION.match(name) else 0, whole))
            parts += [(part, pieces.COMPOUND, "") for part in others]
        parts = [part for part in parts if part[0]]
        typed = sigil + body + suffix
        if len(parts) == 1 and (suffix or sigil == "."):  # C++ is not C, and .NET is no net
            extra = body if len(body) > 1 else ""
            flags = LITERAL | pieces.CAPITAL * body[0].isupper()
            return self._piece(typed, flags, size, size, extra)
        if parts and (sigil or suffix or _DOTS.search(body)):
            parts[-1] = (*parts[-1][:2], typed[1:] if _VERSION.match(typed) else typed)
        literal = LITERAL if len(parts) > 1 or sigil else 0
        return b"".join(
            self._piece(part, flags | literal, 0 if at else size, size, extra)
            for at, (part, flags, extra) in enumerate(parts)
        )

    def _piece(self, word: str, flags: int, advance: int, width: int, extra: str = "") -> bytes:
        form = form_of(word)
        if word[0].isupper():
            flags |= pieces.CAPITAL
        elif form in pieces.JOINERS:
            flags |= pieces.JOINER
        elif form.isdigit():
            flags |= pieces.NUMBER | LITERAL
        if len(word) == 1 and word.isalpha():
            flags |= pieces.PRONOUN if word == "I" else pieces.LETTER
        if len(word) > 1 and word.isupper():  # "WHO" is a name
            flags |= LITERAL
        elif form in pieces.STOP_WORDS:
            flags |= pieces.STOP
        hashed = self._hash(form)
        key = hashed if form.isascii() else hash_text(fold(form))
        extra_hash = self._hash(form_of(extra)) if extra else 0
        return pack_piece(key, hashed, extra_hash, flags | OPENS | CLOSES, advance, width)

    def _characters(
        self, characters: list[Character], advance: int, width: int, apart: bool = False
    ) -> bytes:
        """If `apart`, each character has its own place. Otherwise they share the word's."""
        return b"".join(
            pack_piece(
                hash_text(character.text),
                self._hash(character.bigram) if character.bigram else 0,
                self._hash(character.text) if character.is_term else 0,
                pieces.CASELESS
                | LITERAL
                | OPENS * character.may_open_name
                | CLOSES * character.may_close_name,
                1 if apart else 0 if at else advance,
                1 if apart else width,
            )
            for at, character in enumerate(characters)
        )

    def _hash(self, form: str) -> int:
        hashed = hash_text(form)
        self.forms[hashed] = form
        return hashed


def _is_plain(word: str) -> bool:
    return word.isascii() and word.isalpha() and (word.islower() or word.istitle())


def _mark(token: str) -> bytes:
    flags = MARK
    if token == "\n":
        flags |= pieces.LINE_BREAK
    elif token[0] in _FULL_STOPS:
        flags |= pieces.FULL_STOP
    elif token in _PAUSES:
        flags |= PAUSE
    return pack_piece(0, 0, 0, flags, len(token), len(token))
