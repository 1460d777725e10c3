"""Ctrl-C ends a command or a stage at once, with no traceback."""

import os
import signal
from types import FrameType

INTERRUPTED = 128 + signal.SIGINT
_SHOW_CURSOR = b"\x1b[?25h"  # which a progress bar hides


def exit_on_interrupt() -> None:
    """KeyboardInterrupt would wait for threads and the compiler, and could strike in an import.

    Nothing needs unwinding: every step is safe against being killed.
    """
    signal.signal(signal.SIGINT, _exit)


def _exit(number: int, frame: FrameType | None) -> None:
    os.write(2, _SHOW_CURSOR * os.isatty(2) + b"\ninterrupted\n")
    os._exit(INTERRUPTED)
