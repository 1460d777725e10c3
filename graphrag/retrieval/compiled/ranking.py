"""Weighing one question's candidate paths by each profile: every document takes its best path."""

import numpy as np

from graphrag.index.loops.jit import Array, helper
from graphrag.retrieval.compiled.scratch import ABOVE_TEXT, FIRST_SENTENCE, Weighing
from graphrag.retrieval.compiled.top_k import push_top_k, sort_top_k


@helper
def rank(
    steps: Array, mentions: Array, weighing: Weighing, found: Array, question: int, listed: int
) -> int:
    """Write each profile's hits. `listed` paths are in `found` already; return the new count."""
    tallies, best, baseline = weighing.tallies, weighing.best, len(weighing.weights) - 1
    for at in range(len(steps)):
        first = weighing.first_steps[steps[at].document]
        if first >= at or steps[first].document != steps[at].document:
            first = weighing.first_steps[steps[at].document] = at
        tallies[at].first, tallies[at].path = first, -1

    for profile in range(baseline):
        weights, relations = weighing.weights[profile], weighing.relation_weights[profile]
        _tally(steps, weighing.signals, weights, relations, tallies)
        count = 0
        for at in range(len(steps)):
            if tallies[at].first == at:
                # trec_eval compares scores in 32 bits, and breaks ties by id.
                score = np.float64(np.float32(tallies[tallies[at].best].score))
                count = push_top_k(best, count, len(best), score, steps[at].document)
        sort_top_k(best, count)
        for place in range(count):
            hit = found.hits[profile, question, place]
            held = tallies[weighing.first_steps[best[place].item]].best
            leaf = tallies[held].leaf
            if tallies[leaf].path < 0:
                _list_path(steps, mentions, leaf, found.paths[listed])
                tallies[leaf].path = listed
                listed += 1
            hit.document, hit.score = best[place].item, best[place].value
            hit.path, hit.passage = tallies[leaf].path, steps[held].passage
            hit.sentence = max(_first_sentence(steps[held].sentence), 0)
            _split(steps, weighing, profile, held, leaf, hit.parts)
            _split(steps, weighing, baseline, held, leaf, hit.baseline_parts)
    return listed


@helper
def _tally(steps: Array, signals: Array, weights: Array, relations: Array, tallies: Array) -> None:
    """Sum each path from its start, then carry the best end back. A child follows its parent."""
    for at in range(len(steps)):
        step, tally = steps[at], tallies[at]
        edge, path, coverage = _step_parts(step, signals[at], weights, relations)
        before = tallies[step.parent].total if step.parent >= 0 else 0.0
        tally.total = edge + path + coverage + before
        tally.leaf = tally.best = at
        if tally.first == at or steps[tally.first].passage != step.passage:
            edge, coverage = _own_parts(signals[at], weights)
            tally.own = edge + coverage
        else:
            tally.own = tallies[tally.first].own
    for at in range(len(steps) - 1, -1, -1):
        tally, parent = tallies[at], steps[at].parent
        total = tallies[tally.leaf].total
        tally.score = total + tally.own
        if parent >= 0 and total > tallies[tallies[parent].leaf].total:
            tallies[parent].leaf = tally.leaf
    for at in range(len(steps)):
        first = tallies[tallies[at].first]
        if tallies[at].score > tallies[first.best].score:
            first.best = at


@helper
def _split(
    steps: Array, weighing: Weighing, profile: int, held: int, leaf: int, parts: Array
) -> None:
    """The three parts of the document at step `held`, on the path that ends at `leaf`."""
    weights, relations = weighing.weights[profile], weighing.relation_weights[profile]
    edge, coverage = _own_parts(weighing.signals[held], weights)
    path = 0.0
    while leaf >= 0:
        more = _step_parts(steps[leaf], weighing.signals[leaf], weights, relations)
        edge, path, coverage = edge + more[0], path + more[1], coverage + more[2]
        leaf = steps[leaf].parent
    parts[0], parts[1], parts[2] = edge, path, coverage


@helper
def _step_parts(
    step: Array, signals: Array, weights: Array, relations: Array
) -> tuple[float, float, float]:
    return (
        _dot(signals.edge, weights.edge) * relations[step.edge_relation],
        _dot(signals.path, weights.path) * relations[step.relation],
        _dot(signals.coverage, weights.coverage),
    )


@helper
def _own_parts(signals: Array, weights: Array) -> tuple[float, float]:
    edge = _dot(signals.own_edge, weights.own_edge)
    return edge, _dot(signals.own_coverage, weights.own_coverage)


@helper
def _dot(signals: Array, weights: Array) -> float:
    total = 0.0
    for at in range(len(signals)):
        total += signals[at] * weights[at]
    return total


@helper
def _list_path(steps: Array, mentions: Array, leaf: int, path: Array) -> None:
    length, at = 0, leaf
    while at >= 0:
        length, at = length + 1, steps[at].parent
    for place in range(length, len(path)):
        path[place].document = -1
    at = leaf
    for place in range(length - 1, -1, -1):
        step, listed = steps[at], path[place]
        listed.document, listed.passage = step.document, step.passage
        listed.via, listed.relation = step.via, step.relation
        listed.tie_passage, listed.tie_sentence = step.passage, -1
        if step.tie >= 0:
            tie = mentions[step.tie]
            holder = step if tie.passage == step.passage else steps[step.parent]
            in_text = tie.segments & ~ABOVE_TEXT
            listed.tie_passage = tie.passage
            listed.tie_sentence = _first_sentence(in_text & holder.sentence or in_text)
        at = step.parent


@helper
def _first_sentence(segments: int) -> int:
    """The number of the first of these segments that is in the text, or -1."""
    segments, number = segments // FIRST_SENTENCE, 0
    while segments and not segments & 1:
        segments, number = segments >> 1, number + 1
    return number if segments else -1
