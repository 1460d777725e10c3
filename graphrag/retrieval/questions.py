"""Questions as what the index knows of them: terms and entities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphrag.index.arrays import Ints, Records, lookup, row_offsets
from graphrag.index.names import find_names
from graphrag.index.postings import FULL_WEIGHT, follower_bit
from graphrag.index.tables import Tables
from graphrag.index.tokens import Tokens, tokenize

TERM = np.dtype(
    [
        ("start", "i8"),  # its rows in the postings
        ("stop", "i8"),
        ("share", "f4"),  # of the question's summed idf
        ("per_idf", "f4"),  # 1 over that sum
        ("unit", "f4"),  # turns a posting's weight into a BM25 weight
        ("follows", "i8"),  # its bit among `followers`, if it comes right after the term before
    ]
)
NAME = np.dtype([("entity", "i4"), ("certainty", "f4")])

_UBIQUITOUS = 0.8, 500
"""A term in more than this share and number of passages is passed over beside a rarer one."""
_LEAST_RARITY = 0.02
"""Below this, an entity is in nearly every document, and naming it tells nothing."""


class Questions(NamedTuple):
    terms: Records
    term_starts: Ints
    names: Records
    name_starts: Ints


def analyse(tables: Tables, texts: Sequence[str]) -> Questions:
    tokens = tokenize(texts)
    return Questions(*_terms(tables, tokens), *_names(tables, tokens))


def _terms(tables: Tables, tokens: Tokens) -> tuple[Records, Ints]:
    """Each question's distinct terms, in reading order so that phrases can be told."""
    count, passages = len(tokens.starts) - 1, len(tables.owners)
    known = lookup(tables.postings.terms, tokens.terms.ravel()).reshape(-1, 2)
    keys, terms = (table[tokens.kinds].T.ravel() for table in (tokens.terms, known))
    questions, terms = np.tile(tokens.texts, 2)[keys != 0].astype(np.int64), terms[keys != 0]
    keys = keys[keys != 0]

    starts = tables.postings.starts
    frequency = np.where(terms >= 0, starts[terms + 1] - starts[terms], 0)
    rare = (frequency > 0) & (frequency <= max(_UBIQUITOUS[0] * passages, _UBIQUITOUS[1]))
    wanted = rare | ((frequency > 0) & (np.bincount(questions, rare, count) == 0)[questions])
    at = np.flatnonzero(wanted)
    at = at[np.unique(questions[at] << 32 | terms[at], return_index=True)[1]]
    at = np.sort(questions[at] << 32 | at) & 0xFFFFFFFF

    idf = np.log1p((passages - frequency[at] + 0.5) / (frequency[at] + 0.5))
    rows = np.zeros(len(at), TERM)
    rows["start"], rows["stop"] = starts[terms[at]], starts[terms[at] + 1]
    rows["per_idf"] = 1 / np.bincount(questions[at], idf, count)[questions[at]]
    rows["share"] = idf * rows["per_idf"]
    rows["unit"] = idf / FULL_WEIGHT
    in_phrase = (np.diff(at, prepend=-2) == 1) & (
        at < np.count_nonzero(tokens.terms[tokens.kinds, 0])
    )
    rows["follows"] = (1 << follower_bit(keys[at])) * in_phrase
    return rows, row_offsets(questions[at], count)


def _names(tables: Tables, tokens: Tokens) -> tuple[Records, Ints]:
    """Each question's distinct entities, each at its most certain."""
    spans, entities, sure = find_names(tokens, tables.graph.lexicon)
    questions = tokens.texts[spans.starts].astype(np.int64)
    at = np.argsort(-sure, kind="stable")
    at = at[np.unique((questions << 32 | entities)[at], return_index=True)[1]]
    at = at[tables.graph.entities["rarity"][entities[at]] > _LEAST_RARITY]
    rows = np.zeros(len(at), NAME)
    rows["entity"], rows["certainty"] = entities[at], sure[at]
    return rows, row_offsets(questions[at], len(tokens.starts) - 1)
