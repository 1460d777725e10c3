"""Reading and writing profiles, and telling when one has really changed."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any
from unicodedata import normalize

from msgspec import Meta, Struct, to_builtins
from msgspec.structs import asdict

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.syntax import YAML_SUFFIXES, convert, read_data, write_json, write_text
from graphrag.formats.trec import read_run, resolve
from graphrag.hashing import hash_value
from graphrag.model import PARTS, AnyProfile, Profile, Query, RunFile, plain_key

WEIGHT_SUFFIXES = (".json", *YAML_SUFFIXES)
RUN_SUFFIXES = (".trec", ".run")

_Weight: Any = Annotated[float, Meta(ge=0, le=limits.WEIGHT)]


class _Settings(Struct, forbid_unknown_fields=True, omit_defaults=True):
    weights: dict[str, Any] = {}
    relation_weights: dict[str, Any] = {}
    signals: dict[str, Any] = {}
    encoder: Annotated[str, Meta(min_length=1)] | None = None


def read_profile(path: str | PathLike[str]) -> Profile:
    """A JSON or YAML profile, named after its file."""
    path = Path(path)
    data = read_data(path, limits.PROFILE_BYTES)
    if data is None:
        raise InputError(f"{path} is empty; write {{}} for the built-in weights")
    remedy = f"the keys are {', '.join(_Settings.__struct_fields__)}"
    settings = convert(_plain_keys(data, path), _Settings, path, remedy)
    for group in settings.weights, settings.relation_weights, settings.signals:
        for key, weight in group.items():
            place, remedy = f'{path}, "{key}"', f"write a number from 0 to {limits.WEIGHT:,}"
            group[key] = convert(weight, _Weight, place, remedy)
    for part in settings.weights:
        if part not in PARTS:
            raise InputError(f'{path}: unknown key "{part}" in "weights"; use {", ".join(PARTS)}')
    if not any(settings.weights.get(part, 1) for part in PARTS):
        raise InputError(f"{path}: all three weights are 0, so nothing would rank; raise one")
    return Profile(name=_name(path), path=path.as_posix(), **asdict(settings))


def read_any_profile(path: Path) -> AnyProfile:
    """A profile or, under any other suffix, a run file."""
    if path.suffix.lower() in WEIGHT_SUFFIXES:
        return read_profile(path)
    return RunFile(name=_name(path), path=path.as_posix(), scores=read_run(path))


def write_profile(path: Path, profile: Profile) -> None:
    settings = _Settings(
        profile.weights, profile.relation_weights, profile.signals, profile.encoder
    )
    if path.suffix.lower() in YAML_SUFFIXES:
        import yaml

        write_text(path, yaml.safe_dump(to_builtins(settings), sort_keys=False, allow_unicode=True))
    else:
        write_json(path, settings)


def profile_files(folder: Path) -> list[Path]:
    suffixes = WEIGHT_SUFFIXES + RUN_SUFFIXES
    return sorted(p for p in folder.iterdir() if p.suffix.lower() in suffixes and p.name[0] != ".")


def read_profiles(baseline: Path | None, others: Iterable[Path]) -> list[AnyProfile]:
    """The baseline, which is the built-in one if None, and then each other file once."""
    files: dict[Path, Path] = {}
    for path in [baseline, *others] if baseline else others:
        files.setdefault(path.parent.resolve() / path.name, path)
    profiles: list[AnyProfile] = [] if baseline else [Profile()]
    profiles += map(read_any_profile, files.values())
    seen: dict[str, AnyProfile] = {}
    for profile in profiles:
        first = seen.setdefault(profile.name.casefold(), profile)  # as some file systems compare
        if first is not profile:
            raise InputError(
                f'two profiles are named "{profile.name}": {first.path or "the built-in baseline"} '
                f"and {profile.path}; rename one"
            )
    return profiles


def check_overlap(profiles: Sequence[AnyProfile], queries: Sequence[Query]) -> None:
    """A run of other queries is a mix-up, and must not pass for a bad retriever."""
    labels = {query.label for query in queries}
    for run in profiles:
        if isinstance(run, RunFile) and labels.isdisjoint(resolve(q, labels) for q in run.scores):
            raise InputError(
                f"{run.path} shares no query with the query set: it has labels like "
                f'"{next(iter(run.scores))}", and the set has "{queries[0].label}"; '
                "run it on these queries"
            )


def fingerprint(profile: AnyProfile) -> str:
    """The same for two files that say the same, whatever their layout."""
    if isinstance(profile, RunFile):
        return hash_value(profile.scores)
    groups = profile.weights, profile.relation_weights, profile.signals
    changed = [{key: float(value) for key, value in g.items() if value != 1} for g in groups]
    return hash_value([*changed, profile.encoder])


def _plain_keys(data: Any, path: Path, depth: int = 2) -> Any:
    if not isinstance(data, dict) or not depth:
        return data
    plain = {
        plain_key(str(key)): _plain_keys(value, path, depth - 1) for key, value in data.items()
    }
    if len(plain) < len(data):
        raise InputError(
            f"{path}: two of the keys {', '.join(map(str, data))} mean the same; keep one"
        )
    return {key: value for key, value in plain.items() if value is not None or depth == 1}


def _name(path: Path) -> str:
    return normalize("NFC", path.stem)
