"""Which of the user's own files a Python file imports, found without running it."""

import ast
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

from graphrag.errors import InputError
from graphrag.hashing import hash_value

_IMPORT_CALLS = "import_module", "__import__"
_NEARBY = "*/", "*/*/", "../*/"
"""Where to look for a module that is on no path until the user's code puts it there."""


class ImportGraph:
    """Installed packages are left out, bar the one that `root_package` names."""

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
                for package in packages_around(path):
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


def packages_around(file: Path) -> list[Path]:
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
