"""The records that a search works in.

Several fields are *sparse sets*, which need no clearing between uses: `passage.step` is valid only
if it is below the number of steps and `steps[passage.step].passage` is this passage.
"""

import numpy as np

from graphrag.index.claims import BUILT_IN_RELATIONS
from graphrag.text import passages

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


QUESTION = _record(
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
)
SLOT = _record(  # one of the question's terms or names
    idf="f8",
    share="f8",  # of the question's summed idf
    covered="f8",  # its best weight on the path being extended
    reach="i4",  # how far after the term before it may stand in a phrase
    first="u4",  # its variants
    stop="u4",
    in_sentence="?",  # whether a best sentence on that path holds it
)
VARIANT = _record(
    first="u4",  # its postings
    stop="u4",
    bitmap="u4",
    fit="f4",  # its weight
    unit="f4",  # the BM25 score for each unit of a posting's weight
)
BITMAP_WORD = _record(bits="i8", before="u4")  # and the first posting that is not before these
PASSAGE = _record(
    name="u4",  # the head of its list of `NAMING`s, the last name first; 0 for none
    step="u4",  # its first step: a sparse set
    target="u4",  # its place among the targets: a sparse set
)
MATCH = _record(  # of a term in a passage, by its best variant. All are 0 if it has none.
    weight="f4",
    fit="f4",
    frequency="f4",  # of all its variants, in the whole document
    row="u4",  # the posting
    segments="i8",
)
NAMING = _record(next="u4", slot="u4", row="u4", passage="u4", weight="f4")  # a mention of a name
LEADER = _record(serial="i8", merit="i8", document="i8")  # the best of a group of copies
TARGET = _record(
    passage="u4",
    link="i4",  # the head of its list of links
    ties="f8",  # the confidence of all links to it, each times its entity's idf
    names_it="f8",  # how surely the path's last passage names this one
    named_by_it="f8",  # and the reverse
)
LINK = _record(
    next="i4",  # -1 at the end
    target="u4",
    out="u4",  # the two mentions, of one entity, that make the link
    into="u4",
    relation="i4",
    is_typed="?",  # whether it is a stated relation between the two documents themselves
    priority="f8",
)
STEP = _record(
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
    new_in_sentence="f8",  # the share of the terms that its best sentence adds to the path's
    sentence="i8",  # the passage's best sentence for this question, with `ABOVE_TEXT`
)
TALLY = _record(  # beside a step, while a profile is weighed
    total="f8",  # the score of the path that ends here
    own="f8",  # what its passage earns by itself
    score="f8",  # its document's score on the best path through here
    leaf="u4",  # where that path ends
    first="u4",  # the first step with the same document
    best="u4",  # on that first step: the document's best step
    path="i8",  # the step's position in `Found.steps`; or -1
)
