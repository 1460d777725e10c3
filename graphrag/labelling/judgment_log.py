"""The judgments that `graphloop label` collects: a JSON line for each, added as it is made.

Lines are only ever added, so git can merge two branches' files by keeping the lines of both.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.files import append_lines, convert, parse_json, replace_text
from graphrag.model import Judgment, Judgments, Query, question_key

Grade = Annotated[int, msgspec.Meta(ge=-limits.WEIGHT, le=limits.WEIGHT)]
_REMEDY = 'a line has "question", "document", "grade", "by", and "kind" as "person" or "model"'
_LINE_STARTS = b'{"question":"', b'{"key":"'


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
    for number, written in enumerate(_whole_lines(path).split("\n"), 1):
        if written.strip():
            place = f"{path}, line {number}"
            line = convert(parse_json(written, place), _Line, place, _REMEDY)
            if not (key := line.key or question_key(line.question)):
                raise InputError(f'{place}: names no question; add "question"')
            judgment = Judgment(line.grade, line.by, line.kind == "model")
            _merge(judgments, key, line.document, judgment)
    return judgments


def _lasts(judgment: Judgment) -> bool:
    """A function's "can't tell" holds for one run, since it may come from a passing fault."""
    return judgment.grade is not None or not judgment.by_model


def _lasting(judgments: Judgments) -> Judgments:
    return {
        key: {id_: judgment for id_, judgment in own.items() if _lasts(judgment)}
        for key, own in judgments.items()
    }


def _whole_lines(path: Path) -> str:
    if not path.exists():
        return ""
    limits.check_file(path, limits.TABLE_BYTES)
    content = path.read_bytes()
    try:
        return content[: len(content) - _torn_bytes(content)].decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def _torn_bytes(content: bytes) -> int:
    """The length of the last line, if a kill or a full disk stopped it half-way; else 0."""
    last = content.rpartition(b"\n")[2]
    try:
        msgspec.json.decode(last, type=msgspec.Raw)
    except msgspec.DecodeError:
        is_ours = any(start.startswith(last[: len(start)]) for start in _LINE_STARTS)
        return len(last) if is_ours else 0
    return 0


class JudgmentLog:
    def __init__(self, path: Path, quotes_questions: bool) -> None:
        self.judgments = _lasting(read_judgments(path))
        self._path, self._quotes_questions = path, quotes_questions
        self._added: list[bytes] = []
        self._drop_torn_line()

    def add(self, made: Iterable[tuple[Query, str, Judgment]]) -> None:
        """Each is a question, a document's id and the judgment. They are saved at once."""
        lines = []
        for query, id_, judgment in made:
            _merge(self.judgments, query.key(), id_, judgment)
            if not _lasts(judgment):
                continue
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
        if lines:
            self._added.append(msgspec.json.Encoder().encode_lines(lines))
            try:
                append_lines(self._path, self._added[-1])
            except OSError:
                self._drop_torn_line()
                raise

    def _drop_torn_line(self) -> None:
        content = self._path.read_bytes() if self._path.is_file() else b""
        if torn := _torn_bytes(content):
            os.truncate(self._path, len(content) - torn)

    def undo(self) -> None:
        """Take back the last `add`, and keep what anyone else has added since."""
        before, _, after = self._path.read_bytes().rpartition(self._added.pop())
        replace_text(self._path, (before + after).decode())
        self.judgments = _lasting(read_judgments(self._path))


def _merge(judgments: Judgments, key: str, id_: str, new: Judgment) -> None:
    """A grade outranks "can't tell", and a person a function. Between equals, the later holds."""

    def rank(judgment: Judgment) -> tuple[bool, bool]:
        return judgment.grade is not None, not judgment.by_model

    known = judgments.setdefault(key, {})
    if id_ not in known or rank(new) >= rank(known[id_]):
        known[id_] = new
