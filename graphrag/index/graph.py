"""The graph: passages on one side, entities on the other, and mentions between them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from graphrag.index.arrays import (
    Bools,
    Ints,
    Records,
    firsts,
    lookup,
    ranges,
    row_offsets,
    stable_order,
)
from graphrag.index.claims import BUILT_IN_RELATIONS, Claim, claims
from graphrag.index.lexicon import build_lexicon, claimed_names
from graphrag.index.mentions import MENTION, find_mentions
from graphrag.index.names import Lexicon
from graphrag.index.passages import Batch
from graphrag.index.strings import Strings
from graphrag.index.words import Vocabulary
from graphrag.model import Document
from graphrag.workers import in_threads

ENTITY = np.dtype(
    [
        ("start", "i8"),  # its rows in `Graph.mentions`
        ("stop", "i8"),
        ("rarity", "f4"),  # 1 in two documents or fewer, falling with the logarithm to 0 in all
        ("clarity", "f4"),  # 1 if it stands for one document, less if for several
    ]
)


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
    documents: Sequence[Document], owners: Ints, batches: Sequence[Batch], known: Vocabulary
) -> Graph:
    given, claimed = claimed_names(list(claims(documents)), known)
    lexicon, spellings = build_lexicon(claimed, [batch.names for batch in batches])
    types = [*BUILT_IN_RELATIONS, *sorted({c.relation for c in given} - {*BUILT_IN_RELATIONS})]
    stated = _stated(given, lookup(lexicon.keys, claimed.keys), types, owners)
    del given
    find = partial(find_mentions, lexicon, stated.take(np.argsort(stated["passage"])))
    rows = np.concatenate(list(in_threads(find, batches, "Linking")))
    rows["document"] = owners[rows["passage"]]
    entities, proper = _entities(rows, len(lexicon.keys), len(documents))

    # A word that is seldom written as a name, such as "film", counts only where it is.
    kept = np.flatnonzero((rows["strength"] > 0.3) | proper[rows["name"]] | (rows["subject"] > 0))
    aboutness = (15 * rows["subject"][kept]).astype(np.int64)
    order = stable_order(rows["name"][kept].astype(np.int64) << 4 | 15 - aboutness)
    rows = rows.take(kept[order])
    by_passage = np.empty(len(rows), np.int32)
    by_passage[order] = np.arange(len(rows))
    starts = row_offsets(rows["name"], len(entities))
    entities["start"], entities["stop"] = starts[:-1], starts[1:]
    passage_starts = row_offsets(rows["passage"], len(owners))
    return Graph(lexicon, spellings, entities, rows, by_passage, passage_starts, Strings.of(types))


def _entities(rows: Records, count: int, documents: int) -> tuple[Records, Bools]:
    """Each entity's rarity and clarity, and whether it is mostly written as a name."""
    order = stable_order(rows["name"])
    once = order[firsts(rows["name"][order], rows["document"][order])]
    names = rows["name"][once]
    frequency = np.bincount(names, minlength=count)
    entities = np.zeros(count, ENTITY)
    entities["rarity"] = 1 - np.log(np.maximum(frequency - 1, 1)) / np.log(max(documents, 3))
    entities["clarity"] = np.maximum(np.bincount(names, rows["subject"][once], count), 1) ** -0.3
    return entities, np.bincount(names, rows["strength"][once], count) > 0.4 * frequency


def _stated(given: list[Claim], names: Ints, types: list[str], owners: Ints) -> Records:
    """The claims as mentions: a document's own names in each passage, the others in its first."""
    number = {relation: at for at, relation in enumerate(types)}
    documents = np.array([claim.document for claim in given], np.int64)
    rows = np.zeros(len(given), MENTION)
    rows["name"], rows["strength"] = names, 1
    rows["passage"] = np.searchsorted(owners, documents)
    rows["relation"] = [number[claim.relation] for claim in given]
    rows["subject"] = [claim.subject for claim in given]

    # A relation is also a fact about its source's own document, wherever it was stated.
    targets = np.flatnonzero([claim.is_target for claim in given])
    home = np.full(names.max(initial=0) + 1, -1)
    titled = rows.compress(rows["subject"] == 1)
    np.maximum.at(home, titled["name"], titled["passage"])
    lent = rows.take(targets)
    lent["passage"] = home[names[targets - 1]]

    passages = np.searchsorted(owners, documents, side="right") - rows["passage"]
    copies = np.where(rows["subject"] > 0, passages, 1)
    spread = rows.repeat(copies)
    spread["passage"] = ranges(rows["passage"], copies)
    return np.concatenate([spread, lent.compress(lent["passage"] >= 0)])
