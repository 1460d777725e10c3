"""The graph as people touch it: its hubs, an entity's neighbourhood, and networkx."""

import re
from difflib import get_close_matches
from typing import TYPE_CHECKING

import numpy as np

from graphrag.arrays import Ints, Records, firsts
from graphrag.errors import InputError
from graphrag.index.corpus import Tables
from graphrag.text.names import find_names
from graphrag.text.tokens import tokenize
from graphrag.text.words import Words

if TYPE_CHECKING:
    import networkx as nx

ABOUT = "about"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Network:
    """Each mention once for a document, however many of its passages hold it."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        rows = tables.graph.mentions
        rows = rows.take(
            np.lexsort((-rows["subject"], rows["relation"], rows["document"], rows["name"]))
        )
        self.edges = rows.take(firsts(rows["name"], rows["document"], rows["relation"]))
        pairs = self.edges.take(firsts(self.edges["name"], self.edges["document"]))
        self.degrees = np.bincount(pairs["name"], minlength=len(tables.graph.entities))
        firm = pairs["name"][pairs["strength"] > 0.5]  # not "New" for each "New York"
        self._prominence = np.bincount(firm, minlength=len(self.degrees))

    def relation_counts(self) -> dict[str, int]:
        kinds, counts = np.unique(self._kinds(self.edges), return_counts=True)
        return {str(kinds[at]): int(counts[at]) for at in np.argsort(-counts, kind="stable")}

    def hubs(self, most: int, among: Ints | None = None) -> dict[str, int]:
        """The entities that most documents name outright, or those that occur most in `among`."""
        counts = self._prominence if among is None else np.bincount(among)
        best = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]
        return dict(
            zip(self._tables.graph.spellings.take(best), counts[best].tolist(), strict=True)
        )

    def find(self, name: str) -> int:
        tokens, _ = tokenize([name], Words())
        matches = find_names(tokens, self._tables.graph.lexicon)
        entities = matches["name"]
        whole = entities[(matches["length"] == len(tokens.kinds)) & (self.degrees[entities] > 0)]
        if not len(whole):
            likely = get_close_matches(name, self.hubs(20_000)) or self.hubs(3)
            raise InputError(
                f'no entity is named "{name}"; try {", ".join(likely) or "another corpus"}'
            )
        return int(whole[0])

    def around(self, entity: int) -> Records:
        """The edges of every document that holds the entity."""
        documents = self.edges["document"][self.edges["name"] == entity]
        return self.edges.compress(np.isin(self.edges["document"], documents))

    def describe(self, edges: Records) -> list[tuple[str, str, str, str]]:
        """Each edge's document id and title, its type, and its entity."""
        documents, tables = edges["document"], self._tables
        names = tables.graph.spellings.take(edges["name"])
        return list(
            zip(
                tables.ids.take(documents),
                tables.titles.take(documents),
                self._kinds(edges),
                names,
                strict=True,
            )
        )

    def to_networkx(self, edges: Records | None = None) -> "nx.MultiDiGraph[str]":
        """Edges run from `document:ID` to `entity:NAME`. The whole graph has every document."""
        import networkx as nx

        graph: nx.MultiDiGraph[str] = nx.MultiDiGraph()
        chosen = np.arange(self._tables.ids.size) if edges is None else np.unique(edges["document"])
        for id_, title in zip(
            self._tables.ids.take(chosen), self._tables.titles.take(chosen), strict=True
        ):
            graph.add_node(_xml(f"document:{id_}"), kind="document", label=_xml(title or id_))
        for key, (id_, _, kind, name) in enumerate(
            self.describe(self.edges if edges is None else edges)
        ):
            graph.add_node(_xml(f"entity:{name}"), kind="entity", label=_xml(name))
            graph.add_edge(
                _xml(f"document:{id_}"), _xml(f"entity:{name}"), key, relation=_xml(kind)
            )
        return graph

    def _kinds(self, edges: Records) -> list[str]:
        kinds = np.array([*self._tables.graph.relations.all(), ABOUT], object)
        return list(
            kinds[
                np.where(
                    (edges["subject"] > 0.75) & (edges["relation"] == 0), -1, edges["relation"]
                )
            ]
        )


def _xml(text: str) -> str:
    return _NOT_XML.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
