"""The baseline's results, kept in git so that a later baseline can be compared with them.

They hold ids and hashes, and no text of a question or a document.
"""

from pathlib import Path

from msgspec import Struct

from graphrag.formats.syntax import convert
from graphrag.loop.records import FORMAT, read_committed, read_stored

BASELINE_FILE = "baseline.json"
BASELINE_RECORD = Path("reports", BASELINE_FILE)


class Answered(Struct, frozen=True, omit_defaults=True):
    key: str
    hits: list[str]
    relevant: dict[str, int] = {}


class BaselineRecord(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str
    kind: str
    top_k: int
    queries_file: str
    queries: dict[str, Answered]
    """By label."""
    documents: dict[str, str]
    """A hash of the title and text of each hit that the corpus had."""


def read_record(path: Path) -> BaselineRecord:
    return convert(read_stored(path), BaselineRecord, path, "restore it from git")


def record_at(revision: str) -> BaselineRecord | None:
    return read_committed(revision, BASELINE_RECORD, BaselineRecord)
