"""Many files to pages: on all cores where that pays, and each within a limit of time and memory.

A file's size does not bound the work of parsing it, since it may be compressed or deeply nested.
So each large or compressed file is parsed in a process that is watched, and that is stopped if it
takes too much.
"""

import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import ExitStack, closing
from importlib import import_module
from itertools import chain
from os import getpid
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from graphrag.errors import InputError
from graphrag.io.files import check_size, suffix_of
from graphrag.io.limits import MIB
from graphrag.io.pages.linking import local_address
from graphrag.io.pages.page import KINDS, Page, UnreadableError, is_installed
from graphrag.parallel import in_threads, is_worker, process_pool, worker_count

MOST_SECONDS = 8  # of CPU time, so that a busy machine refuses nothing more
MOST_MEMORY = 1536 * MIB
_MOST_LINKS = 25_000
_MOST_QUEUED = 32  # files, for one watched process
_SECONDS_BETWEEN_LOOKS = 0.02
_SECONDS_WORTH_A_POOL = 1.0
_SECONDS_IN_A_BATCH = 0.05

Parsed = Page | UnreadableError


def read_pages(paths: Sequence[Path]) -> Iterator[tuple[Path, Parsed]]:
    """Each file with its page, or with why it has none. The large files come first."""
    large = dict.fromkeys(filter(_needs_watching, paths))
    for path in large:
        check_size(path, KINDS[suffix_of(path)].most_bytes)
    small = [path for path in paths if path not in large]
    yield from zip(large, _read_watched(list(large)), strict=True)
    yield from zip(small, _read_in_batches(small), strict=True)


def _needs_watching(path: Path) -> bool:
    kind = KINDS[suffix_of(path)]
    is_large = path.suffix.lower() == ".gz" or path.stat().st_size > kind.small_bytes
    return is_large and is_installed(kind)


def _read_in_batches(paths: Sequence[Path]) -> Iterator[Parsed]:
    seconds = sum(KINDS[suffix_of(path)].seconds for path in paths)
    if seconds <= _SECONDS_WORTH_A_POOL or worker_count() == 1 or is_worker():
        yield from map(_read_page, paths)
        return
    batch = max(round(len(paths) * _SECONDS_IN_A_BATCH / seconds), 1)
    with process_pool("read pages") as pool:
        yield from pool.map(_read_page, paths, chunksize=batch)


def _read_watched(paths: Sequence[Path]) -> Iterator[Parsed]:
    if is_worker():
        yield from map(_read_page, paths)
        return
    idle = SimpleQueue[_WatchedProcess]()

    def read(batch: Sequence[Path]) -> list[Parsed]:
        process = idle.get()
        try:
            return process.read(batch)
        finally:
            idle.put(process)

    size = min(len(paths) // (4 * worker_count()) + 1, _MOST_QUEUED)
    batches = [paths[at : at + size] for at in range(0, len(paths), size)]
    with ExitStack() as stack:
        for _ in range(min(worker_count(), len(batches))):
            idle.put(stack.enter_context(closing(_WatchedProcess())))
        yield from chain.from_iterable(in_threads(read, batches))


class _WatchedProcess:
    """It parses one file at a time, so whatever it uses is known to be for that file."""

    def __init__(self) -> None:
        from loky import ProcessPoolExecutor

        die_quietly_on_interrupt = signal.SIGINT, signal.SIG_DFL
        self._pool = ProcessPoolExecutor(
            1, initializer=signal.signal, initargs=die_quietly_on_interrupt
        )
        self._pid = self._pool.submit(getpid)
        self._is_busy = False

    def read(self, paths: Sequence[Path]) -> list[Parsed]:
        """The files are queued together, so that the process never waits for the next one."""
        import psutil

        path, pages = paths[0], []
        if self._is_busy:
            return []  # an earlier batch failed, and its error ends the reading
        self._is_busy = True
        try:
            process = psutil.Process(self._pid.result())
            for path, page in [(path, self._pool.submit(_read_page, path)) for path in paths]:
                pages.append(_result_within_limits(page, process, path))
        except (BrokenExecutor, psutil.NoSuchProcess) as error:
            raise InputError(f"the process that read {path} died; take the file out") from error
        self._is_busy = False
        return pages

    def close(self) -> None:
        """After an error, files may still be queued, which nothing would watch."""
        self._pool.shutdown(kill_workers=self._is_busy)


def _result_within_limits(page: Future[Parsed], process: Any, path: Path) -> Parsed:
    deadline = _cpu_seconds(process) + MOST_SECONDS
    while not wait([page], _SECONDS_BETWEEN_LOOKS).done:
        if _cpu_seconds(process) > deadline or process.memory_info().rss > MOST_MEMORY:
            process.kill()
            raise InputError(
                f"{path} takes over the limit of {MOST_SECONDS} seconds or "
                f"{MOST_MEMORY // MIB:,} MiB to read; split it, or take it out"
            )
    return page.result()


def _cpu_seconds(process: Any) -> float:
    times = process.cpu_times()
    return times.user + times.system


def _read_page(path: Path) -> Parsed:
    kind = KINDS[suffix_of(path)]
    if not is_installed(kind):
        return UnreadableError("to read PDF, install graphloop's `office` extra")
    try:
        page = getattr(import_module(f"{__package__}.{kind.module}"), kind.function)(path)
    except UnreadableError as error:
        return error
    if len(page.links) > _MOST_LINKS:  # each is yet to be resolved, which nothing watches
        page.links = list(dict.fromkeys(filter(local_address, page.links)))
    if len(page.links) > _MOST_LINKS:
        raise InputError(f"{path} has over the limit of {_MOST_LINKS:,} links to pages; split it")
    return page
