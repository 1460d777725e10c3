"""The user's own retriever: `build(documents, **options)` gives `search(text, k)`."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphrag.errors import InputError
from graphrag.hashing import hash_files, hash_value
from graphrag.model import Query
from graphrag.retrievers.protocol import Ranking, Retriever
from graphrag.retrievers.user_code import UserFunction, blamed_on
from graphrag.workers import with_progress

if TYPE_CHECKING:
    from graphrag.retrievers.task import Results, Task

Search = Callable[[str, int], Iterable[Any]]
ASKED_HITS = 100
"""`k`, unless top-k is more or the corpus smaller. Chunks and fusion need more than top-k, and
asking for the same each time means that neither makes a profile run again."""
_MOST_DOUBLINGS = 4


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
    ) -> None:
        self.name, self.path, self.kind = name, path, f"function {build.label}"
        self.fingerprint = hash_value([build.fingerprint, options if path else repr(options)])
        self.code_files = build.files
        self._build, self._options = build, options

    def outside_inputs(self) -> list[str]:
        """Its code, and any file that an option names, beside the profile or in this folder."""
        folders = [Path(self.path).parent, Path()] if self.path else []
        names = [value for value in self._options.values() if isinstance(value, str)]
        files = (folder / name for name in names for folder in folders)
        data = [hash_files(file.parent, [file]) for file in files if os.path.isfile(file)]  # noqa: PTH113
        return [self._build.fingerprint, *data]

    def retrieve(self, task: Task) -> Results:
        corpus = task.collection.fingerprint if task.store and task.collection else None
        k = max(task.top_k + 1, ASKED_HITS)
        key = hash_value([self.fingerprint, self.outside_inputs(), corpus, k, task.top_k])
        known = task.store.load(key) if task.store else {}
        if new := {query.query: query for query in task.queries if query.query not in known}:
            known.update(zip(new, self._search_all(task, list(new.values()), k), strict=True))
            if task.store:
                task.store.save(key, known)
        rankings = [task.pages.roll_up(known[q.query], task.depth(self)) for q in task.queries]
        return task.tabulate(rankings, task.gaps(rankings))

    def _search_all(self, task: Task, queries: list[Query], k: int) -> list[Ranking]:
        documents = list(task.collection.documents) if task.collection else []
        options = deepcopy(self._options) if self.path else self._options
        wanted = min(task.top_k, len(documents) or task.top_k)
        k = min(k, len(documents) or k)
        with self._build.loaded() as build:
            with blamed_on(f'the profile "{self.name}": building its retriever'):
                search = build(documents, **options)
            if not callable(search):
                raise InputError(
                    f'the profile "{self.name}": its function gave {type(search).__name__}; '
                    "return a function search(text, k)"
                )
            found = (self._search_pages(task, search, query, k, wanted) for query in queries)
            return list(with_progress(found, len(queries), self.name))

    def _search_pages(
        self, task: Task, search: Search, query: Query, k: int, wanted: int
    ) -> Ranking:
        """Ask for more while the hits are chunks of too few documents."""
        place = f'the profile "{self.name}", query {query.label} ("{query.query:.60}")'
        for _ in range(_MOST_DOUBLINGS + 1):
            with blamed_on(f"{place}: the search"):
                found = search(query.query, k)
                hits = list(found) if isinstance(found, Iterator) else found
            ranking = _as_ranking(hits, place)
            if len(ranking) < k or len(task.pages.roll_up(ranking, wanted)) >= wanted:
                break
            k *= 2
        return ranking


def _as_ranking(hits: Any, place: str) -> Ranking:
    """From ids, (id, score) pairs, or objects with an `id`. Their order is the ranking."""
    remedy = "return a list of ids, or of (id, score) pairs, best first"
    if isinstance(hits, (str, bytes, Mapping, set)) or not isinstance(hits, Iterable):
        raise InputError(f"{place}: the search gave {type(hits).__name__}; {remedy}")
    ranking = []
    for rank, hit in enumerate(hits, 1):
        if isinstance(hit, (tuple, list)) and len(hit) == 2:
            id_, score = hit
        else:
            id_, score = getattr(hit, "id", hit), getattr(hit, "score", 1 / rank)
        if not isinstance(id_, (str, Integral)) or not _is_finite(score):
            raise InputError(f"{place}: hit {rank} is {hit!r:.80}; {remedy}")
        ranking.append((str(id_), float(score)))
    return ranking


def _is_finite(score: Any) -> bool:
    return (isinstance(score, Real) or hasattr(score, "__float__")) and math.isfinite(score)
