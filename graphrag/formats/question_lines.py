"""Questions in a text file: one on each line, a table, or TREC topics."""

import html
import re
from pathlib import Path
from xml.etree import ElementTree

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.delimited import delimited_rows, is_delimited
from graphrag.formats.fields import Fields, Rows
from graphrag.formats.rows import read_rows
from graphrag.formats.streams import read_text, suffix_of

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
