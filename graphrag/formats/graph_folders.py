"""The folders of other graph builders: Microsoft GraphRAG, LightRAG and nano-graphrag."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.records import Record
from graphrag.formats.rows import parquet_rows
from graphrag.formats.syntax import read_data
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
_LIGHTRAG = "kv_store_text_chunks.json", "graph_chunk_entity_relation.graphml"
_CHUNK = {"text": ("content",)}


def microsoft_files(folder: Path) -> list[Path]:
    """The output folder itself, or the project around it. Older versions prefix the names."""
    for home in folder, folder / "output":
        for prefix in "", "create_final_":
            names = "text_units", "entities", "relationships", "documents"
            files = [home / f"{prefix}{name}.parquet" for name in names]
            if files[0].is_file():
                return [file for file in files if file.is_file()]
    return []


def read_microsoft(folder: Path) -> Corpus:
    """Each text unit is a document, titled as the file that it came from."""
    files = {f.stem.removeprefix("create_final_"): f for f in microsoft_files(folder)}

    def table(name: str, needed: str) -> Iterator[Record]:
        if name in files:
            limits.check_file(files[name], limits.CORPUS_BYTES)
            for place, row in parquet_rows(files[name], _MICROSOFT, needed):
                yield Record(row, _MICROSOFT, place)

    titles = {record.name("id"): record.name("title") for record in table("documents", "id")}
    units = [
        Document(
            r.name("id"),
            next((titles.get(source, "") for source in r.names("documents")), ""),
            r.text("text", limits.DOCUMENT_CHARACTERS),
        )
        for r in table("text_units", "text")
    ]
    corpus = _attach(
        units,
        ((r.name("title"), r.names("units")) for r in table("entities", "title")),
        (
            (Relation(r.name("source"), UNTYPED, r.name("target")), r.names("units"))
            for r in table("relationships", "source")
        ),
    )
    corpus.notes.extend(
        f"it has no {n}.parquet" for n in ("entities", "relationships") if n not in files
    )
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
    units = [
        Document(
            id_,
            "",
            Record(chunk, _CHUNK, f"{store}, {id_}").text("text", limits.DOCUMENT_CHARACTERS),
        )
        for id_, chunk in chunks.items()
    ]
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
        Document(u.id, u.title, u.text, tuple(names[u.id]), tuple(triples[u.id])) for u in units
    ]
    return Corpus(documents, notes)
