"""What each question is about, as a short vector: latent semantic analysis of it and its hits."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csc_array, csr_array, dia_array, diags_array

from graphrag.arrays import Floats, Ints, unit_rows
from graphrag.index.tables import Tables
from graphrag.labelling.clustering import sample_rows
from graphrag.search.questions import Questions

TOP_HITS = 5
"""A question is too short to share words with others on its topic, but its best hits do."""
_DIMENSIONS = 30
_BLOCK = 1_000  # questions
_DECIMALS = 4
"""Rounding hides the last digits, which vary with the kind of CPU."""


def topic_vectors(tables: Tables, questions: Questions, found: Ints) -> Floats:
    """A unit vector for each question, or zeros if it has no term in common with any other.

    `found` has a row for each question: the numbers of its best documents, padded with -1.
    """
    frequencies = np.diff(tables.postings.starts)
    idf = diags_array(np.log1p(len(tables.owners) / np.maximum(frequencies, 1)))

    terms = questions.variants["term"][questions.terms["first"]]
    asked = csr_array(
        (np.ones(len(terms)), terms, questions.term_starts), shape=(len(found), len(frequencies))
    )
    rows, _ = np.nonzero(found >= 0)
    documents, columns = np.unique(found[found >= 0], return_inverse=True)
    hits = csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(found), len(documents)))
    own, texts = _unit(asked @ idf), _unit(_term_weights(tables, documents) @ idf)

    # A question's TF-IDF row is `own + hits @ texts`. It has a thousand terms or so, and so only a
    # sample of the rows is ever held. The rest are projected part by part.
    blocks = (hits[at : at + _BLOCK] @ texts for at in range(0, len(found), _BLOCK))
    hits = csr_array(_inverse(np.concatenate(list(map(_lengths, blocks)))) @ hits)
    sample = sample_rows(len(found))
    directions = _main_directions(own[sample] + hits[sample] @ texts)
    return unit_rows(np.round(own @ directions + hits @ (texts @ directions), _DECIMALS))


def _term_weights(tables: Tables, documents: Ints) -> csr_array:
    """A row for each of the documents, with a column for each term of the index."""
    postings = tables.postings
    at = np.flatnonzero(np.isin(tables.owners, documents)[postings.passages])
    owners = np.searchsorted(documents, tables.owners[postings.passages[at]])
    return csc_array(
        (postings.weights[at].astype(float), owners, np.searchsorted(at, postings.starts)),
        shape=(len(documents), len(postings.starts) - 1),
    ).tocsr()


def _main_directions(tf_idf: csr_array) -> Floats:
    """The first right singular vectors, as columns, over the terms that two rows or more have.

    Each is scaled by its singular value, so that broad topics count for more than a few questions
    that are nearly the same.
    """
    is_shared = np.bincount(tf_idf.indices, minlength=tf_idf.shape[1]) > 1
    shared, size = _unit(tf_idf @ diags_array(is_shared.astype(float))), tf_idf.shape[0]
    largest = max(size - _DIMENSIONS, 0), size - 1
    _, left = eigh((shared @ shared.T).toarray(), subset_by_index=largest)
    return shared.T @ left


def _unit(matrix: csr_array) -> csr_array:
    return csr_array(_inverse(_lengths(matrix)) @ matrix)


def _lengths(matrix: csr_array) -> Floats:
    squares = csr_array((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
    return np.sqrt(squares.sum(axis=1))


def _inverse(lengths: Floats) -> dia_array:
    """The matrix that divides rows by these lengths. An empty row stays as it is."""
    return diags_array(1 / np.where(lengths > 0, lengths, 1))
