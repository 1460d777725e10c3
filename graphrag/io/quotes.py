"""Finding the documents that a question file quotes, as RAGAS does in place of ids."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from graphrag.model import Document

SHINGLE = 32  # letters and digits in a row
MOST_SHINGLES = 64  # of one quote
LEAST_SHARE = 1 / 3  # a quote may keep markup that the document lost, or span two chunks


def find_quotes(quotes: Mapping[str, str], documents: Sequence[Document]) -> dict[str, list[str]]:
    """For each key of `quotes`, the ids of the documents that hold the most of its text.

    Case, spacing and punctuation make no difference. A quote that none holds is left out.
    """
    import polars as pl

    def letters(texts: list[str]) -> pl.Series:
        return pl.Series(texts, dtype=pl.String).str.to_lowercase().str.replace_all(r"[\W_]+", "")

    shingles = dict(zip(quotes, map(_shingles, letters(list(quotes.values()))), strict=True))
    wanted = sorted(set[str]().union(*shingles.values()))
    if not wanted:
        return {}
    texts = letters([f"{document.title} {document.text}" for document in documents])
    held = texts.str.extract_many(wanted, overlapping=True).list.unique().to_list()
    holders = defaultdict(list)
    for document, found in zip(documents, held, strict=True):
        for shingle in found:
            holders[shingle].append(document.id)

    best = {}
    for key, own in shingles.items():
        counts = Counter(id_ for shingle in own for id_ in holders[shingle])
        most = max(counts.values(), default=0)
        if most and most >= LEAST_SHARE * len(own):
            best[key] = sorted(id_ for id_, count in counts.items() if count == most)
    return best


def _shingles(text: str) -> set[str]:
    last = max(len(text) - SHINGLE, 0)
    starts = {last * step // (MOST_SHINGLES - 1) for step in range(MOST_SHINGLES)}
    return {text[start : start + SHINGLE] for start in starts} - {""}
