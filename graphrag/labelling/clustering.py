"""Questions by topic: latent semantic analysis, k-means, and a name for each cluster."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count
from math import log
from unicodedata import normalize

import numpy as np
import regex
import stopwordsiso
from scipy.sparse import csc_array, csr_array, dia_array, diags_array
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.metrics.pairwise import cosine_distances
from sklearn.utils.extmath import randomized_svd, row_norms

from graphrag.arrays import Floats, Ints, unit_rows
from graphrag.index.corpus import Tables
from graphrag.search.questions import Questions

SAMPLE_SIZE = 1_500
"""Directions and centres are fitted on at most this many questions."""

_DIMENSIONS = 30
_SVD_ROUNDS = 3
_BLOCK = 1_000  # questions
_DECIMALS = 4
"""Rounding hides the last digits, which vary with the kind of CPU."""

_MOST_CLUSTERS = 20
_FAIR_SHARE = 0.6
_RESTARTS = 3

_NAME_WORDS = 3
_LONGEST_WORD = 24  # characters
_STEM_LETTERS = 5
"""Two words that start with this many of the same letters are taken as forms of one."""
_WORD = regex.compile(
    r"(?V1)[\p{Katakana}\u30fc]{2,}"
    r"|[\p{L}--\p{Han}\p{Hiragana}\p{Katakana}][\p{L}\p{M}\p{N}--\p{Han}\p{Hiragana}\p{Katakana}]+"
)
_IDEOGRAPH_PAIR = regex.compile(r"\p{Han}{2}")  # most Chinese words are two characters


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
    hits = csr_array(_inverse(np.concatenate(list(map(row_norms, blocks)))) @ hits)
    sample = _sample_rows(len(found))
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
    shared = np.flatnonzero(np.bincount(tf_idf.indices) > 1)
    directions = np.zeros((tf_idf.shape[1], _DIMENSIONS))
    if len(shared):
        matrix = _unit(tf_idf[:, shared])
        _, values, vectors = randomized_svd(matrix, _DIMENSIONS, n_iter=_SVD_ROUNDS, random_state=0)
        directions[shared, : len(values)] = vectors.T * values
    return directions


def _unit(matrix: csr_array) -> csr_array:
    return csr_array(_inverse(row_norms(matrix)) @ matrix)


def _inverse(lengths: Floats) -> dia_array:
    """The matrix that divides rows by these lengths. An empty row stays as it is."""
    return diags_array(1 / np.where(lengths > 0, lengths, 1))


def _sample_rows(total: int) -> Ints:
    """The same choice of rows each time."""
    return np.sort(np.random.default_rng(0).permutation(total)[:SAMPLE_SIZE])


def cluster_vectors(vectors: Floats, smallest: int) -> Ints:
    """A cluster's number for each unit vector. Every cluster has `smallest` members or more.

    The number of clusters is chosen by silhouette (Rousseeuw, 1987), and may be one.
    """
    rows = _sample_rows(len(vectors))
    sample = vectors[rows]
    distances = cosine_distances(sample)

    def score(numbers: Ints) -> float:
        if len(np.unique(numbers[rows])) == 1:
            return 0.0
        return silhouette_score(distances, numbers[rows], metric="precomputed") * _balance(numbers)

    most = min(_MOST_CLUSTERS, len(vectors) // smallest + 1, len(np.unique(sample, axis=0)))
    candidates = [np.zeros(len(vectors), np.int64)]
    for clusters in range(2, most + 1):
        k_means = KMeans(clusters, n_init=_RESTARTS, random_state=0).fit(sample)
        candidates.append(_assign(vectors, unit_rows(k_means.cluster_centers_), smallest))
    return max(candidates, key=score)


def _balance(numbers: Ints) -> float:
    """1, unless a cluster has over `_FAIR_SHARE` of the vectors; then it falls, to 0 at all.

    Silhouette alone likes to split one tight topic off, and leave the rest as a catch-all.
    """
    largest_share = np.bincount(numbers).max() / len(numbers)
    return min((1 - largest_share) / (1 - _FAIR_SHARE), 1.0)


def _assign(vectors: Floats, centres: Floats, smallest: int) -> Ints:
    """Each vector's nearest centre, once those that attract too few are dropped, one by one."""
    while True:
        numbers = (vectors @ centres.T).argmax(axis=1)
        sizes = np.bincount(numbers, minlength=len(centres))
        if sizes.min() >= smallest or len(centres) == 1:
            return numbers
        centres = np.delete(centres, sizes.argmin(), axis=0)


def name_topics(
    topics: Sequence[Sequence[str]], all_texts: Sequence[str], taken: Iterable[str]
) -> list[str]:
    """A name such as `refund-invoice-card` for each topic, unlike the others and those `taken`."""
    words = {text: _words(text) for text in all_texts}
    overall = Counter(word for text in all_texts for word in words[text])
    used = {normalize("NFKC", name).casefold() for name in taken}
    names = []
    for topic in topics:
        within = Counter(word for text in topic for word in words[text])
        base = "-".join(_telling_words(within, overall, len(all_texts) / len(topic))) or "topic"
        numbered = (f"{base}-{number}" if number > 1 else base for number in count(1))
        names.append(next(name for name in numbered if name.casefold() not in used))
        used.add(names[-1].casefold())
    return names


def _words(text: str) -> set[str]:
    plain = normalize("NFKC", text).replace("\u0130", "i").lower()  # "İ" would leave a loose dot
    words = _WORD.findall(plain) + _IDEOGRAPH_PAIR.findall(plain, overlapped=True)
    return {word for word in words if len(word) <= _LONGEST_WORD}


def _telling_words(within: Counter[str], overall: Counter[str], scale: float) -> list[str]:
    """The words that are common in the topic and rare outside it, which is `scale` times smaller.

    A word's score is its term in the Kullback-Leibler divergence of the topic from all questions.
    """

    def score(word: str) -> tuple[float, int, str]:
        return -within[word] * log(scale * within[word] / overall[word]), -within[word], word

    chosen: list[str] = []
    for word in sorted(within.keys() - _stop_words(within), key=score):
        if len(chosen) < _NAME_WORDS and not any(_same_stem(word, other) for other in chosen):
            chosen.append(word)
    return chosen


def _same_stem(word: str, other: str) -> bool:
    return word.startswith(other[:_STEM_LETTERS]) or other.startswith(word[:_STEM_LETTERS])


def _stop_words(counts: Counter[str]) -> set[str]:
    """Those of the language whose stop words occur most often."""
    return max(_stop_lists(), key=lambda words: sum(counts[w] for w in counts.keys() & words))


@cache
def _stop_lists() -> list[set[str]]:
    return [stopwordsiso.stopwords(language) for language in sorted(stopwordsiso.langs())]
