"""The engine's numbers as the model's hits and evidence paths."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from graphrag.index.arrays import Bools, Ints, Records, offsets
from graphrag.index.strings import Strings
from graphrag.index.tables import Tables
from graphrag.model import EvidencePath, Hit, Step
from graphrag.retrieval.excerpts import Matcher, excerpts, sentence_texts
from graphrag.retrieval.found import Found
from graphrag.retrieval.questions import Term

Corrections = tuple[tuple[str, str], ...]


def to_paths(tables: Tables, paths: Records, with_sentences: bool = False) -> list[EvidencePath]:
    walked = paths["document"] >= 0
    rows = paths.compress(walked.ravel())
    columns: list[Sequence[str | None]] = [
        tables.ids.take(rows["document"]),
        _optional(tables.graph.spellings, rows["via"]),
        _optional(tables.graph.relations, np.where(rows["via"] < 0, -1, rows["relation"])),
    ]
    if with_sentences:
        stated = rows["tie_sentence"] >= 0
        texts = iter(
            sentence_texts(tables, rows["tie_passage"][stated], rows["tie_sentence"][stated])
        )
        columns.append([next(texts) if is_stated else "" for is_stated in stated.tolist()])
        columns.append(
            _optional(tables.ids, np.where(stated, tables.owners[rows["tie_passage"]], -1))
        )
    steps = tuple(map(Step, *columns))
    return [steps[start:stop] for start, stop in _rows(walked)]


def to_hits(
    tables: Tables, found: Found, terms: Sequence[Sequence[Term]], length: int, matcher: Matcher
) -> list[list[Hit]]:
    """Each question's hits, for the first profile. `matcher` takes a question's position."""
    present = found.hits[0]["document"] >= 0
    rows, questions = found.hits[0].compress(present.ravel()), np.nonzero(present)[0]
    paths = to_paths(tables, found.paths, with_sentences=True)
    places = rows["passage"], rows["sentence"]
    hits = list(
        map(
            Hit,
            tables.ids.take(rows["document"]),
            tables.titles.take(rows["document"]),
            rows["score"].tolist(),
            *rows["parts"].T.tolist(),
            map(paths.__getitem__, rows["path"].tolist()),
            *excerpts(tables, *places, length, lambda at, text: matcher(questions[at], text)),
            tables.contents.metadata_of(rows["document"]),
            _corrections(tables, terms, rows["passage"], offsets(present.sum(axis=1)).tolist()),
            rows["reranker"].tolist(),
        )
    )
    return [hits[start:stop] for start, stop in _rows(present)]


def _corrections(
    tables: Tables, terms: Sequence[Sequence[Term]], passages: Ints, starts: list[int]
) -> list[Corrections]:
    """For each hit, the words of its passage that stood in for words of the question."""
    tried = [
        (hit, variant.term, (term.word, variant.substitute))
        for question, own in enumerate(terms)
        for term in own
        if term.meant.substitute
        for variant in term.meant.variants
        for hit in range(starts[question], starts[question + 1])
    ]
    corrections: list[Corrections] = [()] * len(passages)
    if tried:
        hits, wanted, pairs = zip(*tried, strict=True)
        first = passages[list(hits)]
        for at in np.flatnonzero(tables.postings.holds(np.array(wanted), first, first + 1)):
            corrections[hits[at]] += (pairs[at],)
    return corrections


def _rows(present: Bools) -> "pairwise[tuple[int, int]]":
    return pairwise(offsets(present.sum(axis=1)).tolist())


def _optional(strings: Strings, positions: Ints) -> list[str | None]:
    """The strings at these positions, with None for -1."""
    taken = iter(strings.take(positions[positions >= 0]))
    return [next(taken) if at >= 0 else None for at in positions.tolist()]
