"""The graph retriever under a profile's weights."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from graphrag.errors import InputError
from graphrag.io.profiles import fingerprint
from graphrag.model import Profile
from graphrag.profiles.protocol import Retriever
from graphrag.search.signals import check_profile

if TYPE_CHECKING:
    from graphrag.profiles.task import Results, Task

RENAMED_ENCODERS = {"Xenova/all-MiniLM-L6-v2": "sentence-transformers/all-MiniLM-L6-v2"}
"""The ONNX copy that release 0.1.0 loaded, and the model that `graphloop upgrade` names instead."""
_FORMER_NAMES = {new: old for old, new in RENAMED_ENCODERS.items()}


class GraphRetriever(Retriever):
    def __init__(self, profile: Profile) -> None:
        check_profile(profile)
        self.profile = profile
        self.name, self.path = profile.name, profile.path
        self.fingerprint, self.fitted_on = fingerprint(profile), profile.fitted_on
        self._models = [model for model in (profile.encoder, profile.reranker) if model]
        self.kind = " with ".join(["graph", *self._models])

    def former_fingerprint(self) -> str:
        encoder = self.profile.encoder
        return fingerprint(replace(self.profile, encoder=_FORMER_NAMES.get(encoder or "", encoder)))

    def outside_inputs(self) -> list[str]:
        from graphrag.search.models import model_fingerprint

        return [model_fingerprint(model) for model in self._models]

    def retrieve(self, task: Task) -> Results:
        """Search for all the task's graph profiles of this depth, which share their candidates."""
        from graphrag.profiles.shared_search import search_together

        if task.collection is None:
            raise InputError(f'the profile "{self.name}" needs documents; give --dataset')
        depth = task.depth(self)
        group = [
            other
            for other in task.retrievers
            if isinstance(other, GraphRetriever) and task.depth(other) == depth
        ]
        baseline = task.baseline.profile if isinstance(task.baseline, GraphRetriever) else Profile()
        profiles = [other.profile for other in group]
        found = search_together(task, task.collection.index, profiles, baseline, depth)
        for other, results in zip(group, found, strict=True):
            task.deliver(other, results)
        return task.results(self)
