"""Which passages hold which names, and how firmly."""

from bisect import bisect_left

import numpy as np

from graphrag.arrays import Ints, Records, firsts, pack_pairs, unpack_pairs
from graphrag.index.batches import FIELDS, Batch
from graphrag.index.claims import LONGEST_NAMING_TITLE
from graphrag.text.certainty import CAPITAL_BY_PLACE, SURE
from graphrag.text.names import Lexicon, find_names
from graphrag.text.passages import TEXT, TITLE
from graphrag.text.tokens import Tokens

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
_OPENING_PIECES = 2
_OPENING_NAME, _OPENING_WORD = 0.7, 0.3  # the `subject` of a name that opens a text


def find_mentions(lexicon: Lexicon, stated: Records, passages: Records, batch: Batch) -> Records:
    """The batch's mentions: in its titles and texts, and among `stated`, which is by passage."""
    matches = find_names(batch.tokens, lexicon)
    field = matches["text"] % FIELDS
    matches = matches.compress((field == TITLE) | (field == TEXT))
    first, stop = (bisect_left(stated["passage"], batch.first + n) for n in (0, len(batch)))
    rows = np.zeros(len(matches) + stop - first, MENTION)
    found, rows[len(matches) :] = rows[: len(matches)], stated[first:stop]
    found["name"], found["passage"] = matches["name"], batch.first + matches["text"] // FIELDS
    found["strength"], found["stated_in"] = matches["certainty"], -1
    found["segments"] = 1 << batch.segments[matches["start"]].astype(np.int64)
    opening = _opening(matches, passages[batch.first :], batch.tokens)
    found["subject"][opening] = np.where(
        matches["length"][opening] > 1, _OPENING_NAME, _OPENING_WORD
    )
    return _merge(rows)


def _opening(matches: Records, passages: Records, tokens: Tokens) -> Ints:
    """The names that open a document. It is usually about them, unless its title is a headline."""
    early = np.flatnonzero(matches["start"] - tokens.starts[matches["text"]] < _OPENING_PIECES)
    passage, field = np.divmod(matches["text"][early], FIELDS)
    is_written_as_name = np.isin(matches["certainty"][early], [SURE, CAPITAL_BY_PLACE])
    has_headline = np.diff(tokens.starts)[passage * FIELDS + TITLE] > LONGEST_NAMING_TITLE
    is_first = (field == TEXT) & (passages["start"][passage] == 0)
    return early[is_first & is_written_as_name & ~has_headline]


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
