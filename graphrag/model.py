"""The values that every layer shares: documents, queries, profiles, hits and runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from unicodedata import normalize

from msgspec import Struct, json
from xxhash import xxh3_64_hexdigest

if TYPE_CHECKING:
    import numpy as np
    import polars as pl
    from numpy.typing import NDArray

Grade = int | float
"""A whole grade stays an `int`, so that it is written and hashed as one."""
CHARACTERS_PER_TOKEN = 4
PARTS = ("edge", "path", "coverage")
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
GRAPH, RUN_FILE = "graph", "run file"
"""Two kinds of retriever. The graph's kind goes on to name its models, if it has any."""


def plain_key(name: str) -> str:
    """A column's name or a relation's type, however it is typed: `Depends On` is `depends_on`."""
    return "_".join(name.casefold().replace("-", " ").split())


class Relation(Struct, frozen=True, gc=False):
    """A typed relation between two entities, which are given by name."""

    source: str
    type: str
    target: str


class Document(Struct, frozen=True, gc=False):
    """A unit of retrieval. `entities`, `relations` and `links` add to what its text yields."""

    id: str
    title: str = ""
    text: str = ""
    entities: tuple[str, ...] = ()
    relations: tuple[Relation, ...] = ()
    links: tuple[str, ...] = ()
    """Ids of the documents that this one links to."""
    metadata: dict[str, Any] = {}
    """Whatever else is known of it, as values that JSON can hold. A search can filter on them."""
    aliases: tuple[str, ...] = ()
    """Other names to find it by, such as its file's."""
    anchor_texts: tuple[str, ...] = ()
    """The words of the links that lead to it."""


class Corpus(NamedTuple):
    documents: list[Document]
    notes: list[str]
    """What the reader left out, and why."""


class Quote(Struct, frozen=True, gc=False):
    """A piece of evidence: text that answers a question, as it stands in a document."""

    text: str
    document: str | None = None
    """The id of the document, if that is known."""
    start: int | None = None
    """Where it began when it was quoted. This only tells one occurrence from another."""


class Query(Struct, frozen=True):
    """A question, the scopes that it belongs to and, if it is labelled, its answers."""

    label: str
    query: str
    cluster: str | None = None
    tags: tuple[str, ...] = ()
    relevant: dict[str, Grade] = {}
    """Document id to grade. A grade of 0 or less marks a document judged not relevant."""
    alternatives: tuple[tuple[str, ...], ...] = ()
    """Groups of two or more relevant ids, of which any one is enough."""
    numbered: bool = False
    """Whether the label is only its position in a file, which an edit above it would change."""
    evidence: tuple[Quote, ...] = ()
    where: dict[str, Any] = {}
    """A filter on the documents' metadata, as `Index.search` takes it."""
    history: tuple[str, ...] = ()
    """The earlier turns of its conversation, oldest first."""
    count: int = 1
    """How often it was asked."""
    answer: str | None = None
    """A reference answer in words, which a judge is shown."""
    written_by: str | None = None
    """The model that wrote the question and chose its evidence; None if it is a real question."""
    stands_for: int | None = None
    """In a sample of a log, its own searches and its share of those that were left out."""

    @property
    def weight(self) -> int:
        """What it counts for in a mean."""
        return self.stands_for or self.count

    def key(self) -> str:
        """A question's identity: its text, filter and history, whatever its label or position."""
        key = question_key(self.query) or question_key(f"label {self.label}")
        if not (self.where or self.history):
            return key
        context = [key, self.where, [question_key(turn) for turn in self.history]]
        return xxh3_64_hexdigest(json.encode(context, order="sorted"))[: len(key)]


def question_key(text: str) -> str:
    """A hash that ignores case, spacing, curled quotes and final punctuation; empty for no text."""
    folded = normalize("NFKC", text).casefold().translate(_STRAIGHT_QUOTES)
    plain = " ".join(folded.split()).rstrip("?!.。 ")
    return plain and xxh3_64_hexdigest(plain.encode(errors="replace"))[:12]


class QuerySet(NamedTuple):
    queries: list[Query]
    notes: list[str]
    """What the reader left out, and why."""


class Profile(Struct, frozen=True, kw_only=True):
    """Multipliers on the built-in weights, so `Profile()` is the tuned default."""

    name: str = "default"
    path: str | None = None
    """The file as the user named it, with forward slashes."""
    weights: dict[str, float] = {}
    """By part: edge, path, coverage."""
    relation_weights: dict[str, float] = {}
    signals: dict[str, float] = {}
    """By signal within a part; `graphloop tune` writes these."""
    encoder: str | None = None
    fitted_on: frozenset[str] = frozenset()
    """The `Query.key` of each question that it was tuned on. A gain on those promotes nothing."""
    reranker: str | None = None


class Judgment(Struct, frozen=True, gc=False):
    """What a judge made of one hit for one question."""

    question: str
    """Its `Query.key`."""
    document: str
    grade: int | None
    """None where the judge could not tell."""
    by: str
    by_model: bool = False
    """Whether a model or a function judged, rather than a person."""
    chunk: str | None = None
    """For a judgment of one chunk: a hash of its text."""
    content: str | None = None
    """For a judgment of the document: a hash of its text then."""

    @property
    def is_sampled(self) -> bool:
        """Whether `label` drew the hit at random. Any other judgment counts as a label."""
        return bool(self.chunk or self.content)


Judgments = Sequence[Judgment]
"""In the order in which they were made."""


class Step(Struct, frozen=True, gc=False):
    """One document on an evidence path, and how the path got there."""

    id: str
    via: str | None = None
    """The entity that ties it to the step before; on the first step, to the question."""
    relation: str | None = None
    """The type of that tie. Both are None where the document joins by its words alone."""
    sentence: str = ""
    """The sentence that makes the tie. Empty where no text states it, and in a sweep."""
    sentence_in: str | None = None
    """The id of the document that the sentence is from: this one, or the one before."""


EvidencePath = tuple[Step, ...]


class Passage(Struct, frozen=True, gc=False):
    """A part of a document: `text == document.text[start:end]`."""

    text: str = ""
    start: int = 0
    end: int = 0
    heading: str = ""
    """The heading of the section that holds its best sentence."""
    table_header: str = ""
    """The header row of the table that it starts in, if that row lies before `start`."""


class Hit(Struct, frozen=True, gc=False):
    """A retrieved document: `score` is `edge + path + coverage`, earned along `evidence`."""

    id: str
    title: str
    score: float
    edge: float
    path: float
    coverage: float
    evidence: EvidencePath
    text: str = ""
    """The passage that earned the score. This field and the next four are those of `Passage`."""
    start: int = 0
    end: int = 0
    heading: str = ""
    table_header: str = ""
    metadata: dict[str, Any] = {}
    corrections: tuple[tuple[str, str], ...] = ()
    """Each word of the question that the corpus lacks, and the word that matched in its place."""
    reranker: float = 0.0
    """How much of `coverage` is from the profile's reranker."""

    def __hash__(self) -> int:
        return hash((self.id, self.score, self.evidence))


class AskedTerm(Struct, frozen=True, gc=False, array_like=True):
    """A distinct term of a question, as a sweep keeps it, so that a report needs no analyser."""

    word: str
    """As it was typed."""
    idf: float
    """0 if it matches nothing, or is passed over."""
    variants: tuple[tuple[int, float], ...]
    """The index's terms that it matches, each with its weight."""
    is_extra: bool
    """Whether it is a second reading of words that have terms of their own."""


class Span(Struct, frozen=True, order=True, array_like=True):
    """A stretch of a document's text, in characters."""

    document: str
    start: int
    end: int


class LocatedQuote(Struct, frozen=True, array_like=True):
    """Where a piece of evidence stands. If it has several spans, any one of them will do."""

    key: str
    """A hash of the quote's text."""
    length: int
    spans: tuple[Span, ...]
    """Empty if no document holds it."""


class Timing(Struct, frozen=True):
    """How long a function took for a question."""

    p50_ms: float
    p95_ms: float


class ProfileInfo(Struct, frozen=True):
    """What a sweep keeps of a profile, besides its hits."""

    name: str
    kind: str = RUN_FILE
    depth: int = 0
    """How many of its ranks are known, which may be more than top-k."""
    fitted_on: tuple[str, ...] = ()
    settings: dict[str, str] = {}
    """As a report may show them."""

    @property
    def is_graph(self) -> bool:
        return self.kind.startswith(GRAPH)


@dataclass(frozen=True)
class Sweep:
    """The runs of several profiles on one query set."""

    queries: list[Query]
    top_k: int
    max_tokens: int | None
    profiles: list[ProfileInfo]
    """The baseline comes first."""
    run: pl.DataFrame
    """A row for each hit, in order of profile, query and rank. io/sweeps.py has the columns."""
    titles: dict[str, str]
    """For each document that the run or a path names, in order of id. Empty where unknown."""
    paths: list[EvidencePath] = field(default_factory=list)
    evidence: dict[str, list[LocatedQuote]] = field(default_factory=dict)
    """By label, for the queries that have a quote which some document holds."""
    unknown_relevant: dict[str, list[str]] = field(default_factory=dict)
    """Query label to the ids that its `relevant` names and the corpus lacks."""
    notes: list[str] = field(default_factory=list)
    """What the user should know about the inputs, such as triples that an import left out."""
    terms: list[list[AskedTerm]] = field(default_factory=list)
    """Those of each query; empty without a corpus."""
    terms_covered: list[list[float]] = field(default_factory=list)
    """By profile and query, the share of its terms that the hits hold; empty without a corpus."""
    timing: dict[str, Timing] = field(default_factory=dict)
    """By profile, for functions and their fusions."""

    @cached_property
    def hits(self) -> pl.DataFrame:
        """The rows that are scored. The others only say where a document went, past top-k."""
        return self.run.filter(self.run["rank"] <= self.top_k)

    @cached_property
    def width(self) -> int:
        """The most hits that any query has, and at least 1."""
        return int(self.hits["rank"].to_numpy().max(initial=1))

    def hits_of(self, profile: str, query: int | None = None) -> pl.DataFrame:
        """One profile's scored hits, for every query or for the one at this position."""
        number, count = [each.name for each in self.profiles].index(profile), len(self.queries)
        first, stop = (0, count) if query is None else (query, query + 1)
        start, end = self._cells.searchsorted(
            [(number * count + n) * self.width for n in (first, stop)]
        )
        return self.hits[int(start) : int(end)]

    def by_rank(self, column: str | pl.Expr, fill: float = -1) -> NDArray[Any]:
        """A column of the hits by profile, query and rank, with `fill` for null and for no hit."""
        import numpy as np

        values = self.hits[column] if isinstance(column, str) else self.hits.select(column)[:, 0]
        values = values.to_physical()
        values = values.cast(int) if values.dtype.is_unsigned_integer() else values
        known = values.fill_null(fill).to_numpy()
        array = np.full((len(self.profiles), len(self.queries), self.width), fill, known.dtype)
        array.ravel()[self._cells] = known
        return array

    @cached_property
    def _cells(self) -> NDArray[np.int64]:
        profile, query, rank = (
            self.hits[name].to_physical().cast(int) for name in ("profile", "query", "rank")
        )
        return ((profile * len(self.queries) + query) * self.width + rank - 1).to_numpy()


class Diagnosis(Struct, frozen=True):
    """Where one document stands for one question, however far down."""

    id: str
    in_corpus: bool
    title: str = ""
    rank: int | None = None
    """From 1; None if no candidate path reaches the document."""
    hit: Hit | None = None
    matched_words: tuple[str, ...] = ()
    missing_words: tuple[str, ...] = ()
