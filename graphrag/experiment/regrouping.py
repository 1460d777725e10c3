"""`graphloop group`: a workspace's questions again, in a new file, with clusters and tags."""

import os
from collections import Counter
from pathlib import Path

from graphrag.errors import InputError
from graphrag.experiment.grouping import group
from graphrag.formats.queries import read_query_set
from graphrag.formats.question_files import write_queries
from graphrag.loop.numbering import check_numbering
from graphrag.loop.privacy import is_in_git, keep_out_of_git
from graphrag.loop.workspace import Workspace
from graphrag.phrasing import counted
from graphrag.report.layout import fold, table
from graphrag.retrievers.collection import Collection


def write_groups(workspace: Workspace, out: Path | None) -> list[str]:
    """The present file and params.yaml stay as they are. Return what to say."""
    params, source = workspace.params, Path(workspace.params.queries)
    out = Path(os.path.relpath(out)) if out else source.with_name(f"{source.stem}_grouped.csv")
    if os.path.lexists(out):
        raise InputError(f"{out} exists, and group overwrites nothing; give another with --out")
    check_numbering(workspace.queries.queries, [], params.queries)
    evaluated = {query.label for query in workspace.queries.queries}
    own = [query for query in read_query_set(source).queries if query.label in evaluated]
    index = Collection(params.dataset).index
    queries = group(own, index)
    write_queries(out, queries)
    wrote = f"Wrote {out}"
    if not is_in_git(source) and is_in_git(out):
        keep_out_of_git(out)
        wrote += f", which git ignores as it does {source}"

    sizes = Counter(f"cluster:{query.cluster}" for query in queries if query.cluster).most_common()
    sizes += Counter(f"tag:{tag}" for query in queries for tag in query.tags).most_common()
    notes = index.tables.notes.all()
    if loose := sum(query.cluster is None for query in queries):
        notes.append(f"no cluster for {counted(loose, 'question')}: too few, or like no other")
    return [
        *table([["scope", "questions"], *([scope, f"{size:,}"] for scope, size in sizes)]),
        "",
        *(line for note in notes for line in fold(f"note: {note}")),
        f"{wrote}.",
        f"Edit it as you like, then set `queries: {out.as_posix()}` in params.yaml.",
    ]
