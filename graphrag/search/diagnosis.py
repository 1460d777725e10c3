"""Where particular documents stand for a question, and which of its words they lack."""

from collections.abc import Sequence

import numpy as np

from graphrag.model import Diagnosis, Profile
from graphrag.search.index import Index
from graphrag.search.terms import QuestionTerms, asked_terms

DEPTH = 1_000


def diagnose(
    index: Index, text: str, ids: Sequence[str], profile: Profile | None
) -> list[Diagnosis]:
    """With a profile, each document is looked for among its best `DEPTH` hits."""
    hits = index.search(text, DEPTH, profile) if profile else []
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
