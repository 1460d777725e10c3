"""The user's own retriever: `build(documents, **options)` gives `search(text, k)`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self

from graphrag.hashing import hash_value
from graphrag.io.profiles import Settings
from graphrag.parallel import with_progress
from graphrag.profiles.options import hash_named_paths
from graphrag.profiles.protocol import Retriever, Run
from graphrag.profiles.user_code import UserFunction

if TYPE_CHECKING:
    from graphrag.profiles.calls import Request, Runner, Shard
    from graphrag.profiles.chunks import ChunkPlacer
    from graphrag.profiles.responses import Response
    from graphrag.profiles.task import Task


class PythonObject:
    """A `build` that a program hands over, in place of a `UserFunction`."""

    def __init__(self, build: Callable[..., Any]) -> None:
        self._build = build
        self.label = self.fingerprint = str(id(build))  # tells objects apart within one call only

    def loaded(self) -> AbstractContextManager[Callable[..., Any]]:
        return nullcontext(self._build)


class FunctionRetriever(Retriever):
    is_live = True

    def __init__(
        self, name: str, path: str | None, build: UserFunction | PythonObject, settings: Settings
    ) -> None:
        options = settings.options
        self.name, self.path, self.kind = name, path, f"function {build.label}"
        described = _with_text_keys(options) if path else repr(options)  # Python's may be anything
        self.fingerprint = hash_value([build.fingerprint, described])
        self._build, self._options, self._settings = build, options, settings

    def outside_inputs(self) -> list[str]:
        """Its code, and the files and folders that its options name."""
        return [self._build.fingerprint, *hash_named_paths(self._options, self.path)]

    @classmethod
    def retrieve(cls, retrievers: Sequence[Self], task: Task) -> Iterator[Run]:
        """Those that may run in parallel do so together, and the others one after another."""
        from graphrag.profiles.calls import in_parallel
        from graphrag.profiles.chunks import ChunkPlacer

        inquiries = [_Inquiry(retriever, task) for retriever in retrievers]
        while waiting := [inquiry for inquiry in inquiries if inquiry.unasked()]:
            if parallel := [inquiry for inquiry in waiting if inquiry.is_parallel]:
                with in_parallel(task.scheduler) as pool:
                    _ask(parallel, *pool)
            _ask([inquiry for inquiry in waiting if not inquiry.is_parallel], map, 1)

        placer = ChunkPlacer(task)
        return (inquiry.run(placer) for inquiry in inquiries)


class _Inquiry:
    """One function's responses for a task: those that are stored, and those still to ask for."""

    def __init__(self, retriever: FunctionRetriever, task: Task) -> None:
        self._retriever, self._task = retriever, task
        self.is_parallel = retriever._settings.parallel
        self._is_remote = self.is_parallel and task.scheduler is not None
        self._known: dict[str, Response] = {}
        self._keep: Callable[[list[Response]], None] | None = None
        # Only a profile's file shows whether it has been edited since its responses were stored.
        if task.store and retriever.path:
            corpus = task.collection and task.collection.fingerprint
            key = hash_value([retriever.fingerprint, retriever.outside_inputs(), corpus])
            self._known, self._keep = task.store.load(key), partial(task.store.add, key)

    def unasked(self) -> list[Request]:
        distinct = {request.key(): request for request in chain.from_iterable(self._requests())}
        return [request for key, request in distinct.items() if key not in self._known]

    def _requests(self) -> list[list[Request]]:
        """Those for its own hits, at production's k, and then any that a fusion needs.

        A fusion asks for no more hits than there are documents, until some prove to be chunks.
        """
        from graphrag.profiles.calls import Request

        task = self._task
        own = [Request(query, task.least_depth) for query in task.queries]
        if not task.is_fused(self._retriever):
            return [own]
        depth, responses = task.fusion_depth, (self._known.get(request.key()) for request in own)
        if task.collection and not any(
            response and response.has_chunks() for response in responses
        ):
            depth = max(min(depth, len(task.collection.ids)), task.least_depth)
        return [own, [Request(query, depth) for query in task.queries]]

    def shards(self, most: int) -> list[Shard]:
        from graphrag.profiles.calls import Shard

        retriever, unasked = self._retriever, self.unasked()
        size = math.ceil(len(unasked) / most)
        return [
            Shard(
                profile=retriever.name,
                build=retriever._build,
                options=retriever._options,
                collection=self._task.collection,
                requests=unasked[at : at + size],
                concurrency=retriever._settings.concurrency,
                timeout=retriever._settings.timeout,
                keep=None if self._is_remote else self._keep,
            )
            for at in range(0, len(unasked), size)
        ]

    def add(self, responses: list[Response]) -> None:
        """A cluster's workers may not reach the store, so theirs are kept here."""
        self._known |= {response.request: response for response in responses}
        if self._keep and self._is_remote:
            self._keep(responses)

    def run(self, placer: ChunkPlacer) -> Run:
        runs = []
        for requests in self._requests():
            responses = [self._known[request.key()] for request in requests]
            hits, notes = placer.as_run([response.hits for response in responses])
            times = [response.milliseconds for response in responses]
            runs.append(Run(hits, [*self._task.shortfalls(hits), *notes], times))
        return runs[0]._replace(for_fusion=runs[-1])


def _with_text_keys(value: Any) -> Any:
    """YAML's keys may be numbers, which JSON's, and so a hash's, may not."""
    if isinstance(value, Mapping):
        return {str(key): _with_text_keys(item) for key, item in value.items()}
    return list(map(_with_text_keys, value)) if isinstance(value, list) else value


def _ask(waiting: list[_Inquiry], run: Runner, workers: int) -> None:
    """Each shard calls `build`, so a profile is split only where workers would stand idle."""
    from graphrag.profiles.calls import search_shard

    shards = [own.shards(max(workers // len(waiting), 1)) for own in waiting]
    found = iter(run(search_shard, list(chain.from_iterable(shards))))
    for own, parts in with_progress(zip(waiting, shards, strict=True), len(waiting), "Profiles"):
        for responses in islice(found, len(parts)):
            own.add(responses)
