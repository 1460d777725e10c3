"""Which files `graphloop init` copies, and which of them git or DVC is to hold."""

import os
from itertools import chain
from pathlib import Path

from graphrag.errors import InputError
from graphrag.formats.documents import corpus_files
from graphrag.loop.pipeline import TEMPLATE
from graphrag.loop.privacy import has_pointer, is_kept_from_git
from graphrag.loop.tools import ask_git
from graphrag.phrasing import some
from graphrag.retrievers.user_code import UserFunction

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
