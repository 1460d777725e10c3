"""Reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009), of all queries at once."""

from collections.abc import Sequence

import numpy as np

from graphrag.arrays import Ints, firsts, pack_pairs, unpack_pairs
from graphrag.profiles.task import Results

RANK_CONSTANT = 60


def fuse(runs: Sequence[Ints], ids: list[str], depth: int) -> Results:
    """A document scores the sum of 1 / (60 + rank). Ties go as in trec_eval: by id, descending.

    Each run has positions in `ids` by query and rank, with -1 for no hit.
    """
    by_id = np.array([*sorted(range(len(ids)), key=ids.__getitem__, reverse=True), -1])
    places = np.empty_like(by_id)  # of each id in that order; "no hit" comes last
    places[by_id] = np.arange(len(by_id))
    ranks = np.concatenate([np.arange(run.shape[1]) + 1 for run in runs])

    # Sorting puts each document's ranks side by side, in an order that no member's place changes.
    places, ranks = unpack_pairs(np.sort(pack_pairs(places[np.hstack(runs)], ranks), axis=1))
    documents = by_id[places]
    starts = firsts(places.ravel(), np.arange(len(places)).repeat(places.shape[1]))
    shares, scores = (documents >= 0) / (RANK_CONSTANT + ranks), np.zeros(documents.shape)
    scores.flat[starts] = np.add.reduceat(shares.ravel(), starts)

    best = np.argsort(-scores, axis=1, kind="stable")[:, :depth]
    documents, scores = (np.take_along_axis(column, best, 1) for column in (documents, scores))
    return Results.of_rows((scores > 0).sum(axis=1), documents[scores > 0], scores[scores > 0])
