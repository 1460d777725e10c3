"""Dense retrieval, for profiles that name an `encoder`: a question's similarity to each passage."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from graphrag.arrays import Floats, offsets, unit_rows
from graphrag.errors import InputError
from graphrag.index.corpus import Tables
from graphrag.search.models import (
    MODEL_LOCK,
    ModelCache,
    architecture,
    is_sentence_model,
    load_model,
    locate_model,
    run_model,
)

_RECIPE = 2
"""Part of the cache's name. Raise it with any change to how a text becomes vectors."""
_PROMPT_NAMES = {"query": ("query",), "document": ("document", "passage", "corpus")}
_SIMILARITIES = ("cosine", "dot")
_OTHER_ARCHITECTURES = {
    "ForSequenceClassification": 'is a classifier or cross-encoder; give it as "reranker", or',
    "ColBERT": "gives a vector for each token;",
}

# The E5 models were trained with prefixes that their configuration does not declare.
_E5_PROMPTS = {"query": "query: ", "document": "passage: "}
_E5_NAME = re.compile(r"(?i)(?<![a-z0-9])e5[-_](small|base|large)(?!.*instruct)")
_E5_CARD = 'should start with "query: " or "passage: "'


class Encoder:
    """A model from a folder or the hub, with its own pooling, windows, prompts and similarity.

    The dot product of two of its vectors is their similarity. The model is loaded only when a text
    is not in the cache.
    """

    def __init__(self, name: str) -> None:
        self._files = locate_model(name)
        self._is_named_e5 = bool(_E5_NAME.search(Path(name).name))
        key = f"{self._files.fingerprint}-{_RECIPE}{'-e5' * self._is_named_e5}"
        self._caches = {task: ModelCache(f"{task}-{key}") for task in _PROMPT_NAMES}

    def embed_questions(self, texts: Sequence[str]) -> Floats:
        """A vector for each text. What does not fit the model's window is left out."""
        cache = self._caches["query"]
        return np.concatenate(cache.results(texts, self._questions, "Embedding questions"))

    def embed_passages(self, texts: Sequence[str]) -> list[Floats]:
        """For each text, a vector for each of its windows."""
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
        vectors = run_model(self._model, call, texts)
        return vectors if self._model.similarity_fn_name == "dot" else unit_rows(vectors)

    def _windows(self, text: str) -> list[str]:
        """The text in parts that each fit the model's window, beside its prompt."""
        tokenizer = self._model.tokenizer
        lengths = (getattr(module, "document_length", None) for module in self._model.modules())
        window = next(filter(None, lengths), self._model.max_seq_length)
        if not window or not getattr(tokenizer, "is_fast", False):
            return [text]  # a static embedding, for one, has no window
        capacity = window - len(tokenizer(self._prompts["document"].strip()).input_ids)
        [tokens] = tokenizer(text, add_special_tokens=False, verbose=False).encodings
        if len(tokens) <= capacity:
            return [text]
        spans = tokens.offsets
        cuts = window_ranges(tokens.word_ids, max(capacity, 1))
        return [text[spans[start][0] : spans[stop - 1][1]].strip() for start, stop in cuts]

    @cached_property
    def _model(self) -> Any:
        model = load_model("SentenceTransformer", self._files)
        for ending, problem in _OTHER_ARCHITECTURES.items():
            if architecture(model).endswith(ending):
                raise InputError(f'"{self._files.source}" {problem} name a sentence encoder')
        if architecture(model).endswith("ForMaskedLM") and not is_sentence_model(self._files):
            raise InputError(
                f'"{self._files.source}" is a masked language model, as a sparse encoder is, with '
                "no pooling of its own; name a sentence encoder"
            )
        if model.similarity_fn_name not in _SIMILARITIES:
            raise InputError(
                f'"{self._files.source}" compares vectors by {model.similarity_fn_name} distance; '
                "name an encoder that uses the cosine or the dot product"
            )
        return model

    @cached_property
    def _prompts(self) -> dict[str, str]:
        """What the model wants in front of a question and of a passage."""
        declared = self._model.prompts  # "query" and "document" are there, if only as ""
        prompts = {
            task: next((declared[name] for name in names if declared.get(name)), "")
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


_GRID = 2048
"""Vectors are rounded to whole numbers this large, whose products a float holds exactly. So the
order in which a library sums them, which varies with the batch, changes no bit."""

# No question here has to do with any passage, so their cosines show a model's floor.
_UNRELATED_QUESTIONS = (
    "How long should rice be boiled?",
    "who won the chess championship",
    "What causes thunder?",
    "rent an apartment",
    "Why does my printer jam?",
    "symptoms of a sprained ankle",
)
_UNRELATED_PASSAGES = (
    "The violin has four strings, tuned in fifths.",
    "Parliament passed the budget after a long debate.",
    "Glaciers carve valleys as they move.",
    "The function returns a sorted copy of the list.",
    "Otters sleep floating on their backs.",
    "The train to the coast leaves every hour.",
)
_HIGHEST_FLOOR = 0.99  # a model that tells no texts apart must not cause a division by zero


class DenseIndex:
    """The vectors of an index's passages, by one encoder."""

    def __init__(self, tables: Tables, encoder: str) -> None:
        self._encoder = Encoder(encoder)
        windows = self._encoder.embed_passages(tables.passage_texts())
        self._starts = offsets(np.array([len(vectors) for vectors in windows]))[:-1]
        vectors = np.concatenate(windows)
        self._length = float(np.linalg.norm(vectors, axis=1).mean().round(3)) or 1.0
        """Of a typical passage's vector. It is 1 unless the model compares by dot product."""
        self._windows = np.rint(vectors / self._length * _GRID)
        unrelated = np.concatenate(self._encoder.embed_passages(_UNRELATED_PASSAGES)) / self._length
        floor = np.mean(self._questions(_UNRELATED_QUESTIONS) @ unrelated.T)
        self._floor = min(round(float(floor), 2), _HIGHEST_FLOOR)

    def similarities(self, texts: Sequence[str]) -> Floats:
        """A row for each text: its similarity to each passage's nearest window, on a common scale.

        Unrelated texts have a cosine near 0 in some models and over 0.7 in others. Each model's
        floor is moved to 0, so that one set of weights serves them all.
        """
        products = np.rint(self._questions(texts) * _GRID) @ self._windows.T / _GRID**2
        nearest = np.maximum.reduceat(products, self._starts, axis=1)
        return (nearest - self._floor) / (1 - self._floor)

    def _questions(self, texts: Sequence[str]) -> Floats:
        """A question's length scales all its products alike, so dropping it changes no order."""
        return unit_rows(self._encoder.embed_questions(texts))
