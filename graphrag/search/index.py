"""The retriever as a program uses it: build an index, search it, read the hits."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from reprlib import repr as brief
from threading import Lock
from typing import Any, Self

import numpy as np
from msgspec.structs import asdict, replace

from graphrag.arrays import Floats, Ints, Records
from graphrag.errors import InputError
from graphrag.index.corpus import Tables, build_tables
from graphrag.index.store import cached_tables, open_tables, save_tables
from graphrag.io.columns import Columns
from graphrag.io.documents import corpus_files, documents_from
from graphrag.model import CHARACTERS_PER_TOKEN, Diagnosis, Document, Hit, Passage, Profile
from graphrag.parallel import in_threads, worker_count
from graphrag.search import constants
from graphrag.search.budget import SentenceSelector
from graphrag.search.buffers import Rankings
from graphrag.search.encoder import DenseIndex
from graphrag.search.engine import Engine
from graphrag.search.filters import Filters, Where
from graphrag.search.hits import HitMaker
from graphrag.search.questions import Analyser, Questions
from graphrag.search.reranker import Reranker, rerank
from graphrag.search.terms import QuestionTerms, asked_terms, best_passages, best_sentence
from graphrag.search.weights import Job, WeightCache
from graphrag.text.passages import PASSAGE_CHARACTERS

ProfileLike = Profile | str | PathLike[str] | None
DEFAULT = Profile()
_SMALLEST_SHARD, _LARGEST_SHARD = 16, 100
"""Questions. With several shards each, one thread searches while another runs Python."""
_SHARD_PASSAGES = 200_000_000  # questions times passages, which bounds a shard's time and memory


class Index:
    """A corpus, ready to search. The same documents, in any order, give the same results."""

    def __init__(self, tables: Tables, folder: Path | None = None) -> None:
        self.tables = tables
        self.folder = folder
        self._filters = Filters(tables)
        self._weights = WeightCache(tables.graph.relations.all())
        self._models = LoadedModels(tables)

    @classmethod
    def build(cls, documents: Iterable[Document | dict[str, Any]]) -> Self:
        """Index documents in memory. A dict has the fields of a row in a file; ids must differ."""
        return cls(build_tables(*documents_from(documents)))

    @classmethod
    def from_dataset(cls, path: str | PathLike[str], columns: Columns | None = None) -> Self:
        """Index a file or folder, or open the index that its very content gave before.

        `columns` says which of a table's columns hold which fields, as `{"text": "summary+steps"}`.
        """
        dataset = _checked_path("the dataset", path)
        corpus_files(dataset)  # refuses a wrong path without waiting for the compiler
        with ThreadPoolExecutor(1) as aside:
            aside.submit(lambda: cls.build([]).search(""))  # loads, or first compiles, the search
            return cls(*cached_tables(dataset, columns))

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> Self:
        """Check and map an index that `save` wrote. Another version's is rebuilt in memory."""
        path = _checked_path("the folder", folder)
        return cls(open_tables(path), path)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the index, documents included, as one file in the folder."""
        save_tables(self.tables, _checked_path("the folder", folder))

    def __len__(self) -> int:
        return self.tables.ids.size

    def __reduce__(self) -> tuple[type[Self], tuple[Tables, Path | None]]:
        return type(self), (self.tables, self.folder)

    def documents(self) -> list[Document]:
        """Every document, whole, in order of id."""
        return self.tables.contents.documents()

    def document(self, id: str) -> Document:
        """One document, whole. Raises `InputError` if there is none with this id."""
        return self.tables.contents.documents(self._numbers([id]))[0]

    def search(
        self,
        text: str,
        k: int = 10,
        profile: ProfileLike = DEFAULT,
        *,
        where: Where | None = None,
        length: int = PASSAGE_CHARACTERS,
        max_tokens: int | None = None,
    ) -> list[Hit]:
        """The best `k` hits, or as many as the question's words and their links reach.

        `profile` is a `Profile` or the path of one. `where` gives a value, or a list of values, for
        fields of the metadata, and other documents take no part. `length` is the most characters
        in a hit's text, and each document gives one hit.

        With `max_tokens`, the hits are instead the best stretches of whole sentences that fit in so
        many tokens together, several from one document if they earn it. A token is four
        characters. A bad argument raises `InputError`.
        """
        search = self._searcher(k, profile, where, length, max_tokens)
        return search(_checked_questions([text]))[0]

    def search_many(
        self,
        texts: Iterable[str],
        k: int = 10,
        profile: ProfileLike = DEFAULT,
        *,
        where: Where | None = None,
        length: int = PASSAGE_CHARACTERS,
        max_tokens: int | None = None,
    ) -> list[list[Hit]]:
        """`search` for each text, on all cores."""
        asked, search = (
            _checked_questions(texts),
            self._searcher(k, profile, where, length, max_tokens),
        )
        shards = in_threads(search, self.shards(asked, worker_count()), "Searching")
        return [hits for shard in shards for hits in shard]

    def passage(self, question: str, id: str, length: int = PASSAGE_CHARACTERS) -> Passage:
        """The part of any document that best matches a question; its start if nothing does."""
        return self.passages(question, [id], length)[0]

    def passages(
        self, question: str, ids: Sequence[str], length: int = PASSAGE_CHARACTERS
    ) -> list[Passage]:
        """`passage` for each of several documents."""
        [terms] = asked_terms(self.analyser, _checked_questions([question]))
        documents, length = self._numbers(ids), _checked_count("length", length)
        return [
            self.hit_maker.excerpt(question, best, best_sentence(self.tables, terms, best), length)
            for best in best_passages(self.tables, [terms], 0 * documents, documents).tolist()
        ]

    def with_passages(
        self, question: str, hits: Sequence[Hit], length: int = PASSAGE_CHARACTERS
    ) -> list[Hit]:
        """Another retriever's hits, with a passage and metadata for those in the corpus."""
        numbers = self.tables.find([hit.id for hit in hits])
        known, filled = np.flatnonzero(numbers >= 0), list(hits)
        passages = self.passages(question, [hits[at].id for at in known.tolist()], length)
        metadata = self.tables.contents.metadata_of(numbers[known])
        for at, passage, own in zip(known.tolist(), passages, metadata, strict=True):
            filled[at] = replace(hits[at], metadata=own, **asdict(passage))
        return filled

    def matches(self, question: str, text: str) -> list[tuple[int, int]]:
        """The start and end of each stretch of a text that matches words of the question."""
        return self.analyser.matches(*_checked_questions([question, text]))

    def job(
        self, profiles: Sequence[Profile], baseline: Profile, top_k: int, where: Where | None = None
    ) -> Job:
        top_k = min(_checked_count("top-k", top_k), max(len(self), 1))
        weights = self._weights.weigh([*profiles, baseline])
        return Job(
            weights, profiles[0].encoder, profiles[0].reranker, top_k, self._filters.allowed(where)
        )

    def shards(self, texts: Sequence[str], workers: int = 1) -> list[Sequence[str]]:
        """Equal shares for the workers. No result depends on where the cuts fall."""
        most = min(_SHARD_PASSAGES // max(len(self.tables.owners), 1), _LARGEST_SHARD)
        rounds = math.ceil(len(texts) / max(most, 1) / workers) or 1
        size = max(math.ceil(len(texts) / rounds / workers), _SMALLEST_SHARD)
        return [texts[at : at + size] for at in range(0, len(texts), size)]

    def run(self, job: Job, texts: Sequence[str]) -> Iterator[Rankings]:
        """The hits of each shard of the texts, in order."""
        shards = self.shards(texts, worker_count())
        return in_threads(partial(self.run_shard, job), shards, "Searching")

    def run_shard(self, job: Job, texts: Sequence[str]) -> Rankings:
        """The one unit of work, for a local thread and a cluster's worker alike."""
        similarities = self._models.similarities(job.encoder, texts)
        return self._rank(job, texts, self.analyser.analyse(texts)[0], similarities)

    def _rank(
        self, job: Job, texts: Sequence[str], questions: Questions, similarities: Floats
    ) -> Rankings:
        if job.reranker is None:
            return self.engine.search(job, questions, similarities)
        deep = job._replace(top_k=max(job.top_k, constants.RERANKED))
        found = self.engine.search(deep, questions, similarities)
        reranker = self._models.reranker(job.reranker)
        hits = rerank(self.tables, reranker, texts, found, job.weights.reranker)
        return Rankings(hits[:, :, : job.top_k], found.steps)

    def candidates(self, job: Job, texts: Sequence[str]) -> Iterator[tuple[Records, Floats]]:
        """For tuning: each question's steps, and a row of signals for each step."""
        for shard in self.shards(texts):
            similarities = self._models.similarities(job.encoder, shard)
            yield from self.engine.candidates(job, self.analyser.analyse(shard)[0], similarities)

    def _searcher(
        self, k: int, profile: ProfileLike, where: Where | None, length: int, max_tokens: int | None
    ) -> Callable[[Sequence[str]], list[list[Hit]]]:
        weighted, k = _checked_profile(profile), _checked_count("top-k", k)
        length = _checked_count("length", length)
        if max_tokens is None:
            return partial(self._hits, self.job([weighted], weighted, k, where), length)
        if length != PASSAGE_CHARACTERS:
            raise InputError("length and max_tokens each set the size of the hits; give only one")
        job = self.job([weighted], weighted, max(k, constants.BUDGET_DOCUMENTS), where)
        characters = CHARACTERS_PER_TOKEN * _checked_count("max_tokens", max_tokens)
        return partial(self._stretches, job, k, characters)

    def _hits(self, job: Job, length: int, texts: Sequence[str]) -> list[list[Hit]]:
        questions, terms = self.analyser.analyse(texts)
        found = self._rank(job, texts, questions, self._models.similarities(job.encoder, texts))
        return self.hit_maker.hits(found, texts, terms, length)

    def _stretches(
        self, job: Job, k: int, characters: int, texts: Sequence[str]
    ) -> list[list[Hit]]:
        questions, terms = self.analyser.analyse(texts)
        similarities = self._models.similarities(job.encoder, texts)
        found = self._rank(job, texts, questions, similarities)
        stretches = self._selector.select(questions, similarities, found, k, characters)
        return self.hit_maker.stretches(found, stretches, texts, terms, characters)

    def _numbers(self, ids: Sequence[str]) -> Ints:
        numbers = self.tables.find(_checked_ids(ids))
        for at in np.flatnonzero(numbers < 0).tolist():
            raise InputError(f'no document has the id "{ids[at]}"; check it against the corpus')
        return numbers

    @cached_property
    def analyser(self) -> Analyser:
        return Analyser(self.tables)

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.tables)

    @cached_property
    def _selector(self) -> SentenceSelector:
        return SentenceSelector(self.tables)

    @cached_property
    def hit_maker(self) -> HitMaker:
        return HitMaker(self.tables, self.analyser)


class LoadedModels:
    def __init__(self, tables: Tables) -> None:
        self._is_empty, self._lock = not tables.ids.size, Lock()
        self._meaning, self._reranker = cache(partial(DenseIndex, tables)), cache(Reranker)

    def similarities(self, encoder: str | None, texts: Sequence[str]) -> Floats:
        """A row for each text: its similarity to each passage, or nothing without an encoder."""
        if encoder is None or self._is_empty:
            return np.zeros((len(texts), 0), np.float32)
        with self._lock:
            meaning = self._meaning(encoder)
        return meaning.similarities(texts)

    def reranker(self, name: str) -> Reranker:
        with self._lock:
            return self._reranker(name)


DIAGNOSIS_DEPTH = 1_000


def diagnose(
    index: Index, text: str, ids: Sequence[str], profile: Profile | None
) -> list[Diagnosis]:
    """With a profile, each document is looked for among its best `DIAGNOSIS_DEPTH` hits."""
    hits = index.search(text, DIAGNOSIS_DEPTH, profile) if profile else []
    ranks = {hit.id: (rank, hit) for rank, hit in enumerate(hits, 1)}
    numbers = index.tables.find(ids)
    terms = QuestionTerms(index.tables, asked_terms(index.analyser, [text]))
    words = terms.words()
    found = []
    for id_, number, held in zip(ids, numbers, terms.held(0 * numbers, numbers), strict=True):
        if number < 0:
            found.append(Diagnosis(id_, in_corpus=False))
            continue
        matched = dict.fromkeys(word for word, there in zip(words, held, strict=True) if there)
        rank, hit = ranks.get(id_, (None, None))
        missing = dict.fromkeys(word for word in words if word not in matched)
        [title] = index.tables.titles.take(np.array([number]))
        found.append(Diagnosis(id_, True, title, rank, hit, tuple(matched), tuple(missing)))
    return found


def _checked_path(name: str, value: object) -> Path:
    if not isinstance(value, str | PathLike):
        raise InputError(f"{name} is {brief(value)}; give a path")
    return Path(value)


def _checked_count(name: str, value: object) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise InputError(f"{name} is {brief(value)}; ask for a whole number, 1 or more")
    return min(int(value), 1 << 30)


def _checked_questions(values: object) -> list[str]:
    if isinstance(values, str):
        raise InputError("search_many takes a list of questions; for one, call search")
    return _strings("question", values)


def _checked_ids(values: object) -> list[str]:
    return _strings("document id", values)


def _checked_profile(value: object) -> Profile:
    if value is None or isinstance(value, Profile):
        return value or Profile()
    if not isinstance(value, str | PathLike):
        raise InputError(f"profile is {brief(value)}; give a Profile, or the path of one")
    from graphrag.io.profiles import read_profile

    read = read_profile(value)
    if not isinstance(read, Profile):
        raise InputError(f"{value} is another retriever's profile; give one that holds weights")
    return read


def _strings(noun: str, values: object) -> list[str]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"the {noun}s are {brief(values)}; give a list of strings")
    listed = list(values)
    for value in listed:
        if not isinstance(value, str):
            raise InputError(f"a {noun} is {brief(value)}; give a string")
    return listed
