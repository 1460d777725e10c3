"""Reading the documents out of an index that release 0.1.0 saved: a folder of `.npy` files.

It kept ids, titles and texts whole. Of given entities, relations and links it kept only their
mentions in the graph, from which they are recovered as far as they are certain. The ends of any
other relation stay as entities of their documents, and a note says so.
"""

import logging
from collections import defaultdict
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from graphrag.arrays import Records, Strings
from graphrag.errors import counted, some
from graphrag.index.entities import LINKS_TO
from graphrag.index.graph import OWN_NAME
from graphrag.model import Corpus, Document, Relation

Typed = dict[tuple[int, str], list[int]]
"""The entities that are at an end of a relation, by document and type."""
Fact = tuple[int, int, str, int]
"""A relation as it was given: its document, source, type and target."""
TypedMention = tuple[int, str, int]
"""What the index kept of one end of a relation: a document, the type and the entity."""
_ITSELF = -1
"""In place of an entity: the document's own name."""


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
    homes = dict(sorted(mentions[mentions["subject"] == 1][["name", "document"]].tolist()))
    typed: Typed = defaultdict(list)
    for name, document, kind in mentions[["name", "document", "relation"]].tolist():
        if kind:
            typed[document, types[kind]].append(name)
    links = {
        document: tuple(sorted(ids[homes[name]] for name in typed.pop((document, kind))))
        for document, kind in list(typed)
        if kind == LINKS_TO and all(name in homes for name in typed[document, kind])
    }
    own_names = defaultdict(list)
    about = mentions[mentions["subject"] >= OWN_NAME]
    about = about[np.argsort(-about["subject"], kind="stable")]  # the title first
    for name, document in about[["name", "document"]].tolist():
        own_names[document].append(name)
    facts, unexplained = _relations(typed, homes, own_names)
    relations = defaultdict(list)
    for document, source, kind, target in facts:
        itself = titles[document] or ids[document]
        ends = (itself if end == _ITSELF else names[end] for end in (source, target))
        relations[document].append(Relation(next(ends), kind, next(ends)))
    entities = _entities(mentions, array("graph.lexicon.claimed"), names)
    for document, name in sorted({(document, name) for document, _, name in unexplained}):
        entities[document].append(names[name])
    documents = [
        Document(
            id_, title, "".join(text), tuple(entities[n]), tuple(relations[n]), links.get(n, ())
        )
        for n, (id_, title, text) in enumerate(zip(ids, titles, texts, strict=True))
    ]
    notes = strings("notes")
    if affected := sorted({ids[document] for document, _, _ in unexplained}):
        notes.append(
            f"{folder.name}: release 0.1.0 did not save enough to recover some relations of "
            f"{counted(len(affected), 'document')} ({some(affected)}). Their ends are kept as "
            "entities; build the index again from its documents to restore them"
        )
        logging.getLogger(__name__).warning(notes[-1])
    return Corpus(documents, notes)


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
    typed: Typed, homes: dict[int, int], own_names: dict[int, list[int]]
) -> tuple[list[Fact], list[TypedMention]]:
    """The relations that are certain, and the mentions that those do not account for.

    A relation left a mention of each end in its document, and one of its target in its source's
    own document, but none of a name in that name's own document. Any relation whose mentions are
    all there may have been given. It is certain if nothing else could have left one of them.
    """
    kept = {(document, kind, end) for (document, kind), ends in typed.items() for end in ends}

    def traces(fact: Fact) -> set[TypedMention]:
        document, source, kind, target = fact
        left = {(document, kind, end) for end in (source, target) if end != _ITSELF}
        if source in homes:
            lent = own_names[document][0] if target == _ITSELF else target
            if lent not in own_names[homes[source]]:
                left.add((homes[source], kind, lent))
        return left

    causes = defaultdict(list)
    for (document, kind), ends in typed.items():
        for source, target in permutations({*ends, *[_ITSELF] * bool(own_names[document])}, 2):
            fact = document, source, kind, target
            if (left := traces(fact)) <= kept:
                for mention in left:
                    causes[mention].append(fact)
    certain = sorted({facts[0] for facts in causes.values() if len(facts) == 1})
    return certain, sorted(kept.difference(*map(traces, certain)))
