"""Reading a production log, in which a bad row is counted and passed over rather than refused."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.columns import Columns, Schema
from graphrag.io.files import JSON_SUFFIXES, check_size, read_byte_lines, suffix_of
from graphrag.io.queries import read_where, text_rows, where_columns
from graphrag.io.records import Record, Rows, field_key, number_in, parsed_cell, whole_characters
from graphrag.io.tables import TEXT_SUFFIXES, read_rows
from graphrag.io.telemetry import exported_rows, is_export, is_kind_column

_FIELDS = {
    "label": (),  # a table with no header has an id before each question
    "query": (
        *("userquery", "query", "question", "searchquery", "querytext", "questiontext"),
        *("searchterm", "userinput", "q", "input", "text"),
    ),
    "where": ("where",),
    "history": ("history", "chathistory"),
    "conversation": ("conversation", "conversationid", "threadid", "chatid"),
    "time": ("time", "timestamp", "@timestamp", "ts", "createdat", "datetime", "date"),
    "trace": ("trace",),
    "count": ("count",),
    "hits": (
        *("queryresponsehitids", "queryresponseobjectids", "queryresponseobjectsids"),  # UBI's
        *("hits", "hitids", "results", "resultids", "retrieved", "retrievedids"),
        *("retrieveddocs", "retrieveddocids", "retrieveddocuments", "retrievedcontextids"),
    ),
    "cluster": (),
    "tags": (),
}
_HIT = {
    "id": ("id", "document.id", "docid", "documentid", "chunkid"),
    "source": ("source", "filepath", "filename", "path", "url"),
    "metadata": ("metadata", "document.metadata"),
}
_TURN = {"text": ("content", "text"), "role": ("role", "type")}
_ASKERS = ("", "user", "human")
_UUID = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_PROSE = re.compile(r"(?m) \S++ \S++ \S+[.!]$|^(?:[^ \n]++ ++){20}")  # a sentence, or 20 words
_FIRST_ROWS = 1_000  # which settle the column of the questions
_LATEST_SECONDS = 1e11  # a larger number counts thousandths, millionths or billionths of a second
UNREADABLE, EMPTY, NO_SEARCH = "unreadable", "empty", "other spans or events"
HIT_SEPARATOR = "\n"


def record_beside(questions: Path) -> Path:
    """Where it is noted which logs the file's questions were taken from."""
    return questions.with_name(f"{questions.name}.logs")


class Search(msgspec.Struct, gc=False):
    """One row of a log. A million of them must fit in memory, so repeated texts are shared."""

    text: str
    where: dict[str, Any] | None = None
    history: tuple[str, ...] = ()
    count: int = 1
    hits: str | None = None
    """Their ids, best first, with `HIT_SEPARATOR` between. None where the log does not say."""
    time: float = 0.0
    """In seconds, or 0 where the log does not say."""
    conversation: str = ""
    trace: str = ""
    cluster: str | None = None
    tags: tuple[str, ...] = ()


class Log(Schema):
    """A log's searches, and an account of the rows and columns that gave none."""

    def __init__(self, path: Path, columns: Columns | None = None) -> None:
        super().__init__(_FIELDS, "query", "--columns", columns, families=("where",))
        self.path = path
        self.dropped = Counter[str]()
        """The number of rows for each reason."""
        self._first_error = ""
        self.names: dict[Any, None] = {}
        """The columns, as they are written."""
        self._present: set[str] = set()

    def has_needed(self, names: Iterable[Any]) -> bool:
        """A table of spans has its questions in whichever attribute their kind calls for."""
        names = list(names)
        return super().has_needed(names) or any(map(is_kind_column, names))

    def reject(self, error: InputError) -> None:
        self.dropped[UNREADABLE] += 1
        self._first_error = self._first_error or str(error).partition(";")[0]

    def searches(self) -> list[Search]:
        """In order of time, if the log gives one for each, and else in its own order."""
        rows = self._rows()
        first = list(islice(rows, _FIRST_ROWS))
        self._settle_question_column(first)
        searches = []
        for place, row in chain(first, rows):
            if not self.names.keys() >= row.keys():
                self._add_columns(row)
            try:
                search = self._search(self.record(row, place))
            except InputError as error:
                self.reject(error)
                continue
            if search is None:
                self.dropped[EMPTY] += 1
                continue
            searches.append(search)
            if len(searches) > limits.SEARCHES:
                raise InputError(
                    f"{self.path} is over the limit of {limits.SEARCHES:,} searches; "
                    "split it, and give the parts in turn"
                )
        if self.names:
            self.check_columns(self.path)
        if self.names and "query" not in self._present:
            raise self.missing(self.path, self.names)
        if all(search.time for search in searches):
            searches.sort(key=lambda search: search.time)
        return searches

    def account(self) -> str:
        """Why rows were dropped, with the place of the first that could not be read."""
        reasons = ", ".join(f"{rows:,} {reason}" for reason, rows in self.dropped.most_common())
        return (
            f"{reasons} (the first unreadable: {self._first_error})"
            if self._first_error
            else reasons
        )

    def unread_columns(self) -> list[Any]:
        read = self.known.difference(_FIELDS["query"]).union(*self.fields.values())
        return [name for name in self.names if field_key(name) not in read]

    def _rows(self) -> Rows:
        for place, outer in self._file_rows():
            is_wrapped = is_export(outer)
            for row in exported_rows(outer) if is_wrapped else [outer]:
                if isinstance(row, str):
                    yield place, {"query": row}
                elif not isinstance(row, dict):
                    self.dropped[NO_SEARCH if is_wrapped else EMPTY] += 1
                elif "is_plain_span" in row and "query" not in self.columns:
                    self.dropped[NO_SEARCH] += 1
                else:
                    yield place, row

    def _file_rows(self) -> Rows:
        check_size(self.path, limits.CORPUS_BYTES)
        suffix = suffix_of(self.path)
        if suffix in (*JSON_SUFFIXES, *TEXT_SUFFIXES, ".log") and self._is_json_stream(suffix):
            return self._json_rows()
        if suffix in TEXT_SUFFIXES:
            return text_rows(self.path, self)
        return read_rows(self.path, self, limits.CORPUS_BYTES)

    def _is_json_stream(self, suffix: str) -> bool:
        """Whether it has one object after another. A lone one may be a table's wrapper instead."""
        texts = [text for _, text in islice(_json_texts(self.path), _FIRST_ROWS)]
        if texts and (texts[0].strip() == b"[" or texts[0].startswith((b"[{", b'["'))):
            return False
        objects = [value for value in map(_decoded, texts) if isinstance(value, dict)]
        if suffix == ".json" and len(objects) == 1:
            return is_export(objects[0])
        return len(objects) > (len(texts) / 2 if suffix in TEXT_SUFFIXES else 0)

    def _json_rows(self) -> Rows:
        name = str(self.path)
        for number, text in _json_texts(self.path):
            if isinstance(row := _decoded(text), dict):
                yield f"{name}, line {number}", row
            else:
                self.reject(InputError(f"{name}, line {number}: not a JSON object in UTF-8"))

    def _settle_question_column(self, first: list[tuple[str, Any]]) -> None:
        """One column holds the questions. In a row without it, `text` may be anything."""
        keys = {field_key(name) for _, row in first for name in row}
        found = [name for name in self.fields["query"] if name in keys]
        self.fields["query"] = tuple(found[:1]) or self.fields["query"]

    def _add_columns(self, row: dict[Any, Any]) -> None:
        self.names |= dict.fromkeys(row)
        self.fields |= where_columns(row, self)
        keys = set(map(field_key, row))
        self._present |= {
            field.partition(".")[0]
            for field, names in self.fields.items()
            if self.columns.get(field) or not keys.isdisjoint(names)
        }

    def _search(self, record: Record) -> Search | None:
        """Fields that no row has had are passed over, which keeps a long log quick."""
        text = record.as_text(record.get("query"), "query", limits.LINE_CHARACTERS)
        if not text or text.isspace():
            return None
        search, present = Search(sys.intern(text)), self._present
        if "where" in present:
            if "where" not in self.columns and not str(record.get("where")).startswith(("{", "[")):
                record.values.pop("where", None)  # such as the region that it was asked in
            search.where = read_where(record) or None
        if "history" in present:
            search.history = _asked_before(record)
        if "count" in present and number_in(record.get("count")) is not None:
            search.count = record.whole_number("count", least=0) or 1
        if "hits" in present:
            search.hits = _hits(record)
        if "time" in present:
            search.time = _seconds(record.get("time"))
        if "conversation" in present and not isinstance(record.get("conversation"), (list, dict)):
            search.conversation = sys.intern(record.name("conversation"))
        if "trace" in present and "attributes" in record.written:
            search.trace = record.name("trace")
        if "cluster" in present:
            search.cluster = sys.intern(record.name("cluster")) or None
        if "tags" in present:
            search.tags = tuple(record.names("tags"))
        return search


def _json_texts(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each line with its number, but an indented object whole, as a console exporter prints it."""
    block: list[bytes] = []
    for number, line in enumerate(read_byte_lines(path), 1):
        if block and not line.startswith(b"{"):
            block.append(line)
            if line.startswith(b"}"):
                yield number - len(block) + 1, b"".join(block)
                block = []
            continue
        if block:  # which was cut off
            yield number - len(block), b"".join(block)
        block = [line] if line.rstrip() == b"{" else []
        if not block and line.strip():
            yield number, line
    if block:
        yield number - len(block) + 1, b"".join(block)


def _decoded(text: bytes) -> Any:
    """None if it is not JSON. The slower parser also takes NaN, and half of an emoji."""
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError, msgspec.DecodeError):
        with suppress(ValueError, RecursionError):
            return json.loads(text.decode(), parse_constant=lambda _: None)
    return None


def _asked_before(record: Record) -> tuple[str, ...]:
    """Of a chat's messages, only the user's: the others hold prompts and generated answers."""
    texts = []
    for turn in record.items("history"):
        if isinstance(turn, dict):
            message = Record(turn, _TURN, record.place)
            turn = message.get("text") if message.name("role").lower() in _ASKERS else None
        if isinstance(turn, str):
            texts.append(sys.intern(whole_characters(turn)))
    return tuple(texts)


def _hits(record: Record) -> str | None:
    """None also for what is no list of ids, such as their number or their texts."""
    given = record.get("hits")
    if isinstance(given, str):
        try:
            given = record.as_structure(given, "hits")
        except InputError:
            return None
    if isinstance(given, str) and not given.isdecimal() and not _PROSE.search(given):
        given = [id_.strip() for id_ in re.split(r"[,;|\n]", given)]
    if not isinstance(given, list):
        return None
    ids = [hit if type(hit) is str else _hit_id(hit, record) for hit in given]
    joined = HIT_SEPARATOR.join(ids)
    if not all(ids) or joined.count(HIT_SEPARATOR) > max(len(ids) - 1, 0):
        return None
    return None if " " in joined and _PROSE.search(joined) else sys.intern(whole_characters(joined))


def _hit_id(hit: Any, record: Record) -> str:
    """A framework gives a chunk a random id, and names its document in the metadata."""
    if isinstance(hit, list):  # an id and its score
        hit = next(iter(hit), None)
    if not isinstance(hit, dict):
        return "" if isinstance(hit, list) else record.as_name(hit, "hits")
    if isinstance(hit.get("document"), dict):
        hit = hit["document"]
    own = Record(hit, _HIT, record.place)
    id_ = own.name("id")
    if id_ and not _UUID.fullmatch(id_):
        return id_
    metadata = parsed_cell(own.get("metadata"))
    source = Record(metadata if isinstance(metadata, dict) else hit, _HIT, record.place)
    return name if isinstance(name := source.get("source"), str) else id_


def _seconds(value: Any) -> float:
    """A moment in ISO 8601, or since 1970 in any unit. 0 for anything else."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value) if "-" in value else number_in(value)
        except ValueError:
            return 0.0
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    if not isinstance(value, (int, float)) or not 0 < value < _LATEST_SECONDS**2:
        return 0.0
    while value > _LATEST_SECONDS:
        value /= 1000
    return float(value)
