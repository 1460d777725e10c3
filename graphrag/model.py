"""The values that every layer shares: documents, queries, profiles, hits and runs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple
from unicodedata import normalize

from msgspec import Struct, json
from xxhash import xxh3_64_hexdigest

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Grade = int | float
"""A whole grade stays an `int`, so that it is written and hashed as one."""
CHARACTERS_PER_TOKEN = 4
PARTS = ("edge", "path", "coverage")
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
RUN_FILE = "run file"
"""The kind of retriever whose results may have been cut short."""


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
    quotes: dict[str, str] = {}
    """For an id in `relevant` that only stands for a quoted piece of some document, its text."""
    evidence: tuple[Quote, ...] = ()
    where: dict[str, Any] = {}
    """A filter on the documents' metadata, as `Index.search` takes it."""
    history: tuple[str, ...] = ()
    """The earlier turns of its conversation, oldest first."""
    count: int = 1
    """How often it was asked."""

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
    """What was made of one document for one question."""

    grade: int | None
    """None where the judge could not tell."""
    by: str
    by_model: bool
    """Whether a function judged, rather than a person."""


Judgments = dict[str, dict[str, Judgment]]
"""By `Query.key`, then by document id."""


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


@dataclass(frozen=True)
class Evidence:
    """Why each hit of a run scored as it did. The first two axes are query and rank."""

    parts: NDArray[np.float32]
    """The last axis is `PARTS`; zeros where there is no hit."""
    baseline_parts: NDArray[np.float32]
    """The same hit on the same path, under the baseline's weights (its own, if that is a file)."""
    paths: NDArray[np.int32]
    """Positions in `Sweep.paths`; -1 where there is no hit."""


@dataclass(frozen=True)
class Run:
    """One profile's hits, best first: a row for each query, a column for each rank.

    All runs of a sweep have one width: top-k, or less (but at least 1) if no query has k hits.
    """

    name: str
    documents: NDArray[np.int32]
    """Positions in `Sweep.ids`; -1 pads a short row."""
    scores: NDArray[np.float64]
    """Zeros where there is no hit. The retriever's own scores are exact in 32 bits."""
    terms_covered: NDArray[np.float64] | None
    """For each query, the share of its terms that the hits hold; None without a corpus."""
    evidence: Evidence | None
    """None for any retriever but the graph."""
    kind: str = RUN_FILE
    fitted_on: frozenset[str] = frozenset()
    changed_since: frozenset[str] = frozenset()
    """For a run of an earlier iteration: the ids of its hits that were edited or deleted since."""
    settings: dict[str, str] = field(default_factory=dict)
    """The profile's, as a report may show them."""
    further: NDArray[np.int32] | None = None
    """As `documents`, for the ranks past top-k that are known; -1 also for an id not in `ids`."""


@dataclass(frozen=True)
class Sweep:
    """The runs of several profiles on one query set, and the tables that they point into."""

    queries: list[Query]
    top_k: int
    runs: list[Run]
    """The baseline's comes first."""
    ids: list[str]
    """Each document that a hit or a path names, or that is an answer past top-k; ascending."""
    titles: list[str]
    """Beside `ids`; empty strings where unknown."""
    paths: list[EvidencePath]
    unknown_relevant: dict[str, list[str]]
    """Query label to the ids that its `relevant` names and the corpus lacks."""
    notes: list[str]
    """What the user should know about the inputs, such as triples that an import left out."""
    terms: list[list[AskedTerm]] = field(default_factory=list)
    """Those of each query; empty without a corpus."""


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
