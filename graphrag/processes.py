"""A pool of processes, for work in Python that threads can't share."""

import signal
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from graphrag.errors import InputError
from graphrag.workers import worker_count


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
