"""`graphloop graph`: the graph's size and hubs, or one entity's neighbourhood."""

from pathlib import Path

import numpy as np

from graphrag.index.arrays import firsts
from graphrag.index.network import Network
from graphrag.index.store import cached_tables
from graphrag.report.layout import clip, fold, some, table

_SHOWN = 20


def show_graph(dataset: Path, entity: str | None, graphml: Path | None) -> list[str]:
    """With an entity, `graphml` gets its neighbourhood alone."""
    tables, _ = cached_tables(dataset)
    network, edges = Network(tables), None
    if entity is None:
        types = some((f"{kind} {count:,}" for kind, count in network.relation_counts().items()), 12)
        entities = np.count_nonzero(network.degrees)
        size = f"{tables.ids.size:,} documents, {entities:,} entities, {len(network.edges):,} edges"
        lines = [
            size,
            *fold(f"edges by type: {types or 'none'}"),
            "",
            *_ranking("hub", network.hubs(_SHOWN)),
        ]
    else:
        number = network.find(entity)
        edges = network.around(number)
        own = network.describe(edges.compress(edges["name"] == number))
        rows = [[clip(id_, 36), clip(kind, 20), clip(title, 36)] for id_, title, kind, _ in own]
        lines = fold(f"{own[0][3]} is in {network.degrees[number]:,} documents")
        lines += table([["document", "relation", "title"], *rows[: 2 * _SHOWN]])
        lines += [f"  and {len(rows) - 2 * _SHOWN:,} more"] * (len(rows) > 2 * _SHOWN)
        others = edges.take(firsts(edges["name"], edges["document"]))["name"]
        lines += ["", *_ranking("neighbour", network.hubs(_SHOWN, others[others != number]))]
    if graphml:
        import networkx as nx

        graphml.parent.mkdir(parents=True, exist_ok=True)
        nx.write_graphml_xml(network.to_networkx(edges), graphml)
        lines += ["", *fold(f"Wrote {graphml}")]
    return lines + [line for note in tables.notes.all() for line in fold(f"note: {note}")]


def _ranking(heading: str, counts: dict[str, int]) -> list[str]:
    return table([[heading, "documents"], *([clip(n, 60), f"{c:,}"] for n, c in counts.items())])
