"""Hits for a colleague to judge, in a file that goes out and comes back."""

import os
from pathlib import Path

from graphrag.errors import InputError
from graphrag.evaluation.judged import in_force
from graphrag.io import limits
from graphrag.io.columns import Schema
from graphrag.io.files import write_text
from graphrag.io.records import Record
from graphrag.io.tables import read_rows, write_table
from graphrag.labelling.grading_page import Row, render_page
from graphrag.labelling.judges import Card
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
_OPTIONAL = "earlier", "reference"
_CANT_TELL = "?", "s", "skip"
_COLLEAGUE = Judge("a colleague", is_model=False)


def is_page(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm")


def export_handout(session: Session, path: Path, budget: int | None) -> int:
    """Write the next hits as a sheet or a page, even if there are none. Return how many."""
    if not is_page(path) and path.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"--export {path}: end its name in .html, .csv or .tsv")
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and may hold someone's grades; give another file")
    items = session.next_items(_COLLEAGUE, budget or FEWEST_ROWS)
    shown = session.cards(items[: MOST_ROWS if budget is None else budget])
    rows = [_row(session, card) for card in shown]
    if is_page(path):
        write_text(path, render_page(rows, session.collection.index.matches, path.stem))
    else:
        columns = [c for c in Row._fields if c not in _OPTIONAL or any(getattr(r, c) for r in rows)]
        write_table(path, columns, [[getattr(row, name) for name in columns] for row in rows])
    return len(rows)


def _row(session: Session, card: Card) -> Row:
    query, judgment = card.item.query, session.judgment(card.item, None, _COLLEAGUE)
    return Row(
        earlier="\n".join(query.history),
        question=query.query,
        reference=query.answer or "",
        grade=None,
        title=card.full_title,
        passage=card.full_text,
        document=card.item.document,
        key="/".join([judgment.question, judgment.content or "", judgment.chunk or ""]),
    )


def import_grades(session: Session, path: Path) -> int:
    """Add a file's grades, or none if a row is wrong. Return how many rows had no grade."""
    if is_page(path):
        raise InputError(f'{path} holds no grades; import the file that its "Save" button gives')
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
    known = set(in_force(session.judgments))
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
    if not key:
        shown = chunk_key(record.text("passage", limits.DOCUMENT_CHARACTERS))
        chunk = shown if (query.key(), id_, shown) in waiting else None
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
