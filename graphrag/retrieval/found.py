"""What a search gives back, as arrays."""

from typing import NamedTuple

import numpy as np

from graphrag.index.arrays import Records

HIT = np.dtype(
    [
        ("document", "i4"),
        ("path", "i4"),  # its position in `Found.paths`
        ("score", "f4"),
        ("parts", "f4", (3,)),
        ("baseline_parts", "f4", (3,)),
        ("reranker", "f4"),  # how much of its coverage part is from the reranker
        ("passage", "i4"),  # the one that earned the score
        ("sentence", "i4"),  # its best segment of text, from 0
    ]
)
PATH_STEP = np.dtype(
    [
        ("document", "i4"),  # -1 pads a short path
        ("passage", "i4"),
        ("via", "i4"),  # an entity, or -1
        ("relation", "i4"),
        ("tie_passage", "i4"),  # where the sentence that makes the tie is
        ("tie_sentence", "i4"),  # or -1
    ]
)


class Found(NamedTuple):
    """The hits of some questions."""

    hits: Records
    """By profile, question and rank. The document is -1 where there is no hit."""
    paths: Records
    """A row of `PATH_STEP`s for each path."""


def no_hits(*shape: int) -> Records:
    hits = np.zeros(shape, HIT)
    hits["document"] = hits["path"] = -1
    return hits


def without_unused_paths(hits: Records, paths: Records) -> Found:
    hits, present = hits.copy(), hits["path"] >= 0
    used, hits["path"][present] = np.unique(hits["path"][present], return_inverse=True)
    return Found(hits, paths[used])
