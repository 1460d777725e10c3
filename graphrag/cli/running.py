"""How the command and every stage start and end: UTF-8 throughout, and errors as one message."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable
from io import TextIOWrapper
from pathlib import Path
from types import FrameType
from typing import Annotated, NoReturn

import typer

from graphrag.errors import InputError, printable

FAILED_GATE, BAD_INPUT, INTERRUPTED = 1, 2, 128 + signal.SIGINT
_SHOW_CURSOR = b"\x1b[?25h"  # which a progress bar hides
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000  # we make many, and hardly any cycles
_BLAS_IDLE_SPIN = "20"
"""As a power of two, in cycles. By default an idle thread spins for a tenth of a second."""
PathOption = Annotated[Path, typer.Option()]


def new_app() -> typer.Typer:
    return typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def run_stage(stage: Callable[..., None]) -> None:
    """Call `stage` with the process's options."""
    exit_on_interrupt()
    app = new_app()
    app.command()(stage)
    run(app)


def run(app: typer.Typer) -> None:
    if sys.getfilesystemencoding() != "utf-8":  # file names and arguments are decoded at start-up
        arguments = [sys.executable, "-X", "utf8", *sys.orig_argv[1:]]
        os.execve(sys.executable, arguments, os.environ | {"PYTHONUTF8": "1"})
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", _BLAS_IDLE_SPIN)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        app()
    except (InputError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError):
            place = f"{error.filename}: " if error.filename else ""
            message = f"{place}{error.strerror or error}; check permissions and free space"
        _fail(f"error: {message}")
    except Exception:  # Python's own status for a crash, 1, would read as a failed gate
        _fail(traceback.format_exc().rstrip())
    finally:
        gc.freeze()  # which spares the collection at exit


def _fail(message: str) -> NoReturn:
    from graphrag.profiles.options import concealed

    print("\n".join(map(printable, concealed(message).split("\n"))), file=sys.stderr)
    sys.exit(BAD_INPUT)


def exit_on_interrupt() -> None:
    """Have Ctrl-C end the process at once, with no traceback.

    KeyboardInterrupt would wait for threads and the compiler, and could strike in an import.
    Nothing needs unwinding: every step is safe against being killed.
    """
    signal.signal(signal.SIGINT, _exit)


def _exit(number: int, frame: FrameType | None) -> None:
    os.write(2, _SHOW_CURSOR * os.isatty(2) + b"\ninterrupted\n")
    os._exit(INTERRUPTED)
