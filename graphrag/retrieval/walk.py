"""The second half of a search: candidate paths of up to four documents, as a tree of steps.

Nothing here depends on a profile's weights. A fixed guide decides which paths are worth
extending, so one walk serves every profile.
"""

from graphrag.retrieval.kernels import helper, inlined, offer
from graphrag.retrieval.layout import LONGEST_PATH, Array, Lookup, Work
from graphrag.retrieval.links import choose_links, find_links, link_to
from graphrag.retrieval.steps import add_coverage, add_edge, add_link, describe

FEWEST_STARTS = 24
BEAM = (8, 4, 2)
"""How many paths of one, two and three documents are extended,"""
MARGINS = (0.45, 0.15, 0.05)
"""if their guide is this close to the best one's (beside an encoder, that saving is too small),"""
UNLINKED = (6, 3, 3)
"""each to how many of the best starts, linked or not (a comparison has no link),"""
LINKED = (14, 8, 4)
"""and to how many other linked passages."""
LONGER_STEPS = sum(b * (u + n) for b, u, n in zip(BEAM, UNLINKED, LINKED, strict=True))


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
            behind = work.beam[0].value - work.beam[at].value
            if depth and behind > MARGINS[depth - 1] and not len(work.meaning):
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
        starts = min(starts, UNLINKED[depth - 1])
        find_links(index, work, parent)
        chosen = choose_links(work, starts, work.partners[: LINKED[depth - 1]])

    for at in range(starts + chosen):
        if at < starts:
            number = work.starts[at].item
            link = link_to(work.passages, work.links, question.links, number)
        else:
            link = work.partners[at - starts].item
            number = work.links[link].passage
        if _is_on_path(index.owners[number], work.steps, parent):
            continue
        step, signals = work.steps[question.steps], work.signals[question.steps]
        passage = work.passages[number]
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
def _is_on_path(document: int, steps: Array, last: int) -> bool:
    while last >= 0 and steps[last].document != document:
        last = steps[last].parent
    return last >= 0
