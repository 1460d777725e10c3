"""The user's own retriever: `build(documents, **options)` gives `search(text, k)`."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphrag.hashing import hash_files, hash_value
from graphrag.model import Query
from graphrag.retrievers.protocol import Retriever
from graphrag.retrievers.shards import Search, Shard, in_parallel, search_shard
from graphrag.retrievers.user_code import UserFunction
from graphrag.workers import with_progress

if TYPE_CHECKING:
    from graphrag.retrievers.task import Results, Task

ASKED_HITS = 100
"""`k`, unless top-k is more or the corpus smaller. Chunks and fusion need more than top-k, and
asking for the same each time means that neither makes a profile run again."""


class PythonObject:
    """A `build` that a program hands over, in place of a `UserFunction`."""

    files: tuple[Path, ...] = ()

    def __init__(self, build: Callable[..., Search], identity: object) -> None:
        """Profiles with one `identity` are one kind of retriever."""
        self._build = build
        self.label = self.fingerprint = str(id(getattr(identity, "__code__", identity)))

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
        self.fingerprint = hash_value([build.fingerprint, options if path else repr(options)])
        self.code_files = build.files
        self._build, self._options, self._parallel = build, options, parallel

    def outside_inputs(self) -> list[str]:
        """Its code, and any file that an option names, beside the profile or in this folder."""
        folders = [Path(self.path).parent, Path()] if self.path else []
        names = [value for value in self._options.values() if isinstance(value, str)]
        files = (folder / name for name in names for folder in folders)
        data = [hash_files(file.parent, [file]) for file in files if os.path.isfile(file)]  # noqa: PTH113
        return [self._build.fingerprint, *data]

    def retrieve(self, task: Task) -> Results:
        """If it may run in parallel, so do all the task's others that may."""
        group = [
            other
            for other in task.retrievers
            if other is self
            or (self._parallel and isinstance(other, FunctionRetriever) and other._parallel)
        ]
        known = {r: task.store.load(r._key(task)) if task.store else {} for r in group}
        new = {
            r: [*{q.query: q for q in task.queries if q.query not in known[r]}.values()]
            for r in group
        }
        waiting = [retriever for retriever in group if new[retriever]]
        is_spread = self._parallel and bool(waiting)
        with in_parallel(task.scheduler) if is_spread else nullcontext((map, 1)) as (run, workers):
            parts = max(workers // max(len(waiting), 1), 1)  # each part calls `build` once
            shards = {r: r._shards(task, new[r], parts) for r in waiting}
            found = iter(run(search_shard, list(chain.from_iterable(shards.values()))))
            for retriever in with_progress(waiting, len(waiting), "Profiles"):
                rankings = chain.from_iterable(islice(found, len(shards[retriever])))
                texts = (query.query for query in new[retriever])
                known[retriever].update(zip(texts, rankings, strict=True))
                if task.store:
                    task.store.save(retriever._key(task), known[retriever])
        for retriever in group:
            depth = task.depth(retriever)
            pages = [task.pages.roll_up(known[retriever][q.query], depth) for q in task.queries]
            task.deliver(retriever, task.tabulate(pages, task.gaps(pages)))
        return task.results(self)

    def _key(self, task: Task) -> str:
        corpus = task.collection and task.collection.fingerprint
        return hash_value([self.fingerprint, self._inputs_at_start, corpus, task.top_k])

    def _shards(self, task: Task, queries: list[Query], parts: int) -> list[Shard]:
        k, size = max(task.top_k + 1, ASKED_HITS), math.ceil(len(queries) / parts)
        own = self.name, self._build, self._options, task.collection
        starts = range(0, len(queries), size)
        return [Shard(*own, queries[at : at + size], k, task.top_k) for at in starts]

    @cached_property
    def _inputs_at_start(self) -> list[str]:
        return self.outside_inputs()
