"""A function of the user's, named as `FILE:FUNCTION`: loading it, and knowing its code.

Its code is known in two ways. Reading its imports gives every file that it *may* load, without
running it, and an edit to any of those makes it a new function. Only running it shows which files
it *does* load, and those alone are committed.
"""

import ast
import importlib
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module, invalidate_caches
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from itertools import dropwhile, takewhile
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from graphrag.errors import InputError
from graphrag.hashing import hash_value

_LIBRARY = f"{Path(__file__).parents[1]}{os.sep}"
_LOADING = RLock()  # a cluster's worker has several threads
_imported_as: dict[Path, str] = {}
"""The hash that each of the user's files had when it was last loaded."""
_DVC = Path(".dvc")
_LOADED = _DVC / "tmp/graphloop-loaded"
"""In a workspace, this has an empty file for each version of a file that Python has loaded."""


class UserFunction:
    def __init__(self, reference: str, folder: Path, place: str) -> None:
        """A file is relative to `folder`. `place` is where the reference stands, for errors."""
        self._place = place
        self._module, _, self._name = reference.strip().rpartition(":")
        if not self._module or not self._name.isidentifier():
            raise InputError(f'{place}: "{reference}" names no function; write FILE.py:FUNCTION')
        self.file = folder / self._module if self._module.endswith(".py") else None
        if self.file and not self.file.is_file():
            raise InputError(f"{place}: {self.file} does not exist; check the path")
        self.file = self.file and self.file.absolute()
        beside = (self.file.parent if self.file else folder).resolve()
        self._packages = _packages_around(beside / self.file.name) if self.file else []
        self.root = self._packages[-1].parent if self._packages else beside
        """The folder that holds its file, or the outermost package that the file is in."""
        self._folders = list(dict.fromkeys([beside, self.root, Path.cwd()]))
        imports = _ImportGraph(self._folders, None if self.file else self._module.split(".")[0])
        if self.file:
            imports.add_file(self.file.resolve())
        else:
            imports.add_module(self._module)
        self._hashes = imports.hashes
        self.files = tuple(sorted(self._hashes))
        self.label = f"{self.file.name if self.file else self._module}:{self._name}"
        self.fingerprint = hash_value([self._name, sorted(self._hashes.values())])
        self._marks: dict[Path, Path] = {}
        if _DVC.is_dir():
            for file, code in self._hashes.items():
                self._marks[file] = _LOADED.absolute() / hash_value([os.path.relpath(file), code])

    def loaded_files(self) -> set[Path]:
        """Its own file, and those of its `files` that Python has loaded in this workspace."""
        loaded = {file for file, mark in self._marks.items() if mark.exists()}
        return loaded | ({self.file.resolve()} if self.file else set())

    @contextmanager
    def loaded(self) -> Iterator[Callable[..., Any]]:
        """The function, with the modules beside it importable for as long as it is in use."""
        entries, no_bytecode = list(map(str, self._folders)), sys.dont_write_bytecode
        sys.path[:0] = entries
        sys.dont_write_bytecode = True  # which goes by whole seconds, and so can miss an edit
        try:
            with _LOADING, blamed_on(f"{self._place}: loading {self._module}"):
                self._forget_other_versions()
                module = self._load_file(self.file) if self.file else import_module(self._module)
            if not callable(function := getattr(module, self._name, None)):
                raise InputError(
                    f'{self._place}: {self._module} has no function "{self._name}"; check the name'
                )
            yield function
        finally:
            for entry in filter(sys.path.__contains__, entries):
                sys.path.remove(entry)
            sys.dont_write_bytecode = no_bytecode
            self._mark_loaded_files()

    def _mark_loaded_files(self) -> None:
        """On disk, since the process that commits them is not the one that ran the function."""
        names = tuple({file.name for file in self._marks})
        specs = [getattr(module, "__spec__", None) for module in list(sys.modules.values())]
        origins = [str(getattr(spec, "origin", "")) for spec in specs]
        loaded = {Path(origin).resolve() for origin in origins if origin.endswith(names)}
        for file, mark in self._marks.items():
            if file.resolve() in loaded:
                with suppress(OSError):  # as on a cluster's worker that can only read the folder
                    mark.parent.mkdir(parents=True, exist_ok=True)
                    mark.touch()

    def _load_file(self, file: Path) -> ModuleType:
        """Under a name of its own, inside its package so that its relative imports work."""
        own_name = f"_graphloop_{hash_value([str(file.resolve()), self.fingerprint])}"
        name = ".".join([*(package.name for package in reversed(self._packages)), own_name])
        if name not in sys.modules:
            spec = spec_from_file_location(name, file)
            assert spec and spec.loader
            module = sys.modules[name] = module_from_spec(spec)
            try:
                exec(compile(file.read_bytes(), file, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]

    def _forget_other_versions(self) -> None:
        """Unload what an edit has outdated, and namesakes from another retriever's folder."""
        edited = any(_imported_as.get(file, code) != code for file, code in self._hashes.items())
        names = {file.parent.name if file.stem == "__init__" else file.stem for file in self.files}
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] in names and getattr(module, "__file__", None):
                file = Path(str(module.__file__)).resolve()
                if file in _imported_as and (edited or file not in self._hashes):
                    del sys.modules[name]
        _imported_as.update(self._hashes)
        invalidate_caches()


@contextmanager
def blamed_on(doing: str) -> Iterator[None]:
    """Turn an exception in the user's code into a message, with their part of the traceback."""
    try:
        yield
    except (Exception, SystemExit) as error:
        trace = traceback.TracebackException.from_exception(error)
        trace.stack[:] = dropwhile(_is_plumbing, trace.stack)
        raise InputError(f"{doing} failed:\n{''.join(trace.format()).rstrip()}") from error


def _is_plumbing(frame: traceback.FrameSummary) -> bool:
    return frame.filename.startswith((_LIBRARY, "<frozen", importlib.__file__))


_IMPORT_CALLS = "import_module", "__import__"
_NEARBY = "*/", "*/*/", "../*/"
"""Where to look for a module that is on no path until the user's code puts it there."""


class _ImportGraph:
    """The user's own files that a Python file may import, found without running it.

    Installed packages are left out, bar the one that `root_package` names.
    """

    def __init__(self, folders: Sequence[Path], root_package: str | None = None) -> None:
        self.hashes: dict[Path, str] = {}
        """Each file's code, whatever its comments and layout."""
        self._folders, self._root_package = folders, root_package
        self._roots: dict[str, list[Path]] = {}

    def add_module(self, name: str) -> None:
        parts = name.split(".")
        if parts[0] not in self._roots:
            self._roots[parts[0]] = self._find_roots(parts[0])
        for root in self._roots[parts[0]]:
            self._add_below(root, parts)

    def add_file(self, path: Path) -> None:
        if path in self.hashes:
            return
        try:
            tree = ast.parse(path.read_bytes(), path.name)
        except (SyntaxError, ValueError) as error:
            raise InputError(f"{path} is not valid Python: {error}; correct it") from error
        self.hashes[path] = hash_value(ast.unparse(tree))
        for level, name in _imported(tree):
            if level:
                for package in _packages_around(path):
                    self.add_file(package / "__init__.py")
                self._add_below(path.parents[min(level, len(path.parents)) - 1], name.split("."))
            else:
                self.add_module(name)

    def _add_below(self, root: Path, parts: list[str]) -> None:
        """The module, and each package on the way to it."""
        for depth in range(1, len(parts) + 1):
            place = root.joinpath(*parts[:depth])
            for file in place / "__init__.py", Path(f"{place}.py"):
                if file.is_file():
                    self.add_file(file)

    def _find_roots(self, name: str) -> list[Path]:
        """The folders that may hold this top-level module, if it is the user's."""
        if not name.isidentifier() or name in sys.builtin_module_names or name == "graphrag":
            return []
        if any(_holds(folder, name) for folder in self._folders):
            return list(self._folders)
        spec = None
        with suppress(ImportError, ValueError):
            spec = find_spec(name)
        if spec is None:
            patterns = [f"{up}{name}{end}" for up in _NEARBY for end in (".py", "/__init__.py")]
            places = [_top(file) for pattern in patterns for file in self._folders[0].glob(pattern)]
        else:
            places = list(map(Path, spec.submodule_search_locations or [spec.origin or ""]))
        roots = [place.resolve().parent for place in places if place.exists()]
        own = [root for root in roots if name == self._root_package or not _is_installed(root)]
        return [*self._folders, *own]  # a folder with no __init__.py is a package too


def _packages_around(file: Path) -> list[Path]:
    """The folders of the packages that a module is in, from the innermost."""

    def is_package(folder: Path) -> bool:
        return folder.name.isidentifier() and (folder / "__init__.py").is_file()

    return list(takewhile(is_package, file.parents))


def _imported(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Every name that may be a module, after its number of leading dots."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from ((0, alias.name) for alias in names)
            case ast.ImportFrom(module, names, level):
                yield from ((level, f"{module or ''}.{alias.name}".lstrip(".")) for alias in names)
            case ast.Call(
                ast.Name(called) | ast.Attribute(_, called), [ast.Constant(str(name)), *_]
            ):
                if called in _IMPORT_CALLS:
                    yield 0, name


def _holds(folder: Path, name: str) -> bool:
    return (folder / f"{name}.py").is_file() or (folder / name / "__init__.py").is_file()


def _top(file: Path) -> Path:
    return file.parent if file.name == "__init__.py" else file


def _is_installed(folder: Path) -> bool:
    in_standard_library = folder.is_relative_to(Path(sysconfig.get_path("stdlib")).resolve())
    return in_standard_library or "site-packages" in folder.parts or "dist-packages" in folder.parts
