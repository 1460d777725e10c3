"""What each question is about, as a short vector: latent semantic analysis of it and its hits."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csc_array, csr_array, diags_array

from graphrag.experiment.clustering import sample_rows
from graphrag.index.arrays import Floats, Ints, unit_rows
from graphrag.index.tables import Tables
from graphrag.retrieval.questions import Questions

TOP_HITS = 5
"""A question is too short to share words with others on its topic, but its best hits do."""
_DIMENSIONS = 30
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
    answered = hits @ _unit(_term_weights(tables, documents) @ idf)

    tf_idf = _unit(asked @ idf) + _unit(answered)
    shared = np.bincount(tf_idf.indices, minlength=len(frequencies)) > 1
    return _project(_unit(tf_idf[:, shared]))


def _term_weights(tables: Tables, documents: Ints) -> csr_array:
    """A row for each of the documents, with a column for each term of the index."""
    postings = tables.postings
    at = np.flatnonzero(np.isin(tables.owners, documents)[postings.rows["passage"]])
    rows = postings.rows[at]
    owners = np.searchsorted(documents, tables.owners[rows["passage"]])
    return csc_array(
        (rows["weight"].astype(float), owners, np.searchsorted(at, postings.starts)),
        shape=(len(documents), len(postings.starts) - 1),
    ).tocsr()


def _unit(matrix: csr_array) -> csr_array:
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    return csr_array(diags_array(1 / np.where(lengths > 0, lengths, 1)) @ matrix)


def _project(tf_idf: csr_array) -> Floats:
    """The rows along their main directions, each scaled by its singular value.

    That scaling lets broad topics count for more than a few questions that are nearly the same.
    """
    sample = tf_idf[sample_rows(tf_idf.shape[0])]
    size = sample.shape[0]
    largest = max(size - _DIMENSIONS, 0), size - 1
    _, directions = eigh((sample @ sample.T).toarray(), subset_by_index=largest)
    return unit_rows(np.round(tf_idf @ (sample.T @ directions), _DECIMALS))
