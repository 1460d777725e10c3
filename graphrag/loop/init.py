"""`graphloop init`: a workspace made from the project's own pipeline files."""

import os
import shutil
from contextlib import chdir
from itertools import chain
from pathlib import Path

from graphrag.errors import InputError, some
from graphrag.io.documents import corpus_files, read_corpus
from graphrag.io.profiles import write_settings
from graphrag.io.qrels import qrels_files
from graphrag.io.queries import read_query_set
from graphrag.io.syntax import write_json, write_text
from graphrag.loop.git import ask_git, dvc, git, is_tracked
from graphrag.loop.numbering import NUMBERING, check_numbering
from graphrag.loop.params import PARAMS, read_params, with_values
from graphrag.loop.pipeline import (
    LOCK,
    PIPELINE,
    TEMPLATE,
    TEMPLATE_SCRIPTS,
    declared,
    new_pipeline,
    read_stages,
)
from graphrag.loop.privacy import (
    ATTRIBUTES,
    has_pointer,
    ignored,
    is_kept_from_git,
    keep_line_ends,
    keep_out_of_git,
    keep_outputs_out_of_git,
    stop_pushing_if_private,
)
from graphrag.loop.workspace import Workspace
from graphrag.profiles.user_code import UserFunction

LARGE_CORPUS = 5 * 2**20  # bytes; from here DVC stores it rather than git
PRODUCTION = Path("configs/production.yaml")


class InitPlan:
    """What goes into the workspace, gathered before anything is written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.copies: dict[Path, Path] = {}
        """Each file of the workspace, and the file that it is copied from."""
        self.private: list[Path] = []
        """What git ignored before, and the workspace's repository must ignore too."""
        self.for_dvc: list[Path] = []

    def add_template(self, *patterns: str) -> None:
        files = chain.from_iterable(map(TEMPLATE.glob, patterns))
        self.copies |= {file.relative_to(TEMPLATE): file for file in files}

    def add_input(self, source: Path, files: list[Path]) -> str:
        """Where the workspace finds it: in place if it is inside, or else as a copy in data/."""
        whole, inside = source.resolve(), self.folder.resolve()
        if whole == inside:
            raise InputError(
                f"{source} is the workspace itself, whose reports would count as documents; "
                "make the workspace in another folder"
            )
        is_large = sum(file.stat().st_size for file in files) >= LARGE_CORPUS
        is_ignored = is_kept_from_git(source, files)
        if whole.is_relative_to(inside):
            home = whole.relative_to(inside)
            # DVC stores a folder whole, with whatever else is in it.
            has_others = sum(path.is_file() for path in source.rglob("*")) > len(files)
            self.for_dvc += [home] if is_large and not (is_ignored or has_others) else []
            self.private += [home] if is_kept_from_git(source, []) else []
            return home.as_posix()
        home = Path("data", whole.name if source.is_dir() else source.name)
        while home.parts[1] in ("build", "judgments.jsonl") or self._has(home):
            home = Path("data", f"own_{home.parts[1]}", home.name)
        self.copies |= {home / file.relative_to(source): file for file in files}
        if is_ignored and not has_pointer(whole):
            self.private.append(home)
        elif is_ignored or is_large:
            self.for_dvc.append(home)
        return home.as_posix()

    def add_corpus(self, dataset: Path, queries: Path) -> str:
        """A question file among the pages would be a hit for every question, so it is left out."""
        files = corpus_files(dataset)
        pages = [file for file in files if not file.samefile(queries)] or files
        if pages != files and dataset.resolve().is_relative_to(self.folder.resolve()):
            raise InputError(
                f"{queries} is in {dataset}, where it would count as a document; move it out"
            )
        return self.add_input(dataset, pages)

    def add_retriever(self, reference: str) -> str:
        """The reference from `PRODUCTION`. Code from outside the repository is copied beside it."""
        function = UserFunction(reference, Path(), "--retriever")
        if function.file is None:
            return reference
        file, home = function.file.resolve(), self.folder.resolve()
        around = next(folder for folder in (home, *home.parents) if folder.exists())
        top = ask_git("-C", str(around), "rev-parse", "--show-toplevel")
        if not file.is_relative_to(top or home):
            root = function.root if file.is_relative_to(function.root) else file.parent  # a link
            own = [path for path in function.files if path.is_relative_to(root)]
            copies = {PRODUCTION.parent / path.relative_to(root): path for path in own}
            self.private += [name for name, path in copies.items() if is_kept_from_git(path, [])]
            self.copies |= copies
            file = home / PRODUCTION.parent / file.relative_to(root)
        path = Path(os.path.relpath(file, home / PRODUCTION.parent)).as_posix()
        return f"{path}:{reference.rpartition(':')[2]}"

    def check_room(self, others: list[Path]) -> None:
        names, folder = [*self.copies, *others], self.folder
        taken = {name for name in names if os.path.lexists(folder / name)}
        taken |= {up for name in names for up in name.parents if (folder / up).is_file()}
        if taken:
            raise InputError(
                f"{folder} already has {some(sorted(map(str, taken)), 3)}, "
                "and init overwrites nothing; choose another folder"
            )

    def _has(self, home: Path) -> bool:
        return any(name.is_relative_to(home) for name in self.copies)


_ALWAYS = *TEMPLATE_SCRIPTS, "configs/default.json", "data/*/.gitkeep"
_SAMPLE = "data/sample_documents.json", "data/*_queries.json"
_UNLESS_PRESENT = (".dvc/config", ".dvc/.gitignore", ".dvcignore", str(ATTRIBUTES))
_SETTINGS: dict[str, object] = {  # whatever a checkout's own params.yaml has been set to
    "dataset": "data/sample_documents.json",
    "queries": "data/sample_queries.json",
    "baseline": "configs/default.json",
    "top_k": 3,
    "namespace": None,
}


def init_workspace(
    folder: Path,
    dataset: Path | None,
    queries: Path | None,
    qrels: Path | None,
    retriever: str | None,
) -> list[str]:
    """Check everything first, so that a refusal leaves the folder as it was. Return what to say."""
    if bool(dataset) != bool(queries) or (qrels and not queries):
        raise InputError("give both --dataset and --queries-file, or neither for the sample")
    plan, settings, notes = InitPlan(folder), dict(_SETTINGS), []
    plan.add_template(*_ALWAYS, *(n for n in _UNLESS_PRESENT if not (folder / n).exists()))
    if dataset and queries:
        notes = read_query_set(queries, qrels).notes + read_corpus(dataset).notes
        settings["dataset"] = plan.add_corpus(dataset, queries)
        settings |= {"queries": plan.add_input(queries, [queries]), "top_k": 10}
        if qrels:
            settings["qrels"] = plan.add_input(qrels, qrels_files(qrels))
    else:
        plan.add_template(*_SAMPLE)
    if retriever:
        retriever, settings["baseline"] = plan.add_retriever(retriever), PRODUCTION.as_posix()
    else:
        plan.add_template("configs/path_bridge_*.json")
        if not dataset:
            plan.add_template("configs/relation_weight_dense.json")
    stages = read_stages(new_pipeline()).values()
    outputs = [Path(path) for stage in stages for path in declared(stage, "outs", "metrics")]
    plan.check_room([*outputs, PARAMS, PIPELINE, LOCK, *([PRODUCTION] if retriever else [])])

    was_empty = not folder.exists() or not any(folder.iterdir())
    for name, source in plan.copies.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    with chdir(folder):
        write_text(PIPELINE, new_pipeline())
        write_text(PARAMS, with_values((TEMPLATE / PARAMS).read_text(encoding="utf-8"), settings))
        if retriever:
            write_settings(PRODUCTION, {"retriever": retriever})
        said = _set_up_git(plan, was_empty)
    return [
        *(f"note: {note}" for note in notes),
        *said,
        f"Made a workspace in {folder}. There, run `dvc repro`.",
    ]


def _set_up_git(plan: InitPlan, was_empty: bool) -> list[str]:
    workspace, said = Workspace(read_params()), []
    params = workspace.params
    is_new = ask_git("rev-parse", "--git-dir") is None or ask_git("check-ignore", str(PIPELINE))
    if is_new:
        git("init", "--quiet")
    for path in sorted(set(plan.private) - ignored(plan.private)):
        keep_out_of_git(path)
        said.append(f"git ignores the source of {path}, so it is neither committed nor pushed.")
    for path in plan.for_dvc:
        if not has_pointer(path) and not is_tracked(path):
            dvc("add", "--", str(path))
            said.append(f"DVC stores {path}, rather than git.")
    said += stop_pushing_if_private(workspace.input_files())
    keep_outputs_out_of_git()
    keep_line_ends(params)
    write_json(NUMBERING, check_numbering(workspace.queries.queries, [], params.queries))
    if is_new and was_empty:  # so every file is ours; if git refuses, `next` will say why
        git("add", "--all")
        ask_git("commit", "--quiet", "--message", "Start a graphloop workspace")
    return said
