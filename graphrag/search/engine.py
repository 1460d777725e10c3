"""Running the compiled search over a shard of questions: match, walk, and rank.

Ranking weighs a question's candidate paths by each profile, and every document takes its best path.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from graphrag.arrays import Floats, Records
from graphrag.index.corpus import Tables
from graphrag.jit import Array, helper, kernel, signed
from graphrag.search import constants
from graphrag.search.buffers import (
    ABOVE_TEXT,
    FIRST_SENTENCE,
    HIT,
    PATH_STEP,
    SEARCH_CODE,
    Buffers,
    BufferSizes,
    IndexArrays,
    Rankings,
    allocate,
    index_arrays,
)
from graphrag.search.matching import choose_starts, clear_names, match_names, score_passages
from graphrag.search.questions import Questions
from graphrag.search.signals import SIGNALS
from graphrag.search.top_k import entry, item_of, push_top_k, sort_top_k
from graphrag.search.walk import find_topic, walk
from graphrag.search.weights import Job, Weights


class Engine:
    """The search of one index. Threads may share it: each call takes scratch space of its own."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self._index = tables, index_arrays(tables)
        self._spare: list[tuple[BufferSizes, Buffers]] = []

    def search(self, job: Job, questions: Questions, similarities: Floats) -> Rankings:
        """`similarities` has a row for each question, with a value for each passage or none."""
        sizes, buffers = self._buffers(job, questions, similarities)
        found = self._run(buffers, job, questions, similarities, range(len(similarities)))
        self._spare.append((sizes, buffers))
        return found

    def candidates(
        self, job: Job, questions: Questions, similarities: Floats
    ) -> Iterator[tuple[Records, Floats]]:
        """Each question's steps, and a row of `SIGNALS` for each step."""
        _, buffers = self._buffers(job, questions, similarities)
        for number in range(len(similarities)):
            self._run(buffers, job, questions, similarities, range(number, number + 1))
            count = buffers.question[0]["steps"]
            signals = buffers.signals[:count].view(np.float32).reshape(-1, len(SIGNALS))
            yield buffers.steps[:count].copy(), signals.copy()

    def _buffers(
        self, job: Job, questions: Questions, similarities: Floats
    ) -> tuple[BufferSizes, Buffers]:
        sizes = BufferSizes(job.top_k, similarities.shape[1], len(job.allowed), questions.widest)
        try:
            held, buffers = self._spare.pop()
        except IndexError:
            held = None
        if held is None or not held.fits(sizes):
            held, buffers = sizes, allocate(self._tables, sizes)
        buffers.allowed[:] = job.allowed
        return held, buffers

    def _run(
        self, buffers: Buffers, job: Job, questions: Questions, similarities: Floats, chosen: range
    ) -> Rankings:
        profiles = len(job.weights.signals) - 1
        listed = min(profiles * job.top_k * constants.LONGEST_PATH, len(buffers.steps))
        hits = np.zeros((profiles, len(chosen), job.top_k), HIT)
        steps = np.empty(len(chosen) * listed, PATH_STEP)
        asked = questions, similarities, chosen.start
        count = _search(self._index, buffers, *asked, job.weights, hits, steps)
        return Rankings(hits, steps[:count])


@partial(kernel, sources=SEARCH_CODE)
def _search(
    index: IndexArrays,
    buffers: Buffers,
    questions: Questions,
    similarities: Array,
    first: int,
    weights: Weights,
    hits: Array,
    steps: Array,
) -> int:
    listed = 0
    for number in range(first, first + hits.shape[1]):
        terms = questions.terms[questions.term_starts[number] : questions.term_starts[number + 1]]
        names = questions.names[questions.name_starts[number] : questions.name_starts[number + 1]]
        for at in range(len(buffers.meaning)):
            buffers.meaning[at] = similarities[number, at]
        score_passages(index, buffers, terms, questions.variants)
        find_topic(index, buffers, terms, questions.variants)
        match_names(index, buffers, names)
        choose_starts(index, buffers)
        walk(index, buffers)
        listed = rank(index, buffers, weights, hits[:, number - first], steps, listed)
        clear_names(buffers, names)
    return listed


@helper
def rank(
    index: IndexArrays, buffers: Buffers, weights: Weights, hits: Array, paths: Array, listed: int
) -> int:
    """Write each profile's hits. `listed` steps are in `paths` already; return the new count."""
    steps, scores, best = buffers.steps[: buffers.question[0].steps], buffers.scores, buffers.best
    for at in range(len(steps)):
        first = signed(buffers.first_steps[steps[at].document])
        if first >= at or steps[first].document != steps[at].document:
            first = buffers.first_steps[steps[at].document] = at
        scores[at].first, scores[at].path = first, -1

    baseline = len(hits)
    for profile in range(baseline):
        _score_paths(
            steps, buffers.groups, weights.signals[profile], weights.relations[profile], scores
        )
        count = 0
        for at in range(len(steps)):
            if scores[at].first == at:
                # As in trec_eval, scores compare in 32 bits, and ids break ties.
                document = entry(scores[scores[at].best].score, steps[at].document)
                count = push_top_k(best, count, len(best), document)
        sort_top_k(best, count)
        for place in range(count, len(best)):
            hits[profile, place].document = hits[profile, place].path = -1
        for place in range(count):
            hit = hits[profile, place]
            held = scores[buffers.first_steps[item_of(best[place])]].best
            leaf = scores[held].leaf
            listed = _list_path(buffers, index.mentions, leaf, paths, listed)
            hit.document, hit.score = steps[held].document, scores[held].score
            hit.path, hit.passage = scores[leaf].path, steps[held].passage
            hit.sentence = max(_first_sentence(steps[held].sentence), 0)
            _split(buffers, weights, profile, held, hit.parts)
            _split(buffers, weights, baseline, held, hit.baseline_parts)
    return listed


@helper
def _score_paths(
    steps: Array, signals: Array, weights: Array, relations: Array, scores: Array
) -> None:
    """Sum each path from its start, then carry the best end back. A child follows its parent."""
    for at in range(len(steps)):
        step, row = steps[at], scores[at]
        edge, path, coverage = _step_parts(step, signals[at], weights, relations)
        before = scores[step.parent].total if step.parent >= 0 else 0.0
        row.total = edge + path + coverage + before
        row.leaf = row.best = at
        if row.first == at or steps[row.first].passage != step.passage:
            row.own = _dot(signals[at].own, weights.own)
        else:
            row.own = scores[row.first].own
    for at in range(len(steps) - 1, -1, -1):
        row, parent = scores[at], steps[at].parent
        total = scores[row.leaf].total
        row.score = total + row.own
        if parent >= 0 and total > scores[scores[parent].leaf].total:
            scores[parent].leaf = row.leaf
    for at in range(len(steps)):
        first = scores[scores[at].first]
        if scores[at].score > scores[first.best].score:
            first.best = at


@helper
def _split(buffers: Buffers, all_weights: Weights, profile: int, held: int, parts: Array) -> None:
    """The three parts of the document at step `held`, on its best path."""
    weights, relations = all_weights.signals[profile], all_weights.relations[profile]
    edge, path, coverage = 0.0, 0.0, _dot(buffers.groups[held].own, weights.own)
    at = signed(buffers.scores[held].leaf)
    while at >= 0:
        more = _step_parts(buffers.steps[at], buffers.groups[at], weights, relations)
        edge, path, coverage = edge + more[0], path + more[1], coverage + more[2]
        at = buffers.steps[at].parent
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
def _dot(signals: Array, weights: Array) -> float:
    total = 0.0
    for at in range(len(signals)):
        total += signals[at] * weights[at]
    return total


@helper
def _list_path(buffers: Buffers, mentions: Array, leaf: int, paths: Array, listed: int) -> int:
    """List those of the path's steps that are not yet listed, each after its parent."""
    steps, scores = buffers.steps, buffers.scores
    while scores[leaf].path < 0:
        at = signed(leaf)
        while steps[at].parent >= 0 and scores[steps[at].parent].path < 0:
            at = steps[at].parent
        step, row = steps[at], paths[listed]
        scores[at].path, listed = listed, listed + 1
        row.parent = scores[step.parent].path if step.parent >= 0 else -1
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
