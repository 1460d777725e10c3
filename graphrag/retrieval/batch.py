"""Searching by many profiles at once. Those that share their models share one search."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from graphrag.index.arrays import Records
from graphrag.model import EvidencePath, Profile
from graphrag.retrieval.cluster import run_on_cluster
from graphrag.retrieval.search import Index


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
        shards = []
        for found in run(index.job(list(group.values()), baseline, top_k), texts):
            shard = found.hits.copy()
            shard["path"] += len(paths) * (shard["path"] >= 0)
            shards.append(shard)
            paths += index.converter.paths(found.steps)
        hits.update(zip(group, np.concatenate(shards, axis=1), strict=True))
    return [hits[at] for at in range(len(profiles))], paths
