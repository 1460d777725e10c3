"""Where work that can always be redone is kept: indexes and embeddings."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(kind: str) -> Path:
    """A folder under `GRAPHLOOP_CACHE`, or under the user's cache. It is safe to delete."""
    folder = Path(os.environ.get("GRAPHLOOP_CACHE") or user_cache_path("graphloop")) / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder
