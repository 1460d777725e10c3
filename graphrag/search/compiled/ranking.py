"""Weighing one question's candidate paths by each profile: every document takes its best path."""

from graphrag.search.compiled.record_types import ABOVE_TEXT, FIRST_SENTENCE
from graphrag.search.compiled.scratch import Lookup, Work
from graphrag.search.compiled.top_k import entry, item_of, push_top_k, sort_top_k
from graphrag.search.weights import Weights
from graphrag.text.compiled.jit import Array, helper, signed


@helper
def rank(
    index: Lookup, work: Work, weights: Weights, hits: Array, paths: Array, listed: int
) -> int:
    """Write each profile's hits. `listed` steps are in `paths` already; return the new count."""
    steps, tallies, best = work.steps[: work.question[0].steps], work.tallies, work.best
    for at in range(len(steps)):
        first = signed(work.first_steps[steps[at].document])
        if first >= at or steps[first].document != steps[at].document:
            first = work.first_steps[steps[at].document] = at
        tallies[at].first, tallies[at].path = first, -1

    baseline = len(hits)
    for profile in range(baseline):
        _tally(steps, work.groups, weights.signals[profile], weights.relations[profile], tallies)
        count = 0
        for at in range(len(steps)):
            if tallies[at].first == at:
                # As in trec_eval, scores compare in 32 bits, and ids break ties.
                document = entry(tallies[tallies[at].best].score, steps[at].document)
                count = push_top_k(best, count, len(best), document)
        sort_top_k(best, count)
        for place in range(count, len(best)):
            hits[profile, place].document = hits[profile, place].path = -1
        for place in range(count):
            hit = hits[profile, place]
            held = tallies[work.first_steps[item_of(best[place])]].best
            leaf = tallies[held].leaf
            listed = _list_path(work, index.mentions, leaf, paths, listed)
            hit.document, hit.score = steps[held].document, tallies[held].score
            hit.path, hit.passage = tallies[leaf].path, steps[held].passage
            hit.sentence = max(_first_sentence(steps[held].sentence), 0)
            _split(work, weights, profile, held, hit.parts)
            _split(work, weights, baseline, held, hit.baseline_parts)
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
def _split(work: Work, all_weights: Weights, profile: int, held: int, parts: Array) -> None:
    """The three parts of the document at step `held`, on its best path."""
    weights, relations = all_weights.signals[profile], all_weights.relations[profile]
    edge, coverage = _own_parts(work.groups[held], weights)
    path, at = 0.0, signed(work.tallies[held].leaf)
    while at >= 0:
        more = _step_parts(work.steps[at], work.groups[at], weights, relations)
        edge, path, coverage = edge + more[0], path + more[1], coverage + more[2]
        at = work.steps[at].parent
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
def _list_path(work: Work, mentions: Array, leaf: int, paths: Array, listed: int) -> int:
    """List those of the path's steps that are not yet listed, each after its parent."""
    steps, tallies = work.steps, work.tallies
    while tallies[leaf].path < 0:
        at = signed(leaf)
        while steps[at].parent >= 0 and tallies[steps[at].parent].path < 0:
            at = steps[at].parent
        step, row = steps[at], paths[listed]
        tallies[at].path, listed = listed, listed + 1
        row.parent = tallies[step.parent].path if step.parent >= 0 else -1
        row.passage, row.via, row.relation = step.passage, step.via, step.relation
        row.tie_passage, row.tie_sentence = step.passage, -1
        if step.tie >= 0:
            tie = mentions[step.tie]
            holder = step if tie.passage == step.passage else steps[step.parent]
            in_text = tie.segments & ~ABOVE_TEXT
            row.tie_passage = tie.passage
            row.tie_sentence = _first_sentence(in_text & holder.sentence or in_text)
    return listed


@helper
def _first_sentence(segments: int) -> int:
    """The number of the first of these segments that is in the text, or -1."""
    segments, number = segments // FIRST_SENTENCE, 0
    while segments and not segments & 1:
        segments, number = segments >> 1, number + 1
    return number if segments else -1
