"""The beam search for candidate paths of up to four documents, which form a tree of steps.

Nothing here depends on a profile's weights, so one walk serves every profile.
"""

from graphrag.search import constants
from graphrag.search.compiled.bm25 import match_terms
from graphrag.search.compiled.links import choose_links, find_links, target_of
from graphrag.search.compiled.lookahead import fetch_links, fetch_matches
from graphrag.search.compiled.own_signals import describe
from graphrag.search.compiled.scratch import Lookup, Work
from graphrag.search.compiled.starts import is_copy
from graphrag.search.compiled.steps import add_coverage, add_edge, add_link
from graphrag.search.compiled.top_k import entry, item_of, push_top_k, sort_top_k
from graphrag.text.compiled.jit import Array, helper, inlined


@inlined
def walk(index: Lookup, work: Work) -> None:
    """Fill `work.steps`, and their signals, from the starts."""
    question, beam = work.question[0], work.beam
    level = question.steps = 0
    for depth in range(constants.LONGEST_PATH):
        width = 0 if depth else 1  # at first there is only the empty path
        for at in range(level, question.steps):
            if work.signals[at].copy == 0:
                ranked = entry(_rounded(work.steps[at]), at)
                width = push_top_k(beam, width, constants.BEAM_WIDTHS[depth - 1], ranked)
        sort_top_k(beam, width)
        level = question.steps
        for at in range(width):
            last = item_of(beam[at]) if depth else -1
            if at and not len(work.meaning):
                leader, path = work.steps[item_of(beam[0])], work.steps[last]
                if _rounded(leader) - _rounded(path) > constants.BEAM_MARGINS[depth - 1]:
                    break
            _extend(index, work, last, depth)


@helper
def _rounded(step: Array) -> float:
    return round(step.beam_priority / constants.BEAM_GRAIN) * constants.BEAM_GRAIN


@inlined
def _extend(index: Lookup, work: Work, parent: int, depth: int) -> None:
    """Add the steps that may follow `parent`."""
    question = work.question[0]
    question.targets = question.links = partners = 0
    starts = question.starts
    _cover(work, parent)
    if depth:
        starts = min(starts, constants.UNLINKED_STEPS[depth - 1])
        fetch_links(index, work.steps[parent].passage)
        find_links(index, work, parent)
        partners = choose_links(index, work, starts, constants.LINKED_STEPS[depth - 1])

    for at in range(starts if depth else 0, starts + partners):
        fetch_matches(index, work, _next_passage(work, at, starts))
    for at in range(starts + partners):
        number = _next_passage(work, at, starts)
        if at < starts:
            target = target_of(work, number)
            link = work.targets[target].link if target >= 0 else -1
        else:
            link = item_of(work.partners[at - starts])
        document = index.passages[number].document
        if depth and (
            _is_on_path(document, work.steps, parent) or is_copy(index.passages[number], work)
        ):
            continue
        step, signals = work.steps[question.steps], work.signals[question.steps]
        passage = work.passages[number]
        if passage.step < question.steps and work.steps[passage.step].passage == number:
            work.steps[question.steps] = work.steps[passage.step]
            work.signals[question.steps] = work.signals[passage.step]
        else:
            step.passage, step.document = number, document
            step.matches = passage.step = question.steps
            match_terms(index, work, number, work.matches[step.matches])
            describe(index, work, step, signals)
        step.parent = parent
        add_coverage(work, step, signals, depth)
        add_edge(index, work, step, signals)
        if link >= 0:
            add_link(index, work, step, signals, work.links[link])
        elif depth:
            step.via = step.tie = -1
        step.beam_priority += work.steps[parent].beam_priority if depth else 0.0
        question.steps += 1


@helper
def _next_passage(work: Work, at: int, starts: int) -> int:
    """Of the steps that may follow: first the starts, and then the partners."""
    if at < starts:
        return work.starts[at]
    return work.targets[work.links[item_of(work.partners[at - starts])].target].passage


@helper
def _cover(work: Work, last: int) -> None:
    """Note in the slots what the path that ends at `last` holds of the question."""
    for at in range(work.question[0].slots):
        slot = work.slots[at]
        slot.covered, slot.in_sentence = 0.0, False
    while last >= 0:
        step = work.steps[last]
        for at in range(work.question[0].terms):
            slot, match = work.slots[at], work.matches[step.matches, at]
            slot.covered = max(slot.covered, 1.0 * match.weight)
            slot.in_sentence |= match.segments & step.sentence != 0
        name = work.passages[step.passage].name
        while name:
            slot = work.slots[work.names[name].slot]
            slot.covered = max(slot.covered, 1.0 * work.names[name].weight)
            name = work.names[name].next
        last = step.parent


@helper
def _is_on_path(document: int, steps: Array, last: int) -> bool:
    while last >= 0 and steps[last].document != document:
        last = steps[last].parent
    return last >= 0
