"""Which passages hold which names, and how firmly."""

from bisect import bisect_left

import numpy as np

from graphrag.index.arrays import Records, firsts, pack_pairs, unpack_pairs
from graphrag.index.batches import FIELDS, Batch
from graphrag.index.certainty import CAPITAL_BY_PLACE, SURE
from graphrag.index.claims import LONGEST_NAMING_TITLE
from graphrag.index.names import Lexicon, Spans, find_names
from graphrag.index.passages import TEXT, TITLE

MENTION = np.dtype(
    [
        ("name", "i4"),
        ("passage", "i4"),
        ("document", "i4"),
        ("relation", "i4"),  # 0 for a plain mention
        ("strength", "f4"),  # how sure it is that the passage names this entity
        ("subject", "f4"),  # how sure it is that the passage is about it
        ("segments", "i8"),
        ("stated_in", "i8"),  # the passage of another document that states the relation; or -1
    ]
)
OWN_NAME = 0.85
"""A `subject` above this comes from the document's title."""
_OPENING_NAME, _OPENING_WORD = 0.7, 0.3  # the `subject` of a name that opens a text


def find_mentions(lexicon: Lexicon, stated: Records, passages: Records, batch: Batch) -> Records:
    """The batch's mentions: in its titles and texts, and among `stated`, which is by passage."""
    tokens = batch.tokens
    matches = find_names(tokens, lexicon)
    texts, names, certainty = matches["text"], matches["name"], matches["certainty"]
    spans = Spans(matches["start"], matches["length"])
    passage, field = np.divmod(texts, FIELDS)
    rows = np.zeros(len(names), MENTION)
    rows["name"], rows["passage"] = names, batch.first + passage
    rows["strength"], rows["stated_in"] = certainty, -1
    rows["segments"] = 1 << batch.segments[spans.starts].astype(np.int64)
    # A document that opens with a name is usually about it, unless its title is a headline.
    opening = (field == TEXT) & (spans.starts - tokens.starts[texts] < 2)
    opening &= (certainty == SURE) | (certainty == CAPITAL_BY_PLACE)
    opening &= passages["start"][rows["passage"]] == 0
    opening &= np.diff(tokens.starts)[passage * FIELDS + TITLE] <= LONGEST_NAMING_TITLE
    rows["subject"] = opening * np.where(spans.lengths > 1, _OPENING_NAME, _OPENING_WORD)
    first, stop = (bisect_left(stated["passage"], batch.first + n) for n in (0, len(batch)))
    return _merge(np.concatenate([stated[first:stop], rows[(field == TITLE) | (field == TEXT)]]))


def _merge(rows: Records) -> Records:
    """One row for each passage, name and type of relation, with the best evidence of the pair.

    A plain mention gives way to a typed one, unless the name is the passage's own.
    """
    pairs = pack_pairs(rows["passage"], rows["name"])
    order = np.argsort(pairs)
    rows, pairs = rows.take(order), pairs[order]
    heads = firsts(pairs)
    merged = rows.take(heads)
    merged["relation"] = 0
    merged["segments"] = np.bitwise_or.reduceat(rows["segments"], heads)
    merged["stated_in"] = np.minimum.reduceat(rows["stated_in"], heads)
    for field in "strength", "subject":
        merged[field] = np.maximum.reduceat(rows[field], heads)

    typed = np.flatnonzero(rows["relation"])
    if not len(typed):
        return merged
    typed = typed[np.argsort(rows["stated_in"][typed], kind="stable")]
    pair = np.searchsorted(heads, typed, side="right") - 1
    typed, pair = (column[merged["subject"][pair] < OWN_NAME] for column in (typed, pair))
    kinds, first = np.unique(pack_pairs(pair, rows["relation"][typed]), return_index=True)
    pair, relation = unpack_pairs(kinds)
    copies = np.bincount(pair, minlength=len(heads))
    merged = merged.repeat(np.maximum(copies, 1))
    is_typed = np.repeat(copies > 0, np.maximum(copies, 1))
    merged["relation"][is_typed] = relation
    merged["stated_in"][is_typed] = rows["stated_in"][typed[first]]
    return merged
