"""The signals of one step: what a passage adds to the path that it extends."""

from graphrag.search import constants
from graphrag.search.compiled.links import confidence, novelty, target_of
from graphrag.search.compiled.named import naming
from graphrag.search.compiled.record_types import (
    ABOVE_TEXT,
    FIRST_SENTENCE,
    MENTIONS,
    SHARES,
    TITLE,
)
from graphrag.search.compiled.scratch import Lookup, Work
from graphrag.text.compiled.jit import Array, helper, signed


@helper
def add_coverage(work: Work, step: Array, signals: Array, depth: int) -> None:
    """What the passage covers of the question and the path did not."""
    question, words, step.new_in_sentence = work.question[0], 0.0, 0.0
    for at in range(question.terms):
        slot, match = work.slots[at], work.matches[step.matches, at]
        words += max(0.0, match.weight - slot.covered)
        is_new = (match.segments & step.sentence != 0) & ~slot.in_sentence
        step.new_in_sentence += slot.share * match.fit * is_new
    floor = constants.UNANCHORED_SENTENCE
    signals.words = words * question.per_bm25
    signals.sentence = step.new_in_sentence * (floor + (1 - floor) * question.anchored)
    signals.second = -1.0 * (depth == 1)
    signals.third = -1.0 * (depth == 2)
    signals.fourth = -1.0 * (depth == 3)


@helper
def add_edge(index: Lookup, work: Work, step: Array, signals: Array) -> None:
    """The passage's ties to those of the question's entities that the path lacked."""
    step.via = step.tie = step.named_by = -1
    step.edge_relation = MENTIONS
    names = firmest = named = 0.0
    at, counted = signed(work.passages[step.passage].name), -1
    while at:
        match = work.names[at]
        mention = index.mentions[match.row]
        gain = max(0.0, match.weight - work.slots[match.slot].covered)
        names += gain * (match.slot != counted)  # a name has a row for each type of relation
        if gain > firmest:
            firmest, step.edge_relation = gain, mention.relation
            step.via, step.tie = mention.name, match.row
        sure = naming(mention, index.entities[mention.name], work.asked[mention.name])
        if sure > named:
            named, step.named_by = sure, mention.name
        at, counted = match.next, match.slot

    named_before, at = 0.0, step.parent
    while at >= 0:
        earlier = work.steps[at]
        named_before = max(named_before, 1.0 * work.named[earlier.passage])
        named *= earlier.named_by != step.named_by  # a namesake adds nothing
        at = earlier.parent
    step.relation = step.edge_relation
    signals.names, signals.named, signals.both_named = names, named * named, named * named_before
    step.beam_priority = signals.words + constants.BEAM_NAMED * named
    step.beam_priority += constants.BEAM_MEANING * signals.meaning
    signals.unlinked = -(step.parent >= 0) * (
        1 - min(1.0, constants.COMPARISON * signals.both_named)
    )
    signals.forward = signals.lead = signals.arrival = signals.back = 0.0
    signals.rare = signals.context = signals.mutual = signals.bridge = signals.fresh = 0.0


@helper
def add_link(index: Lookup, work: Work, step: Array, signals: Array, link: Array) -> None:
    """The strength of the link that the step walks."""
    out, into = index.mentions[link.out], index.mentions[link.into]
    entity, target, question = index.entities[out.name], work.targets[link.target], work.question[0]
    # Two passages on one topic share names too. If the second only repeats what the first has of
    # the question, and the question names no document to start from, that is no hop.
    own = work.bm25[step.passage] * question.per_bm25
    repeated = (own - signals.words) / (own + constants.REPETITION_SMOOTHING)
    trust = question.anchored * (1 - repeated * repeated * question.unnamed)
    if link.relation <= SHARES:
        trust *= constants.TRUST_BY_PAGE_KIND[index.passages[out.passage].kind]
        trust *= constants.TRUST_BY_PAGE_KIND[index.passages[into.passage].kind]
    sure = trust * confidence(out, into, entity) * novelty(work.asked[out.name], link.relation)
    sure *= _against_namesakes(index.mentions, work, entity, into, target.ties)
    forward = sure * into.subject * (1 - out.subject) * entity.clarity
    strength = (forward + sure * entity.idf) / 2
    firmness = min(1.0, strength / constants.FULL_STRENGTH)

    signals.forward = forward * work.named[out.passage]
    signals.lead = strength * (link.relation > SHARES or out.segments & FIRST_SENTENCE != 0)
    signals.arrival = strength * (into.segments & (TITLE | FIRST_SENTENCE) != 0)
    signals.back = sure * out.subject
    signals.rare = sure * entity.idf * entity.idf
    signals.mutual = trust * min(target.names_it, target.named_by_it)
    context = _share_around(work, step, out, into)
    signals.context = context * min(trust, firmness)
    signals.bridge = firmness * step.new_in_sentence
    signals.fresh = strength * (1 - repeated) * min(1.0, own / constants.FULL_MATCH)
    signals.both_named = signals.unlinked = 0.0
    step.via, step.relation = out.name, link.relation
    step.tie = link.into if out.subject > into.subject else link.out
    step.beam_priority += constants.BEAM_LINK * link.priority


@helper
def _against_namesakes(
    mentions: Array, work: Work, entity: Array, into: Array, ties: float
) -> float:
    """Of several documents that bear a name, the one with most in common with the path is meant."""
    if into.subject <= constants.HOME_SUBJECT:
        return 1.0
    most = ties
    for row in range(entity.start, min(entity.stop, entity.start + constants.MOST_PARTNERS)):
        if mentions[row].subject <= constants.HOME_SUBJECT:
            break
        rival = target_of(work, mentions[row].passage)
        if rival >= 0 and mentions[row].document != into.document:
            most = max(most, work.targets[rival].ties)
    return ties / most


@helper
def _share_around(work: Work, step: Array, out: Array, into: Array) -> float:
    """The share of the question's terms in the sentences at either end of a link."""
    share, before = 0.0, work.steps[step.parent]
    for at in range(work.question[0].terms):
        here, there = work.matches[before.matches, at], work.matches[step.matches, at]
        share += work.slots[at].share * max(
            here.fit * (here.segments & (out.segments | ABOVE_TEXT) != 0),
            there.fit * (there.segments & (into.segments | ABOVE_TEXT) != 0),
        )
    return share
