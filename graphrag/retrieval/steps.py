"""The signals of one step: what a passage adds to the path that it extends."""

import math

from graphrag.retrieval.kernels import helper
from graphrag.retrieval.layout import Array, Lookup, Work
from graphrag.retrieval.matching import distinctness, in_phrase, naming

TITLE, FIRST_SENTENCE = 1, 2  # segments
MENTIONS, SHARES = 0, 1  # positions in `BUILT_IN_RELATIONS`


@helper
def describe(index: Lookup, work: Work, step: Array, signals: Array) -> None:
    """A passage's own signals, which are the same on every path."""
    question, passage, matches = work.question[0], work.passages[step.passage], work.matches
    held, title, phrases = 0, 0.0, 0.0
    at = passage.term
    while at:
        match = matches[at]
        slot = work.slots[match.slot]
        held |= match.segments
        title += slot.share * (match.segments & TITLE)
        phrases += slot.phrase * in_phrase(match, matches[match.next], slot.follows)
        at = match.next

    best_sentence = best_window = title
    step.sentence = TITLE
    held &= ~TITLE
    while held:
        segment = held & -held
        held ^= segment
        sentence, window = segment | TITLE, segment * 7 | TITLE  # it and the next two
        in_sentence = in_window = 0.0
        at = passage.term
        while at:
            match = matches[at]
            in_sentence += work.slots[match.slot].share * (match.segments & sentence != 0)
            in_window += work.slots[match.slot].share * (match.segments & window != 0)
            at = match.next
        if in_sentence > best_sentence:
            best_sentence, step.sentence = in_sentence, sentence
        best_window = max(best_window, in_window)

    names = index.passage_starts[step.passage + 1] - index.passage_starts[step.passage]
    signals.meaning = work.meaning[step.passage] if len(work.meaning) else 0.0
    signals.own_named, signals.title, signals.phrases = passage.named, title, phrases
    signals.own_words = question.unnamed * passage.words * question.per_word
    signals.own_window = question.unnamed * best_window
    signals.own_meaning = question.unnamed * signals.meaning
    signals.breadth = -math.log(1.0 + names) / 4


@helper
def add_coverage(work: Work, step: Array, signals: Array, depth: int) -> None:
    """What the passage covers of the question and the path did not."""
    words = sentence = 0.0
    at = work.passages[step.passage].term
    while at:
        match = work.matches[at]
        slot = work.slots[match.slot]
        words += max(0.0, 1.0 * match.weight - slot.covered)
        sentence += slot.share * ((match.segments & step.sentence != 0) > slot.in_sentence)
        at = match.next
    question = work.question[0]
    signals.words = words * question.per_word
    signals.sentence = sentence * question.anchored
    signals.second, signals.third, signals.fourth = (
        0 - (depth == 1),
        0 - (depth == 2),
        0 - (depth == 3),
    )


@helper
def add_edge(index: Lookup, work: Work, step: Array, signals: Array) -> None:
    """The passage's ties to those of the question's entities that the path lacked."""
    step.via = step.named_by = -1
    step.edge_relation = MENTIONS
    names = firmest = named = 0.0
    at, counted = work.passages[step.passage].name, -1
    while at:
        match = work.matches[at]
        mention = index.mentions[match.detail]
        gain = max(0.0, 1.0 * match.weight - work.slots[match.slot].covered)
        names += gain * (match.slot != counted)  # a name has a row for each type of relation
        if gain > firmest:
            firmest, step.via, step.edge_relation = gain, mention.name, mention.relation
        sure = naming(mention, index.entities[mention.name], work.asked[mention.name])
        if sure > named:
            named, step.named_by = sure, mention.name
        at, counted = match.next, match.slot

    before, at = 0.0, step.parent
    while at >= 0:
        earlier = work.steps[at]
        before = max(before, 1.0 * work.passages[earlier.passage].named)
        named *= earlier.named_by != step.named_by
        at = earlier.parent
    step.relation = step.edge_relation
    signals.names, signals.named, signals.both_named = names, named * named, named * before
    step.guide = signals.words + 0.4 * named + 0.5 * signals.meaning
    signals.forward = signals.lead = signals.arrival = signals.back = 0.0
    signals.rare = signals.context = 0.0


@helper
def firmness(out: Array, into: Array, entity: Array, asked: float) -> float:
    """How sure a link is. A name that is in the question makes a poor bridge."""
    return (
        out.strength
        * into.strength
        * distinctness(entity)
        * (1 - 0.7 * asked if asked < 0.4 else 0.3)
    )


@helper
def share_near(work: Work, passage: int, segments: int) -> float:
    """The share of the question's terms that these segments of a passage hold."""
    share, at = 0.0, work.passages[passage].term
    while at:
        match = work.matches[at]
        share += work.slots[match.slot].share * (match.segments & segments != 0)
        at = match.next
    return share


@helper
def add_link(index: Lookup, work: Work, step: Array, signals: Array, link: Array) -> None:
    """The strength of the link that the step walks."""
    out, into = index.mentions[link.out], index.mentions[link.into]
    entity = index.entities[out.name]
    # Two passages on one topic share names too. If the second only repeats what the first has of
    # the question, and the question names no document to start from, that is no hop.
    question = work.question[0]
    own = work.passages[step.passage].words * question.per_word
    repeated = (own - signals.words) / (own + 0.05)
    trust = question.anchored * (1 - repeated * repeated * question.unnamed)
    sure = trust * firmness(out, into, entity, work.asked[out.name])
    forward = sure * into.subject * (1 - out.subject) * entity.clarity
    strength = (forward + sure * entity.rarity) / 2

    # The terms around the link's two ends. Both lists run from the last term to the first.
    context, here, there = 0.0, work.passages[out.passage].term, work.passages[into.passage].term
    while here or there:
        left, right = work.matches[here], work.matches[there]
        slot = left.slot if left.slot > right.slot else right.slot
        near = False
        if here and left.slot == slot:
            near, here = left.segments & (out.segments | TITLE) != 0, left.next
        if there and right.slot == slot:
            near, there = near or right.segments & (into.segments | TITLE) != 0, right.next
        context += work.slots[slot].share * near

    stated = link.relation > SHARES
    signals.forward = forward * work.passages[out.passage].named
    signals.lead = strength * (stated or out.segments & FIRST_SENTENCE != 0)
    signals.arrival = strength * (into.segments & (TITLE | FIRST_SENTENCE) != 0)
    signals.back = sure * out.subject
    signals.rare = sure * entity.rarity * entity.rarity
    signals.context = context * min(trust, 5 * strength)
    signals.both_named = 0.0
    step.via, step.relation = out.name, link.relation
    step.guide += 0.4 * link.promise
