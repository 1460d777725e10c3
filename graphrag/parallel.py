"""Spreading work over threads, processes or a Dask cluster, and showing its progress."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any, TypeVar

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


def is_worker() -> bool:
    """Whether this process belongs to a pool or a cluster, and so should start no others."""
    from multiprocessing import parent_process

    return parent_process() is not None


@contextmanager
def process_pool(work: str) -> Iterator[Executor]:
    """A process for each core. `work` is for an error, as in "a process that read pages"."""
    # Unlike the standard library's pool, it can send a notebook's functions, and it does not run
    # the user's script again.
    from loky import BrokenProcessPool, ProcessPoolExecutor

    pool = ProcessPoolExecutor(worker_count(), initializer=_die_quietly_on_interrupt)
    try:
        yield pool
        pool.shutdown()  # workers that are killed leave their locks, and a warning about them
    except BrokenProcessPool as error:
        raise InputError(
            f"a process that {work} died, perhaps for lack of memory; lower GRAPHLOOP_WORKERS"
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _die_quietly_on_interrupt() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)


_WAIT_SECONDS = 10


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._await_workers()
        self.threads = max(sum(client.nthreads().values()), 1)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """The results, in order."""
        futures = [self._client.submit(function, item, pure=False) for item in items]
        return map(self._result, futures)

    def _result(self, future: Any) -> Any:
        """Dask would wait for ever if every worker left."""
        while True:
            with suppress(TimeoutError):
                return future.result(timeout=_WAIT_SECONDS)
            self._await_workers()

    def _await_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"the Dask scheduler at {self._address} has had no worker for {_WAIT_SECONDS} "
                "seconds; start one with `dask worker`, or leave out the scheduler"
            ) from error


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    if not find_spec("distributed"):
        raise InputError("a scheduler needs the dask extra: install graphloop with [dask]")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address}; start one, or check the address"
        ) from error
    with client:
        try:
            yield Cluster(client, address)
        except KilledWorker as error:
            raise InputError(f"the workers at {address} keep dying; see their logs") from error
