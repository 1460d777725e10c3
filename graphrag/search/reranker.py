"""A cross-encoder by sentence-transformers, for profiles that name a `reranker`."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from graphrag.arrays import Floats
from graphrag.errors import InputError
from graphrag.search.inference import MODEL_LOCK, architecture, load_model, run_model
from graphrag.search.model_cache import ModelCache
from graphrag.search.model_files import locate_model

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
