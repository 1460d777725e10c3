"""The beam search for candidate paths of up to four documents, and the signals of each step.

The paths form a tree of steps. Nothing here depends on a profile's weights, so one walk serves
every profile. tests/plain_search.py is the same in plain Python.
"""

import math

from graphrag.index.topics import DIMENSIONS, UNIT
from graphrag.jit import Array, helper, prefetch, signed
from graphrag.search import constants
from graphrag.search.buffers import (
    ABOVE_TEXT,
    FIRST_SENTENCE,
    MENTIONS,
    OTHER_NAMES,
    SHARES,
    TITLE,
    Buffers,
    IndexArrays,
)
from graphrag.search.links import choose_links, confidence, find_links, novelty, target_of
from graphrag.search.matching import (
    holds,
    is_copy,
    is_phrase,
    match_terms,
    naming,
    row_of,
    share_in,
)
from graphrag.search.top_k import entry, item_of, push_top_k, sort_top_k


@helper
def walk(index: IndexArrays, buffers: Buffers) -> None:
    """Fill `buffers.steps`, and their signals, from the starts.

    A chain of names seldom answers a question that has no rare name to start from. Unless the
    documents state relations of their own, only its best start is extended, by one step.
    """
    question, beam = buffers.question[0], buffers.beam
    level = question.steps = 0
    is_wide = question.has_rare_name or index.has_stated_relations
    for depth in range(constants.LONGEST_PATH if is_wide else 2):
        width = 0 if depth else 1  # at first there is only the empty path
        for at in range(level, question.steps):
            if buffers.signals[at].copy == 0:
                ranked = entry(_rounded(buffers.steps[at]), at)
                width = push_top_k(beam, width, constants.BEAM_WIDTHS[depth - 1], ranked)
        sort_top_k(beam, width)
        level = question.steps
        for at in range(width if is_wide else min(width, 1)):
            last = item_of(beam[at]) if depth else -1
            if at and not len(buffers.meaning):
                leader, path = buffers.steps[item_of(beam[0])], buffers.steps[last]
                if _rounded(leader) - _rounded(path) > constants.BEAM_MARGINS[depth - 1]:
                    break
            _extend(index, buffers, last, depth)


@helper
def _rounded(step: Array) -> float:
    return round(step.beam_priority / constants.BEAM_GRAIN) * constants.BEAM_GRAIN


@helper
def _extend(index: IndexArrays, buffers: Buffers, parent: int, depth: int) -> None:
    """Add the steps that may follow `parent`."""
    question = buffers.question[0]
    question.targets = question.links = partners = 0
    starts = question.starts
    _cover(buffers, parent)
    if depth:
        starts = min(starts, constants.UNLINKED_STEPS[depth - 1])
        fetch_links(index, buffers.steps[parent].passage)
        find_links(index, buffers, parent)
        partners = choose_links(index, buffers, starts, constants.LINKED_STEPS[depth - 1])

    for at in range(starts if depth else 0, starts + partners):
        fetch_matches(index, buffers, _next_passage(buffers, at, starts))
    for at in range(starts + partners):
        number = _next_passage(buffers, at, starts)
        if at < starts:
            target = target_of(buffers, number)
            link = buffers.targets[target].link if target >= 0 else -1
        else:
            link = item_of(buffers.partners[at - starts])
        document = index.passages[number].document
        if depth and (
            _is_on_path(document, buffers.steps, parent) or is_copy(index.passages[number], buffers)
        ):
            continue
        step, signals = buffers.steps[question.steps], buffers.signals[question.steps]
        passage = buffers.passages[number]
        if passage.step < question.steps and buffers.steps[passage.step].passage == number:
            buffers.steps[question.steps] = buffers.steps[passage.step]
            buffers.signals[question.steps] = buffers.signals[passage.step]
        else:
            step.passage, step.document = number, document
            step.matches = passage.step = question.steps
            match_terms(index, buffers, number, buffers.matches[step.matches])
            describe(index, buffers, step, signals)
        step.parent = parent
        add_coverage(buffers, step, signals, depth)
        add_edge(index, buffers, step, signals)
        if link >= 0:
            add_link(index, buffers, step, signals, buffers.links[link])
        elif depth:
            step.via = step.tie = -1
        step.beam_priority += buffers.steps[parent].beam_priority if depth else 0.0
        question.steps += 1


@helper
def _next_passage(buffers: Buffers, at: int, starts: int) -> int:
    """Of the steps that may follow: first the starts, and then the partners."""
    if at < starts:
        return buffers.starts[at]
    return buffers.targets[buffers.links[item_of(buffers.partners[at - starts])].target].passage


@helper
def _cover(buffers: Buffers, last: int) -> None:
    """Note in the slots what the path that ends at `last` holds of the question."""
    for at in range(buffers.question[0].slots):
        slot = buffers.slots[at]
        slot.covered, slot.in_sentence = 0.0, False
    while last >= 0:
        step = buffers.steps[last]
        for at in range(buffers.question[0].terms):
            slot, match = buffers.slots[at], buffers.matches[step.matches, at]
            slot.covered = max(slot.covered, 1.0 * match.weight)
            slot.in_sentence |= match.segments & step.sentence != 0
        name = buffers.passages[step.passage].name
        while name:
            slot = buffers.slots[buffers.names[name].slot]
            slot.covered = max(slot.covered, 1.0 * buffers.names[name].weight)
            name = buffers.names[name].next
        last = step.parent


@helper
def _is_on_path(document: int, steps: Array, last: int) -> bool:
    while last >= 0 and steps[last].document != document:
        last = steps[last].parent
    return last >= 0


@helper
def fetch_matches(index: IndexArrays, buffers: Buffers, passage: int) -> None:
    """What it takes to describe the passage."""
    prefetch(index.passage_starts, passage)
    prefetch(buffers.passages, passage)
    prefetch(index.document_topics, index.passages[passage].document * DIMENSIONS)
    for at in range(buffers.question[0].variants):
        bitmap = buffers.bitmaps[buffers.variants[at].bitmap]
        row = row_of(bitmap, passage) * holds(bitmap, passage)
        prefetch(index.segments, row)
        prefetch(index.position_starts, row)


@helper
def fetch_links(index: IndexArrays, passage: int) -> None:
    """The passage's mentions, then their entities, then the first other mentions of those."""
    rows = index.by_passage[index.passage_starts[passage] : index.passage_starts[passage + 1]]
    for at in range(len(rows)):
        prefetch(index.mentions, rows[at])
    for at in range(len(rows)):
        prefetch(index.entities, index.mentions[rows[at]].name)
    for at in range(len(rows)):
        first = index.entities[index.mentions[rows[at]].name].start
        prefetch(index.mentions, first)
        prefetch(index.mentions, first + 2)  # in the next cache line


_TOPIC_UNIT = 2**15 - 1  # the length of the question's vector, whose parts are whole numbers


@helper
def describe(index: IndexArrays, buffers: Buffers, step: Array, signals: Array) -> None:
    question, matches = buffers.question[0], buffers.matches[step.matches]
    passage = index.passages[step.passage]
    held, in_title, phrases, document = 0, 0.0, 0.0, 0.0
    for at in range(question.terms):
        slot, match = buffers.slots[at], matches[at]
        held |= match.segments
        in_title += match.fit * (match.segments & TITLE != 0)
        document += slot.idf * match.frequency / (match.frequency + passage.document_norm)
        if slot.reach:
            pair = buffers.slots[at - 1].share + slot.share
            phrases += pair * is_phrase(index, matches[at - 1], match, slot.reach)

    signals.meaning = buffers.meaning[step.passage] if len(buffers.meaning) else 0.0
    signals.phrases = phrases
    signals.title = share_in(buffers, matches, TITLE | OTHER_NAMES)
    signals.whole_title = min(in_title / max(passage.title_length, 1), 1.0) ** 2
    step.sentence = _best_sentence(buffers, matches, held & ~ABOVE_TEXT)
    signals.own_meaning = question.unnamed * signals.meaning
    signals.document = question.unnamed * document * question.per_bm25
    signals.topic = _topic_cosine(index.document_topics, buffers.topic, step.document)
    signals.copy = -1.0 * is_copy(passage, buffers)
    signals.no_text = -1.0 * passage.is_empty


@helper
def _best_sentence(buffers: Buffers, matches: Array, held: int) -> int:
    """Of these segments, the first with the largest share of the terms; with `ABOVE_TEXT`."""
    best, largest = ABOVE_TEXT, -1.0
    while held:
        segment = held & -held  # the lowest
        held ^= segment
        share = share_in(buffers, matches, segment | ABOVE_TEXT)
        if share > largest:
            best, largest = segment | ABOVE_TEXT, share
    return best


@helper
def find_topic(index: IndexArrays, buffers: Buffers, terms: Array, variants: Array) -> None:
    """The sum of the terms' vectors, each by its idf, at a fixed length."""
    total, squares = buffers.topic_sum, 1e-30
    for dimension in range(DIMENSIONS):
        total[dimension] = 0.0
    for slot in range(len(terms)):
        row = index.topic_rows[variants[terms[slot].first].term]
        for dimension in range(DIMENSIONS if row >= 0 else 0):
            total[dimension] += terms[slot].idf * index.term_topics[row * DIMENSIONS + dimension]
    for dimension in range(DIMENSIONS):
        squares += total[dimension] * total[dimension]
    for dimension in range(DIMENSIONS):
        buffers.topic[dimension] = round(total[dimension] * _TOPIC_UNIT / math.sqrt(squares))


@helper
def _topic_cosine(vectors: Array, topic: Array, document: int) -> float:
    """In whole numbers, so that every processor gives the same sum in any order."""
    vector, product = vectors[document * DIMENSIONS : (document + 1) * DIMENSIONS], 0
    for dimension in range(len(vector)):
        product += topic[dimension] * vector[dimension]
    return product / (UNIT * _TOPIC_UNIT)


@helper
def add_coverage(buffers: Buffers, step: Array, signals: Array, depth: int) -> None:
    """What the passage covers of the question and the path did not."""
    question, words, in_sentence = buffers.question[0], 0.0, 0.0
    for at in range(question.terms):
        slot, match = buffers.slots[at], buffers.matches[step.matches, at]
        words += max(0.0, match.weight - slot.covered)
        is_new = (match.segments & step.sentence != 0) & ~slot.in_sentence
        in_sentence += slot.share * match.fit * is_new
    signals.words = words * question.per_bm25
    signals.sentence = in_sentence * question.anchored
    signals.second = -1.0 * (depth == 1)
    signals.third = -1.0 * (depth == 2)
    signals.fourth = -1.0 * (depth == 3)


@helper
def add_edge(index: IndexArrays, buffers: Buffers, step: Array, signals: Array) -> None:
    """The passage's ties to those of the question's entities that the path lacked."""
    step.via = step.tie = step.named_by = -1
    step.edge_relation = MENTIONS
    names = firmest = named = 0.0
    at, counted = signed(buffers.passages[step.passage].name), -1
    while at:
        match = buffers.names[at]
        mention = index.mentions[match.row]
        gain = max(0.0, match.weight - buffers.slots[match.slot].covered)
        names += gain * (match.slot != counted)  # a name has a row for each type of relation
        if gain > firmest:
            firmest, step.edge_relation = gain, mention.relation
            step.via, step.tie = mention.name, match.row
        sure = naming(mention, index.entities[mention.name], buffers.asked[mention.name])
        if sure > named:
            named, step.named_by = sure, mention.name
        at, counted = match.next, match.slot

    named_before, at = 0.0, step.parent
    while at >= 0:
        earlier = buffers.steps[at]
        named_before = max(named_before, 1.0 * buffers.named[earlier.passage])
        named *= earlier.named_by != step.named_by  # a namesake adds nothing
        at = earlier.parent
    step.relation = step.edge_relation
    signals.names, signals.named, signals.both_named = names, named * named, named * named_before
    step.beam_priority = signals.words + constants.STEP_NAMED * named
    step.beam_priority += constants.STEP_MEANING * signals.meaning
    signals.forward = signals.arrival = signals.back = signals.rare = 0.0


@helper
def add_link(
    index: IndexArrays, buffers: Buffers, step: Array, signals: Array, link: Array
) -> None:
    """The strength of the link that the step walks."""
    out, into = index.mentions[link.out], index.mentions[link.into]
    entity, target, question = (
        index.entities[out.name],
        buffers.targets[link.target],
        buffers.question[0],
    )
    trust = question.anchored
    if link.relation <= SHARES:
        trust *= constants.TRUST_BY_PAGE_KIND[index.passages[out.passage].kind]
        trust *= constants.TRUST_BY_PAGE_KIND[index.passages[into.passage].kind]
    sure = trust * confidence(out, into, entity) * novelty(buffers.asked[out.name], link.relation)
    sure *= _against_namesakes(index.mentions, buffers, entity, into, target.ties)
    forward = sure * into.subject * (1 - out.subject) * entity.clarity
    strength = (forward + sure * entity.idf) / 2

    signals.forward = forward * buffers.named[out.passage]
    signals.arrival = strength * (into.segments & (TITLE | FIRST_SENTENCE) != 0)
    signals.back = sure * out.subject
    signals.rare = sure * entity.idf * entity.idf
    signals.both_named = 0.0
    step.via, step.relation = out.name, link.relation
    step.tie = link.into if out.subject > into.subject else link.out
    step.beam_priority += constants.STEP_LINK * link.priority


@helper
def _against_namesakes(
    mentions: Array, buffers: Buffers, entity: Array, into: Array, ties: float
) -> float:
    """Of several documents that bear a name, the one with most in common with the path is meant."""
    if into.subject <= constants.HOME_SUBJECT:
        return 1.0
    most = ties
    for row in range(entity.start, min(entity.stop, entity.start + constants.MOST_PARTNERS)):
        if mentions[row].subject <= constants.HOME_SUBJECT:
            break
        rival = target_of(buffers, mentions[row].passage)
        if rival >= 0 and mentions[row].document != into.document:
            most = max(most, buffers.targets[rival].ties)
    return ties / most
