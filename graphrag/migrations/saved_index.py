"""Reading the documents out of an index that release 0.1.0 saved: a folder of `.npy` files.

It kept ids, titles and texts whole. Of given entities, relations and links it kept only their
mentions in the graph, from which they are recovered as far as they can be.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from graphrag.arrays import Records, Strings
from graphrag.index.entities import LINKS_TO
from graphrag.model import Corpus, Document, Relation

Typed = dict[tuple[int, str], list[int]]
"""The entities that are at an end of a relation, by document and type."""


def is_first_format(folder: Path) -> bool:
    return (folder / "built-by.txt").is_file()


def read_documents(folder: Path) -> Corpus:
    def array(name: str) -> Any:
        return np.load(folder / f"{name}.npy")

    def strings(name: str) -> list[str]:
        return Strings(array(f"{name}.utf8"), array(f"{name}.starts")).all()

    ids, titles, names = strings("ids"), strings("titles"), strings("graph.spellings")
    texts: list[list[str]] = [[] for _ in ids]
    for owner, text in zip(array("owners").tolist(), strings("texts"), strict=True):
        texts[owner].append(text)

    mentions, types = array("graph.mentions"), strings("graph.relations")
    mentions = mentions[np.argsort(mentions["segments"] & -mentions["segments"], kind="stable")]
    homes = dict(mentions[mentions["subject"] == 1][["name", "document"]].tolist())
    typed: Typed = defaultdict(list)
    for name, document, kind in mentions[["name", "document", "relation"]].tolist():
        if kind:
            typed[document, types[kind]].append(name)
    links = {
        document: tuple(sorted(ids[homes[name]] for name in typed.pop((document, kind))))
        for document, kind in list(typed)
        if kind == LINKS_TO and all(name in homes for name in typed[document, kind])
    }
    relations = _relations(typed, homes, titles, names)
    entities = _entities(mentions, array("graph.lexicon.claimed"), names)
    documents = [
        Document(
            id_, title, "".join(text), tuple(entities[n]), tuple(relations[n]), links.get(n, ())
        )
        for n, (id_, title, text) in enumerate(zip(ids, titles, texts, strict=True))
    ]
    return Corpus(documents, strings("notes"))


def _entities(mentions: Records, claimed: Any, names: list[str]) -> dict[int, list[str]]:
    """A given entity is a sure mention that no text, title or relation accounts for."""
    is_own = (mentions["subject"] > 0) & (
        (mentions["segments"] & 1 == 1) | (mentions["segments"] == 0)
    )
    explained = np.zeros(len(names), bool)
    explained[mentions["name"][is_own | (mentions["relation"] != 0)]] = True
    given = (mentions["strength"] == 1) & (mentions["relation"] == 0) & ~is_own
    given &= claimed[mentions["name"]] & (
        (mentions["segments"] == 0) | ~explained[mentions["name"]]
    )
    entities = defaultdict(list)
    for document, name in sorted(set(mentions[given][["document", "name"]].tolist())):
        entities[document].append(names[name])
    return entities


def _relations(
    typed: Typed, homes: dict[int, int], titles: list[str], names: list[str]
) -> dict[int, list[Relation]]:
    """A relation's target was also noted in its source's own document, which tells the direction.

    Failing that, the source is the document's title, or else the entity that it names first.
    """
    relations = defaultdict(list)
    noted = set()
    for (document, kind), ends in sorted(typed.items()):
        for source in ends:
            home = homes.get(source, document)
            for target in ends if home != document else ():
                if target in typed.get((home, kind), ()):
                    relations[document].append(Relation(names[source], kind, names[target]))
                    noted |= {(document, kind, source), (document, kind, target)}
                    noted.add((home, kind, target))
    for (document, kind), ends in sorted(typed.items()):
        left = [names[end] for end in ends if (document, kind, end) not in noted]
        if left:
            subject = titles[document] or left[0]
            targets = [name for name in left if name != subject] or [subject]
            relations[document] += [Relation(subject, kind, target) for target in targets]
    return relations
