"""Proposing scopes for questions: a cluster by topic, and tags by shape."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from graphrag.arrays import Floats
from graphrag.labelling.clustering import cluster_vectors
from graphrag.labelling.shapes import NO_MATCH, shapes_of
from graphrag.labelling.topic_names import name_topics
from graphrag.labelling.topic_vectors import TOP_HITS, topic_vectors
from graphrag.model import Profile, Query
from graphrag.search.batch import search_profiles
from graphrag.search.index import Index

SMALLEST_GROUP = 12
"""Different questions. With fewer, a scope's gate can tell hardly anything."""
SMALLEST_GROUP_OF_FEW = 8
"""A set too small for three groups of `SMALLEST_GROUP` gets smaller ones, down to this."""


def group(queries: Sequence[Query], index: Index) -> list[Query]:
    """The queries, in their order, with a cluster where they had none and with tags by shape.

    Their own labels, clusters, tags and answers stay. A label that was only a position becomes
    the query's own, so that the file can be sorted. The order of the queries changes nothing.
    """
    texts = sorted({query.query for query in queries})
    if not texts:
        return []
    smallest = max(min(SMALLEST_GROUP, len(texts) // 3), SMALLEST_GROUP_OF_FEW)
    [hits], _ = search_profiles(index, texts, [Profile()], Profile(), TOP_HITS)
    found = hits["document"]
    questions, _ = index.analyser.analyse(texts)

    # On such small matrices, threads cost time, and their number could change the order of a sum.
    with threadpool_limits(1, "blas"):
        vectors = dict(zip(texts, topic_vectors(index.tables, questions, found), strict=True))
        clusters = _propose_clusters(queries, vectors, smallest)
    shapes = _telling_shapes(shapes_of(texts, questions, found), smallest)
    tags = dict(zip(texts, shapes, strict=True))
    return [
        replace(
            query,
            cluster=query.cluster or clusters.get(query.query),
            tags=_with_tags(query.tags, tags[query.query]),
            numbered=False,
        )
        for query in queries
    ]


def _propose_clusters(
    queries: Sequence[Query], vectors: dict[str, Floats], smallest: int
) -> dict[str, str]:
    """A cluster for the texts that lack one: the user's own for that topic, or else a new one."""
    own = dict(sorted((query.query, query.cluster) for query in queries if query.cluster))
    proposed = dict(own)
    for topic in _topics(vectors, smallest) if own else []:
        for name, count in Counter(own[text] for text in topic if text in own).most_common(1):
            if count > len(topic) / 2:
                proposed |= {text: name for text in topic if text not in own}

    others = {text: vector for text, vector in vectors.items() if text not in proposed}
    topics = _topics(others, smallest)
    if len(topics) == 1 and not own:
        return {}  # it would only repeat the overall scope
    taken = {query.cluster for query in queries if query.cluster}
    for name, topic in zip(name_topics(topics, list(vectors), taken), topics, strict=True):
        proposed |= dict.fromkeys(topic, name)
    return proposed


def _topics(vectors: dict[str, Floats], smallest: int) -> list[list[str]]:
    """The texts by topic, largest first. One that shares no term with another is in none."""
    texts = [text for text, vector in vectors.items() if vector.any()]
    if len(texts) < smallest:
        return []
    numbers = cluster_vectors(np.array([vectors[text] for text in texts]), smallest)
    topics = [[texts[at] for at in np.flatnonzero(numbers == n)] for n in np.unique(numbers)]
    return sorted(topics, key=lambda topic: (-len(topic), topic[0]))


def _telling_shapes(shapes: list[list[str]], smallest: int) -> list[list[str]]:
    """Leave out a shape that too few questions have, or all. One unmatched question is news."""
    counts = Counter(shape for each in shapes for shape in each)
    kept = {shape for shape, count in counts.items() if smallest <= count < len(shapes)}
    return [[shape for shape in each if shape in kept or shape == NO_MATCH] for each in shapes]


def _with_tags(own: tuple[str, ...], shapes: list[str]) -> tuple[str, ...]:
    present = {tag.casefold() for tag in own}
    return (*own, *(shape for shape in shapes if shape not in present))
