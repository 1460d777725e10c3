"""The arrays that the compiled search reads, and those that it works in."""

from typing import NamedTuple

import numpy as np

from graphrag.arrays import read_only
from graphrag.index.latent_topics import DIMENSIONS
from graphrag.index.tables import Tables
from graphrag.search import constants
from graphrag.search.compiled import record_types
from graphrag.search.weights import BY_GROUP, BY_SIGNAL
from graphrag.text.compiled.jit import Array

WORD_BITS = 64
BLOCK = 16  # passages
LEVELS_PER_UNIT = 128  # of a start's priority
_CACHED_BITMAPS = 512
_LEVELS = int(LEVELS_PER_UNIT * (1 + constants.START_NAMED + constants.START_MEANING))
_LATER_STEPS = int(
    np.dot(constants.BEAM_WIDTHS, np.add(constants.UNLINKED_STEPS, constants.LINKED_STEPS))
)


class Lookup(NamedTuple):
    """The parts of `Tables` that the loops read."""

    starts: Array
    holders: Array
    weights: Array
    segments: Array
    position_starts: Array
    positions: Array
    entities: Array
    mentions: Array
    by_passage: Array
    passage_starts: Array
    passages: Array
    topic_rows: Array
    term_topics: Array
    document_topics: Array


def lookup_of(tables: Tables) -> Lookup:
    postings, graph = tables.postings, tables.graph
    arrays = (
        *(postings.starts, postings.passages, postings.weights, postings.segments),
        *(postings.position_starts, postings.positions),
        *(graph.entities, graph.mentions, graph.by_passage, graph.passage_starts),
        *(tables.passages, *tables.topics),
    )
    return Lookup(*map(read_only, arrays))


class Work(NamedTuple):
    """Scratch space for one question at a time."""

    question: Array
    slots: Array
    variants: Array
    bitmaps: Array
    cached_terms: Array
    """The terms of the first rows of `bitmaps`. The others are for one question's variants."""
    allowed: Array
    """The passages that a filter lets through; empty for no filter."""
    meaning: Array
    """Each passage's similarity to the question; empty without an encoder."""
    bm25: Array
    blocks: Array
    """`bm25` again, by block."""
    rivals: Array
    """Each passage's best weight so far among one term's variants."""
    named: Array
    """How surely the question names each passage."""
    passages: Array
    names: Array
    asked: Array
    """For each entity, how surely the question names it."""
    topic_sum: Array
    topic: Array
    """The question as a vector of latent topics, or zeros."""
    peaks: Array
    levels: Array
    band: Array
    leaders: Array
    starts: Array
    targets: Array
    links: Array
    beam: Array
    partners: Array
    steps: Array
    matches: Array
    signals: Array
    groups: Array
    """`signals` again, by group. These three and `tallies` have a row beside each of `steps`."""
    tallies: Array
    first_steps: Array
    """For each document, its first step: a sparse set."""
    best: Array


class Room(NamedTuple):
    """What the sizes of a `Work` depend on, besides the index."""

    top_k: int
    meanings: int
    allowed: int
    slots: int

    def fits(self, other: "Room") -> bool:
        return self[:-1] == other[:-1] and self.slots >= other.slots


def allocate(tables: Tables, room: Room) -> Work:
    """The system gives memory only to the parts of an array that a search touches."""
    passages, graph = len(tables.passages), tables.graph
    blocks, starts = passages // BLOCK + 1, max(constants.STARTS, room.top_k)
    steps, words = starts + _LATER_STEPS, passages // WORD_BITS + 1
    bm25 = np.zeros((blocks, BLOCK), np.float32)
    signals = np.zeros(steps, BY_SIGNAL)
    return Work(
        question=np.zeros(1, record_types.QUESTION),
        slots=np.zeros(room.slots, record_types.SLOT),
        variants=np.empty(room.slots, record_types.VARIANT),
        bitmaps=np.empty((_CACHED_BITMAPS + room.slots, words), record_types.BITMAP_WORD),
        cached_terms=np.full(_CACHED_BITMAPS, -1),
        allowed=np.empty(room.allowed, bool),
        meaning=np.empty(room.meanings, np.float32),
        bm25=bm25.ravel()[:passages],
        blocks=bm25,
        rivals=np.zeros(passages, np.float32),
        named=np.zeros(passages, np.float32),
        passages=np.zeros(passages, record_types.PASSAGE),
        names=np.empty(len(graph.mentions) + 1, record_types.NAMING),
        asked=np.zeros(len(graph.entities), np.float32),
        topic_sum=np.empty(DIMENSIONS),
        topic=np.empty(DIMENSIONS, np.int16),
        peaks=np.empty(blocks, np.float32),
        levels=np.empty(_LEVELS, np.int32),
        band=np.empty(passages + 1, np.uint32),
        leaders=np.zeros(len(tables.copy_groups), record_types.LEADER),
        starts=np.empty(starts, np.int64),
        targets=np.empty(constants.MOST_LINKS, record_types.TARGET),
        links=np.empty(constants.MOST_LINKS, record_types.LINK),
        beam=np.empty(max(constants.BEAM_WIDTHS), np.int64),
        partners=np.empty(max(constants.LINKED_STEPS), np.int64),
        steps=np.empty(steps, record_types.STEP),
        matches=np.empty((steps, room.slots), record_types.MATCH),
        signals=signals,
        groups=signals.view(BY_GROUP),
        tallies=np.empty(steps, record_types.TALLY),
        first_steps=np.zeros(tables.ids.size, np.uint32),
        best=np.empty(room.top_k, np.int64),
    )
