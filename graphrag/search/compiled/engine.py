"""Running the compiled search over a shard of questions: match, walk, rank."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from graphrag.arrays import Floats, Records
from graphrag.index.tables import Tables
from graphrag.search import constants
from graphrag.search.compiled.bm25 import score_passages
from graphrag.search.compiled.named import clear_names, match_names
from graphrag.search.compiled.own_signals import find_topic
from graphrag.search.compiled.ranking import rank
from graphrag.search.compiled.scratch import Lookup, Room, Work, allocate, lookup_of
from graphrag.search.compiled.starts import choose_starts
from graphrag.search.compiled.walk import walk
from graphrag.search.found import HIT, PATH_STEP, Found
from graphrag.search.job import Job
from graphrag.search.question_arrays import Questions
from graphrag.search.signals import SIGNALS
from graphrag.search.weights import Weights
from graphrag.text.compiled.jit import Array, kernel


class Engine:
    """The search of one index. Threads may share it: each call takes scratch space of its own."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self._index = tables, lookup_of(tables)
        self._spare: list[tuple[Room, Work]] = []

    def search(self, job: Job, questions: Questions, meanings: Floats) -> Found:
        """`meanings` has a row for each question: its similarity to each passage, or nothing."""
        room, work = self._scratch(job, questions, meanings)
        found = self._run(work, job, questions, meanings, range(len(meanings)))
        self._spare.append((room, work))
        return found

    def candidates(
        self, job: Job, questions: Questions, meanings: Floats
    ) -> Iterator[tuple[Records, Floats]]:
        """Each question's steps, and a row of `SIGNALS` for each step."""
        _, work = self._scratch(job, questions, meanings)
        for number in range(len(meanings)):
            self._run(work, job, questions, meanings, range(number, number + 1))
            count = work.question[0]["steps"]
            signals = work.signals[:count].view(np.float32).reshape(-1, len(SIGNALS))
            yield work.steps[:count].copy(), signals.copy()

    def _scratch(self, job: Job, questions: Questions, meanings: Floats) -> tuple[Room, Work]:
        room = Room(job.top_k, meanings.shape[1], len(job.allowed), questions.widest)
        try:
            held, work = self._spare.pop()
        except IndexError:
            held = None
        if held is None or not held.fits(room):
            held, work = room, allocate(self._tables, room)
        work.allowed[:] = job.allowed
        return held, work

    def _run(
        self, work: Work, job: Job, questions: Questions, meanings: Floats, chosen: range
    ) -> Found:
        profiles = len(job.weights.signals) - 1
        listed = min(profiles * job.top_k * constants.LONGEST_PATH, len(work.steps))
        hits = np.zeros((profiles, len(chosen), job.top_k), HIT)
        steps = np.empty(len(chosen) * listed, PATH_STEP)
        asked = questions, meanings, chosen.start
        count = _search(self._index, work, *asked, job.weights, hits, steps)
        return Found(hits, steps[:count])


@partial(kernel, sources=("text", "index", "search/compiled", "search/constants.py"))
def _search(
    index: Lookup,
    work: Work,
    questions: Questions,
    meanings: Array,
    first: int,
    weights: Weights,
    hits: Array,
    steps: Array,
) -> int:
    listed = 0
    for number in range(first, first + hits.shape[1]):
        terms = questions.terms[questions.term_starts[number] : questions.term_starts[number + 1]]
        names = questions.names[questions.name_starts[number] : questions.name_starts[number + 1]]
        for at in range(len(work.meaning)):
            work.meaning[at] = meanings[number, at]
        score_passages(index, work, terms, questions.variants)
        find_topic(index, work, terms, questions.variants)
        match_names(index, work, names)
        choose_starts(index, work)
        walk(index, work)
        listed = rank(index, work, weights, hits[:, number - first], steps, listed)
        clear_names(work, names)
    return listed
