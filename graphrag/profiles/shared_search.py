"""One search of the index for many profiles, as the results of a task."""

from collections.abc import Sequence

import numpy as np

from graphrag.model import Evidence, Profile, plain_key
from graphrag.profiles.protocol import Note
from graphrag.profiles.task import Results, Task
from graphrag.search.batch import search_profiles
from graphrag.search.index import Index


def search_together(
    task: Task, index: Index, profiles: Sequence[Profile], baseline: Profile, depth: int
) -> list[Results]:
    texts = [query.query for query in task.queries]
    found, paths = search_profiles(index, texts, profiles, baseline, depth, task.scheduler)
    is_hit = np.zeros(len(index) + 1, bool)
    for hits in found:
        is_hit[hits["document"]] = True
    numbers = np.flatnonzero(is_hit[:-1])
    positions = np.full(len(index) + 1, -1, np.int32)  # the last maps "no hit" to itself
    positions[numbers] = task.positions(index.tables.ids.take(numbers))

    earlier_paths, relations = len(task.paths), set(index.tables.graph.relations.all())
    task.paths += paths
    return [
        Results(
            positions[hits["document"]],
            hits["score"].astype(np.float64),
            Evidence(
                hits["parts"],
                hits["baseline_parts"],
                np.where(hits["path"] < 0, -1, hits["path"] + earlier_paths),
            ),
            _unused_relations(profile, relations),
        )
        for profile, hits in zip(profiles, found, strict=True)
    ]


def _unused_relations(profile: Profile, relations: set[str]) -> list[Note]:
    unused = ", ".join(
        name for name in profile.relation_weights if plain_key(name) not in relations
    )
    return [Note.plain(f"no relation in the corpus has the type {unused}")] if unused else []
