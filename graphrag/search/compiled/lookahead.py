"""Asking for what the walk will read next, so that it waits for memory once, not at each read.

Nothing here affects a result.
"""

from graphrag.index.latent_topics import DIMENSIONS
from graphrag.search.compiled.bitmaps import holds, row_of
from graphrag.search.compiled.scratch import Lookup, Work
from graphrag.text.compiled.intrinsics import prefetch
from graphrag.text.compiled.jit import helper


@helper
def fetch_matches(index: Lookup, work: Work, passage: int) -> None:
    """What it takes to describe the passage."""
    prefetch(index.passage_starts, passage)
    prefetch(work.passages, passage)
    prefetch(index.document_topics, index.passages[passage].document * DIMENSIONS)
    for at in range(work.question[0].variants):
        bitmap = work.bitmaps[work.variants[at].bitmap]
        row = row_of(bitmap, passage) * holds(bitmap, passage)
        prefetch(index.segments, row)
        prefetch(index.position_starts, row)


@helper
def fetch_links(index: Lookup, passage: int) -> None:
    """The passage's mentions, then their entities, then the first other mentions of those."""
    rows = index.by_passage[index.passage_starts[passage] : index.passage_starts[passage + 1]]
    for at in range(len(rows)):
        prefetch(index.mentions, rows[at])
    for at in range(len(rows)):
        prefetch(index.entities, index.mentions[rows[at]].name)
    for at in range(len(rows)):
        first = index.entities[index.mentions[rows[at]].name].start
        prefetch(index.mentions, first)
        prefetch(index.mentions, first + 2)  # in the next cache line
