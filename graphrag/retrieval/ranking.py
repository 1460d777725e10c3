"""Weighing one question's candidate paths by each profile: every document takes its best path."""

import numpy as np

from graphrag.retrieval.kernels import helper, offer
from graphrag.retrieval.layout import LONGEST_PATH, Array, Found, Scales


@helper
def rank(steps: Array, scales: Scales, found: Found, question: int, listed: int) -> int:
    """Write each profile's hits. `listed` paths are in `found` already; return the new count."""
    tallies, best, baseline = scales.tallies, scales.best, len(scales.weights) - 1
    for at in range(len(steps)):
        first = scales.first_steps[steps[at].document]
        if first >= at or steps[first].document != steps[at].document:
            first = scales.first_steps[steps[at].document] = at
        tallies[at].first, tallies[at].path = first, -1

    for profile in range(baseline):
        weights, relations = scales.weights[profile], scales.relation_weights[profile]
        _tally(steps, scales.signals, weights, relations, tallies)
        count = 0
        for at in range(len(steps)):
            if tallies[at].first == at:
                # trec_eval compares scores in 32 bits, and breaks ties by id.
                score = np.float64(np.float32(tallies[tallies[at].best].score))
                count = offer(best, count, len(best), score, steps[at].document)
        for place in range(count):
            hit = found.hits[profile, question, place]
            held = tallies[scales.first_steps[best[place].item]].best
            leaf = tallies[held].leaf
            if tallies[leaf].path < 0:
                _list_path(steps, leaf, found.paths[listed])
                tallies[leaf].path = listed
                listed += 1
            hit.document, hit.score = best[place].item, best[place].value
            hit.path = tallies[leaf].path
            _split(steps, scales, profile, held, leaf, hit.parts)
            _split(steps, scales, baseline, held, leaf, hit.baseline_parts)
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
def _split(steps: Array, scales: Scales, profile: int, held: int, leaf: int, parts: Array) -> None:
    """The three parts of the document at step `held`, on the path that ends at `leaf`."""
    weights, relations = scales.weights[profile], scales.relation_weights[profile]
    edge, coverage = _own_parts(scales.signals[held], weights)
    path = 0.0
    while leaf >= 0:
        more = _step_parts(steps[leaf], scales.signals[leaf], weights, relations)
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
def _list_path(steps: Array, leaf: int, path: Array) -> None:
    length, at = 0, leaf
    while at >= 0:
        length, at = length + 1, steps[at].parent
    at = leaf
    for place in range(LONGEST_PATH - 1, -1, -1):
        path[place, 0] = path[place, 1] = path[place, 2] = -1
        if place < length:
            step = steps[at]
            path[place, 0], path[place, 1], path[place, 2] = step.document, step.via, step.relation
            at = step.parent
