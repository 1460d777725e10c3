"""What a command's options name, with a workspace's params.yaml for those that are left out."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from graphrag.errors import InputError, some
from graphrag.io.columns import Columns, parse_columns
from graphrag.io.profiles import profile_files, profile_name
from graphrag.io.queries import read_query_set
from graphrag.loop.experiment import Experiment, iteration_key, iteration_store
from graphrag.loop.ledger import LEDGER, read_ledger
from graphrag.loop.numbering import check_numbering
from graphrag.loop.params import PARAMS, read_params
from graphrag.loop.workspace import Workspace, enter_workspace, require_workspace
from graphrag.model import Profile
from graphrag.profiles.collection import Collection
from graphrag.profiles.graph_retriever import GraphRetriever
from graphrag.profiles.protocol import Retriever
from graphrag.profiles.registry import BUILT_IN_NAME, Registry, Source
from graphrag.profiles.responses import ResponseStore

CONFIGS = Path("configs")
_TOP_K = 10  # with no params.yaml


def named_profiles(
    baseline: str | None, others: Sequence[str], folder: Path = CONFIGS
) -> list[Retriever]:
    """The baseline first. A fusion may also name what is in `folder`, or beside a given file."""
    known: list[tuple[str, Source]] = _by_name(profile_files(folder) if folder.is_dir() else [])
    if BUILT_IN_NAME not in dict(known):
        known.append((BUILT_IN_NAME, Profile()))
    names, chosen, homes = [], [], []
    for at, option in enumerate(dict.fromkeys([baseline or BUILT_IN_NAME, *others])):
        path = Path(option)
        if option in dict(known) or not path.exists():
            names.append(option)
            chosen += [(name, source) for name, source in known if name == option]
            continue
        if path.is_dir() and not at:
            raise InputError(f"{path} is a folder, and the baseline is one profile; name its file")
        if not (files := _by_name(profile_files(path) if path.is_dir() else [path])):
            raise InputError(f"{path} holds no profile; give a JSON, YAML or TREC file")
        names += [name for name, _ in files]
        chosen += files
        homes.append(path.parent)
    beside = _by_name([file for home in homes for file in profile_files(home, nested=False)])
    spare = [pair for pair in dict(known + beside).items() if pair[0] not in dict(chosen)]
    return Registry(chosen + spare).select(names[1:], names[0])


def weighted_profile(name: str | None, folder: Path = CONFIGS) -> Profile:
    [retriever] = named_profiles(name, [], folder)
    if not isinstance(retriever, GraphRetriever):
        raise InputError(
            f"{retriever.path} is a {retriever.kind}, and this command needs weights for the "
            "graph retriever; give such a profile"
        )
    return retriever.profile


def chosen_dataset(dataset: Path | None, columns: str | None) -> tuple[Path, Columns | None]:
    """The dataset and its columns as the options give them, or else as params.yaml does."""
    if dataset:
        return dataset, parse_columns(columns)
    home = require_workspace()
    params = read_params(home / PARAMS)
    return home / params.dataset, parse_columns(columns) or params.document_columns


def pair_experiment(
    profile: str,
    baseline: str | None = None,
    dataset: Path | None = None,
    queries: Path | None = None,
    qrels: Path | None = None,
    **settings: Any,
) -> tuple[Experiment, ResponseStore | None]:
    """One profile and the baseline. In a workspace, also what functions gave in this iteration.

    `settings` are keys of params.yaml, and those that have a value override it.
    """
    settings = {key: value for key, value in settings.items() if value}
    if queries and not PARAMS.exists():
        experiment = Experiment(
            _pair(baseline, profile, CONFIGS),
            read_query_set(queries, qrels, settings.get("columns")),
            Collection(dataset, None, queries, settings.get("document_columns"))
            if dataset
            else None,
            settings.get("top_k", _TOP_K),
            max_tokens=settings.get("max_tokens"),
        )
        return experiment, None

    def from_home(option: str | Path | None) -> str | None:
        """A name stays as it is, and a path is made relative to the workspace."""
        if option is None or (isinstance(option, str) and not Path(option).is_file()):
            return option
        return os.path.relpath(option, home)

    home = require_workspace()
    given = {
        "dataset": from_home(dataset),
        "queries": from_home(queries),
        "qrels": from_home(qrels),
    }
    profile, baseline = from_home(profile) or profile, from_home(baseline)
    params = enter_workspace().params
    params = replace(params, qrels=None, columns=None) if queries else params
    params = replace(params, document_columns=None) if dataset else params
    params = replace(params, **{key: value for key, value in given.items() if value} | settings)
    workspace = Workspace(params)
    experiment = Experiment(
        _pair(baseline or params.baseline, profile, Path(params.profiles)),
        workspace.queries,
        Collection(params.dataset, None, Path(params.queries), params.document_columns),
        params.top_k,
        params.gate,
        workspace.judgments,
        params.max_tokens,
    )
    if not queries:
        check_numbering(workspace.queries.queries, experiment.retrievers, params.queries)
    return experiment, iteration_store(iteration_key(read_ledger(LEDGER)))


def _pair(baseline: str | None, profile: str, folder: Path) -> list[Retriever]:
    retrievers = named_profiles(baseline, [profile], folder)
    if len(retrievers) > 2:
        names = some((retriever.name for retriever in retrievers[1:]), 3)
        raise InputError(f"{profile} holds several profiles; choose one, such as {names}")
    return retrievers


def _by_name(files: list[Path]) -> list[tuple[str, Source]]:
    return [(profile_name(file), file) for file in files]
