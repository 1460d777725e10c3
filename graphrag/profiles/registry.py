"""From profiles as users give them, in files or in Python, to retrievers."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

from msgspec.structs import replace

from graphrag.errors import InputError, some
from graphrag.io.profiles import (
    Settings,
    is_run_file,
    parse_settings,
    plain_keys,
    profile_name,
    read_settings,
)
from graphrag.model import Profile
from graphrag.parallel import in_threads
from graphrag.profiles.function import FunctionRetriever, PythonObject
from graphrag.profiles.fusion import Fusion
from graphrag.profiles.graph_retriever import GraphRetriever
from graphrag.profiles.grids import POINT_MARK, check_size, expand, point_name
from graphrag.profiles.options import (
    Visibility,
    keep_out_of_messages,
    shown_settings,
    visibility_of,
)
from graphrag.profiles.protocol import Retriever
from graphrag.profiles.run_file import RunFile
from graphrag.profiles.user_code import UserFunction

Source = str | PathLike[str] | Mapping[str, Any] | Profile | Retriever | Callable[..., Any]
"""A profile's file, what such a file holds, or a `search(text, k)` function."""
BUILT_IN_NAME = "default"
_PROFILE_KEYS = [key for key in Profile.__struct_fields__ if key in Settings.__struct_fields__]


class Point(NamedTuple):
    retriever: Retriever
    settings: dict[str, Any] | None = None
    """For a point of a grid: what a file that held it alone would say."""


class Registry:
    """The profiles that names can refer to. Each is read when it is first asked for."""

    def __init__(self, sources: Iterable[tuple[str, Source]], private: Iterable[Path] = ()) -> None:
        """The values in the `private` files are shown nowhere, like those that git ignores."""
        self._private = set(private)
        self._sources: dict[str, list[Source]] = defaultdict(list)
        seen = set()
        for stem, source in sources:
            if isinstance(source, Path):  # one file may be named in two ways
                if (file := (stem, source.parent.resolve() / source.name)) in seen:
                    continue
                seen.add(file)
            self._sources[stem].append(source)
        self._points: dict[str, list[Point] | None] = {}
        """None while a profile is being read, which is how a cycle of fusions shows."""
        self._functions: dict[tuple[str, Path], UserFunction] = {}

    @classmethod
    def of_files(cls, files: Iterable[Path], private: Iterable[Path] = ()) -> Self:
        return cls(((profile_name(file), file) for file in files), private)

    def functions(self) -> list[UserFunction]:
        """The users' functions that the profiles read so far name."""
        return list(self._functions.values())

    def all(self, first: str | None = None) -> list[Retriever]:
        """Every profile, after the one named `first`."""
        return self.select(self._sources, first)

    def select(self, names: Iterable[str], first: str | None = None) -> list[Retriever]:
        names, chosen = list(names), dict[str, Retriever]()
        list(in_threads(self._load, [name for name in dict.fromkeys(names) if self._is_run(name)]))
        leading = [self.one(first).retriever] if first is not None else []
        for retriever in leading + [point.retriever for n in names for point in self.named(n)]:
            other = chosen.setdefault(retriever.name.casefold(), retriever)  # as file systems do
            if other is not retriever:
                _check_same_point(other, retriever)
        return list(chosen.values())

    def one(self, name: str) -> Point:
        first, *others = self.named(name)
        if others:
            names = some((point.retriever.name for point in (first, *others)), 3)
            raise InputError(f'"{name}" is a grid, and one profile is needed; choose from {names}')
        return first

    def named(self, name: str) -> list[Point]:
        """The one profile of this name, or all the points of this grid."""
        if name in self._sources or name == BUILT_IN_NAME:
            return self._load(name)
        stem = name.rpartition(POINT_MARK)[0]
        points = self._load(stem) if stem in self._sources else []
        if found := [point for point in points if point.retriever.name == name]:
            return found
        choices = [point.retriever.name for point in points] or self._sources
        raise InputError(f'no profile is named "{name}"; choose from {some(choices, 12) or "none"}')

    def _is_run(self, stem: str) -> bool:
        """Such a profile needs no other, and its file may be long."""
        return any(isinstance(s, Path) and is_run_file(s) for s in self._sources.get(stem, ()))

    def _load(self, stem: str) -> list[Point]:
        if stem not in self._points:
            source, *others = self._sources.get(stem) or [Profile()]
            if others:
                raise _namesakes(stem, source, others[0])
            self._points[stem] = None
            try:
                self._points[stem] = self._read(stem, source)
            except BaseException:
                del self._points[stem]
                raise
        if (points := self._points[stem]) is None:
            raise InputError(f'"{stem}" is fused from itself; take it out of "fuse"')
        return points

    def _read(self, stem: str, source: Source) -> list[Point]:
        if isinstance(source, (str, PathLike)):
            path = Path(source)
            if is_run_file(path):
                from graphrag.io.runs import read_run  # polars is slow to import

                return [Point(RunFile(stem, path.as_posix(), *read_run(path)))]
            return self._expand(stem, read_settings(path), path.as_posix())
        if isinstance(source, Mapping):
            return self._expand(stem, plain_keys(source, stem), None)
        if isinstance(source, Profile):
            own = {key: getattr(source, key) for key in _PROFILE_KEYS if getattr(source, key)}
            retriever = GraphRetriever(replace(source, name=stem))
            retriever.settings = shown_settings(own, own, Visibility.UNKNOWN)
            return [Point(retriever)]
        if isinstance(source, Retriever):
            return [Point(source)]
        from graphrag.profiles.calls import as_search  # asyncio is slow to import

        if (search := as_search(source)) is None:
            raise InputError(
                f'the profile "{stem}" is {type(source).__name__}; '
                "give a function search(text, k), a Profile, a dict of settings or a file"
            )
        return [Point(FunctionRetriever(stem, None, PythonObject(lambda _: search), Settings()))]

    def _expand(self, stem: str, data: Mapping[str, Any], path: str | None) -> list[Point]:
        visibility = self._visibility(path)
        if is_private := visibility is Visibility.PRIVATE:
            keep_out_of_messages(data)
        points = []
        for name, own in expand(stem, data, path or stem, is_private).items():
            settings = parse_settings(own, path or stem)
            if settings.fuse:
                points += self._fusions(name, path, settings.fuse)
            else:
                retriever = self._single(name, path, settings)
                retriever.settings = shown_settings(own, data, visibility)
                points.append(Point(retriever, own))
            check_size(len(points), path or stem)
        return points

    def _visibility(self, path: str | None) -> Visibility:
        if path is None:
            return Visibility.UNKNOWN
        return Visibility.PRIVATE if Path(path) in self._private else visibility_of(Path(path))

    def _single(self, name: str, path: str | None, settings: Settings) -> Retriever:
        if settings.retriever is None:
            return GraphRetriever(settings.profile(name, path))
        return FunctionRetriever(name, path, self._build(settings.retriever, path), settings)

    def _build(
        self, given: str | Callable[..., Any], path: str | None
    ) -> UserFunction | PythonObject:
        if callable(given):
            return PythonObject(given)
        key = given, Path(path).parent if path else Path()
        if key not in self._functions:
            self._functions[key] = UserFunction(*key, path or "retriever")
        return self._functions[key]

    def _fusions(self, name: str, path: str | None, members: list[str]) -> list[Point]:
        """A member that is a grid gives a fusion for each of its points."""
        try:
            choices = [[point.retriever for point in self.named(member)] for member in members]
        except InputError as error:
            raise InputError(f'{path or name}, "fuse": {error}') from error
        check_size(math.prod(map(len, choices)), path or name)
        points = []
        for chosen in product(*choices):
            names = [member.name for member in chosen]
            values = [n[len(m) + 1 :] for m, n in zip(members, names, strict=True) if n != m]
            fusion = Fusion(point_name(name, values), path, chosen)
            theirs = {m: member.settings for m, member in zip(members, chosen, strict=True)}
            # The members' settings have been masked already, where they need it.
            fusion.settings = shown_settings(theirs | {"fuse": members}, {}, Visibility.PUBLIC)
            points.append(Point(fusion, {"fuse": names}))
        return points


def _check_same_point(one: Retriever, other: Retriever) -> None:
    """A name may come twice only as a grid's point and the file that `promote` wrote for it."""
    own_files = [r.path for r in (one, other) if r.path and profile_name(Path(r.path)) == r.name]
    if POINT_MARK not in one.name or len(own_files) != 1:
        raise _namesakes(other.name, one.path, other.path)
    if one.fingerprint != other.fingerprint:
        raise InputError(
            f"{own_files[0]} was promoted from a grid whose point of that name has since changed; "
            "rename that file, and any mention of it in params.yaml or in a fusion"
        )


def _namesakes(name: str, *sources: object) -> InputError:
    both = " and ".join(str(source or "the built-in baseline") for source in sources)
    return InputError(f'two profiles are named "{name}": {both}; rename one')
