"""Sending shards to a Dask cluster, whose workers map the index from shared storage."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from graphrag.errors import InputError
from graphrag.hashing import hash_code
from graphrag.retrieval.layout import Found
from graphrag.retrieval.search import Index, Job
from graphrag.workers import with_progress

_WAIT_SECONDS = 10


def run_on_cluster(address: str, index: Index, job: Job, texts: Sequence[str]) -> list[Found]:
    """As `Index.run`. Dask gives a lost worker's shards to another, so the bytes stay the same."""
    if not find_spec("distributed"):
        raise InputError("--scheduler needs the dask extra: install graphloop with [dask]")
    if index.folder is None:
        raise InputError("a cluster needs an index on shared storage: save it, then open it")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address}; start one, or check the address"
        ) from error
    with client:
        _await_workers(client, address)
        where, code = str(index.folder.resolve()), hash_code("retrieval")
        shards = index.shards(texts, max(sum(client.nthreads().values()), 1))
        futures = [client.submit(_work, where, code, job, shard, pure=False) for shard in shards]
        try:
            return list(
                with_progress((_result(f, address) for f in futures), len(futures), "Searching")
            )
        except KilledWorker as error:
            raise InputError(f"the workers at {address} keep dying; see their logs") from error


def _result(future: Any, address: str) -> Found:
    """Dask would wait for ever if every worker left."""
    while True:
        with suppress(TimeoutError):
            return future.result(timeout=_WAIT_SECONDS)
        _await_workers(future.client, address)


def _await_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_WAIT_SECONDS)
    except TimeoutError as error:
        raise InputError(
            f"the Dask scheduler at {address} has had no worker for {_WAIT_SECONDS} seconds; "
            "start one with `dask worker`, or leave out the scheduler"
        ) from error


def _work(folder: str, code: str, job: Job, texts: Sequence[str]) -> Found:
    return _open(folder, code).run_shard(job, texts)


@lru_cache(maxsize=2)
def _open(folder: str, code: str) -> Index:
    if code != hash_code("retrieval"):
        raise InputError("a worker has another version of graphloop; install the same everywhere")
    try:
        return Index.open(folder)
    except InputError as error:
        raise InputError(f"on a worker, {error}, with GRAPHLOOP_CACHE on shared storage") from error
