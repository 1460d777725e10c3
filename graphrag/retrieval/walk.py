"""The second half of a search: candidate paths of up to four documents, as a tree of steps.

Nothing here depends on a profile's weights. A fixed guide decides which paths are worth
extending, so one walk serves every profile.
"""

from graphrag.retrieval.kernels import helper, inlined, offer
from graphrag.retrieval.layout import LONGEST_PATH, Array, Lookup, Work
from graphrag.retrieval.steps import (
    MENTIONS,
    SHARES,
    TITLE,
    add_coverage,
    add_edge,
    add_link,
    describe,
    firmness,
    share_near,
)

FEWEST_STARTS = 24
BEAM = (8, 4, 2)
"""How many paths of one, two and three documents are extended,"""
MARGINS = (0.45, 0.15, 0.05)
"""if their guide is this close to the best one's,"""
UNLINKED = (6, 3, 3)
"""each to how many of the best starts, linked or not (a comparison has no link),"""
LINKED = (14, 8, 4)
"""and to how many other linked passages."""
LONGER_STEPS = sum(b * (u + n) for b, u, n in zip(BEAM, UNLINKED, LINKED, strict=True))
MOST_PARTNERS = 64
"""An entity in more passages than this leads only to those that it stands for."""
FEW_PARTNERS = 8
"""One in more than this leads to a passage that merely holds it only if a term matches too."""
MOST_LINKS = 4096


@inlined
def walk(index: Lookup, work: Work) -> None:
    """Fill `work.steps`, and their signals, from the starts that matching chose."""
    question = work.question[0]
    level = question.steps = 0
    for depth in range(LONGEST_PATH):
        width = 0 if depth else 1
        for at in range(level, question.steps):
            width = offer(work.beam, width, BEAM[depth - 1], 1.0 * work.steps[at].guide, at)
        level = question.steps
        for at in range(width):
            if depth and work.beam[at].value < work.beam[0].value - MARGINS[depth - 1]:
                break
            _extend(index, work, work.beam[at].item if depth else -1, depth)


@inlined
def _extend(index: Lookup, work: Work, parent: int, depth: int) -> None:
    """Add the steps that may follow `parent`."""
    question = work.question[0]
    question.links = chosen = 0
    starts = question.starts
    _cover(work, parent)
    if depth:
        starts = starts if starts < UNLINKED[depth - 1] else UNLINKED[depth - 1]
        _find_links(index, work, parent)
        chosen = _choose_links(work, starts, work.partners[: LINKED[depth - 1]])

    for at in range(starts + chosen):
        if at < starts:
            number = work.starts[at].item
            link = _link_to(work.passages, work.links, question.links, number)
        else:
            link = work.partners[at - starts].item
            number = work.links[link].passage
        if _is_on_path(index.owners[number], work.steps, parent):
            continue
        step, signals, passage = (
            work.steps[question.steps],
            work.signals[question.steps],
            work.passages[number],
        )
        if passage.step < question.steps and work.steps[passage.step].passage == number:
            work.steps[question.steps] = work.steps[passage.step]
            work.signals[question.steps] = work.signals[passage.step]
        else:
            step.passage, step.document, passage.step = number, index.owners[number], question.steps
            describe(index, work, step, signals)
        step.parent = parent
        add_coverage(work, step, signals, depth)
        add_edge(index, work, step, signals)
        if link >= 0:
            add_link(index, work, step, signals, work.links[link])
        elif depth:
            step.via = -1
        step.guide += work.steps[parent].guide if depth else 0.0
        question.steps += 1


@helper
def _cover(work: Work, last: int) -> None:
    """Note in the slots what the path that ends at `last` holds of the question."""
    question = work.question[0]
    for at in range(question.slots):
        slot = work.slots[at]
        slot.covered, slot.in_sentence = 0.0, False
    while last >= 0:
        step = work.steps[last]
        for at in (work.passages[step.passage].term, work.passages[step.passage].name):
            while at:
                match = work.matches[at]
                slot = work.slots[match.slot]
                slot.covered = max(1.0 * slot.covered, 1.0 * match.weight)
                slot.in_sentence |= match.segments & step.sentence != 0
                at = match.next
        last = step.parent


@helper
def _find_links(index: Lookup, work: Work, parent: int) -> None:
    """Each passage's best link from the path's end: one for each type of stated relation."""
    question, step, links = work.question[0], work.steps[parent], work.links
    for at in range(index.passage_starts[step.passage], index.passage_starts[step.passage + 1]):
        out = index.mentions[index.by_passage[at]]
        entity = index.entities[out.name]
        size = entity.stop - entity.start
        if size == 1 or (step.parent >= 0 and out.name == step.via):
            continue
        has_home = index.mentions[entity.start].subject >= 0.9
        relevance = 1 + share_near(work, step.passage, out.segments & ~TITLE)
        for row in range(entity.start, min(entity.stop, entity.start + MOST_PARTNERS)):
            into = index.mentions[row]
            relation = out.relation or into.relation
            if into.subject == 0:
                if size > MOST_PARTNERS:
                    break
                if size > FEW_PARTNERS and not relation and not work.passages[into.passage].term:
                    continue
            # A relation to an entity that has its own passage leads there, not to other holders.
            is_direct = out.subject + into.subject >= 0.5
            if not is_direct and (relation == MENTIONS or has_home):
                relation = SHARES
            pull = entity.rarity * (0.6 + 0.3 * out.subject)
            pull += into.subject * (1 - out.subject) * (0.4 + 0.5 * entity.rarity)
            promise = firmness(out, into, entity, work.asked[out.name]) * pull * relevance
            promise *= 1.25 if relation > SHARES else 1.0
            if promise < 0.02 or into.document == step.document:
                continue
            known = _link_to(work.passages, links, question.links, into.passage)
            rival = links[known].relation if known >= 0 else relation
            if known < 0 or (is_direct and rival != relation > SHARES):
                if question.links == len(links):
                    return
                known = work.passages[into.passage].link = question.links
                question.links += 1
            elif promise <= links[known].promise or rival > SHARES >= relation:
                continue
            link = links[known]
            link.passage, link.out, link.into = into.passage, index.by_passage[at], row
            link.relation, link.promise = relation, promise


@helper
def _choose_links(work: Work, starts: int, partners: Array) -> int:
    """Fill `partners` with the links that promise most, bar those to the first `starts` starts."""
    question, count = work.question[0], 0
    for at in range(question.links):
        link = work.links[at]
        passage = work.passages[link.passage]
        promise = 0.5 * link.promise + 0.3 * passage.named
        promise += 0.5 * work.meaning[link.passage] if len(work.meaning) else 0.0
        floor = partners[count - 1].value if count == len(partners) else -9.0
        if promise + 1.2 * passage.words * question.per_word < floor:
            continue
        words, next_match = 0.2 * passage.words, passage.term
        while next_match:
            match = work.matches[next_match]
            words += max(0.0, 1.0 * match.weight - work.slots[match.slot].covered)
            next_match = match.next
        taken = False
        for start in range(starts):
            taken |= work.starts[start].item == link.passage and passage.link == at
        if not taken:
            count = offer(partners, count, len(partners), promise + words * question.per_word, at)
    return count


@helper
def _link_to(passages: Array, links: Array, count: int, number: int) -> int:
    at = passages[number].link
    return at if at < count and links[at].passage == number else -1


@helper
def _is_on_path(document: int, steps: Array, last: int) -> bool:
    while last >= 0 and steps[last].document != document:
        last = steps[last].parent
    return last >= 0
