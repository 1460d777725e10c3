"""Sentence embeddings on ONNX Runtime, for profiles that name an `encoder`."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import numpy as np
from xxhash import xxh3_128, xxh3_128_digest

from graphrag.cache import cache_folder
from graphrag.errors import InputError
from graphrag.index.arrays import Floats
from graphrag.workers import in_threads

WINDOW = 256  # tokens
_SAVE_EVERY = 256  # texts, so that an interrupted run keeps most of its work


class Encoder:
    """A mean-pooled model, from a folder or the Hugging Face hub."""

    def __init__(self, name: str) -> None:
        if not all(map(find_spec, ["onnxruntime", "tokenizers", "huggingface_hub"])):
            raise InputError(
                f'the encoder "{name}" needs the dense extra: install graphloop with [dense], '
                'or take "encoder" out of the profile'
            )
        import onnxruntime
        from tokenizers import Tokenizer

        model, vocabulary = _locate(name)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # one text a thread gives the same bytes on any core count
        try:
            self._session = onnxruntime.InferenceSession(model, options)
            self._tokenizer = Tokenizer.from_file(str(vocabulary)).compile()
        except Exception as error:  # neither library has a narrower base class
            raise InputError(f'the encoder "{name}" does not load: {error}') from error
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._key = xxh3_128(model.read_bytes() + vocabulary.read_bytes() + b"%d" % WINDOW)
        self._width = self._session.get_outputs()[0].shape[-1]

    def embed(self, text: str) -> Floats:
        """A unit vector for each window of the text."""
        first, *body, last = self._tokenizer.encode(text, padding=None, truncation=None).ids
        room = WINDOW - 2
        # The last window reaches back, so that it is as full as the others.
        starts = [min(at, max(len(body) - room, 0)) for at in range(0, len(body) or 1, room)]
        return np.stack([self._pool([first, *body[at : at + room], last]) for at in starts])

    def embed_all(self, texts: Sequence[str]) -> list[Floats]:
        """`embed` each text, unless this model has done so before."""
        path = cache_folder("embeddings") / f"{self._key.hexdigest()}.sqlite"
        keys = [xxh3_128_digest(text.encode()) for text in texts]
        with closing(sqlite3.connect(path, timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, data BLOB)")
            select = "SELECT key, data FROM vectors WHERE key = ?"
            known = dict(row for key in keys for row in store.execute(select, [key]))
            new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
            vectors = in_threads(self.embed, list(new.values()), "Embedding")
            fresh = ((key, v.tobytes()) for key, v in zip(new, vectors, strict=True))
            while rows := list(islice(fresh, _SAVE_EVERY)):
                with store:
                    store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
                known.update(rows)
        return [np.frombuffer(known[key], np.float32).reshape(-1, self._width) for key in keys]

    def _pool(self, token_ids: list[int]) -> Floats:
        ids = np.array([token_ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        vector: Floats = states[0].mean(axis=0)
        return vector / np.linalg.norm(vector)


def _locate(name: str) -> tuple[Path, Path]:
    """The model's and the tokenizer's files. The hub is asked only for what is not here yet."""
    folder = Path(name)
    if folder.is_dir():
        models = [
            path for path in [folder / "model.onnx", folder / "onnx/model.onnx"] if path.is_file()
        ]
        if not models or not (folder / "tokenizer.json").is_file():
            raise InputError(f"{name}: an encoder's folder needs model.onnx and tokenizer.json")
        return models[0], folder / "tokenizer.json"
    return _download(name, "onnx/model.onnx"), _download(name, "tokenizer.json")


def _download(name: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, file)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, file))
    except (OSError, ValueError) as error:
        raise InputError(
            f'the encoder "{name}" is not a folder, and its {file} could not be downloaded '
            f"({type(error).__name__}); check the name and the connection, or give a folder"
        ) from error
