"""The records and arrays that a search works in.

Several fields are *sparse sets*, which need no clearing between uses: `passage.step` is valid only
if it is below the number of steps and `steps[passage.step].passage` is this passage.
"""

from typing import NamedTuple

import numpy as np

from graphrag.index import passages
from graphrag.index.claims import BUILT_IN_RELATIONS
from graphrag.index.loops.jit import Array

# Sets of segments.
TITLE = 1 << passages.TITLE
CONTEXT = 1 << passages.CONTEXT
OTHER_NAMES = 1 << passages.OTHER_NAMES
FIRST_SENTENCE = 1 << passages.TEXT
ABOVE_TEXT = FIRST_SENTENCE - 1
"""These hold for every sentence of the text."""

MENTIONS, SHARES = map(BUILT_IN_RELATIONS.index, ["mentions", "shares"])
"""The two types of relation that come from the text. All later ones were stated."""


def _record(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


RANKED = _record(value="f8", item="i8")
QUESTION = _record(
    serial="i8",  # counts the searches made with this scratch space
    terms="i8",  # how many it has
    slots="i8",  # terms and names together
    touched="i8",  # how many passages hold any of them
    matches="i8",
    starts="i8",
    targets="i8",  # passages that the path being extended links to
    links="i8",
    steps="i8",
    per_bm25="f8",  # 1 over the best passage's BM25 score
    unnamed="f8",  # near 1 if it names no document, which is the sign of a single-hop question
    anchored="f8",  # near 1 if it does: how far its links are trusted
)
SLOT = _record(  # one of the question's terms or names
    idf="f8",
    share="f8",  # of the question's summed idf
    phrase="f8",  # what it is worth to find this term right after the one before
    reach="i8",  # how far after
    covered="f8",  # its best weight on the path being extended
    in_sentence="?",  # whether a best sentence on that path holds it
    frequency="f8",  # in the document being described
)
PASSAGE = _record(
    term="i4",  # the head of its list of matched terms, the last term first; 0 for none
    name="i4",  # and of matched names
    bm25="f4",
    named="f4",  # how surely the question names this very passage
    step="i4",  # its first step: a sparse set
    target="i4",  # its place among the targets: a sparse set
)
MATCH = _record(
    next="i4",
    slot="i4",
    weight="f4",
    fit="f4",  # the weight of the term's variant
    count="i4",
    row="u4",  # of a term's first position, or of a name's mention
    segments="i8",
)
LEADER = _record(serial="i8", priority="f8", document="i8")  # the best of a group of copies
TARGET = _record(
    passage="i4",
    link="i4",  # the head of its list of links
    ties="f8",  # the confidence of all links to it, each times its entity's idf
    names_it="f8",  # how surely the path's last passage names this one
    named_by_it="f8",  # and the reverse
)
LINK = _record(
    next="i4",  # -1 at the end
    target="i4",
    out="i4",  # the two mentions, of one entity, that make the link
    into="i4",
    relation="i4",
    is_typed="?",  # whether it is a stated relation between the two documents themselves
    priority="f8",
)
STEP = _record(
    passage="i4",
    document="i4",
    parent="i4",  # -1 on a path's first step
    via="i4",  # the entity that leads here, from the step before or else the question; or -1
    relation="i4",  # the type of that tie
    tie="i4",  # the mention whose sentence makes it; or -1
    edge_relation="i4",  # the type of the passage's firmest new tie to the question
    named_by="i4",  # the question's entity that the passage stands for; or -1
    beam_priority="f8",  # of the path that ends here
    sentence="i8",  # the passage's best sentence for this question, with `ABOVE_TEXT`
)
TALLY = _record(  # beside a step, while a profile is weighed
    total="f8",  # the score of the path that ends here
    own="f8",  # what its passage earns by itself
    score="f8",  # its document's score on the best path through here
    leaf="i4",  # where that path ends
    first="i4",  # the first step with the same document
    best="i4",  # on that first step: the document's best step
    path="i8",  # the position in `Found.paths` of the path that ends here; or -1
)


class Lookup(NamedTuple):
    """The parts of `Tables` that the loops read."""

    term_starts: Array
    postings: Array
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
    allowed: Array
    """The passages that a filter lets through; empty for no filter."""


class Work(NamedTuple):
    """Scratch space for one question at a time."""

    question: Array
    slots: Array
    passages: Array
    touched: Array
    matches: Array
    asked: Array
    """For each entity, how surely the question names it."""
    topic: Array
    """The question as a unit vector of latent topics, or zeros."""
    leaders: Array
    starts: Array
    targets: Array
    links: Array
    beam: Array
    partners: Array
    steps: Array
    signals: Array
    """Beside `steps`."""
    meaning: Array
    """Each passage's similarity to the question; empty without an encoder."""


class Weighing(NamedTuple):
    """The weights have a row for each profile, and a last for the baseline."""

    signals: Array
    """`Work.signals` again, by group."""
    weights: Array
    relation_weights: Array
    tallies: Array
    first_steps: Array
    """For each document, its first step: a sparse set."""
    best: Array
