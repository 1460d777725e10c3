"""Questions with no labels are numbered, so a line added above them would part them from their
qrels and from run files. A record of the numbering, kept in git, lets that be noticed."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from graphrag.errors import InputError
from graphrag.io.files import read_json
from graphrag.model import RUN_FILE, Query
from graphrag.profiles.protocol import Retriever, with_members

NUMBERING = Path("reports/numbering.json")


class Numbering(Struct, omit_defaults=True):
    questions: dict[str, str] = {}
    """The key of the question under each number."""
    judged: dict[str, list[str]] = {}
    """The documents that were labelled for it."""
    runs: dict[str, str] = {}
    """The fingerprint of each run file."""


def check_numbering(
    queries: Sequence[Query], retrievers: Sequence[Retriever], source: str, record: Path = NUMBERING
) -> Numbering:
    """Refuse questions that have moved without their labels or results. Return the new record."""
    numbered = [query for query in queries if query.numbered]
    runs = [run for run in with_members(retrievers) if run.kind == RUN_FILE and numbered]
    now = Numbering(
        {query.label: query.key() for query in numbered},
        {query.label: sorted(query.relevant) for query in numbered if query.relevant},
        {run.name: run.fingerprint for run in runs},
    )
    then = read_json(record, Numbering) if record.exists() else Numbering()
    unchanged = [run.path for run in runs if then.runs.get(run.name) == run.fingerprint]
    by_key = {query.key(): query for query in queries}
    for label, key in then.questions.items():
        query = by_key.get(key)
        if query is None or not query.numbered or now.questions.get(label) == key:
            continue
        judged = set(then.judged.get(label, ()))
        stayed = not judged <= query.relevant.keys() and (
            judged <= set(now.judged.get(label, ())) or label not in now.questions
        )
        if behind := "the qrels" if stayed else next(iter(unchanged), None):
            raise InputError(
                f'{source}: "{query.query:.60}" has moved from {label} to {query.label}, and '
                f"{behind} did not move with it. Put the questions back in their order, with new "
                f"ones last, or give each a label; if nothing is amiss, delete {record}"
            )
    return now
