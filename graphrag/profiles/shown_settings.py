"""A profile's settings as a report shows them: flat, as text, and without what may be secret."""

import re
from collections.abc import Mapping, Sequence
from numbers import Real
from os import PathLike
from typing import Any

MASK = "•••"
_LONGEST_VALUE = 200  # characters
_SECRET_WORDS = r"pass(word|wd|phrase)?|pwd|secrets?|credentials?|pin"
_TOKEN_WORDS = (
    r"\w*(api|access|secret|private)key|keys?|\w*tokens?|o?auth(orization)?|bearer|cookies?|jwt|pat"
)
_TOKEN_WORDS += r"|session\w*|sig(nature)?|headers?"
"""A number under one of these is a size, as in `max_tokens`."""
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_PARTS = re.compile(
    r"""(?xi)
      (?<=://) \S+ (?=@)                                 # a URL's user and password
    | (?<==) ("[^"]*" | '[^']*' | [^\s&;]+)              # values in a query or connection string
    | (?<=bearer\ ) \S+ | (?<=basic\ ) \S+
    | (?<![\w+-]) [\w+-]*? (?=[a-z]*\d) [a-z\d]{16} [\w+-]*   # a long run of letters and digits
    """
)


def shown_settings(settings: Mapping[Any, Any], prefix: str = "") -> dict[str, str]:
    """As `{"options.k1": "1.2"}`. Only `options` can hold a secret."""
    shown = {}
    for key, value in settings.items():
        name = f"{prefix}{key}"
        if name.startswith("options.") and _is_secret(str(key), value):
            shown[name] = MASK
        elif isinstance(value, Mapping):
            shown |= shown_settings(value, f"{name}.")
        else:
            shown[name] = _clipped(_spelled(value, masked=name.startswith("options.")))
    return shown


def holds_secret(keys: Sequence[str], value: Any) -> bool:
    """Whether an option, under these nested keys, has any part that may be secret."""
    if any(_is_secret(key, value) for key in keys):
        return True
    if isinstance(value, Mapping):
        return any(holds_secret([str(key)], item) for key, item in value.items())
    if isinstance(value, (list, tuple)):
        return any(holds_secret([], item) for item in value)
    return MASK in _spelled(value, masked=True)


def _is_secret(key: str, value: Any) -> bool:
    if value is None or isinstance(value, bool):
        return False
    words = _SECRET_WORDS if isinstance(value, Real) else f"{_SECRET_WORDS}|{_TOKEN_WORDS}"
    return any(re.fullmatch(rf"\w*password|{words}", word.lower()) for word in _WORD.findall(key))


def _spelled(value: Any, masked: bool) -> str:
    """An object is given by its name or type, since its repr may hold an address or a key."""
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Real):
        return str(value).removesuffix(".0")
    if isinstance(value, (str, PathLike)):
        text = str(value)[: 2 * _LONGEST_VALUE]
        return _SECRET_PARTS.sub(MASK, text) if masked else text
    if isinstance(value, (list, tuple)):
        return ", ".join(_spelled(item, masked) for item in value[:_LONGEST_VALUE])
    return str(getattr(value, "__name__", type(value).__name__))


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"
