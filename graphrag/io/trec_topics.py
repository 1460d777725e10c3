"""TREC's topic files, in the classic SGML and in XML."""

import html
import re
from pathlib import Path
from xml.etree import ElementTree

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.files import read_text
from graphrag.io.records import Rows

_SGML_TOPIC = re.compile(r"(?i)<top(?:\s[^<>]*)?>")
_SGML_FIELD = re.compile(
    r"(?i)<(?:\w\w-)?(num|title|query|desc)>\s*(?:(?:number|topic|description):)?"
    r"((?:[^<]|<(?![/a-z]))*+)"
)
_XML_TOPIC = re.compile(r"<topic[\s>]")
_XML_PROLOG = re.compile(r"<[?]xml[^<>]*>|<!DOCTYPE[^<>\[]*>")
_DOCTYPE_WITH_DTD = re.compile(r"(?s)<!DOCTYPE[^<>\[]*\[.*?(?:\]\s*+>|\Z)")
_XML_QUESTIONS = ("query", "title", "question", "description", "summary")  # by preference


def topic_rows(path: Path) -> Rows | None:
    """None if the file holds no topics. Only tags can tell, with names like `topics.301-350`."""
    text = read_text(path, limits.TOPIC_BYTES)
    if _SGML_TOPIC.search(text):
        return _sgml_topics(text, path)
    return _xml_topics(text, path) if _XML_TOPIC.search(text) else None


def _sgml_topics(text: str, path: Path) -> Rows:
    """The classic form, whose fields have no end tags and so no parser."""
    for number, topic in enumerate(_SGML_TOPIC.split(text)[1:], 1):
        found = {name.lower(): html.unescape(value) for name, value in _SGML_FIELD.findall(topic)}
        question = _first([found.get(name) for name in ("title", "query", "desc")])
        label = _label(found.get("num", "").strip().removeprefix("Number:"))
        yield f"{path}, topic {number}", {"label": label, "query": question}


def _xml_topics(text: str, path: Path) -> Rows:
    """A DOCTYPE is dropped unread, so no entity is ever expanded or fetched."""
    text = _DOCTYPE_WITH_DTD.sub(lambda found: "\n" * found[0].count("\n"), text)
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
