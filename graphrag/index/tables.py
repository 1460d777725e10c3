"""Everything that is known about a corpus, as arrays."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from graphrag.errors import InputError
from graphrag.index.arrays import Ints
from graphrag.index.graph import Graph, build_graph
from graphrag.index.passages import batch_ranges, read_batch, split_passages
from graphrag.index.postings import Postings, build_postings
from graphrag.index.strings import Strings
from graphrag.index.words import Vocabulary
from graphrag.model import Document
from graphrag.workers import in_threads


class Tables(NamedTuple):
    """Documents are numbered in order of id, so the order that they came in leaves no mark."""

    ids: Strings
    titles: Strings
    owners: Ints
    """The document of each passage."""
    texts: Strings
    """The text of each passage."""
    postings: Postings
    graph: Graph
    notes: Strings
    """What the reader had to say about the corpus."""

    def find(self, ids: Sequence[str]) -> Ints:
        """The number of each id's document, or -1."""
        view, starts, size = self.ids.utf8.data, self.ids.starts.data, self.ids.size

        def stored(at: int) -> bytes:
            return view[starts[at] : starts[at + 1]].tobytes()

        def number(wanted: bytes) -> int:
            at = bisect_left(range(size), wanted, key=stored)
            return at if at < size and stored(at) == wanted else -1

        return np.array([number(id_.encode()) for id_ in ids], np.int64)


def build_tables(documents: Iterable[Document], notes: Sequence[str] = ()) -> Tables:
    ordered = sorted(documents, key=attrgetter("id"))
    ids = [document.id for document in ordered]
    for before, after in pairwise(ids):
        if before == after:
            raise InputError(f"two documents have the id {after!r}; give each its own")
    passages = split_passages(ordered)
    known = Vocabulary()
    read = partial(read_batch, passages, known)
    batches = list(in_threads(read, batch_ranges(passages), "Reading"))
    graph = build_graph(ordered, passages.owners, batches, known)
    postings = build_postings(batches)
    return Tables(
        ids=Strings.of(ids),
        titles=Strings.of([document.title for document in ordered]),
        owners=passages.owners,
        texts=Strings.of(passages.texts),
        postings=postings,
        graph=graph,
        notes=Strings.of(notes),
    )
