"""`graphloop group`: a workspace's questions again, in a new file, with clusters and tags."""

import os
from collections import Counter
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from graphrag.errors import InputError, counted
from graphrag.io.queries import read_query_set, write_queries
from graphrag.labelling.grouping import group
from graphrag.loop.numbering import check_numbering
from graphrag.loop.privacy import is_in_git, keep_out_of_git
from graphrag.loop.workspace import Workspace
from graphrag.model import Query
from graphrag.report.layout import fold, table


def write_groups(workspace: Workspace, out: Path | None) -> list[str]:
    """The present file and params.yaml stay as they are. Return what to say."""
    params, source = workspace.params, Path(workspace.params.queries)
    out = Path(os.path.relpath(out)) if out else source.with_name(f"{source.stem}_grouped.csv")
    if os.path.lexists(out):
        raise InputError(f"{out} exists, and group overwrites nothing; give another with --out")
    check_numbering(workspace.queries.queries, [], params.queries)
    evaluated = {query.label for query in workspace.queries.queries}
    own = [
        query
        for query in read_query_set(source, None, params.columns).queries
        if query.label in evaluated
    ]
    index = workspace.collection().index
    queries, is_private = group(own, index), not is_in_git(source)
    topics = _numbered_topics(queries, own) if is_private else {}
    queries = [replace(q, cluster=topics.get(q.cluster or "", q.cluster)) for q in queries]
    write_queries(out, queries)
    wrote = f"Wrote {out}"
    if is_private and is_in_git(out):
        keep_out_of_git(out)
        wrote += f", which git ignores as it does {source}"

    notes = index.tables.notes.all()
    if topics:
        notes.append("new clusters are numbered: their names go into git, and the questions do not")
    if loose := sum(query.cluster is None for query in queries):
        notes.append(f"no cluster for {counted(loose, 'question')}: too few, or like no other")
    return [
        *_scope_table(queries, {f"cluster:{name}": words for words, name in topics.items()}),
        "",
        *(line for note in notes for line in fold(f"note: {note}")),
        f"{wrote}.",
        f"Edit it as you like, then set `queries: {out.as_posix()}` in params.yaml"
        + (", and `columns: null`." if params.columns else "."),
    ]


def _numbered_topics(grouped: list[Query], own: list[Query]) -> dict[str, str]:
    """For each new cluster, largest first, a name that has no word of its questions."""
    taken = {query.cluster.casefold() for query in own if query.cluster}
    sizes = Counter(q.cluster for q in grouped if q.cluster and q.cluster.casefold() not in taken)
    free = (name for number in count(1) if (name := f"topic-{number}") not in taken)
    return {words: next(free) for words in sorted(sizes, key=lambda words: (-sizes[words], words))}


def _scope_table(queries: list[Query], about: dict[str, str]) -> list[str]:
    sizes = Counter(f"cluster:{query.cluster}" for query in queries if query.cluster).most_common()
    sizes += Counter(f"tag:{tag}" for query in queries for tag in query.tags).most_common()
    rows = ([scope, f"{size:,}", about.get(scope, "-")] for scope, size in sizes)
    return table([["scope", "questions", "about"], *rows])
