"""Running the compiled search over a shard of questions: match, walk, rank."""

from collections.abc import Iterator

import numpy as np

from graphrag.index.arrays import Floats, Ints, Records, offsets
from graphrag.index.tables import Tables
from graphrag.retrieval import layout
from graphrag.retrieval.kernels import kernel
from graphrag.retrieval.layout import LONGEST_PATH, Array, Found, Lookup, Scales, Work
from graphrag.retrieval.links import MOST_LINKS
from graphrag.retrieval.matching import choose_starts, forget, match_names, match_terms
from graphrag.retrieval.questions import Questions
from graphrag.retrieval.ranking import rank
from graphrag.retrieval.signals import SIGNALS
from graphrag.retrieval.walk import BEAM, FEWEST_STARTS, LINKED, LONGER_STEPS, walk
from graphrag.retrieval.weights import BY_GROUP, BY_SIGNAL, Weights


class Engine:
    """The scratch space for some questions. One thread may use it at a time."""

    def __init__(
        self, tables: Tables, questions: Questions, meanings: Floats, weights: Weights, top_k: int
    ) -> None:
        """`meanings` has a row for each question: its similarity to each passage, or nothing."""
        graph, passages = tables.graph, len(tables.owners)
        starts = max(FEWEST_STARTS, top_k)
        steps = starts + LONGER_STEPS
        named = graph.entities.take(questions.names["entity"])
        matches = _most(questions.terms, questions.term_starts) + _most(
            named, questions.name_starts
        )
        slots = np.diff(questions.term_starts + questions.name_starts).max(initial=0)
        arrays = tables.postings.rows, graph.entities, graph.mentions, graph.by_passage
        self._index = Lookup(*map(_read_only, (*arrays, graph.passage_starts, tables.owners)))
        self._questions, self._meanings = questions, meanings
        self._work = Work(
            question=np.zeros(1, layout.QUESTION),
            slots=np.zeros(slots, layout.SLOT),
            passages=np.zeros(passages, layout.PASSAGE),
            touched=np.empty(passages + 1, np.int32),
            matches=np.zeros(matches + 1, layout.MATCH),
            asked=np.zeros(len(graph.entities), np.float32),
            starts=np.empty(starts, layout.OFFER),
            links=np.empty(MOST_LINKS, layout.LINK),
            beam=np.empty(max(BEAM), layout.OFFER),
            partners=np.empty(max(LINKED), layout.OFFER),
            steps=np.empty(steps, layout.STEP),
            signals=np.empty(steps, BY_SIGNAL),
            meaning=np.empty(meanings.shape[1], np.float32),
        )
        self._scales = Scales(
            signals=self._work.signals.view(BY_GROUP),
            weights=weights.signals,
            relation_weights=weights.relations,
            tallies=np.empty(steps, layout.TALLY),
            first_steps=np.zeros(tables.ids.size, np.int32),
            best=np.empty(top_k, layout.OFFER),
        )

    def search(self, first: int = 0, stop: int | None = None) -> Found:
        """The hits of the questions from `first` up to `stop`, for each profile."""
        count = len(self._meanings[first:stop])
        profiles, top_k = len(self._scales.weights) - 1, len(self._scales.best)
        hits = layout.no_hits(profiles, count, top_k)
        room = count * min(profiles * top_k, len(self._work.steps))
        found = Found(hits, np.empty((room, LONGEST_PATH, 3), np.int32))
        listed = _search(
            self._index, self._questions, self._meanings, first, self._work, self._scales, found
        )
        return Found(hits, found.paths[:listed])

    def candidates(self) -> Iterator[tuple[Records, Floats]]:
        """Each question's steps, and a row of `SIGNALS` for each step."""
        for number in range(len(self._meanings)):
            self.search(number, number + 1)
            count = self._work.question[0]["steps"]
            signals = self._work.signals[:count].view(np.float32).reshape(-1, len(SIGNALS))
            yield self._work.steps[:count].copy(), signals.copy()


@kernel
def _search(
    index: Lookup,
    questions: Questions,
    meanings: Array,
    first: int,
    work: Work,
    scales: Scales,
    found: Found,
) -> int:
    listed = 0
    for number in range(first, first + found.hits.shape[1]):
        terms = questions.terms[questions.term_starts[number] : questions.term_starts[number + 1]]
        names = questions.names[questions.name_starts[number] : questions.name_starts[number + 1]]
        for at in range(len(work.meaning)):
            work.meaning[at] = meanings[number, at]
        match_terms(index, work, terms)
        match_names(index, work, names)
        choose_starts(index, work)
        walk(index, work)
        listed = rank(work.steps[: work.question[0].steps], scales, found, number - first, listed)
        forget(work, names)
    return listed


def _most(lists: Records, starts: Ints) -> int:
    """The most rows that the lists of any one question hold."""
    return int(np.diff(offsets(lists["stop"] - lists["start"])[starts]).max(initial=0))


def _read_only(array: Array) -> Array:
    """As a memory-mapped array is, so that one compiled loop serves both."""
    view = array.view()
    view.flags.writeable = False
    return view
