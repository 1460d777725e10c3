"""The graph retriever under a profile's weights."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Self

from graphrag.errors import InputError
from graphrag.hashing import hash_value
from graphrag.io.profiles import fingerprint
from graphrag.model import GRAPH, PARTS, EvidencePath, Profile, Step, plain_key
from graphrag.profiles.protocol import Note, Retriever, Run
from graphrag.search.signals import check_profile

if TYPE_CHECKING:
    import polars as pl

    from graphrag.profiles.collection import Collection
    from graphrag.profiles.task import Task

_FUSION_BUDGETS = 4
"""A fusion chooses from so many times the text that it may keep."""


class GraphRetriever(Retriever):
    def __init__(self, profile: Profile) -> None:
        check_profile(profile)
        self.profile = profile
        self.name, self.path = profile.name, profile.path
        self.fingerprint, self.fitted_on = fingerprint(profile), profile.fitted_on
        self._models = [model for model in (profile.encoder, profile.reranker) if model]
        self.kind = " with ".join([GRAPH, *self._models])

    def outside_inputs(self) -> list[str]:
        from graphrag.search.models import model_fingerprint

        return [model_fingerprint(model) for model in self._models]

    @classmethod
    def retrieve(cls, retrievers: Sequence[Self], task: Task) -> Iterator[Run]:
        """Queries that share a filter are searched together."""
        import polars as pl  # reading a profile needs no table

        if (collection := task.collection) is None:
            raise InputError(f'the profile "{retrievers[0].name}" needs documents; give --dataset')
        by_filter = defaultdict(list)
        for number, query in enumerate(task.queries):
            by_filter[hash_value(query.where)].append(number)
        groups = list(by_filter.values())
        for first, *_ in groups:
            collection.check_filter(task.queries[first])

        def joined(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
            return pl.concat(parts).sort("query", "rank") if len(groups) > 1 else pl.concat(parts)

        def within(retriever: Self, k: int, budget: int) -> Run:
            search = partial(_search_within, task, collection, retriever.profile, k, budget)
            return Run(joined(map(search, groups)))

        runs = {}
        if budget := task.max_tokens:
            for each in retrievers:
                runs[each.name] = within(each, task.least_depth, budget)
                if task.is_fused(each):
                    deeper = within(each, task.fusion_depth, _FUSION_BUDGETS * budget)
                    runs[each.name] = runs[each.name]._replace(for_fusion=deeper)
        else:
            for depth in sorted(set(map(task.depth, retrievers))):
                profiles = [each.profile for each in retrievers if task.depth(each) == depth]
                found = [_search(task, collection, profiles, numbers, depth) for numbers in groups]
                runs |= {p.name: Run(joined(own)) for p, *own in zip(profiles, *found, strict=True)}
        relations = set(collection.index.tables.graph.relations.all())
        for each in retrievers:
            yield runs[each.name]._replace(notes=_unused_relations(each.profile, relations))


def _search_within(
    task: Task, collection: Collection, profile: Profile, k: int, budget: int, numbers: list[int]
) -> pl.DataFrame:
    """The stretches of text that fit in a budget of tokens, for the queries at these positions."""
    import polars as pl

    from graphrag.io.sweeps import GRAPH_COLUMNS, RUN
    from graphrag.profiles.chunks import chunk_key

    texts, where = [task.queries[n].query for n in numbers], task.queries[numbers[0]].where
    found = collection.index.search_many(texts, k, profile, where=where, max_tokens=budget)
    paths: dict[EvidencePath, int] = {}
    rows = [
        {
            "query": number,
            "rank": rank,
            "document": hit.id,
            **{name: getattr(hit, name) for name in ("start", "end", "text", "score", *PARTS)},
            "chunk": chunk_key(hit.text),
            "characters": len(hit.text),
            "steps": paths.setdefault(
                _without_sentences(hit.evidence), len(task.paths) + len(paths)
            ),
        }
        for number, hits in zip(numbers, found, strict=True)
        for rank, hit in enumerate(hits, 1)
    ]
    task.paths += paths
    return pl.DataFrame(rows, {**RUN, **GRAPH_COLUMNS})


def _without_sentences(path: EvidencePath) -> EvidencePath:
    return tuple(Step(step.id, step.via, step.relation) for step in path)


def _search(
    task: Task, collection: Collection, profiles: Sequence[Profile], numbers: list[int], depth: int
) -> list[pl.DataFrame]:
    """Each profile's hits for the queries at these positions. They share one search.

    A hit is a document, and its span is its best passage.
    """
    import numpy as np
    import polars as pl

    from graphrag.io.sweeps import BASELINE_PARTS, as_run
    from graphrag.search.batch import search_profiles

    index, asked = collection.index, [task.queries[number] for number in numbers]
    baseline = task.baseline.profile if isinstance(task.baseline, GraphRetriever) else Profile()
    texts, where = [query.query for query in asked], asked[0].where
    found, paths = search_profiles(index, texts, profiles, baseline, depth, task.scheduler, where)

    by_rank = np.stack(found)
    is_hit = by_rank["document"] >= 0
    _, queries, ranks = np.nonzero(is_hit)
    hits = by_rank.ravel() if is_hit.all() else by_rank[is_hit]
    spans = collection.passage_spans(hits["passage"])
    table = as_run(
        spans.with_columns(
            query=np.array(numbers, np.uint32)[queries],
            rank=ranks + 1,
            score=hits["score"],
            characters=pl.col("end") - pl.col("start"),
        )
    ).with_columns(
        **dict(zip(PARTS, hits["parts"].T, strict=True)),
        **dict(zip(BASELINE_PARTS, hits["baseline_parts"].T, strict=True)),
        steps=hits["path"] + len(task.paths),
    )
    task.paths += paths
    lengths = is_hit.sum(axis=(1, 2))
    return list(map(table.slice, (lengths.cumsum() - lengths).tolist(), lengths.tolist()))


def _unused_relations(profile: Profile, relations: set[str]) -> list[Note]:
    unused = ", ".join(
        name for name in profile.relation_weights if plain_key(name) not in relations
    )
    return [Note.plain(f"no relation in the corpus has the type {unused}")] if unused else []
