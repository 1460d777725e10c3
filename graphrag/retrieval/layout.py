"""The records and arrays that a search works in."""

from typing import Any, NamedTuple

import numpy as np

Array = Any
"""An array or a record inside a compiled loop, where a record's fields are attributes."""


def _record(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


OFFER = _record(value="f8", item="i8")
QUESTION = _record(
    terms="i8",  # how many it has
    slots="i8",  # terms and names together
    touched="i8",  # how many passages hold any of them
    matches="i8",
    starts="i8",
    links="i8",  # from the path being extended
    steps="i8",
    per_word="f8",  # 1 over the best BM25 score
    unnamed="f8",  # near 1 if it names no document, which is the sign of a single-hop question
    anchored="f8",  # the reverse, from 0.4 to 1: how far its paths are trusted
)
SLOT = _record(  # one of the question's terms or names
    share="f4",
    phrase="f4",  # what it is worth to find this term right after the one before
    follows="i8",
    covered="f4",  # its best weight on the path being extended
    in_sentence="?",  # whether a best sentence on that path holds it
)
PASSAGE = _record(
    term="i4",  # the head of its list of matched terms; 0 for none
    name="i4",  # and of matched names
    words="f4",  # BM25
    named="f4",  # how surely the question names this very passage
    step="i4",  # its first step, provided that the step points back: so nothing needs clearing
    link="i4",  # likewise, its link from the path being extended
)
MATCH = _record(
    next="i4",
    slot="i4",
    weight="f4",
    detail="i4",  # a term's followers, or a name's position in the mentions
    segments="i8",
)
LINK = _record(
    passage="i4",
    out="i4",  # the two mentions, of one entity, that make the link
    into="i4",
    relation="i4",
    promise="f8",
)
STEP = _record(
    passage="i4",
    document="i4",
    parent="i4",  # -1 on a path's first step
    via="i4",  # the entity that leads here, from the step before or else the question; or -1
    relation="i4",  # the type of that tie
    edge_relation="i4",  # the type of the passage's firmest new tie to the question
    named_by="i4",  # the question's entity that the passage stands for; or -1
    guide="f4",  # how promising the path is, whatever the profile
    sentence="i8",  # the passage's best sentence for this question, title included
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
HIT = np.dtype(
    [
        ("document", "i4"),
        ("path", "i4"),
        ("score", "f4"),
        ("parts", "f4", (3,)),
        ("baseline_parts", "f4", (3,)),
    ]
)
LONGEST_PATH = 4


def no_hits(*shape: int) -> Array:
    hits = np.zeros(shape, HIT)
    hits["document"] = hits["path"] = -1
    return hits


class Lookup(NamedTuple):
    """The parts of `Tables` that the loops read."""

    postings: Array
    entities: Array
    mentions: Array
    by_passage: Array
    passage_starts: Array
    owners: Array


class Work(NamedTuple):
    """Scratch space for one question at a time."""

    question: Array
    slots: Array
    passages: Array
    touched: Array
    matches: Array
    asked: Array
    """For each entity, how surely the question names it."""
    starts: Array
    links: Array
    beam: Array
    partners: Array
    steps: Array
    signals: Array
    """Beside `steps`."""
    meaning: Array
    """Each passage's similarity to the question; empty without an encoder."""


class Scales(NamedTuple):
    """What weighing needs. The weights have a row for each profile, and a last for the baseline."""

    signals: Array
    """`Work.signals` again, by group."""
    weights: Array
    relation_weights: Array
    tallies: Array
    first_steps: Array
    """For each document, a step that holds it, provided that the step points back."""
    best: Array


class Found(NamedTuple):
    """The hits of some questions."""

    hits: Array
    """By profile, question and rank. The document is -1 where there is no hit."""
    paths: Array
    """For each path and each of its steps: document, entity and relation, padded with -1."""
