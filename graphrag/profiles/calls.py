"""Asking a user's function some questions: the one unit of work for this process, for others on
this machine, and for a cluster's workers."""

import asyncio
import inspect
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import deepcopy
from typing import Any, NamedTuple, Protocol

from graphrag.errors import InputError
from graphrag.hashing import hash_value
from graphrag.model import Query
from graphrag.parallel import (
    EventLoop,
    connected,
    in_background,
    process_pool,
    with_progress,
    worker_count,
)
from graphrag.profiles.collection import Collection
from graphrag.profiles.responses import Response, read_hits
from graphrag.profiles.user_code import blamed_on

Search = Callable[..., Any]
_FRAMEWORK_METHODS = "invoke", "retrieve"
"""How LangChain's and LlamaIndex's retrievers take a question. Each has its own k."""


class Loadable(Protocol):
    def loaded(self) -> AbstractContextManager[Callable[..., Any]]:
        """The user's `build`."""


class Request(NamedTuple):
    query: Query
    k: int

    def key(self) -> str:
        """A hash of all that the function is given."""
        return hash_value([self.query.query, self.query.where, self.query.history, self.k])


class Shard(NamedTuple):
    profile: str
    build: Loadable
    options: Mapping[str, Any]
    collection: Collection | None
    requests: Sequence[Request]
    concurrency: int
    timeout: float | None
    keep: Callable[[list[Response]], None] | None
    """Is given each response as it comes, so that a failure loses none."""


Runner = Callable[[Callable[[Shard], list[Response]], list[Shard]], Iterable[list[Response]]]


def as_asked(query: Query) -> Query:
    """What a function may see of a query: the question, and nothing of its answers."""
    return Query(query.label, query.query, where=deepcopy(query.where), history=query.history)


def as_search(given: Any) -> Search | None:
    """A function as it is, or one that asks a framework's retriever. None for anything else."""
    for name in _FRAMEWORK_METHODS:
        if callable(method := getattr(given, name, None)) and not inspect.isroutine(given):
            return lambda text, k: method(text)
    return given if callable(given) else None


def search_shard(shard: Shard) -> list[Response]:
    documents = list(shard.collection.documents) if shard.collection else []
    with shard.build.loaded() as build, EventLoop() as loop:
        with blamed_on(f'the profile "{shard.profile}": building its retriever'):
            built = loop.result(build(documents, **_own_copy(shard.options)))
        if (search := as_search(built)) is None:
            raise InputError(
                f'the profile "{shard.profile}": its function gave {type(built).__name__}; '
                "return a function search(text, k)"
            )
        caller = _Caller(shard, search)
        responses: Iterable[Response]
        if shard.concurrency == 1 and not shard.timeout:
            responses = (caller.ask_here(request, loop) for request in shard.requests)
        else:
            responses = loop.as_completed(caller.ask, shard.requests, shard.concurrency)
        return list(with_progress(responses, len(shard.requests), shard.profile))


class _Caller:
    def __init__(self, shard: Shard, search: Search) -> None:
        self._shard, self._search = shard, search
        try:
            parameters = list(inspect.signature(search).parameters)
        except ValueError:  # a compiled function may not tell
            parameters = []
        self._takes_query = "query" in parameters[2:]  # the first is the text, whatever its name

    def ask_here(self, request: Request, loop: EventLoop) -> Response:
        """In the thread that built it, which a database's connection may insist on."""
        started = time.perf_counter()
        with blamed_on(f"{self._place(request)}: the search"):
            returned = self._call(request)
            if inspect.isawaitable(returned) or isinstance(returned, AsyncIterator):
                returned = loop.result(_finished(returned))
        return self._response(request, returned, started)

    async def ask(self, request: Request) -> Response:
        started, limit = time.perf_counter(), asyncio.timeout(self._shard.timeout)
        try:
            async with limit:
                with blamed_on(f"{self._place(request)}: the search"):
                    if inspect.iscoroutinefunction(self._search):
                        returned = await _finished(self._call(request))
                    else:
                        returned = await _finished(await in_background(self._call, request))
        except TimeoutError:
            raise InputError(
                f"{self._place(request)}: no answer within {self._shard.timeout:g} seconds; "
                'run it again to go on from here, or raise "timeout" in the profile'
            ) from None
        return self._response(request, returned, started)

    def _call(self, request: Request) -> Any:
        whole = {"query": as_asked(request.query)} if self._takes_query else {}
        returned = self._search(request.query.query, request.k, **whole)
        return list(returned) if isinstance(returned, Iterator) else returned

    def _response(self, request: Request, returned: Any, started: float) -> Response:
        milliseconds = 1000 * (time.perf_counter() - started)
        hits = read_hits(returned, request.k, self._place(request))
        response = Response(request.key(), milliseconds, hits)
        if self._shard.keep:
            self._shard.keep([response])
        return response

    def _place(self, request: Request) -> str:
        query = request.query
        return f'the profile "{self._shard.profile}", query {query.label} ("{query.query:.60}")'


async def _finished(returned: Any) -> Any:
    returned = await returned if inspect.isawaitable(returned) else returned
    return [hit async for hit in returned] if isinstance(returned, AsyncIterator) else returned


@contextmanager
def in_parallel(scheduler: str | None) -> Iterator[tuple[Runner, int]]:
    """A `map` over the cluster's workers or else this machine's cores, and how many those are."""
    if scheduler:
        with connected(scheduler) as cluster:
            yield cluster.map, cluster.threads
    else:
        with process_pool('ran a "parallel" profile') as pool:
            yield pool.map, worker_count()


def _own_copy(options: Mapping[str, Any]) -> dict[str, Any]:
    """The points of a grid share their lists and dicts, which `build` might change."""
    return {key: deepcopy(v) if isinstance(v, (list, dict)) else v for key, v in options.items()}
