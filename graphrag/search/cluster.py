"""Sending shards to a Dask cluster, whose workers map the index from shared storage."""

from collections.abc import Sequence
from functools import lru_cache, partial

from graphrag.errors import InputError
from graphrag.hashing import hash_code
from graphrag.parallel import connected, with_progress
from graphrag.search.found import Found
from graphrag.search.index import Index
from graphrag.search.job import Job


def run_on_cluster(address: str, index: Index, job: Job, texts: Sequence[str]) -> list[Found]:
    """As `Index.run`. Dask gives a lost worker's shards to another, so the bytes stay the same."""
    if index.folder is None:
        raise InputError("a cluster needs an index on shared storage: save it, then open it")
    work = partial(_work, str(index.folder.resolve()), hash_code("search"), job)
    with connected(address) as cluster:
        shards = index.shards(texts, cluster.threads)
        return list(with_progress(cluster.map(work, shards), len(shards), "Searching"))


def _work(folder: str, code: str, job: Job, texts: Sequence[str]) -> Found:
    return _open(folder, code).run_shard(job, texts)


@lru_cache(maxsize=2)
def _open(folder: str, code: str) -> Index:
    if code != hash_code("search"):
        raise InputError("a worker has another version of graphloop; install the same everywhere")
    try:
        return Index.open(folder)
    except InputError as error:
        raise InputError(f"on a worker, {error}, with GRAPHLOOP_CACHE on shared storage") from error
