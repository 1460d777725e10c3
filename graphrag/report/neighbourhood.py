"""`graphloop graph`: the graph's size and hubs, or one entity's neighbourhood."""

import os
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_hexdigest

from graphrag.arrays import firsts
from graphrag.errors import InputError, some
from graphrag.index.entities import MENTIONS
from graphrag.index.network import ABOUT, Network
from graphrag.index.store import cached_tables
from graphrag.io.columns import Columns
from graphrag.report.layout import clip, fold, table

_SHOWN = 20


def show_graph(
    dataset: Path, columns: Columns | None, name: str | None, graphml: Path | None
) -> list[str]:
    """Given an entity's name, `graphml` gets its neighbourhood alone."""
    if graphml and os.path.lexists(graphml) and not _is_our_export(graphml):
        raise InputError(f"{graphml} exists, and graphloop did not write it; give another file")
    tables, _ = cached_tables(dataset, columns)
    network = Network(tables)
    entity = None if name is None else network.find(name)
    lines = _overview(network, tables.ids.size) if entity is None else _around(network, entity)
    if graphml:
        import networkx as nx

        graphml.parent.mkdir(parents=True, exist_ok=True)
        graph = network.to_networkx(None if entity is None else network.around(entity))
        text = "\n".join(nx.generate_graphml(graph)).encode() + b"\n"
        graphml.write_bytes(text + _signature(text))
        lines += ["", *fold(f"Wrote {graphml}")]
    return lines + [line for note in tables.notes.all() for line in fold(f"note: {note}")]


def _signature(text: bytes) -> bytes:
    """The last line of an export. An edit to the rest, or another tool's file, won't match it."""
    return f"<!-- graphloop {xxh3_64_hexdigest(text)} -->\n".encode()


def _is_our_export(path: Path) -> bool:
    content = path.read_bytes() if path.is_file() else b""
    text = content[: -len(_signature(b""))]
    return content == text + _signature(text)


def _overview(network: Network, documents: int) -> list[str]:
    types = some((f"{kind} {count:,}" for kind, count in network.relation_counts().items()), 12)
    entities = np.count_nonzero(network.degrees)
    return [
        f"{documents:,} documents, {entities:,} entities, {len(network.edges):,} edges",
        *fold(f"edges by type: {types or 'none'}"),
        *_listing(["hub", "documents"], [[n, f"{c:,}"] for n, c in network.hubs(_SHOWN).items()]),
    ]


def _around(network: Network, entity: int) -> list[str]:
    edges = network.around(entity)
    own = network.describe(edges.compress(edges["name"] == entity))
    homes = {id_ for id_, _, kind, _ in own if kind == ABOUT}
    stated = [
        [kind, name]
        for id_, _, kind, name in network.describe(edges)
        if id_ in homes and kind not in (ABOUT, MENTIONS)
    ]
    others = edges.take(firsts(edges["name"], edges["document"]))["name"]
    neighbours = network.hubs(_SHOWN, others[others != entity])
    return [
        *fold(f"{own[0][3]} is in {network.degrees[entity]:,} documents"),
        *_listing(["document", "relation", "title"], [[i, kind, t] for i, t, kind, _ in own]),
        *_listing(["its relation", "to"], sorted(stated)),
        *_listing(
            ["neighbour", "shared documents"], [[n, f"{c:,}"] for n, c in neighbours.items()]
        ),
    ]


def _listing(headings: list[str], rows: list[list[str]]) -> list[str]:
    shown = [[clip(cell, 94 // len(row)) for cell in row] for row in rows[:_SHOWN]]
    more = [f"  and {len(rows) - _SHOWN:,} more"] if len(rows) > _SHOWN else []
    return ["", *table([headings, *shown]), *more] if rows else []
