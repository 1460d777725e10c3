"""Which judgment to ask for next.

Questions come in a fixed random order, and each is judged whole. Taking those that moved most
first would settle things sooner, and wrongly.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from graphrag.hashing import hash_value
from graphrag.labelling.pool import Comparison, Pool
from graphrag.model import Judgments, Query


class Labelling:
    """The judgments to ask one judge for, in order. `judgments` is kept current by the caller."""

    def __init__(self, pools: Sequence[Pool], queries: Sequence[Query], judge: str | None) -> None:
        """`judge` is a function's name, or None for a person."""
        self._pools, self._judge, self._order = pools, judge, in_random_order(queries)
        self._at = 0

    def restart(self, judgments: Judgments) -> None:
        """Call it first, and again when a judgment has been taken back."""
        self._at = 0
        for pool in self._pools:
            pool.update(judgments)

    def next(self, judgments: Judgments) -> tuple[Query, str] | None:
        """A question and a document's id; None when all is settled or nothing is left."""
        # Earlier questions are tried last, for a comparison that later labels have reopened.
        for at in chain(range(self._at, len(self._order)), range(self._at)):
            if wanted := self._wanted(self._order[at], judgments):
                self._at = at
                return self._order[at], wanted[0]
        self._at = 0
        return None

    def answered(self, query: Query, judgments: Judgments) -> bool:
        """Note an answer. Return whether it finished its question, and so moved the verdicts."""
        if is_finished := not self._wanted(query, judgments):
            for pool in self._pools:
                pool.update(judgments)
        return is_finished

    def batch(self, judgments: Judgments, most: int) -> list[tuple[Query, str]]:
        """The next whole questions, with at most this many judgments between them."""
        items: list[tuple[Query, str]] = []
        for query in self._order:
            wanted = [(query, id_) for id_ in self._wanted(query, judgments)]
            if len(items) + len(wanted) > most:
                return items or wanted[:most]
            items += wanted
        return items

    def comparisons(self, judgments: Judgments) -> list[Comparison]:
        passed = {key: self._passed(judgments, key) for key in judgments}
        return [found for pool in self._pools for found in pool.comparisons(judgments, passed)]

    def _wanted(self, query: Query, judgments: Judgments) -> list[str]:
        """In an order that says nothing of rank or profile."""
        passed = self._passed(judgments, query.key())
        ids = set[str]().union(*(pool.wanted(query, judgments, passed) for pool in self._pools))
        return sorted(ids, key=lambda id_: hash_value([query.key(), id_]))

    def _passed(self, judgments: Judgments, key: str) -> set[str]:
        """What one function could not tell, a person or another function may."""
        return {
            id_
            for id_, judgment in judgments.get(key, {}).items()
            if judgment.grade is None and (not judgment.by_model or judgment.by == self._judge)
        }


def in_random_order(queries: Sequence[Query]) -> list[Query]:
    """Each question once. Any first part is spread over the clusters in proportion to their size.

    Those with labels of their own come last, since they are evidence already.
    """
    clusters: dict[tuple[bool, str], list[Query]] = defaultdict(list)
    for _, query in sorted({query.key(): query for query in reversed(queries)}.items()):
        clusters[bool(query.relevant), query.cluster or ""].append(query)
    # A cluster's questions are spaced evenly from 0 to 1, and the clusters are then merged.
    places = {
        (is_labelled, (at + 0.5) / len(members), query.key()): query
        for (is_labelled, _), members in clusters.items()
        for at, query in enumerate(members)
    }
    return [places[place] for place in sorted(places)]
