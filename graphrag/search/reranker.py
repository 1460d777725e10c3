"""The `reranker` signal: a cross-encoder reads the best hits, each with its path's passages."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from graphrag.arrays import Floats, Records
from graphrag.errors import InputError
from graphrag.index.corpus import Tables
from graphrag.model import PARTS
from graphrag.search import constants
from graphrag.search.buffers import Rankings
from graphrag.search.models import (
    MODEL_LOCK,
    ModelCache,
    architecture,
    load_model,
    locate_model,
    run_model,
)

_SCORING_HEADS = ("ForSequenceClassification", "ForCausalLM")


class Reranker:
    """A model from a folder or the hub. It is loaded only when a pair is not in the cache."""

    def __init__(self, name: str) -> None:
        self._files = locate_model(name)
        self._cache = ModelCache(f"pairs-{self._files.fingerprint}")

    def score(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """The logit of each (question, text). What does not fit the model's window is left out."""
        logits = self._cache.results(pairs, self._logits, "Reranking")
        return np.array(logits, np.float32).reshape(len(pairs))

    def _logits(self, pairs: list[tuple[str, str]]) -> list[Floats]:
        with MODEL_LOCK:
            call = partial(
                self._model.predict, activation_fn=lambda logits: logits, show_progress_bar=False
            )
            return list(run_model(self._model, call, pairs).reshape(-1, 1, 1))

    @cached_property
    def _model(self) -> Any:
        model = load_model("CrossEncoder", self._files)
        # Any other model would be given a scoring head with random weights.
        has_head_module = len(model) > 1  # after the transformer
        has_head = has_head_module or architecture(model).endswith(_SCORING_HEADS)
        if not has_head or model.num_labels != 1:
            raise InputError(
                f'"{self._files.source}" does not give one score for a question and a text; '
                "name a reranker, such as cross-encoder/ms-marco-MiniLM-L6-v2"
            )
        return model


_PATH, _COVERAGE = PARTS.index("path"), PARTS.index("coverage")


def rerank(
    tables: Tables, reranker: Reranker, texts: Sequence[str], found: Rankings, weights: Floats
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
        own, is_linked = int(hit["passage"]), hit["parts"][_PATH] > constants.LINKED_PATH
        others = paths[hit["path"]] if is_linked else ()
        readings.append((own, *(passage for passage in others if passage != own)))
    return readings
