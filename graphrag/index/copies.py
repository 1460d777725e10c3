"""Which documents are copies of one page: the same title, and the same text or nearly.

Likeness is the Jaccard index of the texts' word pairs, estimated by one-permutation MinHash (Li,
Owen and Zhang, 2012). Only documents whose sketches agree in a whole band are compared.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from graphrag.arrays import Ints, Keys, firsts
from graphrag.index.batches import FIELDS, Batch
from graphrag.index.entities import without_qualifier
from graphrag.text.passages import TEXT
from graphrag.text.words import hash_text

Sketches = NDArray[np.uint16]

LEAST_LIKENESS = 0.8
"""Of two documents with one title. Without a title, the sketches must be equal."""
_BINS, _BAND = 32, 4
_EMPTY = 0xFFFF
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def sketch(batch: Batch) -> Sketches:
    """For each passage, the least hash of its word pairs in each bin."""
    tokens = batch.tokens
    in_text = np.flatnonzero(tokens.texts % FIELDS == TEXT)
    keys, passages = tokens.keys(in_text), tokens.texts[in_text] // FIELDS
    before = np.roll(keys, 1) * _MIXER
    before[firsts(passages)] = 0
    pairs = ((keys ^ before) >> np.uint64(32)).astype(np.int64)
    least = np.full(len(batch) * _BINS, _EMPTY, np.uint16)
    np.minimum.at(least, passages * _BINS + pairs % _BINS, (pairs >> 16).astype(np.uint16))
    return least.reshape(-1, _BINS)


def find_copies(sketches: Sketches, owners: Ints, titles: Sequence[str]) -> Ints:
    """For each document the number of its group of copies, or -1."""
    sketches = np.minimum.reduceat(sketches, firsts(owners))
    names = np.array([hash_text(without_qualifier(t).casefold()) for t in titles], np.uint64)
    _, name, namesakes = np.unique(names, return_inverse=True, return_counts=True)
    chosen = np.flatnonzero((namesakes[name] > 1) & (sketches != _EMPTY).any(axis=1))
    sketches, names = sketches[chosen], names[chosen]
    needed = np.where(names == hash_text(""), 1, LEAST_LIKENESS)

    bands: Keys = np.ascontiguousarray(sketches).view(np.uint64).T  # `_BAND` bins fill one
    whole = np.cumprod(np.full(_BINS // _BAND, _MIXER)) @ bands
    pairs = []
    for band in [whole, *bands]:
        order = np.argsort(band ^ names, kind="stable")
        same = np.flatnonzero(np.diff((band ^ names)[order]) == 0)
        left, right = order[same], order[same + 1]
        filled = (sketches[left] != _EMPTY) | (sketches[right] != _EMPTY)
        agreed = (filled & (sketches[left] == sketches[right])).sum(axis=1)
        pairs.append(np.stack([left, right])[:, agreed >= needed[left] * filled.sum(axis=1)])

    groups = np.full(len(titles), -1, np.int32)
    linked = np.concatenate(pairs, axis=1)
    if linked.size:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        links = coo_array((np.ones(linked.shape[1]), tuple(linked)), shape=(len(chosen),) * 2)
        _, components = connected_components(links, directed=False)
        copies = np.unique(linked)
        groups[chosen[copies]] = np.unique(components[copies], return_inverse=True)[1]
    return groups
