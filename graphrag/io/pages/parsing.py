"""Many files to pages, on all cores where that pays for starting the processes."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path

from graphrag.io.files import suffix_of
from graphrag.io.pages.page import KINDS, Page, UnreadableError, is_installed
from graphrag.parallel import is_worker, process_pool, worker_count

_SECONDS_WORTH_A_POOL = 1.0
_SECONDS_IN_A_BATCH = 0.05


def read_pages(paths: Sequence[Path]) -> Iterator[Page | UnreadableError]:
    """Each file's page, or why it has none."""
    seconds = sum(KINDS[suffix_of(path)].seconds for path in paths)
    if seconds < _SECONDS_WORTH_A_POOL or worker_count() == 1 or is_worker():
        yield from map(_read_page, paths)
        return
    batch = max(round(len(paths) * _SECONDS_IN_A_BATCH / seconds), 1)
    with process_pool("read pages") as pool:
        yield from pool.map(_read_page, paths, chunksize=batch)


def _read_page(path: Path) -> Page | UnreadableError:
    kind = KINDS[suffix_of(path)]
    if not is_installed(kind):
        return UnreadableError("to read PDF and Word, install graphloop's `office` extra")
    try:
        return getattr(import_module(f"{__package__}.{kind.module}"), kind.function)(path)
    except UnreadableError as error:
        return error
