"""The arrays of the compiled search: those that it reads, works in and gives back.

Several fields are *sparse sets*, which need no clearing between uses: `passage.step` is valid only
if it is below the number of steps and `steps[passage.step].passage` is this passage.
"""

from typing import NamedTuple

import numpy as np

from graphrag.arrays import Records, read_only
from graphrag.index.corpus import Tables
from graphrag.index.entities import BUILT_IN_RELATIONS
from graphrag.index.topics import DIMENSIONS
from graphrag.jit import Array
from graphrag.search import constants
from graphrag.search.weights import BY_GROUP, BY_SIGNAL
from graphrag.text import passages

HIT = np.dtype(
    [
        ("document", "i4"),
        ("path", "i4"),  # the position in `Rankings.steps` of its path's last step
        ("score", "f4"),
        ("parts", "f4", (3,)),
        ("baseline_parts", "f4", (3,)),
        ("reranker", "f4"),  # how much of its coverage part is from the reranker
        ("passage", "i4"),  # the one that earned the score
        ("sentence", "i4"),  # its best segment of text, from 0
    ]
)
PATH_STEP = np.dtype(
    [
        ("parent", "i4"),  # the position of the step before, which is an earlier one; or -1
        ("passage", "i4"),
        ("via", "i4"),  # an entity, or -1
        ("relation", "i4"),
        ("tie_passage", "i4"),  # where the sentence that makes the tie is
        ("tie_sentence", "i4"),  # or -1
    ]
)


class Rankings(NamedTuple):
    """The hits of some questions."""

    hits: Records
    """By profile, question and rank. The document is -1 where there is no hit."""
    steps: Records
    """The hits' paths, as a forest of `PATH_STEP`s."""


# Sets of segments.
TITLE = 1 << passages.TITLE
CONTEXT = 1 << passages.CONTEXT
OTHER_NAMES = 1 << passages.OTHER_NAMES
FIRST_SENTENCE = 1 << passages.TEXT
ABOVE_TEXT = FIRST_SENTENCE - 1
"""These hold for every sentence of the text."""

MENTIONS, SHARES = map(BUILT_IN_RELATIONS.index, ["mentions", "shares"])
"""The two types of relation that come from the text. All later ones were stated."""


def record(**fields: str) -> np.dtype[np.void]:
    """The type of an array whose rows have these fields."""
    return np.dtype(list(fields.items()), align=True)


QUESTION = record(
    serial="i8",  # raised whenever the leaders are to be forgotten
    terms="i8",  # how many it has
    variants="i8",
    slots="i8",  # terms and names together
    names="i8",  # mentions of its names
    starts="i8",
    targets="i8",  # passages that the path being extended links to
    links="i8",
    steps="i8",
    per_bm25="f8",  # 1 over the best passage's BM25 score
    unnamed="f8",  # near 1 if it names no document, which is the sign of a single-hop question
    anchored="f8",  # near 1 if it does: how far its links are trusted
    has_rare_name="?",
)
SLOT = record(  # one of the question's terms or names
    idf="f8",
    share="f8",  # of the question's summed idf
    covered="f8",  # its best weight on the path being extended
    reach="i4",  # how far after the term before it may stand in a phrase
    first="u4",  # its variants
    stop="u4",
    in_sentence="?",  # whether a best sentence on that path holds it
)
VARIANT = record(
    first="u4",  # its postings
    stop="u4",
    bitmap="u4",
    fit="f4",  # its weight
    unit="f4",  # the BM25 score for each unit of a posting's weight
)
BITMAP_WORD = record(bits="i8", before="u4")  # and the first posting that is not before these
PASSAGE = record(
    name="u4",  # the head of its list of `NAMING`s, the last name first; 0 for none
    step="u4",  # its first step: a sparse set
    target="u4",  # its place among the targets: a sparse set
)
MATCH = record(  # of a term in a passage, by its best variant. All are 0 if it has none.
    weight="f4",
    fit="f4",
    frequency="f4",  # of all its variants, in the whole document
    row="u4",  # the posting
    segments="i8",
)
NAMING = record(next="u4", slot="u4", row="u4", passage="u4", weight="f4")  # a mention of a name
LEADER = record(serial="i8", merit="i8", document="i8")  # the best of a group of copies
TARGET = record(
    passage="u4",
    link="i4",  # the head of its list of links
    ties="f8",  # the confidence of all links to it, each times its entity's idf
)
LINK = record(
    next="i4",  # -1 at the end
    target="u4",
    out="u4",  # the two mentions, of one entity, that make the link
    into="u4",
    relation="i4",
    is_typed="?",  # whether it is a stated relation between the two documents themselves
    priority="f8",
)
STEP = record(
    passage="u4",
    document="u4",
    matches="u4",  # the passage's row of matches, which is beside its first step
    parent="i4",  # -1 on a path's first step
    via="i4",  # the entity that leads here, from the step before or else the question; or -1
    relation="i4",  # the type of that tie
    tie="i4",  # the mention whose sentence makes it; or -1
    edge_relation="i4",  # the type of the passage's firmest new tie to the question
    named_by="i4",  # the question's entity that the passage stands for; or -1
    beam_priority="f8",  # of the path that ends here
    sentence="i8",  # the passage's best sentence for this question, with `ABOVE_TEXT`
)
PATH_SCORE = record(  # beside a step, while a profile is weighed
    total="f8",  # the score of the path that ends here
    own="f8",  # what its passage earns by itself
    score="f8",  # its document's score on the best path through here
    leaf="u4",  # where that path ends
    first="u4",  # the first step with the same document
    best="u4",  # on that first step: the document's best step
    path="i8",  # the step's position in `Rankings.steps`; or -1
)


SEARCH_CODE = (
    "text",
    "index",
    *(
        f"search/{name}.py"
        for name in ("buffers", "constants", "engine", "links", "matching", "signals", "walk")
    ),
)
"""The files that the compiled search is made from."""
WORD_BITS = 64
BLOCK = 16  # passages
LEVELS_PER_UNIT = 128  # of a start's priority
_CACHED_BITMAPS = 512
_LEVELS = int(LEVELS_PER_UNIT * (1 + constants.START_NAMED + constants.START_MEANING))
_LATER_STEPS = int(
    np.dot(constants.BEAM_WIDTHS, np.add(constants.UNLINKED_STEPS, constants.LINKED_STEPS))
)


class IndexArrays(NamedTuple):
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
    has_stated_relations: bool


def index_arrays(tables: Tables) -> IndexArrays:
    postings, graph = tables.postings, tables.graph
    arrays = (
        *(postings.starts, postings.passages, postings.weights, postings.segments),
        *(postings.position_starts, postings.positions),
        *(graph.entities, graph.mentions, graph.by_passage, graph.passage_starts),
        *(tables.passages, *tables.topics),
    )
    return IndexArrays._make([*map(read_only, arrays), graph.has_stated_relations])


class Buffers(NamedTuple):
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
    """`signals` again, by group. These three and `scores` have a row beside each of `steps`."""
    scores: Array
    first_steps: Array
    """For each document, its first step: a sparse set."""
    best: Array


class BufferSizes(NamedTuple):
    """What the sizes of a `Buffers` depend on, besides the index."""

    top_k: int
    similarities: int
    allowed: int
    slots: int

    def fits(self, other: "BufferSizes") -> bool:
        return self[:-1] == other[:-1] and self.slots >= other.slots


def allocate(tables: Tables, sizes: BufferSizes) -> Buffers:
    """The system gives memory only to the parts of an array that a search touches."""
    passages, graph = len(tables.passages), tables.graph
    blocks, starts = passages // BLOCK + 1, max(constants.STARTS, sizes.top_k)
    steps, words = starts + _LATER_STEPS, passages // WORD_BITS + 1
    bm25 = np.zeros((blocks, BLOCK), np.float32)
    signals = np.zeros(steps, BY_SIGNAL)
    return Buffers(
        question=np.zeros(1, QUESTION),
        slots=np.zeros(sizes.slots, SLOT),
        variants=np.empty(sizes.slots, VARIANT),
        bitmaps=np.empty((_CACHED_BITMAPS + sizes.slots, words), BITMAP_WORD),
        cached_terms=np.full(_CACHED_BITMAPS, -1),
        allowed=np.empty(sizes.allowed, bool),
        meaning=np.empty(sizes.similarities, np.float32),
        bm25=bm25.ravel()[:passages],
        blocks=bm25,
        rivals=np.zeros(passages, np.float32),
        named=np.zeros(passages, np.float32),
        passages=np.zeros(passages, PASSAGE),
        names=np.empty(len(graph.mentions) + 1, NAMING),
        asked=np.zeros(len(graph.entities), np.float32),
        topic_sum=np.empty(DIMENSIONS),
        topic=np.empty(DIMENSIONS, np.int16),
        peaks=np.empty(blocks, np.float32),
        levels=np.empty(_LEVELS, np.int32),
        band=np.empty(passages + 1, np.uint32),
        leaders=np.zeros(len(tables.copy_groups), LEADER),
        starts=np.empty(starts, np.int64),
        targets=np.empty(constants.MOST_LINKS, TARGET),
        links=np.empty(constants.MOST_LINKS, LINK),
        beam=np.empty(max(constants.BEAM_WIDTHS), np.int64),
        partners=np.empty(max(constants.LINKED_STEPS), np.int64),
        steps=np.empty(steps, STEP),
        matches=np.empty((steps, sizes.slots), MATCH),
        signals=signals,
        groups=signals.view(BY_GROUP),
        scores=np.empty(steps, PATH_SCORE),
        first_steps=np.zeros(tables.ids.size, np.uint32),
        best=np.empty(sizes.top_k, np.int64),
    )
