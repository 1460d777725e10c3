"""The one exception that users are meant to see, and their names and texts inside a message."""

import re
from collections.abc import Iterable

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Control characters as escapes, so that no name can move the cursor or forge a line."""
    if text.isprintable():
        return text
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def some(names: Iterable[str], most: int = 5) -> str:
    listed = list(names)
    return ", ".join(listed[:most]) + (
        f" and {len(listed) - most} more" if len(listed) > most else ""
    )


def counted(count: int, noun: str) -> str:
    """As `1 question` or `1,200 questions`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class InputError(Exception):
    """Something that the user can put right. The message gives the file, the place and the remedy.

    The command and the stages print it without a traceback and exit with status 2.
    """
