"""The checks on what a program passes to an `Index`, so that a wrong type gets a plain message."""

from collections.abc import Iterable
from numbers import Integral
from os import PathLike
from pathlib import Path
from reprlib import repr as brief

from graphrag.errors import InputError
from graphrag.model import Profile

ProfileLike = Profile | str | PathLike[str] | None


def path(name: str, value: object) -> Path:
    if not isinstance(value, str | PathLike):
        raise InputError(f"{name} is {brief(value)}; give a path")
    return Path(value)


def count(name: str, value: object) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise InputError(f"{name} is {brief(value)}; ask for a whole number, 1 or more")
    return min(int(value), 1 << 30)


def questions(values: object) -> list[str]:
    if isinstance(values, str):
        raise InputError("search_many takes a list of questions; for one, call search")
    return _strings("question", values)


def ids(values: object) -> list[str]:
    return _strings("document id", values)


def profile(value: object) -> Profile:
    if value is None or isinstance(value, Profile):
        return value or Profile()
    if not isinstance(value, str | PathLike):
        raise InputError(f"profile is {brief(value)}; give a Profile, or the path of one")
    from graphrag.io.profiles import read_profile

    read = read_profile(value)
    if not isinstance(read, Profile):
        raise InputError(f"{value} is another retriever's profile; give one that holds weights")
    return read


def _strings(noun: str, values: object) -> list[str]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"the {noun}s are {brief(values)}; give a list of strings")
    listed = list(values)
    for value in listed:
        if not isinstance(value, str):
            raise InputError(f"a {noun} is {brief(value)}; give a string")
    return listed
