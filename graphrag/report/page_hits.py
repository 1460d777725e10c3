"""Every profile's hits, as the page stores them.

A query's pool is the documents that are relevant to it or among any profile's hits. A hit is a
place in that pool, so it takes about a byte, and profiles share a document's title and passage.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from graphrag.arrays import Ints, distinct, pack_pairs, row_offsets, unpack_pairs
from graphrag.evaluation.judged import with_judgments
from graphrag.model import PARTS, EvidencePath, Sweep
from graphrag.report.inputs import ReportInputs
from graphrag.report.page_packing import coarse

MOST_HITS = 1_300_000
"""Of all profiles and queries. A larger sweep keeps only its first ranks."""
MOST_SCORED_HITS = 650_000
"""The same for hits with their score and path."""
_LARGEST_PART = 2e7  # which in hundredths still fits 32 bits


class Pools:
    """The pools end to end, each in the order of `ids`. An entry is one query's one document."""

    def __init__(self, inputs: ReportInputs, share: float = 1) -> None:
        """`share` is how much of `MOST_HITS` and `MOST_SCORED_HITS` to use."""
        sweep = inputs.sweep
        self._sweep, self._rows = sweep, np.arange(len(sweep.queries))[:, None, None]
        rankings = len(sweep.profiles) * len(sweep.queries)
        self._depth = max(int(share * MOST_HITS / rankings), 1)
        self._scored = min(int(share * MOST_SCORED_HITS / rankings), sweep.width)

        position = {id_: at for at, id_ in enumerate(sweep.titles)}
        graded = [
            (number, position.setdefault(id_, len(position)), math.ceil(grade))
            for number, query in enumerate(with_judgments(sweep.queries, inputs.judgments))
            for id_, grade in query.relevant.items()
            if grade > 0 or id_ in position
        ]
        self._position, self.ids = position, list(position)
        asked, documents, grades = np.array(graded, np.int64).reshape(-1, 3).T
        hits = _by_query(sweep.by_rank("document"), self._depth)
        found, labels = pack_pairs(self._rows, hits)[hits >= 0], pack_pairs(asked, documents)
        self._keys = distinct(np.append(found, labels[grades > 0]))
        self.queries, self.documents = unpack_pairs(self._keys)
        self._starts = row_offsets(self.queries, len(sweep.queries))

        entries = self._entries(labels)
        self.grades = np.full(len(self._keys), -1)
        """0 for a document judged not relevant, and -1 for one that is not judged."""
        self.grades[entries[entries >= 0]] = grades[entries >= 0].clip(0, 2**31 - 1)
        known = _with_further_ranks(sweep, self._depth).by_rank("document")
        self._hits = self._entries(pack_pairs(self._rows, _by_query(known, self._depth)))

    def by_importance(self) -> Ints:
        """The entries: first the relevant ones, then the others by their best rank."""
        best = np.zeros(len(self._keys) + 1, np.int64)  # the last takes "no hit"
        for rank in reversed(range(self._hits.shape[2])):
            best[self._hits[..., rank]] = rank + 1
        return np.argsort(best[:-1] * (self.grades <= 0), kind="stable")

    def blocks(self, titles: list[str]) -> dict[str, Any]:
        """By name. Arrays of hits are by query, profile and rank, so that like rows are near."""
        sweep, evidence = self._sweep, self._evidence()
        on_paths = (step[0] for path in evidence["paths"] for step in path)
        named = {*distinct(self.documents).tolist(), *on_paths}
        return evidence | {
            "depths": self._depths(),
            "ids": [id_ if at in named else "" for at, id_ in enumerate(self.ids)],
            "titles": [title if at in named else "" for at, title in enumerate(titles)],
            "poolStarts": self._starts,
            "poolDocuments": self.documents,
            "poolGrades": self.grades,
            "alternatives": [query.alternatives for query in sweep.queries],
            "hits": np.where(self._hits < 0, -1, self._hits - self._starts[self._rows]),
            "scores": coarse(_by_query(sweep.by_rank("score", 0), self._scored)),
        }

    def _depths(self) -> dict[str, Any]:
        """How far down the page can tell, so that it never calls a hit dropped that is not."""
        sweep = self._sweep
        shown = min(sweep.top_k, self._depth)
        return {
            "stored": self._hits.shape[2],
            "shown": shown,
            "scored": self._scored,
            "known": [min(profile.depth, self._depth) for profile in sweep.profiles],
            # Answers from judgments alone, which the sweep did not look for past top-k.
            "untracked": self.ids[len(sweep.titles) :],
        }

    def _evidence(self) -> dict[str, Any]:
        """For graph profiles: parts in hundredths, and paths counted from each query's first."""
        sweep, scored = self._sweep, self._scored
        graph = [at for at, profile in enumerate(sweep.profiles) if profile.is_graph]
        own = np.stack([_by_query(sweep.by_rank(part, 0)[graph], scored) for part in PARTS], -1)
        hundredths = 100 * own.astype(np.float64).clip(-_LARGEST_PART, _LARGEST_PART)
        parts, paths = (
            hundredths.round().astype(np.int32),
            _by_query(sweep.by_rank("steps")[graph], scored),
        )
        is_used = np.bincount(paths[paths >= 0], minlength=len(sweep.paths)) > 0
        firsts = np.where(paths < 0, len(is_used), paths).min((1, 2), initial=len(is_used))
        return {
            "parts": parts,
            "firstPaths": firsts,
            "hitPaths": np.where(paths < 0, -1, paths - firsts[self._rows]),
            "paths": [
                self._steps(path) if used else []
                for path, used in zip(sweep.paths, is_used.tolist(), strict=True)
            ],
        }

    def _steps(self, path: EvidencePath) -> list[tuple[int, str | None, str | None]]:
        return [(self._position[step.id], step.via, step.relation) for step in path]

    def _entries(self, keys: Ints) -> Ints:
        """The entry of each pair of a query and a document, or -1."""
        at = np.searchsorted(self._keys, keys)
        return np.where(np.append(self._keys, -2)[at] == keys, at, -1)


def _with_further_ranks(sweep: Sweep, depth: int) -> Sweep:
    return replace(sweep, top_k=depth) if len(sweep.run) > len(sweep.hits) else sweep


def _by_query(by_rank: np.ndarray, depth: int) -> np.ndarray:
    """By query, profile and rank, down to this depth."""
    return by_rank[..., :depth].swapaxes(0, 1)
