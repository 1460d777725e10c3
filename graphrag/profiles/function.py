"""The user's own retriever: `build(documents, **options)` gives `search(text, k)`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from graphrag.hashing import hash_value
from graphrag.model import Query
from graphrag.parallel import with_progress
from graphrag.profiles.options import hash_named_paths
from graphrag.profiles.protocol import Ranking, Retriever
from graphrag.profiles.shards import Runner, Search, Shard, in_parallel, search_shard
from graphrag.profiles.user_code import UserFunction

if TYPE_CHECKING:
    from graphrag.profiles.task import Results, Task

ASKED_HITS = 100
"""`k`, unless top-k is more or the corpus smaller. Chunks and fusion need more than top-k, and
asking for the same each time means that neither makes a profile run again."""


class PythonObject:
    """A `build` that a program hands over, in place of a `UserFunction`."""

    def __init__(self, build: Callable[..., Search]) -> None:
        self._build = build
        self.label = self.fingerprint = str(id(build))  # tells objects apart within one call only

    def loaded(self) -> AbstractContextManager[Callable[..., Search]]:
        return nullcontext(self._build)


class FunctionRetriever(Retriever):
    is_live = True

    def __init__(
        self,
        name: str,
        path: str | None,
        build: UserFunction | PythonObject,
        options: Mapping[str, Any],
        parallel: bool = False,
    ) -> None:
        self.name, self.path, self.kind = name, path, f"function {build.label}"
        described = _with_text_keys(options) if path else repr(options)  # Python's may be anything
        self.fingerprint = hash_value([build.fingerprint, described])
        self._build, self._options, self._parallel = build, options, parallel

    def outside_inputs(self) -> list[str]:
        """Its code, and the files and folders that its options name."""
        return [self._build.fingerprint, *hash_named_paths(self._options, self.path)]

    def retrieve(self, task: Task) -> Results:
        """If it may run in parallel, so do all the task's others that may."""
        group = [self]
        if self._parallel:
            group = [r for r in task.retrievers if isinstance(r, FunctionRetriever) and r._parallel]
        answers = [_Answers(retriever, task) for retriever in group]
        if waiting := [own for own in answers if own.unasked]:
            with in_parallel(task.scheduler) if self._parallel else nullcontext((map, 1)) as pool:
                _ask(waiting, *pool)
        for own in answers:
            own.deliver()
        return task.results(self)

    def shard(self, task: Task, queries: list[Query]) -> Shard:
        k = max(task.top_k + 1, ASKED_HITS)
        return Shard(self.name, self._build, self._options, task.collection, queries, k, task.top_k)


class _Answers:
    """One function's rankings for a task: those that are stored, and those still to ask for."""

    def __init__(self, retriever: FunctionRetriever, task: Task) -> None:
        self._retriever, self._task, self._key = retriever, task, ""
        self._known: dict[str, Ranking] = {}
        # Only a profile's file shows whether it has been edited since its results were stored.
        self._store = task.store if retriever.path else None
        if self._store:
            corpus = task.collection and task.collection.fingerprint
            inputs = retriever.fingerprint, retriever.outside_inputs(), corpus, task.top_k
            self._key = hash_value(inputs)
            self._known = self._store.load(self._key)
        by_text = {query.query: query for query in task.queries}
        self.unasked = [query for text, query in by_text.items() if text not in self._known]

    def shards(self, most: int) -> list[Shard]:
        size = math.ceil(len(self.unasked) / most)
        starts = range(0, len(self.unasked), size)
        return [self._retriever.shard(self._task, self.unasked[at : at + size]) for at in starts]

    def add(self, rankings: Iterable[Ranking]) -> None:
        self._known.update(zip((query.query for query in self.unasked), rankings, strict=True))
        if self._store:
            self._store.save(self._key, self._known)

    def deliver(self) -> None:
        task, depth = self._task, self._task.depth(self._retriever)
        pages = [task.pages.roll_up(self._known[query.query], depth) for query in task.queries]
        task.deliver(self._retriever, task.noting_gaps(task.tabulate(pages)))


def _with_text_keys(value: Any) -> Any:
    """YAML's keys may be numbers, which JSON's, and so a hash's, may not."""
    if isinstance(value, Mapping):
        return {str(key): _with_text_keys(item) for key, item in value.items()}
    return list(map(_with_text_keys, value)) if isinstance(value, list) else value


def _ask(waiting: list[_Answers], run: Runner, workers: int) -> None:
    """Each shard calls `build`, so a profile is split only where workers would stand idle."""
    shards = [own.shards(max(workers // len(waiting), 1)) for own in waiting]
    found = iter(run(search_shard, list(chain.from_iterable(shards))))
    for own, parts in with_progress(zip(waiting, shards, strict=True), len(waiting), "Profiles"):
        own.add(chain.from_iterable(islice(found, len(parts))))
