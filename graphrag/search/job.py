"""How to search, as a value that a thread or a cluster's worker can be given."""

from typing import NamedTuple

from graphrag.arrays import Bools
from graphrag.search.weights import Weights


class Job(NamedTuple):
    """A search by several profiles at once, which share their models."""

    weights: Weights
    encoder: str | None
    reranker: str | None
    top_k: int
    allowed: Bools
    """The passages that a filter lets through; empty for no filter."""
