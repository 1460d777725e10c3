"""Hits for a colleague to judge, in a file that goes out and comes back."""

import os
from pathlib import Path

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.columns import Schema
from graphrag.io.records import Record
from graphrag.io.tables import read_rows, write_table
from graphrag.labelling.sampling import Item, Judge
from graphrag.loop.label import Session
from graphrag.model import Judgment, Query, question_key
from graphrag.profiles.chunks import chunk_key

FEWEST_ROWS, MOST_ROWS = 100, 300
"""With no budget. The fewer are about twenty minutes' work."""
_COLUMNS = {
    "question": ("question", "query"),
    "grade": ("grade", "relevance", "rating"),
    "passage": ("passage",),
    "document": ("document", "documentid", "docid"),
    "key": ("key",),
}
_CANT_TELL = "?", "s", "skip"
_COLLEAGUE = Judge("a colleague", is_model=False)


def export_sheet(session: Session, path: Path, budget: int | None) -> int:
    """Write the next hits for someone to grade. Return how many there are."""
    if path.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"--export {path}: end its name in .csv or .tsv")
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and may hold someone's grades; give another file")
    items = session.next_items(_COLLEAGUE, budget or FEWEST_ROWS)
    rows = [_row(session, item) for item in items[: MOST_ROWS if budget is None else budget]]
    if rows:
        columns = [name for name in rows[0] if name != "earlier" or any(r[name] for r in rows)]
        write_table(path, columns, [[row[name] for name in columns] for row in rows])
    return len(rows)


def _row(session: Session, item: Item) -> dict[str, str | None]:
    """`key` ties a row to the very text that was shown, whatever a spreadsheet does to the rest."""
    judgment = session.judgment(item, None, _COLLEAGUE)
    return {
        "earlier": "\n".join(item.query.history),
        "question": item.query.query,
        "grade": None,
        "title": session.document(item).title,
        "passage": session.passage(item).text,
        "document": item.document,
        "key": "/".join([judgment.question, judgment.content or "", judgment.chunk or ""]),
    }


def import_sheet(session: Session, path: Path) -> int:
    """Add a sheet's grades, or none if a row is wrong. Return how many rows had no grade."""
    made: dict[object, Judgment] = {}
    blank, waiting = 0, {item.key for item in session.next_items(_COLLEAGUE, None)}
    for place, row in read_rows(path, Schema(_COLUMNS, "grade"), limits.TABLE_BYTES):
        record = Record(row, _COLUMNS, place)
        if not record.name("grade"):
            blank += 1
            continue
        judgment = _judgment(session, record, Judge(f"sheet {path.name}", False), waiting)
        hit = judgment.question, judgment.document, judgment.chunk
        if made.setdefault(hit, judgment) != judgment:
            record.fail(f'"{judgment.document}" has two grades for this question; keep one')
    known = set(session.judgments)
    session.save(judgment for judgment in made.values() if judgment not in known)
    return blank


def _judgment(
    session: Session, record: Record, judge: Judge, waiting: set[tuple[str, str, str | None]]
) -> Judgment:
    """A row that has lost its key is known by its texts. One whose key names no text is a label."""
    key, *hashes = record.name("key").split("/")
    query, id_ = _question(session, record, key), record.name("document")
    is_skip = record.name("grade").lower() in _CANT_TELL
    grade = None if is_skip else record.whole_number("grade", 0)
    content, chunk = (hashed or None for hashed in [*hashes, "", ""][:2])
    if (
        not key
        and (
            query.key(),
            id_,
            shown := chunk_key(record.text("passage", limits.DOCUMENT_CHARACTERS)),
        )
        in waiting
    ):
        chunk = shown
    if not (chunk or session.collection.holds([id_])):
        record.fail(f'the corpus has no document "{id_}"; correct it, or take the row out')
    if not key:
        return session.judgment(Item(query, id_, chunk, None), grade, judge)
    return Judgment(query.key(), id_, grade, judge.name, chunk=chunk, content=content)


def _question(session: Session, record: Record, key: str) -> Query:
    text = record.text("question", limits.QUERY_CHARACTERS)
    query = session.queries.get(key) or session.queries.get(question_key(text))
    if query is None:
        record.fail("its question is not among the workspace's; take the row out")
    return query
