"""What a search gives back, as arrays."""

from typing import NamedTuple

import numpy as np

from graphrag.arrays import Records

HIT = np.dtype(
    [
        ("document", "i4"),
        ("path", "i4"),  # the position in `Found.steps` of its path's last step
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
        ("parent", "i4"),  # the position of the step before, which is an earlier one; or -1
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
    steps: Records
    """The hits' paths, as a forest of `PATH_STEP`s."""
