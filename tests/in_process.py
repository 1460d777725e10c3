"""Running `graphloop`, `dvc` and the stages' scripts in the test's own process.

Most of a short process's time goes to its imports, and one `graphloop next` starts two dozen. Here
it is still the real DVC that reads dvc.yaml and decides what runs: only the starting of these
Python programs is replaced. Any other command, such as git or a user's own stage, is a process.
"""

import gc
import importlib
import io
import logging
import os
import re
import runpy
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, chdir, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from unittest.mock import patch

PROGRAMS = "graphloop", "dvc"
_STREAMS = {
    name: open(number, "w", buffering=1, encoding="utf-8", closefd=False)  # noqa: SIM115
    for name, number in (("stdout", 1), ("stderr", 2))
}
_INSTALLED = sys.prefix, sys.base_prefix, str(Path(__file__).parents[1])
_run_process = subprocess.run


def run_in_process(command, cwd=".", env=None, input=""):
    """As `subprocess.run`, with the output captured as text."""
    program, *arguments = command
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        with (
            _redirected("stdout", out),
            _redirected("stderr", err),
            patch("sys.stdin", io.TextIOWrapper(io.BytesIO(input.encode()), encoding="utf-8")),
            patch("subprocess.run", _run_dvc_or_process),
        ):
            status = _call(
                _dvc if program == "dvc" else _graphloop, [program, *arguments], cwd, env
            )
        return subprocess.CompletedProcess(command, status, _text(out), _text(err))


def _graphloop():
    from graphrag.cli.main import main

    main()


def _dvc():
    from dvc.cli import main
    from dvc.logger import LoggerHandler
    from dvc.stage import run as stages
    from dvc.stage.exceptions import StageCmdFailedError

    for handler in logging.getLogger("dvc").handlers:
        if isinstance(handler, LoggerHandler):  # each keeps the stream that it was imported under
            handler.stream = _STREAMS["stderr" if handler.level >= logging.WARNING else "stdout"]
    in_a_shell = stages._run

    def run_stage(executable, command, **options):
        if not (ours := re.fullmatch(r"(?:PATH=\S+ )?python (stages/.*)", command)):
            return in_a_shell(executable, command, **options)
        script = shlex.split(ours[1])
        if status := _call(_script, script, options["cwd"], options["env"]):
            raise StageCmdFailedError(command, status)
        return None

    with patch.object(stages, "_run", run_stage), _lock_written_once():
        sys.exit(main(sys.argv[1:]))


@contextmanager
def _lock_written_once():
    """`dvc repro` spends half of its time in parsing and writing dvc.lock after every stage."""
    from dvc import dvcfile
    from dvc.utils.serialize import modify_yaml

    with ExitStack() as unwritten:

        @cache
        def opened(path):
            return nullcontext(unwritten.enter_context(modify_yaml(path)))

        if sys.argv[1] == "repro":
            unwritten.enter_context(patch.object(dvcfile, "modify_yaml", lambda p, fs: opened(p)))
        try:
            yield
        finally:
            unwritten.close()


def _script():
    runpy.run_path(sys.argv[0], run_name="__main__")


def _run_dvc_or_process(command, **options):
    if list(command[:3]) != [sys.executable, "-m", "dvc"]:
        return _run_process(command, **options)
    with open(os.devnull, "wb") as nowhere, _redirected("stdout", nowhere):  # noqa: PTH123
        status = _call(_dvc, command[2:], ".", options.get("env"))
    return subprocess.CompletedProcess(command, status)


def _call(main, argv, cwd, env):
    """Call a program, undo what it does to its process, and return its exit status."""
    with ExitStack() as undo:
        undo.enter_context(chdir(cwd))
        undo.enter_context(patch.dict(os.environ, env or {}))
        undo.enter_context(patch("sys.argv", list(argv)))
        undo.enter_context(patch("sys.path", list(sys.path)))
        undo.callback(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        undo.callback(gc.set_threshold, *gc.get_threshold())
        undo.enter_context(patch("gc.freeze"))
        undo.callback(_unload_users_modules, set(sys.modules))
        try:
            main()
        except SystemExit as ending:
            return ending.code or 0
    return 0


def _unload_users_modules(loaded_before):
    for name in sys.modules.keys() - loaded_before:
        spec = getattr(sys.modules[name], "__spec__", None)
        place = spec and (spec.origin or next(iter(spec.submodule_search_locations or []), None))
        if place and Path(place).is_absolute() and not place.startswith(_INSTALLED):
            del sys.modules[name]
    importlib.invalidate_caches()


@contextmanager
def _redirected(name, file):
    """By its descriptor, so that what a child process prints goes there too."""
    stream = _STREAMS[name]
    stream.flush()
    saved = os.dup(stream.fileno())
    os.dup2(file.fileno(), stream.fileno())
    try:
        with patch.object(sys, name, stream):
            yield
    finally:
        stream.flush()
        os.dup2(saved, stream.fileno())
        os.close(saved)


def _text(file):
    file.seek(0)
    return file.read().decode()
