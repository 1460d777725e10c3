"""Sentence embeddings by sentence-transformers, for profiles that name an `encoder`."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from graphrag.arrays import Floats, offsets, unit_rows
from graphrag.errors import InputError
from graphrag.search.inference import MODEL_LOCK, architecture, load_model, run_model
from graphrag.search.model_cache import ModelCache
from graphrag.search.model_files import locate_model

_RECIPE = 1
"""Part of the cache's name. Raise it with any change to how a text becomes vectors."""
_PROMPT_NAMES = {"query": ("query",), "document": ("document", "passage", "corpus")}

# The E5 models were trained with prefixes that their configuration does not declare.
_E5_PROMPTS = {"query": "query: ", "document": "passage: "}
_E5_NAME = re.compile(r"(?i)(?<![a-z0-9])e5[-_](small|base|large)(?!.*instruct)")
_E5_CARD = 'should start with "query: " or "passage: "'


class Encoder:
    """A model from a folder or the hub, with its own pooling, window and prompts.

    The model is loaded only when a text is not in the cache.
    """

    def __init__(self, name: str) -> None:
        self._files = locate_model(name)
        self._is_named_e5 = bool(_E5_NAME.search(Path(name).name))
        key = f"{self._files.fingerprint}-{_RECIPE}{'-e5' * self._is_named_e5}"
        self._caches = {task: ModelCache(f"{task}-{key}") for task in _PROMPT_NAMES}

    def embed_questions(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text. What does not fit the model's window is left out."""
        cache = self._caches["query"]
        return np.concatenate(cache.results(texts, self._questions, "Embedding questions"))

    def embed_passages(self, texts: Sequence[str]) -> list[Floats]:
        """For each text, a unit vector for each of its windows."""
        return self._caches["document"].results(texts, self._passages, "Embedding passages")

    def _questions(self, texts: list[str]) -> list[Floats]:
        with MODEL_LOCK:
            return np.split(self._embed(texts, "query"), len(texts))

    def _passages(self, texts: list[str]) -> list[Floats]:
        with MODEL_LOCK:
            windows = [self._windows(text) for text in texts]
            vectors = self._embed([window for each in windows for window in each], "document")
        return np.split(vectors, offsets(np.array([len(each) for each in windows]))[1:-1])

    def _embed(self, texts: list[str], task: str) -> Floats:
        encode = self._model.encode_query if task == "query" else self._model.encode_document
        call = partial(encode, prompt=self._prompts[task], show_progress_bar=False)
        return unit_rows(run_model(self._model, call, texts))

    def _windows(self, text: str) -> list[str]:
        """The text in parts that each fit the model's window, beside its prompt."""
        tokenizer, window = self._model.tokenizer, self._model.max_seq_length
        if not window or not getattr(tokenizer, "is_fast", False):
            return [text]  # a static embedding, for one, has no window
        room = window - len(tokenizer(self._prompts["document"].strip()).input_ids)
        [tokens] = tokenizer(text, add_special_tokens=False, verbose=False).encodings
        if len(tokens) <= room:
            return [text]
        spans = tokens.offsets
        cuts = window_ranges(tokens.word_ids, max(room, 1))
        return [text[spans[start][0] : spans[stop - 1][1]].strip() for start, stop in cuts]

    @cached_property
    def _model(self) -> Any:
        model = load_model("SentenceTransformer", self._files)
        if architecture(model).endswith("ForSequenceClassification"):
            raise InputError(
                f'"{self._files.source}" is a classifier or cross-encoder, which embeds nothing; '
                'give it as "reranker", or name a sentence encoder'
            )
        return model

    @cached_property
    def _prompts(self) -> dict[str, str]:
        """What the model wants in front of a question and of a passage."""
        declared, default = self._model.prompts, self._model.default_prompt_name
        prompts = {
            task: next((declared[name] for name in (*names, default) if declared.get(name)), "")
            for task, names in _PROMPT_NAMES.items()
        }
        card = Path(self._files.source, "README.md")  # tells a copy under another name
        is_e5 = self._is_named_e5 or (card.is_file() and _E5_CARD.encode() in card.read_bytes())
        return _E5_PROMPTS if is_e5 and not any(prompts.values()) else prompts


def window_ranges(words: Sequence[int], size: int) -> list[tuple[int, int]]:
    """Ranges of at most `size` tokens that cover them all. `words` numbers each token's word.

    A word is cut only if it would take half of a window. The last window reaches back, so that it
    is as full as the others.
    """
    ranges, start = [], 0
    while len(words) - start > size:
        word_start = bisect_left(words, words[start + size])
        stop = word_start if word_start > start + size // 2 else start + size
        ranges.append((start, stop))
        start = stop
    if ranges:
        start = min(start, bisect_right(words, words[len(words) - size - 1]))
    return [*ranges, (start, len(words))]
