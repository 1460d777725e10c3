"""Finding, loading and calling a function of the user's, named as `FILE:FUNCTION`."""

import importlib
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from importlib.util import module_from_spec, spec_from_file_location
from itertools import dropwhile
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from graphrag.errors import InputError
from graphrag.hashing import hash_value
from graphrag.profiles.imports import ImportGraph, packages_around

_LIBRARY = f"{Path(__file__).parents[1]}{os.sep}"
_LOADING = RLock()  # a cluster's worker has several threads
_imported_as: dict[Path, str] = {}
"""The hash that each of the user's files had when it was last loaded."""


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
        self._packages = packages_around(beside / self.file.name) if self.file else []
        self.root = self._packages[-1].parent if self._packages else beside
        """The folder that holds its file, or the outermost package that the file is in."""
        self._folders = list(dict.fromkeys([beside, self.root, Path.cwd()]))
        imports = ImportGraph(self._folders, None if self.file else self._module.split(".")[0])
        if self.file:
            imports.add_file(self.file.resolve())
        else:
            imports.add_module(self._module)
        self._hashes = imports.hashes
        self.files = tuple(sorted(self._hashes))
        self.label = f"{self.file.name if self.file else self._module}:{self._name}"
        self.fingerprint = hash_value([self._name, sorted(self._hashes.values())])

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
