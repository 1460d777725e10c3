"""Spreading work over the cores, and showing its progress when it is long."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from graphrag.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_BEFORE_BAR = 1.0
_SECONDS_BETWEEN_LINES = 10.0


def worker_count() -> int:
    """`GRAPHLOOP_WORKERS`, or the number of cores that it may use. No result depends on it."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    setting = os.environ.get("GRAPHLOOP_WORKERS") or str(cores)
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"GRAPHLOOP_WORKERS is {setting!r}; set it to 1 or more, or unset it")
    return int(setting)


def in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
) -> Iterator[Result]:
    """Map in order. The work should be in compiled code, which runs without the GIL."""
    if len(items) < 2:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(worker_count())
    try:
        yield from with_progress(pool.map(function, items), len(items), label)
    finally:
        pool.shutdown(cancel_futures=True)


def with_progress(results: Iterable[Result], total: int, label: str | None) -> Iterator[Result]:
    """The results. Long work shows on stderr: a bar in a terminal, else an occasional line."""
    results, shown = iter(results), time.monotonic()
    for done, result in enumerate(results, 1):
        yield result
        waited = time.monotonic() - shown
        if not label or done >= total or waited < _SECONDS_BEFORE_BAR:
            continue
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import track

            console = Console(stderr=True)
            yield from track(results, label, total, done, console=console, transient=True)
        elif waited >= _SECONDS_BETWEEN_LINES:
            print(
                f"{label}: {done / total:.0%} ({done:,} of {total:,})", file=sys.stderr, flush=True
            )
            shown = time.monotonic()
