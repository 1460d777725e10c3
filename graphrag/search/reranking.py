"""The `reranker` signal: a cross-encoder reads the best hits, each with its path's passages."""

from collections.abc import Sequence

import numpy as np

from graphrag.arrays import Floats, Records
from graphrag.index.tables import Tables
from graphrag.model import PARTS
from graphrag.search import constants
from graphrag.search.found import Found
from graphrag.search.reranker import Reranker

_PATH, _COVERAGE = PARTS.index("path"), PARTS.index("coverage")


def rerank(
    tables: Tables, reranker: Reranker, texts: Sequence[str], found: Found, weights: Floats
) -> Records:
    """The hits with the signal, sorted again. `weights` has each profile's, then the baseline's.

    The signal is a hit's logit above the lowest of its question's, so no hit that was read falls
    below one that was not.
    """
    hits = found.hits.copy()
    best = hits[:, :, : constants.RERANKED]
    present = best["document"] >= 0
    asked = np.nonzero(present)[1].tolist()
    readings = list(zip(asked, _passages_to_read(best[present], found.steps), strict=True))
    distinct = list(dict.fromkeys(readings))
    pairs = [
        (texts[question], "\n\n".join(tables.passage_texts(np.array(passages))))
        for question, passages in distinct
    ]
    scored = dict(zip(distinct, reranker.score(pairs).tolist(), strict=True))
    logits = np.full(best.shape, np.nan, np.float32)
    logits[present] = [scored[reading] for reading in readings]
    signal = np.nan_to_num(logits - np.fmin.reduce(logits, axis=-1, keepdims=True))

    best["reranker"] = signal * weights[:-1, None, None]
    best["score"] += best["reranker"]
    best["parts"][..., _COVERAGE] += best["reranker"]
    best["baseline_parts"][..., _COVERAGE] += signal * weights[-1]
    order = np.lexsort((-hits["document"], -hits["score"], hits["document"] < 0))
    return np.take_along_axis(hits, order, axis=-1)


def _passages_to_read(hits: Records, steps: Records) -> list[tuple[int, ...]]:
    """Each hit's own passage, and after it the rest of its path if links earned it much."""
    paths: list[tuple[int, ...]] = []
    for parent, passage in steps[["parent", "passage"]].tolist():
        paths.append((*paths[parent], passage) if parent >= 0 else (passage,))
    readings = []
    for hit in hits:
        own, is_linked = int(hit["passage"]), hit["parts"][_PATH] > constants.READ_TOGETHER
        others = paths[hit["path"]] if is_linked else ()
        readings.append((own, *(passage for passage in others if passage != own)))
    return readings
