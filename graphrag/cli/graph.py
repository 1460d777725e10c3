"""`graphloop graph`: the graph's size and hubs, or one entity's neighbourhood."""

from pathlib import Path

import numpy as np

from graphrag.index.arrays import firsts
from graphrag.index.claims import MENTIONS
from graphrag.index.network import ABOUT, Network
from graphrag.index.store import cached_tables
from graphrag.phrasing import some
from graphrag.report.layout import clip, fold, table

_SHOWN = 20


def show_graph(dataset: Path, name: str | None, graphml: Path | None) -> list[str]:
    """Given an entity's name, `graphml` gets its neighbourhood alone."""
    tables, _ = cached_tables(dataset)
    network = Network(tables)
    entity = None if name is None else network.find(name)
    lines = _overview(network, tables.ids.size) if entity is None else _around(network, entity)
    if graphml:
        import networkx as nx

        graphml.parent.mkdir(parents=True, exist_ok=True)
        graph = network.to_networkx(None if entity is None else network.around(entity))
        nx.write_graphml_xml(graph, graphml)
        lines += ["", *fold(f"Wrote {graphml}")]
    return lines + [line for note in tables.notes.all() for line in fold(f"note: {note}")]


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
