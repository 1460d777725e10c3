"""The folders of other graph builders: Microsoft GraphRAG, LightRAG and nano-graphrag."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from graphrag.errors import InputError, counted
from graphrag.io import limits
from graphrag.io.columns import Schema
from graphrag.io.files import read_data
from graphrag.io.records import Record, metadata_of
from graphrag.io.tables import parquet_rows
from graphrag.model import Corpus, Document, Relation

UNTYPED = "related_to"

_MICROSOFT = {
    "id": ("id",),
    "text": ("text",),
    "title": ("title", "name"),
    "source": ("source",),
    "target": ("target",),
    "documents": ("documentid", "documentids"),
    "units": ("textunitids",),
}
_OLD_PREFIX = "create_final_"
_DATED_RUNS = "output/[0-9]*/artifacts", "[0-9]*/artifacts"
_LIGHTRAG = "kv_store_text_chunks.json", "graph_chunk_entity_relation.graphml"
_CHUNK = {"text": ("content",), "title": ("filepath",)}
_NO_FILE = "unknown_source"
_NOT_METADATA = {  # what is read otherwise, and the builders' own bookkeeping
    *("id", "title", "text", "rawcontent", "content", "rawdata"),
    *("humanreadableid", "textunitids", "llmcachelist", "tokens", "createtime", "updatetime"),
}


def microsoft_files(folder: Path) -> list[Path]:
    """Of the output folder itself, or of the project around it; of its last run, if it has many."""
    for home in _microsoft_runs(folder)[:1]:
        prefix = "" if (home / "text_units.parquet").is_file() else _OLD_PREFIX
        names = "text_units", "entities", "relationships", "documents"
        return [file for name in names if (file := home / f"{prefix}{name}.parquet").is_file()]
    if (folder / "settings.yaml").is_file() and any(folder.glob("prompts/community_report*.txt")):
        raise InputError(
            f"{folder} is a Microsoft GraphRAG project with no text_units.parquet in output/; "
            "give the folder that has one, or the folder of its input"
        )
    return []


def _microsoft_runs(folder: Path) -> list[Path]:
    """Older versions prefix the tables' names, and keep each run under the time of its start."""
    return [
        home
        for pattern in ("", "output", "artifacts", "output/artifacts", *_DATED_RUNS)
        for home in (sorted(folder.glob(pattern), reverse=True) if pattern else [folder])
        if any((home / f"{prefix}text_units.parquet").is_file() for prefix in ("", _OLD_PREFIX))
    ]


def read_microsoft(folder: Path) -> Corpus:
    """Each text unit is a document, with the title and metadata of the file that it came from."""
    tables = microsoft_files(folder)
    files = {file.stem.removeprefix(_OLD_PREFIX): file for file in tables}

    def table(name: str, needed: str) -> Iterator[Record]:
        if name in files:
            limits.check_file(files[name], limits.CORPUS_BYTES)
            for place, row in parquet_rows(files[name], Schema(_MICROSOFT, needed)):
                yield Record(row, _MICROSOFT, place)

    sources = {
        r.name("id"): Document("", r.name("title"), metadata=metadata_of(r.unread(_NOT_METADATA)))
        for r in table("documents", "id")
    }
    units: dict[str, Document] = {}
    repeats = 0
    for record in table("text_units", "text"):
        id_, text = record.name("id"), record.text("text", limits.DOCUMENT_CHARACTERS)
        if id_ not in units:
            source = next((sources[s] for s in record.names("documents") if s in sources), None)
            units[id_] = replace(source or Document(""), id=id_, text=text)
        elif units[id_].text == text:  # its id is a hash of its text
            repeats += 1
        else:
            record.fail(f'the id "{id_}" was used before, for another text; index it again')
    corpus = _attach(
        list(units.values()),
        ((r.name("title"), r.names("units")) for r in table("entities", "title")),
        (
            (Relation(r.name("source"), UNTYPED, r.name("target")), r.names("units"))
            for r in table("relationships", "source")
        ),
    )
    corpus.notes.extend(
        f"it has no {n}.parquet" for n in ("entities", "relationships") if n not in files
    )
    if repeats:
        corpus.notes.append(f"left out {counted(repeats, 'exact repeat')} of earlier text units")
    if others := len(_microsoft_runs(folder)) - 1:
        home = tables[0].parent.relative_to(folder).as_posix()
        corpus.notes.append(f"read the run in {home}, and left out {counted(others, 'other')}")
    return corpus


def lightrag_files(folder: Path) -> list[Path]:
    return [folder / name for name in _LIGHTRAG if (folder / name).is_file()]


def read_lightrag(folder: Path) -> Corpus:
    """Each chunk is a document. An edge's first keyword is its type."""
    import networkx as nx

    store, graphml = (folder / name for name in _LIGHTRAG)
    chunks = read_data(store, limits.CORPUS_BYTES)
    if not isinstance(chunks, dict):
        raise InputError(f"{store}: expected a map from chunk id to chunk; export it again")
    units = [_chunk(id_, Record(c, _CHUNK, f"{store}, {id_}")) for id_, c in chunks.items()]
    limits.check_file(graphml, limits.CORPUS_BYTES)
    try:
        graph = nx.read_graphml(graphml)
    except (SyntaxError, ValueError, KeyError, RecursionError, nx.NetworkXError) as error:
        raise InputError(f"{graphml}: not valid GraphML ({error}); export it again") from error

    def sources(data: dict[str, Any]) -> list[str]:
        return str(data.get("source_id", "")).split("<SEP>")

    def kind(data: dict[str, Any]) -> str:
        return (
            str(data.get("keywords", "")).replace("<SEP>", ",").split(",")[0].strip('" ') or UNTYPED
        )

    return _attach(
        units,
        ((name.strip('"'), sources(data)) for name, data in graph.nodes(data=True)),
        (
            (Relation(source.strip('"'), kind(data), target.strip('"')), sources(data))
            for source, target, data in graph.edges(data=True)
        ),
    )


def _chunk(id_: str, record: Record) -> Document:
    title = record.name("title")
    return Document(
        id_,
        "" if title == _NO_FILE else title,
        record.text("text", limits.DOCUMENT_CHARACTERS),
        metadata=metadata_of(i for i in record.unread(_NOT_METADATA) if i[1] != _NO_FILE),
    )


def _attach(
    units: list[Document],
    entities: Iterable[tuple[str, list[str]]],
    relations: Iterable[tuple[Relation, list[str]]],
) -> Corpus:
    """Give each entity and relation to the units that it was found in."""
    known = {unit.id for unit in units}
    notes: list[str] = []

    def by_unit(items: Iterable[tuple[Any, list[str]]], kind: str) -> dict[str, list[Any]]:
        held, lost = defaultdict(list), 0
        for item, sources in items:
            whole = item.source and item.target if isinstance(item, Relation) else item
            homes = known.intersection(sources) if whole else set()
            lost += not homes
            for home in homes:
                held[home].append(item)
        if lost:
            notes.append(f"left out {lost} malformed {kind}, which lack a name or a known passage")
        return held

    names, triples = by_unit(entities, "entities"), by_unit(relations, "triples")
    documents = [
        replace(u, entities=tuple(names[u.id]), relations=tuple(triples[u.id])) for u in units
    ]
    return Corpus(documents, notes)
