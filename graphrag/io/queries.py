"""Reading questions and their labels."""

import html
import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize
from xml.etree import ElementTree

from msgspec.structs import replace

from graphrag.errors import InputError, some
from graphrag.io import limits
from graphrag.io.columns import Columns, Schema
from graphrag.io.files import read_lines, read_text, suffix_of
from graphrag.io.qrels import qrels_files, with_qrels
from graphrag.io.records import (
    Fields,
    Record,
    Rows,
    content_id,
    given_rows,
    json_value,
    known_names,
    typed,
)
from graphrag.io.syntax import write_text
from graphrag.io.tables import (
    CONTAINERS,
    WRITTEN,
    delimited_rows,
    is_delimited,
    read_rows,
    write_rows,
)
from graphrag.model import Grade, Query, QuerySet, Quote

ID_COLUMNS = (
    *("relevant", "relevantids", "relevantdocs", "relevantdocuments", "retrievalgt"),
    *(
        f"{kind}{what}{plural}"
        for kind in ("relevant", "gold", "golden", "groundtruth", "expected", "positive")
        for what in ("id", "docid", "documentid", "chunkid", "passageid")
        for plural in ("s", "")
    ),
    "referencecontextids",
)
DOUBTFUL_COLUMNS = (
    *("golddocs", "golddocuments", "expecteddocs", "expecteddocuments"),
    *("gold", "groundtruth", "groundtruths"),
)
"""These hold ids in some files, and the answer in words in others."""
EVIDENCE = {
    "alternatives": ("alternatives",),
    "paragraphs": ("paragraphs",),
    "contexts": ("contexts",),
    "quotes": ("referencecontexts", "groundtruthcontext", "groundtruthcontexts"),
    "facts": ("supportingfacts",),
    "context": ("context",),
}

_PARAGRAPH = {"title": ("title",), "text": ("text", "paragraphtext"), "supports": ("issupporting",)}
_QUOTE = {
    "text": ("text", "content", "quote"),
    "document": ("document", "documentid", "docid"),
    "start": ("start", "startindex"),
}
_MESSAGE = {"text": ("content", "text")}
_HOP_MARK = re.compile(r"\A<\d+-hop>\s*")  # RAGAS puts it before each passage of a multi-hop
_PROSE = re.compile(
    r"""(?x)
      \s .* [.!?] $ | [。\uff01\uff1f] $              # a sentence
    | (?: (?:^|\s) [^\W\dA-Z_]+ (?=[\s,]|$) ){3}    # three plain words in a row
    | ^ (?i: yes | no | true | false ) $
    """
)
_PROSE_END = 1000  # characters, which are enough to tell
_PROSE_SHARE = 0.25


class Answers(NamedTuple):
    relevant: dict[str, Grade]
    alternatives: tuple[tuple[str, ...], ...]
    quotes: dict[str, str]
    evidence: tuple[Quote, ...]


def id_columns(records: list[Record]) -> tuple[str, ...]:
    """The columns of these rows that hold ids, in order of preference."""
    present = {name for record in records for name in record.values}
    # Beside passages, as in RAGAS, the ground truth is always the answer.
    has_passages = not present.isdisjoint((*EVIDENCE["contexts"], *EVIDENCE["quotes"]))
    doubtful = [] if has_passages else [name for name in DOUBTFUL_COLUMNS if name in present]
    return (
        *(name for name in dict.fromkeys(ID_COLUMNS) if name in present),
        *(name for name in doubtful if not _is_prose([r.values.get(name) for r in records])),
    )


def _is_prose(cells: list[Any]) -> bool:
    """Whether a column holds answers in words: sentences, or maps whose values are no grades."""
    items = [item for cell in cells for item in (cell if isinstance(cell, list) else [cell])]
    grades = (grade for item in items if isinstance(item, dict) for grade in item.values())
    if any(grade is not None and not str(grade)[-1:].isdigit() for grade in grades):
        return True
    written = (item for item in items if isinstance(item, (str, bool)) and item != "")
    ends = [str(item).strip(" []'\"")[-_PROSE_END:] for item in written]
    return sum(bool(_PROSE.search(end)) for end in ends) > _PROSE_SHARE * len(ends)


def read_answers(record: Record) -> Answers:
    """The record's "relevant" field is to be that of `id_columns`."""
    given = record.structure("relevant")
    if isinstance(given, dict):
        graded = {record.as_name(id_, "relevant"): g for id_, g in given.items() if g is not None}
        relevant = {id_: record.grade(grade) for id_, grade in graded.items()}
    else:
        relevant = dict.fromkeys(record.as_names(given, "relevant"), 1)

    # As in AutoRAG's `retrieval_gt`, any one id of an inner list is enough.
    lists = (given, record.structure("alternatives"))
    inner = [ids for outer in lists if isinstance(outer, list) for ids in outer]
    groups = [tuple(record.as_names(ids, "relevant")) for ids in inner if isinstance(ids, list)]
    relevant |= {id_: 1 for group in groups for id_ in group if id_ not in relevant}
    alternatives = tuple(dict.fromkeys(group for group in groups if len(group) > 1))
    evidence = _evidence(record) or tuple(map(Quote, dict.fromkeys(_quotes(record))))
    if relevant:
        return Answers(relevant, alternatives, {}, evidence)
    quotes = {content_id("", text): text for text in _quotes(record)}
    return Answers(dict.fromkeys(quotes or _titled_passages(record), 1), (), quotes, evidence)


def _evidence(record: Record) -> tuple[Quote, ...]:
    quotes = []
    for item in record.items("evidence"):
        fields = item if isinstance(item, dict) else {"text": item}
        quote = Record(fields, _QUOTE, f'{record.place}, "evidence"')
        if not (text := quote.text("text", limits.DOCUMENT_CHARACTERS)).strip():
            quote.fail('a quote has no "text"; write the words that answer the question')
        quotes.append(Quote(text, quote.name("document") or None, quote.whole_number("start", 0)))
    return tuple(dict.fromkeys(quotes))


def _where(record: Record) -> dict[str, Any]:
    """A map under `where`, and each column such as `where.product`. An empty value is no filter."""
    conditions: dict[Any, Any] = {}
    for given in record.items("where"):
        if not isinstance(given, dict):
            record.fail('"where" should be a map, such as {"product": "billing"}')
        conditions |= given
    if record.fields["where"] == _OWN["where"]:
        columns = ((*str(name).strip().partition("."), v) for name, v in record.written.items())
        conditions |= {key: v for head, _, key, v in columns if key and head.lower() == "where"}
    named = (field for field in record.fields if field.startswith("where."))
    conditions |= {field.removeprefix("where."): record.get(field) for field in named}

    where = {}
    for key, given in conditions.items():
        value = json_value(given)
        if any(
            isinstance(v, (list, dict)) for v in (value if isinstance(value, list) else [value])
        ):
            record.fail(f'"where.{key}" should be a text, a number, a boolean, or a list of them')
        if value not in (None, "", []):
            where[record.as_name(key, "where")] = value
    return where


def _history(record: Record) -> tuple[str, ...]:
    """Texts, or a chat's messages."""
    turns = (
        Record(turn, _MESSAGE, record.place).get("text") if isinstance(turn, dict) else turn
        for turn in record.items("history")
    )
    texts = (record.as_text(turn, "history", limits.DOCUMENT_CHARACTERS).strip() for turn in turns)
    return tuple(filter(None, texts))


def _quotes(record: Record) -> list[str]:
    """RAGAS and LlamaIndex quote pieces of documents, with neither an id nor a title."""
    field = "quotes"
    # An older RAGAS test set has "contexts". Beside a system's answer, they are what it retrieved.
    if not record.has(field) and "groundtruth" in record.values and "answer" not in record.values:
        field = "contexts"
    given = record.structure(field)
    texts = (
        _HOP_MARK.sub("", record.as_text(text, field, limits.DOCUMENT_CHARACTERS))
        for text in (given if isinstance(given, list) else [given])
        if isinstance(text, str)
    )
    return [text for text in texts if text.strip()]


def _titled_passages(record: Record) -> list[str]:
    """HippoRAG's question files carry the supporting passages themselves, and no ids."""
    paragraphs, contexts = record.get("paragraphs"), record.get("contexts")
    if not paragraphs and isinstance(contexts, list):
        paragraphs = [
            item for item in contexts if isinstance(item, dict) and "is_supporting" in item
        ]
    if paragraphs and isinstance(paragraphs, list):
        quoted = (Record(paragraph, _PARAGRAPH, record.place) for paragraph in paragraphs)
        return [
            content_id(p.name("title"), p.text("text", limits.DOCUMENT_CHARACTERS))
            for p in quoted
            if p.name("supports") not in ("false", "0")
        ]
    if not (facts := record.get("facts")):
        return []
    try:
        texts = {title: "".join(lines) for title, lines in record.get("context") or []}
        return [content_id(title.strip(), texts.get(title, "")) for title, _ in facts]
    except (TypeError, ValueError, AttributeError):
        record.fail(
            '"supporting_facts" and "context" should be lists of pairs that start with a title'
        )


_TEXT_SUFFIXES = ("", ".txt", ".text")
_SGML_TOPIC = re.compile(r"(?i)<top(?:\s[^<>]*)?>")
_SGML_FIELD = re.compile(
    r"(?i)<(?:\w\w-)?(num|title|query|desc)>\s*(?:(?:number|topic|description):)?"
    r"((?:[^<]|<(?![/a-z]))*+)"
)
_XML_TOPIC = re.compile(r"<topic[\s>]")
_XML_PROLOG = re.compile(r"<[?]xml[^<>]*>|<!DOCTYPE[^<>]*>")
_XML_QUESTIONS = ("query", "title", "question", "description", "summary")  # by preference


def text_rows(path: Path, fields: Fields) -> Rows:
    """Topics are known by their tags, since their files have names like `topics.301-350`."""
    text = read_text(path, limits.TABLE_BYTES)
    if text.lstrip().startswith("<"):
        if _SGML_TOPIC.search(text):
            return _sgml_topics(text, path)
        if _XML_TOPIC.search(text):
            return _xml_topics(text, path)
    if suffix_of(path) not in _TEXT_SUFFIXES:
        return read_rows(path, fields, "query", limits.TABLE_BYTES)  # which names the formats
    if is_delimited(path, fields, "query"):
        return delimited_rows(path, fields, "query")
    lines = enumerate(text.split("\n"), 1)
    return ((f"{path}, line {number}", line) for number, line in lines if line.strip())


def _sgml_topics(text: str, path: Path) -> Rows:
    """The classic form, whose fields have no end tags and so no parser."""
    for number, topic in enumerate(_SGML_TOPIC.split(text)[1:], 1):
        found = {name.lower(): html.unescape(value) for name, value in _SGML_FIELD.findall(topic)}
        question = _first([found.get(name) for name in ("title", "query", "desc")])
        label = _label(found.get("num", "").strip().removeprefix("Number:"))
        yield f"{path}, topic {number}", {"label": label, "query": question}


def _xml_topics(text: str, path: Path) -> Rows:
    try:
        # Some years' files are a row of topics with nothing around them.
        root = ElementTree.fromstring(f"<all>{_XML_PROLOG.sub('', text)}</all>")
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not valid XML ({error}); correct it") from error
    for number, topic in enumerate(root.iter("topic"), 1):
        label = topic.get("number") or topic.get("id") or topic.findtext("number") or ""
        question = _first([*map(topic.findtext, _XML_QUESTIONS), topic.text])
        row = {"label": _label(label), "query": question, "cluster": topic.get("type")}
        yield f"{path}, topic {number}", row


def _first(texts: list[str | None]) -> str:
    return next((" ".join(text.split()) for text in texts if text and text.strip()), "")


def _label(number: str) -> str:
    """Topic 051 is 51 in TREC's qrels and runs."""
    return re.sub(r"^0+(?=\d+$)", "", number.strip())


Row = dict[str, Any]

_COLUMNS = ("label", "query", "cluster", "tags", "relevant")


def write_queries(path: str | PathLike[str], queries: Sequence[Query]) -> None:
    """Write the queries in the format that the file's suffix names, over any file that is there."""
    path = Path(path)
    if path.suffix.lower() not in WRITTEN:
        raise InputError(f"{path}: can't write that format; end its name in {', '.join(WRITTEN)}")
    try:
        _write(path, queries)
    except OSError as error:
        raise InputError(f"{path} can't be written ({error.strerror}); choose another") from error


def copy_questions(source: Path, target: Path, columns: Columns | None = None) -> None:
    """Write what is read of a question file, and no other column, to a file named `copy_name`.

    The copy reads back, with no `columns`, as the same queries.
    """
    queries = read_query_set(source, columns=columns).queries
    if suffix_of(source) in _TEXT_SUFFIXES and not columns:
        lines = [line.strip() for line in read_lines(source) if line.strip()]
        if lines == [query.query for query in queries]:
            write_text(target, "".join(f"{line}\n" for line in lines))
            return
    _write(target, queries)


def _write(path: Path, queries: Sequence[Query]) -> None:
    write_rows(path, [_row(query, n) for n, query in enumerate(queries, 1)], _COLUMNS)


def _row(query: Query, number: int) -> Row:
    """The fields that have a value, each in its simplest form."""
    is_graded = any(grade != 1 for grade in query.relevant.values())
    fields = {
        "label": None if query.numbered and query.label == f"q{number}" else query.label,
        "query": query.query,
        "cluster": query.cluster,
        "tags": list(query.tags),
        "relevant": dict(query.relevant) if is_graded else list(query.relevant),
        "alternatives": [list(ids) for ids in query.alternatives],
        "evidence": [_quote_row(quote) for quote in query.evidence],
        "where": query.where,
        "history": list(query.history),
        "count": query.count if query.count != 1 else None,
    }
    if query.quotes and query.relevant == dict.fromkeys(query.quotes, 1):
        # Those ids only stand for the quoted passages, and reading makes them again.
        fields |= {"relevant": None, "reference_contexts": list(query.quotes.values())}
        if query.evidence == tuple(map(Quote, query.quotes.values())):
            fields["evidence"] = None
    return {name: value for name, value in fields.items() if value}


def _quote_row(quote: Quote) -> Row | str:
    if quote == Quote(quote.text):
        return quote.text
    fields = {"document": quote.document, "text": quote.text, "start": quote.start}
    return {name: value for name, value in fields.items() if value is not None}


_OWN = {
    "label": ("label", "id", "qid", "queryid", "questionid", "topicid"),
    "query": ("query", "question", "text", "querytext", "questiontext", "userinput"),
    "cluster": ("cluster", "type", "questiontype", "category", "synthesizername", "evolutiontype"),
    "tags": ("tags", "tag"),
    "relevant": ID_COLUMNS,
    "evidence": ("evidence",),
    "where": ("where",),
    "history": ("history",),
    "count": ("count",),
}
_FIELDS = _OWN | EVIDENCE
_BEIR_SUFFIXES = (".jsonl", ".parquet")
_UNREAD_SHOWN = 12
_TYPO_SIMILARITY = 0.85


def read_queries(
    path: str | PathLike[str],
    qrels: str | PathLike[str] | None = None,
    columns: Columns | None = None,
) -> list[Query]:
    """A query with no label gets `q` and its number. `qrels`, a file or a folder, adds labels.

    Anything left out is logged as a warning.
    """
    queries, notes = read_query_set(path, qrels, columns)
    for note in notes:
        logging.getLogger("graphrag").warning("%s: %s", path, note)
    return queries


def read_query_set(
    path: str | PathLike[str],
    qrels: str | PathLike[str] | None = None,
    columns: Columns | None = None,
) -> QuerySet:
    path, schema = Path(path), _schema(columns)
    if suffix_of(path) in CONTAINERS:
        rows = read_rows(path, schema.headings, "query", limits.TABLE_BYTES)
    else:
        rows = text_rows(path, schema.headings)
    own = _query_set(rows, schema, str(path))
    if not qrels or not qrels_files(Path(qrels)):
        return own
    return with_qrels(own.queries, Path(qrels), suffix_of(path) in _BEIR_SUFFIXES)


def queries_from(
    rows: Iterable[dict[str, Any] | str | Query], columns: Columns | None = None
) -> QuerySet:
    """Queries from a program's own values. A dict has the fields of a row in a file."""
    return _query_set(given_rows(rows, "queries"), _schema(columns), "the list of queries")


def _schema(columns: Columns | None) -> Schema:
    return Schema(_FIELDS, "query", "--columns", columns, families=("where",))


def _query_set(rows: Rows, schema: Schema, source: str) -> QuerySet:
    items = [(place, _as_record(row, schema, place)) for place, row in rows]
    records = [item for _, item in items if isinstance(item, Record)]
    if records:
        schema.check_columns(source)
    fields = dict(schema.fields)
    if "relevant" not in schema.columns:  # only all rows together can tell which column it is
        taken = schema.known - known_names(fields)
        fields["relevant"] = tuple(name for name in id_columns(records) if name not in taken)
    for record in records:
        record.fields = fields
    _refuse_typos(records)

    queries: dict[str, Query] = {}
    for number, (place, item) in enumerate(items, 1):
        query = _checked(item, place) if isinstance(item, Query) else _query(item, number)
        if query.label in queries:
            raise InputError(
                f'{place}: the label "{query.label}" was used before; give each query its own'
            )
        queries[query.label] = query
    if not queries:
        raise InputError(f"{source} holds no queries; add at least one")
    notes = (
        []
        if any(query.relevant or query.evidence for query in queries.values())
        else _unread_notes(records)
    )
    return QuerySet(_with_one_spelling(list(queries.values())), notes)


def _as_record(row: Any, schema: Schema, place: str) -> Record | Query:
    if isinstance(row, Query):
        return row
    return schema.record({"query": row} if isinstance(row, str) else row, place)


def _unread_notes(records: list[Record]) -> list[str]:
    """A set with no labels may have them in a column of another name."""
    read = known_names(_OWN)
    unread = dict.fromkeys(
        f'"{str(name).strip():.60}"' for r in records for name, value in r.unread(read) if value
    )
    if not unread:
        return []
    return [
        f"no query has labels, and these columns went unread: {some(unread, _UNREAD_SHOWN)}; "
        'if one holds the ids of relevant documents, name it "relevant"'
    ]


def _checked(query: Query, place: str) -> Query:
    query = typed(query, place)
    record = Record({"label": query.label, "query": query.query}, _FIELDS, place)
    if not record.name("label") or not record.text("query", limits.QUERY_CHARACTERS).strip():
        record.fail('"label" or "query" is empty; fill it in')
    if stray := [id_ for group in query.alternatives for id_ in group if id_ not in query.relevant]:
        record.fail(f'"alternatives" names "{stray[0]}", and "relevant" does not; add it there')
    if query.count < 1:
        record.fail(f'"count" is {query.count}; write a whole number of 1 or more')
    return query


def _with_one_spelling(queries: list[Query]) -> list[Query]:
    """Clusters or tags that differ only in case are one, spelled the commonest way."""

    def unify(names: Iterable[str]) -> dict[str, str]:
        spellings = [name for name, _ in Counter(sorted(names)).most_common()]
        commonest: dict[str, str] = {}
        return {s: commonest.setdefault(normalize("NFKC", s).casefold(), s) for s in spellings}

    clusters = unify(query.cluster for query in queries if query.cluster)
    tags = unify(tag for query in queries for tag in query.tags)
    return [
        replace(
            q,
            cluster=clusters.get(q.cluster or ""),
            tags=tuple(dict.fromkeys(map(tags.__getitem__, q.tags))),
        )
        for q in queries
    ]


def _refuse_typos(records: list[Record]) -> None:
    """Other fields are ignored, so a slip in one of these would quietly drop labels or scopes."""
    checked = known_names(_FIELDS)
    for record in records:
        for name in sorted(record.values.keys() - checked):
            meant = get_close_matches(name, ["relevant", "cluster"], n=1, cutoff=_TYPO_SIMILARITY)
            if meant and not record.has(meant[0]):
                record.fail(f'unknown field "{name}"; did you mean "{meant[0]}"?')
            checked.add(name)


def _query(record: Record, number: int) -> Query:
    text = record.text("query", limits.QUERY_CHARACTERS).strip()
    if not text:
        record.fail('"query" is missing or empty; write the question there')
    label, cluster = record.name("label"), record.name("cluster")
    if not cluster and record.has("paragraphs") and (kind := re.match(r"(\w+?)__", label)):
        cluster = kind[1]  # such files give a question's type at the front of its id
    return Query(
        label or f"q{number}",
        text,
        cluster or None,
        tuple(record.names("tags")),
        numbered=not label,
        where=_where(record),
        history=_history(record),
        count=record.whole_number("count", 1) or 1,
        **read_answers(record)._asdict(),
    )
