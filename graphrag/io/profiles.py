"""Reading and writing profiles, and telling when one has really changed."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any
from unicodedata import normalize

from msgspec import Meta, Struct, to_builtins

from graphrag.errors import InputError
from graphrag.hashing import hash_value
from graphrag.io import limits
from graphrag.io.files import (
    YAML_SUFFIXES,
    convert,
    read_data,
    read_text,
    suffix_of,
    write_json,
    write_text,
)
from graphrag.model import PARTS, Profile, plain_key

SETTINGS_SUFFIXES = (".json", *YAML_SUFFIXES)
RUN_SUFFIXES = (".trec", ".run")

_MOST_IN_FLIGHT = 1_000
_FUNCTION_KEYS = "options", "parallel", "concurrency", "timeout"
_WEIGHT_GROUPS = "weights", "relation_weights", "signals"
_Weight: Any = Annotated[float, Meta(ge=0, le=limits.WEIGHT)]
_Name = Annotated[str, Meta(min_length=1)]


class Tuned(Struct, forbid_unknown_fields=True):
    """What `graphloop tune` notes in a profile that it writes."""

    fingerprint: str
    """Of the profile as it was written."""
    questions: str
    """The keys of those that it was fitted to, with spaces between."""


class Settings(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """One profile, or one point of a grid."""

    weights: dict[str, Any] = {}
    relation_weights: dict[str, Any] = {}
    signals: dict[str, Any] = {}
    encoder: _Name | None = None
    reranker: _Name | None = None
    retriever: Any = None
    """`FILE:FUNCTION` or, from Python, the function itself."""
    options: dict[str, Any] = {}
    parallel: bool = False
    """Whether the function may be built in several processes at once."""
    concurrency: Annotated[int, Meta(ge=1, le=_MOST_IN_FLIGHT)] = 1
    """How many of the function's calls are in flight at once."""
    timeout: Annotated[float, Meta(gt=0)] | None = None
    """The most seconds that one call may take."""
    fuse: Annotated[list[_Name], Meta(min_length=2)] | None = None
    tuned: Tuned | None = None

    def profile(self, name: str, path: str | None) -> Profile:
        return Profile(
            name=name,
            path=path,
            weights=self.weights,
            relation_weights=self.relation_weights,
            signals=self.signals,
            encoder=self.encoder,
            reranker=self.reranker,
            fitted_on=frozenset(self.tuned.questions.split() if self.tuned else ()),
        )


def read_profile(path: str | PathLike[str]) -> Profile:
    """A JSON or YAML profile of the graph retriever, named after its file."""
    path = Path(path)
    data = read_settings(path)
    if others := sorted(data.keys() & {"retriever", "fuse", "grid"}):
        raise InputError(
            f'{path} has "{others[0]}", so it is not one set of weights for the graph retriever; '
            "give another profile"
        )
    return parse_settings(data, path).profile(profile_name(path), path.as_posix())


def read_settings(path: Path) -> dict[str, Any]:
    data = read_data(path, limits.PROFILE_BYTES)
    if data is None:
        raise InputError(f"{path} is empty; write {{}} for the built-in weights")
    data = plain_keys(convert(data, dict[Any, Any], path, "write its settings as keys"), path)
    if typed := data.keys() & {"options", "grid"}:
        again = plain_keys(_with_types(path), path)
        data |= {key: again[key] for key in typed}
    return data


def parse_settings(data: Mapping[str, Any], place: object) -> Settings:
    remedy = f"the keys are {', '.join(Settings.__struct_fields__[:-1])} and grid"
    settings = convert(plain_keys(data, place), Settings, place, remedy)
    for group in settings.weights, settings.relation_weights, settings.signals:
        for key, weight in group.items():
            remedy = f"write a number from 0 to {limits.WEIGHT:,}"
            number = weight.item() if hasattr(weight, "item") else weight  # numpy's scalars
            group[key] = convert(number, _Weight, f'{place}, "{key}"', remedy)
    for part in settings.weights:
        if part not in PARTS:
            raise InputError(f'{place}: unknown key "{part}" in "weights"; use {", ".join(PARTS)}')
    if not any(settings.weights.get(part, 1) for part in PARTS):
        raise InputError(f"{place}: all three weights are 0, so nothing would rank; raise one")
    _check_kind(settings, place)
    return settings


def _check_kind(settings: Settings, place: object) -> None:
    """A setting of another kind of profile would be ignored in silence."""
    unset = Settings()
    given = [k for k in Settings.__struct_fields__ if getattr(settings, k) != getattr(unset, k)]
    for kind, own in ("retriever", _FUNCTION_KEYS), ("fuse", ()):
        if kind in given and (others := [key for key in given if key not in {kind, *own}]):
            raise InputError(f'{place}: "{others[0]}" has no effect beside "{kind}"; take one out')
    for key in _FUNCTION_KEYS:
        if key in given and "retriever" not in given:
            raise InputError(f'{place}: "{key}" is for a function; name it in "retriever"')
    if not (isinstance(settings.retriever, str | None) or callable(settings.retriever)):
        raise InputError(f'{place}: "retriever" should be text; write FILE.py:FUNCTION')


def write_settings(path: Path, settings: Settings | Mapping[str, Any]) -> None:
    if path.suffix.lower() in YAML_SUFFIXES:
        import yaml

        write_text(path, yaml.safe_dump(to_builtins(settings), sort_keys=False, allow_unicode=True))
    else:
        write_json(path, settings)


def write_tuned(path: Path, profile: Profile) -> None:
    note = Tuned(fingerprint(profile), " ".join(sorted(profile.fitted_on)))
    own = {key: getattr(profile, key) for key in (*_WEIGHT_GROUPS, "encoder", "reranker")}
    write_settings(path, Settings(**own, tuned=note))


def is_as_tuned(path: Path) -> bool:
    """Whether `tune` wrote this file, and no one has changed a setting in it since."""
    try:
        note = parse_settings(read_settings(path), path).tuned
        return note is not None and note.fingerprint == fingerprint(read_profile(path))
    except InputError:
        return False


def profile_files(folder: Path, nested: bool = True) -> list[Path]:
    """Bar hidden ones."""
    files = []
    for path in sorted(folder.glob("[!.]*")):
        if not path.is_dir():
            files += [path] if suffix_of(path) in SETTINGS_SUFFIXES + RUN_SUFFIXES else []
        elif nested and not folder.resolve().is_relative_to(path.resolve()):  # a link may loop
            files += profile_files(path)
    return files


def is_run_file(path: Path) -> bool:
    return suffix_of(path) not in SETTINGS_SUFFIXES


def profile_name(path: Path) -> str:
    return normalize("NFC", Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem)


def fingerprint(profile: Profile) -> str:
    """The same for two files that say the same, whatever their layout."""
    groups = profile.weights, profile.relation_weights, profile.signals
    changed = [{key: float(value) for key, value in g.items() if value != 1} for g in groups]
    return hash_value([*changed, profile.encoder, *filter(None, [profile.reranker])])


def plain_keys(data: Mapping[Any, Any], place: object) -> dict[str, Any]:
    """Our own keys, however they are typed. Those under "options" are the user's, and stay."""

    def plain(group: Mapping[Any, Any]) -> dict[str, Any]:
        renamed = {plain_key(str(key)): value for key, value in group.items()}
        if len(renamed) < len(group):
            keys = ", ".join(map(str, group))
            raise InputError(f"{place}: two of the keys {keys} mean the same; keep one")
        return renamed

    return {
        key: plain(value) if key in _WEIGHT_GROUPS and isinstance(value, Mapping) else value
        for key, value in plain(data).items()
        if value is not None
    }


def _with_types(path: Path) -> Any:
    """Options go to the user's code, so there numbers and booleans are what they look like."""
    text = read_text(path, limits.PROFILE_BYTES)
    if suffix_of(path) not in YAML_SUFFIXES:
        return json.loads(text)
    from ruamel.yaml import YAML  # YAML 1.2, as DVC reads it: 1e-3 is a number
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML ({error}); correct it") from error
