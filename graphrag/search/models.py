"""Sentence-transformers models: finding their files, running them, and caching their results.

Torch is imported only when a result is not in the cache.
"""

import json
import logging
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from threading import RLock
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from xxhash import xxh3_64_digest, xxh3_128_digest

from graphrag.arrays import Floats
from graphrag.errors import InputError
from graphrag.hashing import hash_files, hash_value
from graphrag.io.files import cache_folder
from graphrag.io.records import whole_characters
from graphrag.parallel import in_threads, with_progress

Input = TypeVar("Input", str, tuple[str, str])
"""What a model reads: a text, or a question and a text."""

_CONFIGS = ("config.json", "modules.json")
"""A model has at least one of these files."""
_WEIGHTS = (".safetensors", ".bin")
_DEFAULT_OWNERS = ("sentence-transformers", "cross-encoder")
"""Where sentence-transformers looks for a name that has no owner."""
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_HUB_SECONDS = 10
_PRECISIONS = ("float32", "bfloat16")
_UNSUPPORTED_KINDS = {
    "SparseEncoder": "sparse",
    "MultiVectorEncoder": "multi-vector",
    "ColBERT": "multi-vector",
}


class ModelFiles(NamedTuple):
    source: str
    """The folder, or the model's full name on the hub."""
    revision: str | None
    """The hub's commit; None for a folder."""
    fingerprint: str


def model_fingerprint(name: str) -> str:
    """A hash that changes when the model's results may: of a folder's files, or a hub commit."""
    return locate_model(name).fingerprint


def locate_model(name: str) -> ModelFiles:
    """A folder, or else a model on the Hugging Face hub, at the commit that was last downloaded."""
    if not find_spec("sentence_transformers"):
        raise InputError(
            f'the model "{name}" needs the dense extra: install graphloop with [dense], '
            "or take the model out of the profile"
        )
    folder = Path(name).expanduser()
    if folder.is_dir():
        return ModelFiles(str(folder), None, hash_value([_hash_folder(folder), precision()]))
    if name.startswith("Xenova/"):
        raise InputError(
            f'"{name}" is an ONNX export, and models now run on sentence-transformers; name its '
            "original (`graphloop upgrade` does so for sentence-transformers/all-MiniLM-L6-v2)"
        )
    if not _HUB_NAME.fullmatch(name):
        raise InputError(f'the model "{name}" is neither a folder nor a name on the hub; check it')
    repository, commit = _resolve_on_hub(name)
    return ModelFiles(repository, commit, hash_value([commit, precision()]))


def precision() -> str:
    """`GRAPHLOOP_PRECISION`: the type of number that models compute in."""
    setting = os.environ.get("GRAPHLOOP_PRECISION") or _PRECISIONS[0]
    if setting not in _PRECISIONS:
        raise InputError(
            f"GRAPHLOOP_PRECISION is {setting!r}; set it to {' or '.join(_PRECISIONS)}, or unset it"
        )
    return setting


def _hash_folder(folder: Path) -> str:
    is_model = any((folder / name).is_file() for name in _CONFIGS)
    files = _visible_files(folder) if is_model else []
    if any(file.suffix in _WEIGHTS for file in files):
        return hash_files(folder, files)
    if any(folder.glob("*.onnx")) or any(folder.glob("onnx/*.onnx")):
        raise InputError(
            f"{folder} holds only ONNX weights, and models now run on sentence-transformers; name "
            'the original model, or save it with SentenceTransformer("NAME").save("FOLDER")'
        )
    raise InputError(
        f"{folder} is not a model's folder: it needs config.json and model.safetensors; "
        'make one with SentenceTransformer("NAME").save("FOLDER")'
    )


def _visible_files(folder: Path) -> list[Path]:
    """Hidden files, such as git's and the downloader's own, are no part of a model."""
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
    below = [file for entry in entries if entry.is_dir() for file in _visible_files(entry)]
    return [entry for entry in entries if entry.is_file()] + below


def hub_answers(repository: str) -> bool:
    """One quick try. Without a network, the hub's client retries each file for half a minute."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        get_hf_file_metadata(hf_hub_url(repository, _CONFIGS[0]), timeout=_HUB_SECONDS)
    except Exception as error:  # which classes, depends on the client's own HTTP library
        return getattr(error, "response", None) is not None
    return True


def _resolve_on_hub(name: str) -> tuple[str, str]:
    """The full name and the commit. Only the first time does this need the hub, for one file."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    repositories = [name] if "/" in name else [*(f"{o}/{name}" for o in _DEFAULT_OWNERS), name]

    def first_found(find: Callable[..., object]) -> tuple[str, str] | None:
        for repository, file in product(repositories, _CONFIGS):
            with suppress(OSError, ValueError, EntryNotFoundError):
                path = find(repository, file, cache_dir=os.getenv("SENTENCE_TRANSFORMERS_HOME"))
                if isinstance(path, str):
                    return repository, Path(path).parent.name  # each commit has its folder
        return None

    if downloaded := first_found(try_to_load_from_cache):
        return downloaded
    if not hub_answers(repositories[0]):
        raise InputError(
            f'the model "{name}" is not a folder and not yet downloaded, and the hub does not '
            "answer; check the connection and HF_HUB_OFFLINE, or give a folder"
        )
    if found := first_found(hf_hub_download):
        return found
    raise InputError(
        f'the model "{name}" is not a folder, and the hub does not offer it; check the name, '
        "or run `hf auth login` if it is private"
    )


MODEL_LOCK = RLock()
"""Held to load or run a model. A run takes all the cores, and changes torch's own settings."""


def load_model(kind: Literal["SentenceTransformer", "CrossEncoder"], files: ModelFiles) -> Any:
    """The model, on a GPU if there is one. Code that comes with a model is never run."""
    if not files.revision and locate_model(files.source) != files:
        raise InputError(f"the model in {files.source} changed while in use; start again")
    is_offline = not (files.revision and hub_answers(files.source))
    try:
        import sentence_transformers

        saved_as = _saved_kind(files, is_offline)
        if saved_as in _UNSUPPORTED_KINDS:  # the library would convert it, and mean-pool its tokens
            raise InputError(
                f'"{files.source}" is a {_UNSUPPORTED_KINDS[saved_as]} model; name one that gives '
                "a text one dense vector, or use it in a retriever function of your own"
            )
        with _no_loading_bar():
            model = getattr(sentence_transformers, kind)(
                files.source,
                revision=files.revision,
                local_files_only=is_offline,
                trust_remote_code=False,
                model_kwargs={"dtype": precision()},
            )
    except InputError:
        raise
    except Exception as error:  # the libraries below have no narrower base class
        if "trust_remote_code" in str(error):
            raise InputError(
                f'the model "{files.source}" needs code of its own, which graphloop never runs; '
                "choose another model"
            ) from error
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f'the model "{files.source}" does not load ({reason}); download or save it again'
        ) from error
    # Without its files, a tokenizer still loads, and reads every word as unknown.
    if len(model.tokenizer.get_vocab()) <= len(getattr(model.tokenizer, "all_special_ids", ())):
        raise InputError(f'the model "{files.source}" has no vocabulary; add its tokenizer.json')
    return model


def is_sentence_model(files: ModelFiles) -> bool:
    """Whether a loaded model says how its tokens are pooled. Otherwise the library guesses."""
    return _find_file(files, "modules.json", is_offline=True) is not None


def _saved_kind(files: ModelFiles, is_offline: bool) -> str | None:
    """The class of sentence-transformers that saved the model, if one did."""
    path = _find_file(files, "config_sentence_transformers.json", is_offline)
    return json.loads(Path(path).read_bytes()).get("model_type") if path else None


def _find_file(files: ModelFiles, name: str, is_offline: bool) -> str | None:
    from sentence_transformers.util import load_file_path

    return load_file_path(
        files.source,
        name,
        cache_folder=os.getenv("SENTENCE_TRANSFORMERS_HOME"),
        revision=files.revision,
        local_files_only=is_offline,
    )


def architecture(model: Any) -> str:
    """The class that the weights were saved from, such as `BertForSequenceClassification`."""
    config = getattr(model.transformers_model, "config", None)
    return "".join(getattr(config, "architectures", None) or [])


def run_model(model: Any, call: Callable[[list[Any]], Floats], inputs: Sequence[Any]) -> Floats:
    """A float32 row for each input, where `call` runs `model` on one batch.

    On a CPU, each input runs alone and on one thread. That is as fast as batching there, and
    neither padding nor the number of cores can change the order of a sum. A GPU needs batches.
    """
    import torch

    if model.device.type != "cpu":
        return call(list(inputs)).astype(np.float32)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        first, *others = ([item] for item in inputs)
        # The first call sets the tokenizer up, which two threads must not do at once.
        return np.concatenate([call(first), *in_threads(call, others)], dtype=np.float32)
    finally:
        torch.set_num_threads(threads)


@contextmanager
def _no_loading_bar() -> Iterator[None]:
    """transformers draws one for each model, however quick. A download's bar still shows."""
    from transformers.utils.logging import set_tqdm_hook

    before = set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(before)


_SAVE_EVERY = 128  # inputs, so that an interrupted run keeps most of its work
_OUT_OF_REACH = ("BUSY", "LOCKED", "READONLY", "CANTOPEN", "PERM", "FULL", "IOERR")
"""The errors of diskcache's SQLite file that are no fault of its content."""
_LARGEST_INLINE = 2**30  # bytes; no value gets a file of its own
_CHECKSUM_BYTES = 8
_ROWS_BYTES = 4


class ModelCache:
    """One diskcache folder, which threads and processes may share. It holds no text."""

    def __init__(self, name: str) -> None:
        """`name` must change with anything but the input that decides a result."""
        self._name = name
        self._has_warned = False

    def results(
        self,
        inputs: Sequence[Input],
        compute: Callable[[list[Input]], Sequence[Floats]],
        label: str,
    ) -> list[Floats]:
        """A float32 matrix for each input. `compute` gets only those that were not seen before."""
        inputs = [_well_formed(item) for item in inputs]
        keys = [_key(item) for item in inputs]
        known = self._read(keys)
        distinct = dict(zip(keys, inputs, strict=True))
        new = [(key, item) for key, item in distinct.items() if key not in known]

        def computed() -> Iterator[tuple[bytes, Floats]]:
            for at in range(0, len(new), _SAVE_EVERY):
                part = dict(new[at : at + _SAVE_EVERY])
                fresh = dict(zip(part, compute(list(part.values())), strict=True))
                self._write(fresh)
                yield from fresh.items()

        known.update(with_progress(computed(), len(new), label))
        return [known[key] for key in keys]

    def _read(self, keys: Sequence[bytes]) -> dict[bytes, Floats]:
        known = {}
        with self._surviving_failure(), self._open() as store:
            for key in keys:
                if (matrix := _unpacked(key, store.get(key))) is not None:
                    known[key] = matrix
        return known

    def _write(self, results: dict[bytes, Floats]) -> None:
        with self._surviving_failure(), self._open() as store, store.transact():
            for key, matrix in results.items():
                store[key] = _packed(key, matrix)

    def _open(self) -> Any:
        from diskcache import Cache

        return Cache(self._folder(), eviction_policy="none", disk_min_file_size=_LARGEST_INLINE)

    def _folder(self) -> Path:
        return cache_folder("models") / self._name

    @contextmanager
    def _surviving_failure(self) -> Iterator[None]:
        """Start a damaged cache afresh, and do without one that can't be read or written."""
        try:
            yield
        except Exception as error:  # a damaged file can fail in any way
            code = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
            if not isinstance(error, OSError) and not code.startswith(_OUT_OF_REACH):
                shutil.rmtree(self._folder(), ignore_errors=True)
            elif not self._has_warned:
                self._has_warned = True
                logging.getLogger(__name__).warning(
                    "The model's results are not being cached (%s); "
                    "set GRAPHLOOP_CACHE to a folder that can be written.",
                    error,
                )


def _well_formed(item: Input) -> Input:
    """A command line can hold a lone surrogate, which no tokenizer takes."""
    if isinstance(item, str):
        return whole_characters(item)
    return whole_characters(item[0]), whole_characters(item[1])


def _key(item: str | tuple[str, str]) -> bytes:
    """The texts are joined by a byte that UTF-8 never uses."""
    texts = [item] if isinstance(item, str) else item
    return xxh3_128_digest(b"\xff".join(text.encode() for text in texts))


def _packed(key: bytes, matrix: Floats) -> bytes:
    """With a checksum, since the store notices damage to its own structure but not to a value."""
    body = len(matrix).to_bytes(_ROWS_BYTES) + matrix.tobytes()
    return xxh3_64_digest(key + body) + body


def _unpacked(key: bytes, value: object) -> Floats | None:
    if not isinstance(value, bytes):
        return None
    checksum, body = value[:_CHECKSUM_BYTES], value[_CHECKSUM_BYTES:]
    if checksum != xxh3_64_digest(key + body):
        return None
    rows = int.from_bytes(body[:_ROWS_BYTES])
    return np.frombuffer(body[_ROWS_BYTES:], np.float32).reshape(rows, -1)
