"""Latent semantic analysis: a short vector for each document and each term that recurs.

It tells a document on the question's subject from one that only shares its words. The directions
are the first singular vectors of the tf-idf matrix.
"""

from typing import Any, NamedTuple

import numpy as np

from graphrag.arrays import Ints, unit_rows
from graphrag.index.postings import Postings

DIMENSIONS = 32
UNIT = 127
"""The length of a document's vector, whose parts are whole numbers."""
FEWEST_DOCUMENTS = 4 * DIMENSIONS
"""A smaller corpus has no vectors."""
_MOST_TERMS = 50_000
_MOST_SAMPLED = 20_000  # documents that the directions are found from
_TOLERANCE = 0.1
_TERM_UNIT = 2**15 - 1
_NEGLIGIBLE = 1e-3  # of the largest singular value


class Topics(NamedTuple):
    rows: Ints
    """For each term, its row of `terms`, or -1."""
    terms: Ints
    documents: Ints
    """Both are rows of `DIMENSIONS`, end to end."""


def build_topics(postings: Postings, owners: Ints) -> Topics:
    count, frequencies = int(owners.max(initial=-1)) + 1, postings.document_frequencies
    rows = np.full(len(frequencies), -1, np.int32)
    kept = np.argsort(-frequencies, kind="stable")[:_MOST_TERMS]
    kept = np.sort(kept[frequencies[kept] > 1])
    if count < FEWEST_DOCUMENTS or len(kept) <= DIMENSIONS:
        return Topics(rows, np.zeros(0, np.int16), np.zeros(0, np.int8))
    rows[kept] = np.arange(len(kept))

    from scipy.sparse.linalg import svds
    from threadpoolctl import threadpool_limits

    tf_idf = _tf_idf(postings, owners, count)[:, kept]
    sample = tf_idf if count <= _MOST_SAMPLED else tf_idf[:: -(-count // _MOST_SAMPLED)]
    with threadpool_limits(1):  # more threads only wait on each other, for so few columns
        # In 64 bits, so that how a library sums leaves no mark on the rounded vectors.
        _, values, vectors = svds(
            sample.astype(np.float64),
            DIMENSIONS,
            tol=_TOLERANCE,
            rng=0,
            return_singular_vectors="vh",
        )
    directions = (vectors.T * (values > _NEGLIGIBLE * values.max())).astype(np.float32)
    return Topics(
        rows,
        np.rint(directions * _TERM_UNIT).astype(np.int16).ravel(),
        np.rint(unit_rows(tf_idf @ directions) * UNIT).astype(np.int8).ravel(),
    )


def _tf_idf(postings: Postings, owners: Ints, count: int) -> Any:
    """A sparse row of unit length for each document, made in place as far as it can be."""
    from scipy.sparse import csc_array

    frequencies = postings.document_frequencies
    counts = np.diff(postings.position_starts).astype(np.float32)
    starts = postings.starts.astype(np.min_scalar_type(-len(counts) - 1))
    matrix = csc_array((counts, owners[postings.passages], starts), shape=(count, len(frequencies)))
    matrix.sum_duplicates()  # of a document's passages
    weights, documents = matrix.data, matrix.indices
    np.log1p(weights, out=weights)
    weights *= np.log((count + 1) / (frequencies + 0.5), dtype=np.float32).repeat(frequencies)
    weights /= np.sqrt(np.bincount(documents, weights * weights), dtype=np.float32)[documents]
    return matrix
