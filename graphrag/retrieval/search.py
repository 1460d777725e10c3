"""The retriever as a program uses it: build an index, search it, read the hits."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from graphrag.errors import InputError
from graphrag.formats.documents import corpus_files
from graphrag.index.store import cached_tables, open_tables, save_tables
from graphrag.index.tables import Tables, build_tables
from graphrag.model import Document, Hit, Profile
from graphrag.retrieval.engine import Engine
from graphrag.retrieval.hits import to_hits
from graphrag.retrieval.layout import Found
from graphrag.retrieval.meaning import Meaning
from graphrag.retrieval.questions import analyse
from graphrag.retrieval.weights import Weights, weigh
from graphrag.workers import in_threads, worker_count

DEFAULT = Profile()
_SHARD = 32, 500  # questions
_SHARD_PASSAGES = 200_000_000  # questions times passages, which bounds a shard's time and memory


class Job(NamedTuple):
    """How to search: by several profiles at once, which share an encoder or have none."""

    weights: Weights
    encoder: str | None
    top_k: int


class Index:
    """A corpus, ready to search. The same documents, in any order, give the same results."""

    def __init__(self, tables: Tables, folder: Path | None = None) -> None:
        self.tables = tables
        self.folder = folder
        self._meanings: dict[str, Meaning] = {}

    @classmethod
    def build(cls, documents: Iterable[Document]) -> Self:
        """Index the documents in memory. Their ids must differ."""
        return cls(build_tables(documents))

    @classmethod
    def from_dataset(cls, path: str | PathLike[str]) -> Self:
        """Index a file or folder, or open the index that its very content gave before."""
        corpus_files(Path(path))  # refuses a wrong path without waiting for the compiler
        with ThreadPoolExecutor(1) as aside:
            aside.submit(lambda: cls.build([]).search(""))  # loads, or first compiles, the search
            return cls(*cached_tables(Path(path)))

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> Self:
        """Map an index that `save` wrote. Its size hardly matters."""
        return cls(open_tables(Path(folder)), Path(folder))

    def save(self, folder: str | PathLike[str]) -> None:
        save_tables(self.tables, Path(folder))

    def __len__(self) -> int:
        return self.tables.ids.size

    def search(self, text: str, k: int = 10, profile: Profile = DEFAULT) -> list[Hit]:
        """The best `k` hits, or as many as the question's words and their links reach."""
        return self.search_many([text], k, profile)[0]

    def search_many(
        self, texts: Iterable[str], k: int = 10, profile: Profile = DEFAULT
    ) -> list[list[Hit]]:
        """`search` for each text, on all cores."""
        if isinstance(texts, str):
            raise TypeError("search_many takes a list of questions; for one, call search")
        shards = self.run(self.job([profile], profile, k), list(texts))
        return [hits for found in shards for hits in to_hits(self.tables, found)]

    def job(self, profiles: Sequence[Profile], baseline: Profile, top_k: int) -> Job:
        if top_k < 1:
            raise InputError(f"top-k is {top_k}; ask for 1 or more")
        weights = weigh([*profiles, baseline], self.tables.graph.relations.all())
        return Job(weights, profiles[0].encoder, min(top_k, max(len(self), 1)))

    def shards(self, texts: Sequence[str], workers: int = 1) -> list[Sequence[str]]:
        """Equal shares for the workers. No result depends on where the cuts fall."""
        most = min(_SHARD_PASSAGES // max(len(self.tables.owners), 1), _SHARD[1])
        rounds = math.ceil(len(texts) / max(most, 1) / workers) or 1
        size = max(math.ceil(len(texts) / rounds / workers), _SHARD[0])
        return [texts[at : at + size] for at in range(0, len(texts), size)]

    def run(self, job: Job, texts: Sequence[str]) -> Iterator[Found]:
        """The hits of each shard of the texts, in order."""
        self._meaning(job.encoder)  # once, before the threads want it
        shards = self.shards(texts, worker_count())
        return in_threads(partial(self.run_shard, job), shards, "Searching")

    def run_shard(self, job: Job, texts: Sequence[str]) -> Found:
        """The one unit of work, for a local thread and a cluster's worker alike."""
        return self.engine(job, texts).search()

    def engine(self, job: Job, texts: Sequence[str]) -> Engine:
        meaning = self._meaning(job.encoder)
        meanings = meaning.similarities(texts) if meaning else np.zeros((len(texts), 0), np.float32)
        return Engine(self.tables, analyse(self.tables, texts), meanings, job.weights, job.top_k)

    def _meaning(self, encoder: str | None) -> Meaning | None:
        if encoder is None or not len(self):
            return None
        if encoder not in self._meanings:
            self._meanings[encoder] = Meaning(self.tables, encoder)
        return self._meanings[encoder]
