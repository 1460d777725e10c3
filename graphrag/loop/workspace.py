"""A workspace: where it is, and the inputs that its params.yaml names."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from graphrag.errors import InputError
from graphrag.io.documents import corpus_files
from graphrag.io.logs import record_beside
from graphrag.io.profiles import is_run_file, profile_files, profile_name
from graphrag.io.qrels import qrels_files
from graphrag.io.queries import read_query_set
from graphrag.labelling.judgment_log import current, read_judgments
from graphrag.loop.git import repository_top
from graphrag.loop.params import PARAMS, Params, read_params
from graphrag.loop.pipeline import PIPELINE, check_format
from graphrag.model import Judgments, QuerySet
from graphrag.profiles.collection import Collection
from graphrag.profiles.protocol import Retriever
from graphrag.profiles.registry import Registry
from graphrag.profiles.user_code import UserFunction


def require_workspace() -> Path:
    """This folder or the nearest above it with a pipeline, relative to this one."""
    for folder in Path.cwd(), *Path.cwd().parents:
        if (folder / PARAMS).is_file() and (folder / PIPELINE).is_file():
            return Path(os.path.relpath(folder))
    raise InputError(
        "this is not a workspace (no params.yaml and dvc.yaml here or above); "
        "make one with `graphloop init DIR`, or name the inputs with options"
    )


def enter_workspace() -> "Workspace":
    os.chdir(require_workspace())
    check_format()
    return Workspace(read_params())


class Workspace:
    """The one in the current folder. Each input is read when it is first asked for."""

    def __init__(self, params: Params) -> None:
        self.params = params
        self.baseline = profile_name(Path(params.baseline))

    @cached_property
    def queries(self) -> QuerySet:
        return read_query_set(self.params.queries, self.params.qrels, self.params.columns)

    def collection(self, saved_index: Path | None = None) -> Collection:
        params = self.params
        return Collection(params.dataset, saved_index, columns=params.document_columns)

    @cached_property
    def judgments(self) -> Judgments:
        return read_judgments(Path(self.params.judgments))

    def current_judgments(self, saved_index: Path) -> Judgments:
        return current(self.judgments, self.collection(saved_index))

    @cached_property
    def profile_files(self) -> list[Path]:
        folder = Path(self.params.profiles)
        if not folder.is_dir():
            raise InputError(f'params.yaml: "profiles" is {folder}, which is no folder; correct it')
        return [Path(self.params.baseline), *profile_files(folder)]

    @cached_property
    def registry(self) -> Registry:
        """A profile that is kept outside the repository is as private as one that git ignores."""
        top, files = repository_top(), self.profile_files
        outside = [file for file in files if top and not file.resolve().is_relative_to(top)]
        return Registry.of_files(files, private=outside)

    def retrievers(self) -> list[Retriever]:
        """Every profile, the baseline first."""
        return self.registry.all(self.baseline)

    def readable_retrievers(self) -> Iterator[Retriever]:
        """Bar run files, which a stage may have yet to write. `retrievers` gives the errors."""
        with suppress(InputError):
            for file in self.profile_files:
                with suppress(InputError):
                    points = [] if is_run_file(file) else self.registry.named(profile_name(file))
                    yield from (point.retriever for point in points)

    def functions(self) -> list[UserFunction]:
        """The users' functions that the profiles name."""
        list(self.readable_retrievers())
        return self.registry.functions()

    def qrels_files(self) -> list[Path]:
        return qrels_files(Path(self.params.qrels)) if self.params.qrels else []

    def input_files(self) -> list[Path]:
        """The documents, questions, labels and profiles that are read, as far as they exist."""
        files = [Path(self.params.queries), Path(self.params.judgments), *self.qrels_files()]
        files.append(record_beside(Path(self.params.queries)))
        with suppress(InputError):
            files += self.profile_files
        with suppress(InputError):
            files += corpus_files(Path(self.params.dataset))
        return [file for file in files if file.is_file()]
