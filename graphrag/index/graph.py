"""The graph: passages on one side, entities on the other, and mentions between them."""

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
)
from graphrag.index.batches import Batch
from graphrag.index.claims import BUILT_IN_RELATIONS, Claim, claims
from graphrag.index.lexicon import build_lexicon, claimed_names
from graphrag.index.mentions import MENTION, find_mentions
from graphrag.model import Document
from graphrag.parallel import in_threads
from graphrag.text.certainty import CAPITAL_BY_PLACE, SURE
from graphrag.text.names import Lexicon
from graphrag.text.words import Words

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


def build_graph(
    documents: Sequence[Document], passages: Records, batches: Sequence[Batch], words: Words
) -> Graph:
    owners = passages["document"].copy()
    given, claimed = claimed_names(list(claims(documents)), words)
    lexicon, spellings = build_lexicon(claimed, [batch.names for batch in batches])
    types = [*BUILT_IN_RELATIONS, *sorted({c.relation for c in given} - {*BUILT_IN_RELATIONS})]
    stated = _stated(given, lookup(lexicon.keys, claimed.keys), types, passages)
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
    return Graph(lexicon, spellings, entities, rows, by_passage, passage_starts, Strings.of(types))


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


def _stated(given: list[Claim], names: Ints, types: list[str], passages: Records) -> Records:
    """The claims as mentions: a document's own names in each passage, the others in one."""
    number = {relation: at for at, relation in enumerate(types)}
    documents = np.array([claim.document for claim in given], np.int64)
    rows = np.zeros(len(given), MENTION)
    owners = passages["document"]
    places = pack_pairs(documents, np.array([claim.offset for claim in given], np.int64))
    rows["name"], rows["strength"], rows["stated_in"] = names, 1, -1
    rows["passage"] = np.searchsorted(pack_pairs(owners, passages["start"]), places, "right") - 1
    rows["relation"] = [number[claim.relation] for claim in given]
    rows["subject"] = [claim.subject for claim in given]

    # A relation is also a fact about its source's own document, wherever it was stated.
    targets = np.flatnonzero([claim.is_target for claim in given])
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
