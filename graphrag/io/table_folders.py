"""A folder whose documents are the rows of tables: a BEIR set, or the shards of an export."""

import re
from pathlib import Path

from graphrag.io.columns import Schema
from graphrag.io.files import ABOUT_THE_FOLDER, left_out, suffix_of
from graphrag.io.pages.page import KINDS
from graphrag.io.syntax import YAML_SUFFIXES
from graphrag.io.tables import CONTAINERS
from graphrag.io.tabular import read_tables
from graphrag.model import Corpus

_MAIN_TABLES = [
    name + packed
    for packed in ("", ".gz")
    for name in ("corpus.jsonl", "documents.jsonl", "corpus.parquet")
]
_SHARD = re.compile(r"(?i)(^|/)(part|shard|chunk)[-_.]?\d|\d-of-\d")
_QUESTIONS = re.compile(r"(?i)(^|/)(queries|questions|qrels|qa|topics)([-_./]|$)(?!md$|html$|rst$)")
_SETTINGS = re.compile(
    r"(?i)(^|/)(_[^/]*|dataset_(infos?|dict)|state|manifest|metadata|schema|package(-lock)?"
    r"|[^/]*config|book)\.json$"
)


def table_files(files: dict[str, Path]) -> list[Path]:
    """The tables that hold the folder's documents; none if its pages do."""
    if main := [files[name] for name in _MAIN_TABLES if name in files]:
        return main[:1]
    names = [n for n in files if not _QUESTIONS.search(n) and not ABOUT_THE_FOLDER.fullmatch(n)]
    pages = sum(suffix_of(name) in KINDS for name in names)
    tables = [
        name
        for name in names
        if suffix_of(name) in CONTAINERS
        and suffix_of(name) not in YAML_SUFFIXES
        and not _SETTINGS.search(name)
        and files[name].is_file()
    ]
    shards = [name for name in tables if _SHARD.search(name)]
    if pages > len(shards):
        return []
    # An empty shard has no header, and one table may have been saved in two formats.
    by_stem: dict[str, Path] = {}
    for name in shards if pages else tables:
        if files[name].stat().st_size:
            by_stem.setdefault(name.removesuffix(".gz").rpartition(".")[0], files[name])
    return list(by_stem.values())


def read_table_folder(folder: Path, files: dict[str, Path], schema: Schema) -> Corpus:
    tables = table_files(files)
    corpus, read = read_tables(folder, tables, schema), set(tables)
    others = [name for name in files if files[name] not in read and not _QUESTIONS.search(name)]
    first = tables[0].relative_to(folder).as_posix()
    source = first if len(tables) == 1 else f"{len(tables):,} tables such as {first}"
    corpus.notes.extend(left_out(others, f"the documents are the rows of {source}"))
    return corpus
