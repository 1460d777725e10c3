"""The engine's numbers as the model's hits and evidence paths."""

from itertools import pairwise

import numpy as np

from graphrag.index.arrays import Bools, Ints, offsets
from graphrag.index.strings import Strings
from graphrag.index.tables import Tables
from graphrag.model import EvidencePath, Hit, Step
from graphrag.retrieval.layout import Found


def to_paths(tables: Tables, paths: Ints) -> list[EvidencePath]:
    walked = paths[:, :, 0] >= 0
    documents, entities, relations = paths[walked].T
    steps = tuple(
        map(
            Step,
            tables.ids.take(documents),
            _optional(tables.graph.spellings, entities),
            _optional(tables.graph.relations, np.where(entities < 0, -1, relations)),
        )
    )
    return [steps[start:stop] for start, stop in _rows(walked)]


def to_hits(tables: Tables, found: Found) -> list[list[Hit]]:
    """Each question's hits, for the first profile."""
    present = found.hits[0]["document"] >= 0
    rows = found.hits[0].compress(present.ravel())
    paths = to_paths(tables, found.paths)
    hits = list(
        map(
            Hit,
            tables.ids.take(rows["document"]),
            tables.titles.take(rows["document"]),
            rows["score"].tolist(),
            *rows["parts"].T.tolist(),
            map(paths.__getitem__, rows["path"].tolist()),
        )
    )
    return [hits[start:stop] for start, stop in _rows(present)]


def _rows(present: Bools) -> "pairwise[tuple[int, int]]":
    return pairwise(offsets(present.sum(axis=1)).tolist())


def _optional(strings: Strings, positions: Ints) -> list[str | None]:
    """The strings at these positions, with None for -1."""
    used, inverse = np.unique(np.append(positions, -1), return_inverse=True)
    return list(map([None, *strings.take(used[1:])].__getitem__, inverse[:-1].tolist()))
