"""The graph: passages on one side, entities on the other, and mentions between them."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from graphrag.arrays import (
    Bools,
    Floats,
    Ints,
    Records,
    Strings,
    firsts,
    lookup,
    pack_pairs,
    ranges,
    row_offsets,
    stable_order,
    unpack_pairs,
)
from graphrag.index.batches import FIELDS, Batch
from graphrag.index.entities import (
    BUILT_IN_RELATIONS,
    LINKS_TO,
    LONGEST_NAMING_TITLE,
    GivenName,
    build_lexicon,
    given_names,
    usable_names,
)
from graphrag.model import Document
from graphrag.parallel import in_threads
from graphrag.text.names import CAPITAL_BY_PLACE, SURE, Lexicon, find_names
from graphrag.text.passages import TEXT, TITLE
from graphrag.text.tokens import Tokens
from graphrag.text.words import Words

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


ENTITY = np.dtype(
    [
        ("start", "i8"),  # its rows in `Graph.mentions`
        ("stop", "i8"),
        ("idf", "f4"),  # 1 in two documents or fewer, falling with the logarithm to 0 in all
        ("clarity", "f4"),  # 1 if it stands for one document, less if for several
    ]
)

_LEAST_STRENGTH = 0.35  # of a mention of a word that is seldom written as a name
_MOSTLY_A_NAME = 0.42  # the mean strength of a proper name's mentions
_SUBJECT_LEVELS = 16  # that the order of an entity's mentions tells apart
_CLARITY_DECAY = 0.3  # the exponent on the number of documents that a name stands for


class Graph(NamedTuple):
    lexicon: Lexicon
    spellings: Strings
    entities: Records
    mentions: Records
    """By entity, and within that its own passages first."""
    by_passage: Ints
    """Positions in `mentions`, in order of passage."""
    passage_starts: Ints
    relations: Strings
    """The types of relation, which `mentions` gives by position. The built-in ones come first."""
    relation_counts: Ints
    """The number of mentions of each type."""

    @property
    def has_stated_relations(self) -> bool:
        """Whether any relation or link came with the documents."""
        return bool(self.relation_counts[BUILT_IN_RELATIONS.index(LINKS_TO) :].any())


def build_graph(
    documents: Sequence[Document], passages: Records, batches: Sequence[Batch], words: Words
) -> Graph:
    owners = passages["document"].copy()
    given, given_keys = usable_names(list(given_names(documents)), words)
    lexicon, spellings = build_lexicon(given_keys, [batch.names for batch in batches])
    types = [*BUILT_IN_RELATIONS, *sorted({c.relation for c in given} - {*BUILT_IN_RELATIONS})]
    stated = _stated(given, lookup(lexicon.keys, given_keys.keys), types, passages)
    del given
    find = partial(find_mentions, lexicon, stated.take(np.argsort(stated["passage"])), passages)
    rows = np.concatenate(list(in_threads(find, batches, "Linking")))
    rows["document"] = owners[rows["passage"]]
    entities, proper = _entities(rows, len(lexicon.keys), _document_weights(passages))

    # A word that is seldom written as a name, such as "film", counts only where it is.
    is_proper = proper[rows["name"]]
    rows["strength"][is_proper & (rows["strength"] == np.float32(CAPITAL_BY_PLACE))] = SURE
    kept = np.flatnonzero(is_proper | (rows["strength"] > _LEAST_STRENGTH))
    aboutness = ((_SUBJECT_LEVELS - 1) * rows["subject"][kept]).astype(np.int64)
    order = stable_order((rows["name"][kept].astype(np.int64) + 1) * _SUBJECT_LEVELS - aboutness)
    rows = rows.take(kept[order])
    by_passage = np.empty(len(rows), np.int32)
    by_passage[order] = np.arange(len(rows))
    starts = row_offsets(rows["name"], len(entities))
    entities["start"], entities["stop"] = starts[:-1], starts[1:]
    passage_starts = row_offsets(rows["passage"], len(owners))
    return Graph(
        lexicon,
        spellings,
        entities,
        rows,
        by_passage,
        passage_starts,
        Strings.of(types),
        np.bincount(rows["relation"], minlength=len(types)),
    )


def _document_weights(passages: Records) -> Floats:
    """How much each document counts: copies of a page count as one together."""
    groups = passages["copies"][firsts(passages["document"])] + 1
    return np.where(groups > 0, 1 / np.bincount(groups)[groups], 1)


def _entities(rows: Records, count: int, weights: Floats) -> tuple[Records, Bools]:
    """Each entity's idf and clarity, and whether it is mostly written as a name."""
    order = stable_order(rows["name"])
    once = order[firsts(rows["name"][order], rows["document"][order])]
    names, weight = rows["name"][once], weights[rows["document"][once]]
    frequency = np.bincount(names, weight, count)
    homes = np.bincount(names, weight * rows["subject"][once], count)
    strength = np.bincount(names, weight * rows["strength"][once], count)
    entities = np.zeros(count, ENTITY)
    entities["idf"] = 1 - np.log(np.maximum(frequency - 1, 1)) / np.log(max(weights.sum(), 3))
    entities["clarity"] = np.maximum(homes, 1) ** -_CLARITY_DECAY
    return entities, strength > _MOSTLY_A_NAME * frequency


def _stated(given: list[GivenName], names: Ints, types: list[str], passages: Records) -> Records:
    """The given names as mentions: a document's own names in each passage, the others in one."""
    number = {relation: at for at, relation in enumerate(types)}
    documents = np.array([given_name.document for given_name in given], np.int64)
    rows = np.zeros(len(given), MENTION)
    owners = passages["document"]
    places = pack_pairs(documents, np.array([given_name.offset for given_name in given], np.int64))
    rows["name"], rows["strength"], rows["stated_in"] = names, 1, -1
    rows["passage"] = np.searchsorted(pack_pairs(owners, passages["start"]), places, "right") - 1
    rows["relation"] = [number[given_name.relation] for given_name in given]
    rows["subject"] = [given_name.subject for given_name in given]

    # A relation is also a fact about its source's own document, wherever it was stated.
    targets = np.flatnonzero([given_name.is_target for given_name in given])
    home = np.full(names.max(initial=0) + 1, -1)
    titled = rows.compress(rows["subject"] == 1)
    np.maximum.at(home, titled["name"], titled["passage"])
    lent = rows.take(targets)
    lent["stated_in"], lent["passage"] = lent["passage"], home[names[targets - 1]]

    own_passages = np.searchsorted(owners, documents, side="right") - rows["passage"]
    copies = np.where(rows["subject"] > 0, own_passages, 1)
    spread = rows.repeat(copies)
    spread["passage"] = ranges(rows["passage"], copies)
    return np.concatenate([spread, lent.compress(lent["passage"] >= 0)])
