"""The judgments that `graphloop label` collects: a JSON line for each, added as it is made."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.files import read_text
from graphrag.io.syntax import append_lines, convert, parse_json, replace_text
from graphrag.model import Judgment, Judgments, Query, question_key

Grade = Annotated[int, msgspec.Meta(ge=-limits.WEIGHT, le=limits.WEIGHT)]
_REMEDY = 'a line has "question", "document", "grade", "by", and "kind" as "person" or "model"'


class _Line(msgspec.Struct, kw_only=True, omit_defaults=True):
    question: str = ""
    key: str = ""
    """In place of the question, where git does not hold the questions."""
    document: str
    grade: Grade | None
    by: str
    kind: Literal["person", "model"]


def read_judgments(path: Path) -> Judgments:
    judgments: Judgments = {}
    text = read_text(path, limits.TABLE_BYTES) if path.exists() else ""
    for number, written in enumerate(text.split("\n"), 1):
        if written.strip():
            place = f"{path}, line {number}"
            line = convert(parse_json(written, place), _Line, place, _REMEDY)
            if not (key := line.key or question_key(line.question)):
                raise InputError(f'{place}: names no question; add "question"')
            _merge(
                judgments, key, line.document, Judgment(line.grade, line.by, line.kind == "model")
            )
    return judgments


class JudgmentLog:
    def __init__(self, path: Path, quotes_questions: bool) -> None:
        self.judgments = read_judgments(path)
        self._path, self._quotes_questions = path, quotes_questions
        self._added: list[bytes] = []

    def add(self, made: Iterable[tuple[Query, str, Judgment]]) -> None:
        """Each is a question, a document's id and the judgment. They are saved at once."""
        lines = []
        for query, id_, judgment in made:
            quoted = self._quotes_questions and question_key(query.query)
            lines.append(
                _Line(
                    question=query.query if quoted else "",
                    key="" if quoted else query.key(),
                    document=id_,
                    grade=judgment.grade,
                    by=judgment.by,
                    kind="model" if judgment.by_model else "person",
                )
            )
            _merge(self.judgments, query.key(), id_, judgment)
        if lines:
            self._added.append(msgspec.json.Encoder().encode_lines(lines))
            append_lines(self._path, self._added[-1])

    def undo(self) -> None:
        """Take back the last `add`, and keep what anyone else has added since."""
        before, _, after = self._path.read_bytes().rpartition(self._added.pop())
        replace_text(self._path, (before + after).decode())
        self.judgments = read_judgments(self._path)


def _merge(judgments: Judgments, key: str, id_: str, new: Judgment) -> None:
    """A grade outranks "can't tell", and a person a function. Between equals, the later holds."""

    def rank(judgment: Judgment) -> tuple[bool, bool]:
        return judgment.grade is not None, not judgment.by_model

    known = judgments.setdefault(key, {})
    if id_ not in known or rank(new) >= rank(known[id_]):
        known[id_] = new
