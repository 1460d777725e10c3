"""The rankings that users' functions have given, so that only what changed is asked again."""

import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from graphrag.profiles.protocol import Ranking


class ResultStore:
    """A file for each profile, in a folder that is the store's alone."""

    def __init__(self, folder: Path, period: str) -> None:
        """Results hold for one `period`, such as an iteration. Those of any other are dropped."""
        self._folder = folder / period
        for other in folder.glob("*"):
            if other != self._folder:
                shutil.rmtree(other, ignore_errors=True)

    def load(self, key: str) -> dict[str, Ranking]:
        """By the question's text. A damaged file holds nothing."""
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((self._folder / key).read_bytes(), type=dict[str, Ranking])
        return {}

    def save(self, key: str, rankings: dict[str, Ranking]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / key).write_bytes(msgspec.json.encode(rankings))

    def clear(self) -> None:
        shutil.rmtree(self._folder.parent, ignore_errors=True)
