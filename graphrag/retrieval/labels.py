"""Matching the ids in users' labels and run files to the documents of the corpus."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from heapq import nlargest

import numpy as np
from msgspec.structs import replace

from graphrag.formats.records import content_id, quoted_title
from graphrag.formats.trec import resolve, unescape
from graphrag.index.tables import Tables
from graphrag.model import Query, RunFile

Ranking = list[tuple[str, float]]


def resolve_labels(
    queries: Sequence[Query], tables: Tables | None
) -> tuple[list[Query], dict[str, list[str]]]:
    """The queries with `relevant` in the corpus's own ids, and for each what the corpus lacks."""
    if tables is None:
        return list(queries), {}
    named = {id_ for query in queries for id_ in query.relevant}
    absent = named - _present(tables, named)
    escaped = _present(tables, map(unescape, absent))
    found = {id_: unescape(id_) for id_ in absent if unescape(id_) in escaped}
    found |= _by_content(tables, absent - found.keys())
    unknown = {q.label: [i for i in q.relevant if i in absent and i not in found] for q in queries}
    return (
        [replace(q, relevant={found.get(i, i): g for i, g in q.relevant.items()}) for q in queries],
        {label: ids for label, ids in unknown.items() if ids},
    )


def rankings(
    run: RunFile, queries: Sequence[Query], tables: Tables | None, top_k: int
) -> list[Ranking]:
    """Each query's best hits, in trec_eval's order: by score in 32 bits, then by id."""
    labels = {query.label for query in queries}
    scores = {resolve(label, labels): hits for label, hits in run.scores.items()}
    odd = {id_ for hits in scores.values() for id_ in hits if "%" in id_}
    known = {id_ for query in queries for id_ in query.relevant}
    if tables is not None:
        known |= _present(tables, odd.union(map(unescape, odd)))

    def best(hits: dict[str, float]) -> Ranking:
        ids = [resolve(id_, known) for id_ in hits] if odd else list(hits)
        with np.errstate(over="ignore"):
            short = np.array(list(hits.values()), np.float32).tolist()
        return [hit[1:] for hit in nlargest(top_k, zip(short, ids, hits.values(), strict=True))]

    return [best(scores.get(query.label, {})) for query in queries]


def _present(tables: Tables, ids: Iterable[str]) -> set[str]:
    wanted = list(ids)
    return {id_ for id_, number in zip(wanted, tables.find(wanted), strict=True) if number >= 0}


def _by_content(tables: Tables, references: set[str]) -> dict[str, str]:
    """Question files that quote their evidence name it by `content_id`: a title and a text."""
    wanted = {id_: title for id_ in references if (title := quoted_title(id_)) is not None}
    holders = defaultdict(list)
    for number, title in enumerate(tables.titles.all() if wanted else []):
        holders[title].append(number)

    def text(number: int) -> str:
        first, stop = np.searchsorted(tables.owners, [number, number + 1])
        return "".join(tables.texts.take(np.arange(first, stop)))

    found = {}
    for reference, title in wanted.items():
        numbers = holders[title]
        if len(numbers) > 1 or not title:
            numbers = [n for n in numbers if content_id(title, text(n)) == reference]
        if numbers:
            [found[reference]] = tables.ids.take(np.array(numbers[:1]))
    return found
