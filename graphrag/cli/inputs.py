"""Gathering an experiment's inputs, from options or from params.yaml."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from graphrag.errors import InputError
from graphrag.evaluation.verdicts import Gate
from graphrag.formats.profiles import check_overlap, profile_files, read_profiles
from graphrag.formats.queries import read_queries
from graphrag.loop.params import Params
from graphrag.loop.records import Context
from graphrag.model import AnyProfile, Profile, Query
from graphrag.phrasing import some

CONFIGS = Path("configs")
BUILT_IN_NAME = "default"


class Experiment(NamedTuple):
    dataset: Path | None
    queries: list[Query]
    profiles: list[AnyProfile]
    """The baseline comes first."""
    top_k: int
    gate: Gate

    def context(self) -> Context:
        return Context.of(self.dataset, self.queries, self.profiles[0], self.gate, self.top_k)


def from_params(params: Params) -> Experiment:
    folder = Path(params.profiles)
    if not folder.is_dir():
        raise InputError(f'params.yaml: "profiles" is {folder}, which is no folder; correct it')
    profiles = read_profiles(Path(params.baseline), profile_files(folder))
    queries = read_queries(params.queries, params.qrels)
    check_overlap(profiles, queries)
    return Experiment(Path(params.dataset), queries, profiles, params.top_k, params.gate)


def named_profiles(
    baseline: str | None, others: Sequence[str], folder: Path = CONFIGS
) -> list[AnyProfile]:
    """Each is a file, a folder of them, or the name of one in `folder`."""
    bases = _files(baseline or BUILT_IN_NAME, folder)
    if len(bases) > 1 and Path(baseline or BUILT_IN_NAME).is_dir():
        raise InputError(f"{baseline} is a folder, and the baseline is one profile; name its file")
    files = [file for other in others for file in _files(other, folder)]
    return read_profiles(bases[0] if bases else None, [*bases[1:], *files])


def weighted_profile(name: str | None) -> Profile:
    profile = named_profiles(name, [])[0]
    if not isinstance(profile, Profile):
        raise InputError(
            f"{profile.path} is a finished run, and has no weights; give a JSON or YAML profile"
        )
    return profile


def _files(name: str, folder: Path) -> list[Path]:
    """Empty for the built-in default."""
    path = Path(name)
    known = profile_files(folder) if folder.is_dir() else []
    if (named := [file for file in known if file.stem == name]) or name == BUILT_IN_NAME:
        return named
    if path.is_dir() and (held := profile_files(path)):
        return held
    if not path.is_file():
        choices = f", or one of {some(file.stem for file in known)}" if known else ""
        raise InputError(f"{name}: no such profile; give a file that exists{choices}")
    return [path]
