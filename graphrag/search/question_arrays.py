"""Analysed questions, laid out for the compiled search."""

import struct
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from graphrag.arrays import Ints, Records
from graphrag.search.expansion import Term

TERM = np.dtype(
    [
        ("first", "i8"),  # its rows in `Questions.variants`
        ("stop", "i8"),
        ("idf", "f8"),  # times its weight in the question
        ("reach", "i8"),  # how far after the term before it may stand in a phrase; 0 for no phrase
    ]
)
VARIANT = np.dtype([("term", "i8"), ("weight", "f8")])
NAME = np.dtype([("entity", "i4"), ("certainty", "f4")])
_pack_term, _pack_variant, _pack_name = (struct.Struct(f).pack for f in ("=qqdq", "=qd", "=if"))


class Questions(NamedTuple):
    """The arrays that the compiled search reads."""

    terms: Records
    term_starts: Ints
    variants: Records
    names: Records
    name_starts: Ints
    widest: int
    """The most variants and names that one question has."""


def lay_out(terms: Sequence[Sequence[Term]], named: Sequence[Mapping[int, float]]) -> Questions:
    """`named` has each question's entities, each with its certainty."""
    rows: list[bytes] = []
    variants: list[bytes] = []
    starts, widest = [0], 0
    for own, entities in zip(terms, named, strict=True):
        before, follows = len(variants), False
        for term in own:
            if term.idf:
                first = len(variants)
                for number, weight, _ in term.meant.variants:
                    variants.append(_pack_variant(number, weight))
                rows.append(_pack_term(first, len(variants), term.idf, term.reach * follows))
            follows = term.idf > 0
        starts.append(len(rows))
        widest = max(widest, len(variants) - before + len(entities))
    names = [_pack_name(*name) for entities in named for name in entities.items()]
    return Questions(
        np.frombuffer(b"".join(rows), TERM),
        np.array(starts),
        np.frombuffer(b"".join(variants), VARIANT),
        np.frombuffer(b"".join(names), NAME),
        np.array([0, *accumulate(map(len, named))]),
        widest,
    )
