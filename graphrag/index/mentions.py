"""Which passages hold which names, and how firmly."""

from bisect import bisect_left

import numpy as np

from graphrag.index.arrays import Records, firsts
from graphrag.index.claims import LONGEST_NAMING_TITLE
from graphrag.index.names import Lexicon, find_names
from graphrag.index.passages import Batch

MENTION = np.dtype(
    [
        ("name", "i4"),
        ("passage", "i4"),
        ("document", "i4"),
        ("relation", "i4"),  # 0 for a plain mention
        ("strength", "f4"),  # how sure it is that the passage names this entity
        ("subject", "f4"),  # how sure it is that the passage is about it
        ("segments", "i8"),
    ]
)


def find_mentions(lexicon: Lexicon, stated: Records, batch: Batch) -> Records:
    """The batch's mentions: in its titles and texts, and among `stated`, which is by passage."""
    tokens = batch.tokens
    spans, names, certainty = find_names(tokens, lexicon)
    texts = tokens.texts[spans.starts]
    rows = np.zeros(len(names), MENTION)
    rows["name"], rows["passage"] = names, batch.first + (texts >> 1)
    rows["strength"] = certainty
    rows["segments"] = 1 << batch.segments[spans.starts].astype(np.int64)
    # A text that opens with a name is usually about it, unless its title is a headline.
    opening = (texts & 1 == 1) & (spans.starts - tokens.starts[texts] < 2) & (rows["strength"] == 1)
    opening &= np.diff(tokens.starts)[texts & ~1] <= LONGEST_NAMING_TITLE
    rows["subject"] = np.where(opening, np.where(spans.lengths > 1, 0.7, 0.3), 0)
    first, stop = (bisect_left(stated["passage"], batch.first + n) for n in (0, len(batch)))
    return _merge(np.concatenate([stated[first:stop], rows]))


def _merge(rows: Records) -> Records:
    """One row for each passage, name and type of relation, with the best evidence of the pair.

    A plain mention gives way to a typed one, unless the name is the passage's own.
    """
    pairs = rows["passage"].astype(np.int64) << 32 | rows["name"]
    order = np.argsort(pairs)
    rows, pairs = rows.take(order), pairs[order]
    heads = firsts(pairs)
    merged = rows.take(heads)
    merged["relation"] = 0
    merged["segments"] = np.bitwise_or.reduceat(rows["segments"], heads)
    for field in "strength", "subject":
        merged[field] = np.maximum.reduceat(rows[field], heads)

    typed = np.flatnonzero(rows["relation"])
    if not len(typed):
        return merged
    pair = np.searchsorted(heads, typed, side="right") - 1
    kinds = np.unique((pair << 32 | rows["relation"][typed])[merged["subject"][pair] < 0.9])
    copies = np.bincount(kinds >> 32, minlength=len(heads))
    merged = merged.repeat(np.maximum(copies, 1))
    merged["relation"][np.repeat(copies > 0, np.maximum(copies, 1))] = kinds & 0xFFFFFFFF
    return merged
