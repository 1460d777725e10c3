"""Adding to a question file that people may have edited, so that all they put in it stays.

Reading the questions and writing them again would lose other columns, comments and spellings.
So each format is edited in its own terms, and only the cells that change are touched.
"""

import csv
import io
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.files import JSON_SUFFIXES, YAML_SUFFIXES, read_text, replace_text
from graphrag.io.queries import (
    ALWAYS_WRITTEN,
    check_writable,
    question_row,
    question_schema,
    read_query_set,
    write_queries,
)
from graphrag.io.records import field_key
from graphrag.io.sheets import guard_cell, table_header
from graphrag.io.tables import Row, as_cell, is_json_lines
from graphrag.model import Query

Changes = Mapping[int, Row]
"""For the question at each position, new values for some of its fields. None empties one."""


class QuestionFile:
    """The questions at a path, if there are any yet. Anything else at that path is refused."""

    def __init__(self, path: Path) -> None:
        check_writable(path)
        self.path, self._schema = path, question_schema(None)
        self.queries: list[Query] = []
        self.exists = os.path.lexists(path) and not (path.is_file() and not path.stat().st_size)
        if not self.exists:
            return
        try:
            self.queries, notes = read_query_set(path)
        except InputError as error:
            raise self._refusal(str(error).partition(";")[0]) from error
        if unread := [note for note in notes if note.startswith("left the column")]:
            raise self._refusal(f"reading it {unread[0]}")
        if len({query.key() for query in self.queries}) < len(self.queries):
            labelled = (q.cluster or q.relevant or q.evidence or q.count > 1 for q in self.queries)
            if not any(labelled):
                raise self._refusal("it repeats questions, as a log does")
        self._edited({}, [])  # so that a refusal comes before any work

    def save(self, new: Sequence[Query], changes: Changes | None = None) -> None:
        """New questions go last, so that no question that is known by its position moves."""
        if not self.exists:
            write_queries(self.path, new)
        elif new or changes:
            text = self._edited(changes or {}, list(map(question_row, new)))
            replace_text(self.path.resolve(), text)
        self.queries, self.exists = [*self.queries, *new], True

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"{self.path} exists, and is no question file that can be added to ({reason}); "
            "give another --out"
        )

    def _edited(self, changes: Changes, new: list[Row]) -> str:
        text, suffix = read_text(self.path, limits.TABLE_BYTES), self.path.suffix.lower()
        if suffix in JSON_SUFFIXES:
            return self._edited_json(text, changes, new)
        if suffix in YAML_SUFFIXES:
            return self._edited_yaml(text, changes, new)
        return self._edited_table(text, changes, new)

    def _edited_json(self, text: str, changes: Changes, new: list[Row]) -> str:
        """The values that stay keep their very spelling: the label 1.10 is not 1.1."""
        has_lines = is_json_lines(self.path)
        try:
            if has_lines:
                entries = [line for line in text.split("\n") if line.strip()]
            else:
                raw = msgspec.json.decode(text, type=list[msgspec.Raw])
                entries = [bytes(entry).decode() for entry in raw]
            names = self._names(self._rows(json.loads(entry) for entry in entries[:1]))
            for at, fields in changes.items():
                is_text = entries[at].lstrip().startswith('"')
                entry = f'{{"query": {entries[at]}}}' if is_text else entries[at]
                row: Row = msgspec.json.decode(entry, type=dict[str, msgspec.Raw])
                self._change(row, fields)
                entries[at] = msgspec.json.format(msgspec.json.encode(row), indent=0).decode()
        except msgspec.DecodeError as error:
            raise self._refusal("it is not a plain list of questions") from error
        entries += [json.dumps(_renamed(row, names), ensure_ascii=False) for row in new]
        return "\n".join(entries) + "\n" if has_lines else "[\n  " + ",\n  ".join(entries) + "\n]\n"

    def _edited_yaml(self, text: str, changes: Changes, new: list[Row]) -> str:
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        yaml, edited = YAML(), io.StringIO()
        yaml.preserve_quotes, yaml.width = True, limits.QUERY_CHARACTERS
        try:
            rows = yaml.load(text)
        except YAMLError as error:
            raise self._refusal("it is not plain YAML") from error
        if not isinstance(rows, list):
            raise self._refusal("it is not a plain list of questions")
        names = self._names(self._rows(rows[:1]))
        for at, fields in changes.items():
            [rows[at]] = self._rows([rows[at]])
            self._change(rows[at], fields)
        rows.extend(_renamed(row, names) for row in new)
        yaml.dump(rows, edited)
        return edited.getvalue()

    def _edited_table(self, text: str, changes: Changes, new: list[Row]) -> str:
        """Its separator, the order of its columns and any title above them stay."""
        if not (header := table_header(self.path, self._schema)):
            raise self._refusal("it has no header")
        lines = io.StringIO(text)
        above = "".join(lines.readline() for _ in range(header.end - 1))
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
        columns, *cells = reader
        rows = [row for row in cells if any(map(str.strip, row)) and row != columns]
        names = self._names([dict.fromkeys(columns)])
        asked = (header.row(row).get(names["query"], "").strip() for row in rows)
        if list(asked) != [query.query for query in self.queries]:
            raise self._refusal("its quotes are not those of a spreadsheet")

        added: list[list[str]] = [[] for _ in new]
        edits = [(rows[at], fields) for at, fields in changes.items()]
        for row, fields in [*edits, *zip(added, new, strict=True)]:
            for field, value in fields.items():
                if (name := names.get(field, field)) not in columns:
                    columns.append(name)
                row += [""] * (len(columns) - len(row))
                cell = "" if value is None else as_cell(value, field in ALWAYS_WRITTEN)
                row[columns.index(name)] = guard_cell(cell) if isinstance(cell, str) else str(cell)
        table = io.StringIO()
        writer = csv.writer(
            table, delimiter=header.separator, quoting=csv.QUOTE_ALL, lineterminator="\n"
        )
        writer.writerows(
            row + [""] * (len(columns) - len(row)) for row in (columns, *cells, *added)
        )
        return f"\ufeff{above}{table.getvalue()}"

    def _rows(self, entries: Any) -> list[Row]:
        return [entry if isinstance(entry, dict) else {"query": entry} for entry in entries]

    def _names(self, rows: list[Row]) -> dict[str, Any]:
        """The name that these rows have for each field, such as `Question` for `query`."""
        written = {field_key(name): name for row in rows for name in row}
        names = {
            field: written[found[0]]
            for field, usual in self._schema.fields.items()
            if (found := [key for key in usual if key in written])
        }
        if field_key(names.get("query", "text")) == "text":
            raise self._refusal('its column is named "text", as in a file of documents')
        return names

    def _change(self, row: Row, fields: Row) -> None:
        written = {field_key(name): name for name in row}
        for field, value in fields.items():
            name = written.get(field_key(field), field)
            if value is None:
                row.pop(name, None)
            else:
                row[name] = value


def _renamed(row: Row, names: Mapping[str, Any]) -> Row:
    return {names.get(field, field): value for field, value in row.items()}
