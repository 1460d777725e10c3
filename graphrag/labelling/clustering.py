"""Spherical k-means, with the number of clusters chosen by silhouette (Rousseeuw, 1987)."""

import numpy as np

from graphrag.arrays import Floats, Ints, unit_rows

_MOST_CLUSTERS = 20
_FAIR_SHARE = 0.6
_RESTARTS = 6
_MOST_ROUNDS = 30
_SAMPLE_ROWS = 1_500
"""Directions and centres are fitted on at most this many questions."""


def cluster_vectors(vectors: Floats, smallest: int) -> Ints:
    """A cluster's number for each unit vector. Every cluster has `smallest` members or more."""
    rng, sample = np.random.default_rng(0), vectors[sample_rows(len(vectors))]
    candidates = [np.zeros(len(vectors), np.int64)]
    for count in range(2, min(_MOST_CLUSTERS, len(vectors) // smallest + 1) + 1):
        fits = [_k_means(sample, count, rng) for _ in range(_RESTARTS)]
        centres = max(fits, key=lambda centres: (sample @ centres.T).max(axis=1).sum())
        candidates.append(_assign(vectors, centres, smallest))
    return max(candidates, key=lambda numbers: silhouette(vectors, numbers) * _balance(numbers))


def _balance(numbers: Ints) -> float:
    """1, unless a cluster has over `_FAIR_SHARE` of the vectors; then it falls, to 0 at all.

    Silhouette alone likes to split one tight topic off, and leave the rest as a catch-all.
    """
    largest_share = np.bincount(numbers).max() / len(numbers)
    return min((1 - largest_share) / (1 - _FAIR_SHARE), 1.0)


def silhouette(vectors: Floats, numbers: Ints) -> float:
    """The mean silhouette by cosine distance, from the clusters' sums; 0 for one cluster."""
    sizes = np.bincount(numbers)
    if len(sizes) < 2:
        return 0.0
    own = np.arange(len(vectors)), numbers
    similarities = vectors @ _sums(vectors, numbers, len(sizes)).T
    within = 1 - (similarities[own] - 1) / (sizes[numbers] - 1)  # leaving itself out
    distances = 1 - similarities / sizes
    distances[own] = np.inf
    nearest = distances.min(axis=1)
    return float(np.mean((nearest - within) / np.maximum(within, nearest).clip(min=1e-9)))


def sample_rows(count: int) -> Ints:
    """The same choice of rows each time."""
    return np.sort(np.random.default_rng(0).permutation(count)[:_SAMPLE_ROWS])


def _k_means(vectors: Floats, count: int, rng: np.random.Generator) -> Floats:
    """The centres, from a k-means++ start (Arthur and Vassilvitskii, 2007)."""
    centres = vectors[[rng.integers(len(vectors))]]
    while len(centres) < count:
        odds = (1 - (vectors @ centres.T).max(axis=1)).clip(min=1e-9)
        centres = np.vstack([centres, rng.choice(vectors, p=odds / odds.sum())])
    for _ in range(_MOST_ROUNDS):
        before = centres
        centres = unit_rows(_sums(vectors, (vectors @ centres.T).argmax(axis=1), count))
        if np.array_equal(centres, before):
            break
    return centres


def _assign(vectors: Floats, centres: Floats, smallest: int) -> Ints:
    """Each vector's nearest centre, once those that attract too few are dropped, one by one."""
    while True:
        numbers = (vectors @ centres.T).argmax(axis=1)
        sizes = np.bincount(numbers, minlength=len(centres))
        if sizes.min() >= smallest or len(centres) == 1:
            return numbers
        centres = np.delete(centres, sizes.argmin(), axis=0)


def _sums(vectors: Floats, numbers: Ints, count: int) -> Floats:
    return np.eye(count)[numbers].T @ vectors
