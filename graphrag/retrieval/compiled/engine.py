"""Running the compiled search over a shard of questions: match, walk, rank."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from graphrag.index.arrays import Bools, Floats, Ints, Records, offsets
from graphrag.index.latent_topics import DIMENSIONS
from graphrag.index.loops.jit import Array, kernel
from graphrag.index.tables import Tables
from graphrag.retrieval import constants
from graphrag.retrieval.compiled import scratch
from graphrag.retrieval.compiled.matching import clear, find_topic, match_names, match_terms
from graphrag.retrieval.compiled.ranking import rank
from graphrag.retrieval.compiled.scratch import Lookup, Weighing, Work
from graphrag.retrieval.compiled.starts import choose_starts
from graphrag.retrieval.compiled.walk import walk
from graphrag.retrieval.found import PATH_STEP, Found, no_hits
from graphrag.retrieval.questions import Questions
from graphrag.retrieval.signals import SIGNALS
from graphrag.retrieval.weights import BY_GROUP, BY_SIGNAL, Weights

_LATER_STEPS = int(
    np.dot(constants.BEAM_WIDTHS, np.add(constants.UNLINKED_STEPS, constants.LINKED_STEPS))
)


class Engine:
    """The scratch space for some questions. One thread may use it at a time."""

    def __init__(
        self,
        tables: Tables,
        questions: Questions,
        meanings: Floats,
        weights: Weights,
        top_k: int,
        allowed: Bools,
    ) -> None:
        """`meanings` has a row for each question: its similarity to each passage, or nothing."""
        graph, postings, passages = tables.graph, tables.postings, len(tables.passages)
        starts = max(constants.STARTS, top_k)
        steps = starts + _LATER_STEPS
        arrays = (
            *(postings.starts, postings.rows, postings.position_starts, postings.positions),
            *(graph.entities, graph.mentions, graph.by_passage, graph.passage_starts),
            *(tables.passages, *tables.topics, allowed),
        )
        self._index = Lookup(*map(_read_only, arrays))
        self._questions, self._meanings = questions, meanings
        slots = np.diff(questions.term_starts + questions.name_starts).max(initial=0)
        self._work = Work(
            question=np.zeros(1, scratch.QUESTION),
            slots=np.zeros(slots, scratch.SLOT),
            passages=np.zeros(passages, scratch.PASSAGE),
            touched=np.empty(passages + 1, np.int32),
            matches=np.empty(_most_matches(tables, questions) + 1, scratch.MATCH),
            asked=np.zeros(len(graph.entities), np.float32),
            topic=np.zeros(DIMENSIONS),
            leaders=np.zeros(len(tables.copy_groups), scratch.LEADER),
            starts=np.empty(starts, scratch.RANKED),
            targets=np.empty(constants.MOST_LINKS, scratch.TARGET),
            links=np.empty(constants.MOST_LINKS, scratch.LINK),
            beam=np.zeros(max(constants.BEAM_WIDTHS), scratch.RANKED),
            partners=np.empty(max(constants.LINKED_STEPS), scratch.RANKED),
            steps=np.empty(steps, scratch.STEP),
            signals=np.zeros(steps, BY_SIGNAL),
            meaning=np.empty(meanings.shape[1], np.float32),
        )
        self._work.matches[0] = 0  # ends every list, and matches nothing
        self._weighing = Weighing(
            signals=self._work.signals.view(BY_GROUP),
            weights=weights.signals,
            relation_weights=weights.relations,
            tallies=np.empty(steps, scratch.TALLY),
            first_steps=np.zeros(tables.ids.size, np.int32),
            best=np.empty(top_k, scratch.RANKED),
        )

    def search(self, first: int = 0, stop: int | None = None) -> Found:
        """The hits of the questions from `first` up to `stop`, for each profile."""
        count = len(self._meanings[first:stop])
        profiles, top_k = len(self._weighing.weights) - 1, len(self._weighing.best)
        room = count * min(profiles * top_k, len(self._work.steps))
        hits, paths = (
            no_hits(profiles, count, top_k),
            np.zeros((room, constants.LONGEST_PATH), PATH_STEP),
        )
        listed = _search(
            self._index,
            self._questions,
            self._meanings,
            first,
            self._work,
            self._weighing,
            Found(hits, paths),
        )
        return Found(hits, paths[:listed])

    def candidates(self) -> Iterator[tuple[Records, Floats]]:
        """Each question's steps, and a row of `SIGNALS` for each step."""
        for number in range(len(self._meanings)):
            self.search(number, number + 1)
            count = self._work.question[0]["steps"]
            signals = self._work.signals[:count].view(np.float32).reshape(-1, len(SIGNALS))
            yield self._work.steps[:count].copy(), signals.copy()


@partial(kernel, sources=("index", "retrieval/compiled", "retrieval/constants.py"))
def _search(
    index: Lookup,
    questions: Questions,
    meanings: Array,
    first: int,
    work: Work,
    weighing: Weighing,
    found: Found,
) -> int:
    listed = 0
    for number in range(first, first + found.hits.shape[1]):
        terms = questions.terms[questions.term_starts[number] : questions.term_starts[number + 1]]
        names = questions.names[questions.name_starts[number] : questions.name_starts[number + 1]]
        for at in range(len(work.meaning)):
            work.meaning[at] = meanings[number, at]
        match_terms(index, work, terms, questions.variants)
        find_topic(index, work.topic, terms, questions.variants)
        match_names(index, work, names)
        choose_starts(index, work)
        walk(index, work)
        steps = work.steps[: work.question[0].steps]
        listed = rank(steps, index.mentions, weighing, found, number - first, listed)
        clear(work, names)
    return listed


def _most_matches(tables: Tables, questions: Questions) -> int:
    """The most postings and mentions that any one question reads."""
    starts, terms = tables.postings.starts, questions.variants["term"]
    named = tables.graph.entities.take(questions.names["entity"])
    first_variants: Ints = np.append(questions.terms["first"], len(terms))[questions.term_starts]
    postings = offsets(starts[terms + 1] - starts[terms])[first_variants]
    mentions = offsets(named["stop"] - named["start"])[questions.name_starts]
    return int(np.diff(postings + mentions).max(initial=0))


def _read_only(array: Array) -> Array:
    """As a memory-mapped array is, so that one compiled loop serves both."""
    view = array.view()
    view.flags.writeable = False
    return view
