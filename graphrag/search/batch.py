"""Searching by many profiles at once, here or on a Dask cluster.

Profiles that share their models share one search. A cluster's workers map the index from shared
storage.
"""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from graphrag.arrays import Records
from graphrag.errors import InputError
from graphrag.hashing import hash_code
from graphrag.model import EvidencePath, Profile
from graphrag.parallel import connected, with_progress
from graphrag.search.buffers import HIT, Rankings
from graphrag.search.filters import Where
from graphrag.search.index import Index
from graphrag.search.weights import Job

_BYTES = np.dtype((np.void, HIT.itemsize))  # numpy copies a record field by field, but these whole


def search_profiles(
    index: Index,
    texts: Sequence[str],
    profiles: Sequence[Profile],
    baseline: Profile,
    top_k: int,
    scheduler: str | None = None,
    where: Where | None = None,
) -> tuple[list[Records], list[EvidencePath]]:
    """Each profile's `HIT`s by question and rank, and the one list of paths that they point into.

    Every hit is also weighed by `baseline`, so that two profiles' parts can be compared.
    """
    run = partial(run_on_cluster, scheduler, index) if scheduler else index.run
    hits: dict[int, Records] = {}
    paths: list[EvidencePath] = []
    for models in dict.fromkeys((p.encoder, p.reranker) for p in profiles):
        group = {at: p for at, p in enumerate(profiles) if (p.encoder, p.reranker) == models}
        job = index.job(list(group.values()), baseline, top_k, where)
        gathered, first = np.empty((len(group), len(texts), job.top_k), HIT), 0
        for found in run(job, texts):
            shard = gathered[:, first : first + found.hits.shape[1]]
            shard.view(_BYTES)[:] = found.hits.view(_BYTES)
            first += shard.shape[1]
            shard["path"] += len(paths) * (shard["path"] >= 0)
            paths += index.hit_maker.paths(found.steps)
        hits.update(zip(group, gathered, strict=True))
    return [hits[at] for at in range(len(profiles))], paths


def run_on_cluster(address: str, index: Index, job: Job, texts: Sequence[str]) -> list[Rankings]:
    """As `Index.run`. Dask gives a lost worker's shards to another, so the bytes stay the same."""
    if index.folder is None:
        raise InputError("a cluster needs an index on shared storage: save it, then open it")
    work = partial(_work, str(index.folder.resolve()), hash_code("search"), job)
    with connected(address) as cluster:
        shards = index.shards(texts, cluster.threads)
        return list(with_progress(cluster.map(work, shards), len(shards), "Searching"))


def _work(folder: str, code: str, job: Job, texts: Sequence[str]) -> Rankings:
    return _open(folder, code).run_shard(job, texts)


@lru_cache(maxsize=2)
def _open(folder: str, code: str) -> Index:
    if code != hash_code("search"):
        raise InputError("a worker has another version of graphloop; install the same everywhere")
    try:
        return Index.open(folder)
    except InputError as error:
        raise InputError(f"on a worker, {error}, with GRAPHLOOP_CACHE on shared storage") from error
