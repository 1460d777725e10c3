"""Spreading work over threads, coroutines, processes or a Dask cluster, with a progress bar."""

import os
import signal
import sys
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from itertools import islice
from threading import Thread
from typing import Any, Self, TypeVar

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


class EventLoop:
    """One event loop for many waits from plain code, so that an async client lives through them."""

    def __enter__(self) -> Self:
        import asyncio  # which is slow to import

        self._asyncio, self._loop = asyncio, asyncio.new_event_loop()
        self._in_flight: set[asyncio.Task[Any]] = set()
        return self

    def __exit__(self, *_: object) -> None:
        if left := self._in_flight | self._asyncio.all_tasks(self._loop):
            for task in left:
                task.cancel()
            self.result(self._asyncio.gather(*left, return_exceptions=True))
        self._loop.close()

    def result(self, value: Any) -> Any:
        """What an awaitable comes to. Anything else is its own result."""
        if not isinstance(value, Awaitable):
            return value
        try:
            self._asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:  # as in a notebook, whose thread can't run a second loop
            with ThreadPoolExecutor(1) as aside:
                return aside.submit(self._loop.run_until_complete, value).result()
        return self._loop.run_until_complete(value)

    def as_completed(
        self,
        function: Callable[[Item], Coroutine[Any, Any, Result]],
        items: Iterable[Item],
        most: int,
    ) -> Iterator[Result]:
        """Map with up to `most` calls in flight. Those that ended with a failure come before it."""
        waiting = iter(items)
        while True:
            room = most - len(self._in_flight)
            self._in_flight.update(
                self._loop.create_task(function(i)) for i in islice(waiting, room)
            )
            if not self._in_flight:
                return
            first = self._asyncio.wait(self._in_flight, return_when=self._asyncio.FIRST_COMPLETED)
            done, self._in_flight = self.result(first)
            for task in sorted(done, key=lambda task: task.exception() is not None):
                yield task.result()


def in_background(function: Callable[[Item], Result], item: Item) -> Awaitable[Result]:
    """Call it in a thread that, unlike a pool's, can't keep the process alive if the call hangs."""
    import asyncio

    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def call() -> None:
        try:
            future.set_result(function(item))
        except BaseException as error:
            future.set_exception(error)

    Thread(target=call, daemon=True).start()
    return asyncio.wrap_future(future)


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
