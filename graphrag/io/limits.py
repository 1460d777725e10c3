"""The most that an input may hold. Each is well above real use; docs/formats.md lists them."""

from pathlib import Path

from graphrag.errors import InputError

MIB = 2**20
CORPUS_BYTES = 8192 * MIB
TABLE_BYTES = 1024 * MIB  # queries, qrels, run files
PAGE_BYTES = 512 * MIB  # an HTML, PDF or Word file
YAML_BYTES = 16 * MIB
REPORT_BYTES = 256 * MIB  # action reports, ledger entries
PROFILE_BYTES = 1 * MIB
DOCUMENT_CHARACTERS = 50_000_000
QUERY_CHARACTERS = 20_000
NAME_CHARACTERS = 2_000  # ids, labels, clusters, tags, entities
YAML_DEPTH = 32
YAML_VALUES = 5_000_000  # with aliases written out
WEIGHT = 1_000_000


def check_file(path: Path, most_bytes: int) -> None:
    """Refuse what is missing, is no ordinary file, or is too large, without reading it."""
    if not path.is_file():
        problem = "is not an ordinary file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}; check the path")
    if (size := path.stat().st_size) > most_bytes:
        raise InputError(
            f"{path} has {size / MIB:,.1f} MiB, over the limit of {most_bytes // MIB:,} MiB "
            "for its kind; check that it is the right file, or split it"
        )


def check_unpacked(path: Path, size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise InputError(
            f"{path} unpacks to over the limit of {most_bytes // MIB:,} MiB for its kind; split it"
        )
