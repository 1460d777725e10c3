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
from graphrag.profiles.collection import Collection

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
    chunk: str | None = None
    content: str | None = None


def read_judgments(path: Path) -> list[Judgment]:
    judgments = []
    for number, written in enumerate(_whole_lines(path).split("\n"), 1):
        if written.strip():
            place = f"{path}, line {number}"
            line = convert(parse_json(written, place), _Line, place, _REMEDY)
            if not (key := line.key or question_key(line.question)):
                raise InputError(f'{place}: names no question; add "question"')
            fields = line.grade, line.by, line.kind == "model", line.chunk, line.content
            judgments.append(Judgment(key, line.document, *fields))
    return judgments


def current(judgments: Judgments, collection: Collection | None) -> list[Judgment]:
    """Without those of documents whose text has changed since. A chunk is known by its text."""
    judgments = list(filter(_lasts, judgments))
    judged = {judgment.document for judgment in judgments if judgment.content}
    if not (judged and collection):
        return judgments
    contents = collection.content_hashes(judged)
    return [j for j in judgments if j.content in (None, contents.get(j.document, j.content))]


def _lasts(judgment: Judgment) -> bool:
    """A function's "can't tell" holds for one run, since it may come from a passing fault."""
    return judgment.grade is not None or not judgment.by_model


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
        self.judgments = read_judgments(path)
        self._path, self._quotes_questions = path, quotes_questions
        self._added: list[bytes] = []
        self._drop_torn_line()

    def add(self, made: Iterable[tuple[Query, Judgment]]) -> None:
        """Each is a judgment, after its question. They are saved at once."""
        lines = []
        for query, judgment in made:
            if not _lasts(judgment):
                continue
            self.judgments.append(judgment)
            quoted = self._quotes_questions and question_key(query.query) == query.key()
            lines.append(
                _Line(
                    question=query.query if quoted else "",
                    key="" if quoted else query.key(),
                    document=judgment.document,
                    grade=judgment.grade,
                    by=judgment.by,
                    kind="model" if judgment.by_model else "person",
                    chunk=judgment.chunk,
                    content=judgment.content,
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
        self.judgments = read_judgments(self._path)
