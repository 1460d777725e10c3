"""Asking a user's function some questions: the one unit of work for this process, for others on
this machine, and for a cluster's workers."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import deepcopy
from numbers import Integral
from typing import Any, NamedTuple, Protocol

from graphrag.errors import InputError
from graphrag.model import Query
from graphrag.parallel import process_pool, with_progress, worker_count
from graphrag.profiles.collection import Collection
from graphrag.profiles.labels import PageFinder
from graphrag.profiles.protocol import Ranking
from graphrag.profiles.user_code import blamed_on

Search = Callable[[str, int], Iterable[Any]]
_MOST_DOUBLINGS = 4


class Loadable(Protocol):
    def loaded(self) -> AbstractContextManager[Callable[..., Any]]:
        """The user's `build`."""


class Shard(NamedTuple):
    profile: str
    build: Loadable
    options: Mapping[str, Any]
    collection: Collection | None
    queries: Sequence[Query]
    k: int
    top_k: int


Runner = Callable[[Callable[[Shard], list[Ranking]], list[Shard]], Iterable[list[Ranking]]]


def search_shard(shard: Shard) -> list[Ranking]:
    documents = list(shard.collection.documents) if shard.collection else []
    pages = PageFinder(shard.queries, {document.id for document in documents}.__contains__)
    k, wanted = (min(count, len(documents) or count) for count in (shard.k, shard.top_k))
    with shard.build.loaded() as build:
        with blamed_on(f'the profile "{shard.profile}": building its retriever'):
            search = build(documents, **_own_copy(shard.options))
        if not callable(search):
            raise InputError(
                f'the profile "{shard.profile}": its function gave {type(search).__name__}; '
                "return a function search(text, k)"
            )

        def ranking(query: Query) -> Ranking:
            """Ask for more while the hits are chunks of too few documents."""
            place = f'the profile "{shard.profile}", query {query.label} ("{query.query:.60}")'
            for asked in (k * 2**doubling for doubling in range(_MOST_DOUBLINGS + 1)):
                with blamed_on(f"{place}: the search"):
                    found = search(query.query, asked)
                    hits = list(found) if isinstance(found, Iterator) else found
                found = _as_ranking(hits, place)
                if len(found) < asked or len(pages.roll_up(found, wanted)) >= wanted:
                    break
            return found

        return list(with_progress(map(ranking, shard.queries), len(shard.queries), shard.profile))


@contextmanager
def in_parallel(scheduler: str | None) -> Iterator[tuple[Runner, int]]:
    """A `map` over the cluster's workers or else this machine's cores, and how many those are."""
    if scheduler:
        from graphrag.parallel import connected

        with connected(scheduler) as cluster:
            yield cluster.map, cluster.threads
    else:
        with process_pool('ran a "parallel" profile') as pool:
            yield pool.map, worker_count()


def _own_copy(options: Mapping[str, Any]) -> dict[str, Any]:
    """The points of a grid share their lists and dicts, which `build` might change."""
    return {key: deepcopy(v) if isinstance(v, (list, dict)) else v for key, v in options.items()}


def _as_ranking(hits: Any, place: str) -> Ranking:
    """From ids or (id, score) pairs, in order. An object or a dict may stand for its `id`."""
    remedy = "return a list of ids, or of (id, score) pairs, best first"
    if isinstance(hits, (str, bytes, Mapping, set)) or not isinstance(hits, Iterable):
        raise InputError(f"{place}: the search gave {type(hits).__name__}; {remedy}")
    ranking = []
    for rank, hit in enumerate(hits, 1):
        if isinstance(hit, (tuple, list)) and len(hit) == 2:
            id_, score = _field(hit[0], "id", hit[0]), hit[1]
        else:
            id_, score = _field(hit, "id", hit), _field(hit, "score", 1 / rank)
        if not isinstance(id_, (str, Integral)) or not _is_finite(score):
            raise InputError(f"{place}: hit {rank} is {hit!r:.80}; {remedy}")
        ranking.append((str(id_), float(score)))
    return ranking


def _field(hit: Any, name: str, default: Any) -> Any:
    if isinstance(hit, str):  # as most are; asking whether it is a Mapping is slow
        return default
    value = hit.get(name) if isinstance(hit, Mapping) else getattr(hit, name, None)
    return default if value is None else value


def _is_finite(score: Any) -> bool:
    return hasattr(score, "__float__") and math.isfinite(score)
