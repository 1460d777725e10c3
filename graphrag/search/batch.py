"""Searching by many profiles at once. Those that share their models share one search."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from graphrag.arrays import Records
from graphrag.model import EvidencePath, Profile
from graphrag.search.cluster import run_on_cluster
from graphrag.search.found import HIT
from graphrag.search.index import Index

_BYTES = np.dtype((np.void, HIT.itemsize))  # numpy copies a record field by field, but these whole


def search_profiles(
    index: Index,
    texts: Sequence[str],
    profiles: Sequence[Profile],
    baseline: Profile,
    top_k: int,
    scheduler: str | None = None,
) -> tuple[list[Records], list[EvidencePath]]:
    """Each profile's `HIT`s by question and rank, and the one list of paths that they point into.

    Every hit is also weighed by `baseline`, so that two profiles' parts can be compared.
    """
    run = partial(run_on_cluster, scheduler, index) if scheduler else index.run
    hits: dict[int, Records] = {}
    paths: list[EvidencePath] = []
    for models in dict.fromkeys((p.encoder, p.reranker) for p in profiles):
        group = {at: p for at, p in enumerate(profiles) if (p.encoder, p.reranker) == models}
        job = index.job(list(group.values()), baseline, top_k)
        gathered, first = np.empty((len(group), len(texts), job.top_k), HIT), 0
        for found in run(job, texts):
            shard = gathered[:, first : first + found.hits.shape[1]]
            shard.view(_BYTES)[:] = found.hits.view(_BYTES)
            first += shard.shape[1]
            shard["path"] += len(paths) * (shard["path"] >= 0)
            paths += index.converter.paths(found.steps)
        hits.update(zip(group, gathered, strict=True))
    return [hits[at] for at in range(len(profiles))], paths
