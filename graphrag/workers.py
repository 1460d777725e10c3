"""Spreading work over the cores, with a progress bar when it is long and someone is watching."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from graphrag.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_PATIENCE = 1.0  # seconds


def worker_count() -> int:
    """`GRAPHLOOP_WORKERS`, or the number of cores. No result depends on it."""
    setting = os.environ.get("GRAPHLOOP_WORKERS") or str(os.cpu_count() or 1)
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
    """The results, under a bar from when the work has proved long."""
    results, start = iter(results), time.monotonic()
    for done, result in enumerate(results, 1):
        yield result
        if label and done < total and time.monotonic() > start + _PATIENCE and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import track

            console = Console(stderr=True)
            yield from track(results, label, total, done, console=console, transient=True)
