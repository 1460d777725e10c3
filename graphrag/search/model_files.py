"""Where a model's files are, and a fingerprint of them. Nothing here imports torch."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import NamedTuple

from graphrag.errors import InputError
from graphrag.hashing import hash_files, hash_value

_CONFIGS = ("config.json", "modules.json")
"""A model has at least one of these files."""
_WEIGHTS = (".safetensors", ".bin")
_DEFAULT_OWNERS = ("sentence-transformers", "cross-encoder")
"""Where sentence-transformers looks for a name that has no owner."""
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_HUB_SECONDS = 10
_PRECISIONS = ("float32", "bfloat16")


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
