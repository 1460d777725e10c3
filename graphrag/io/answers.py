"""What a row of a question file says of its answers: relevant documents, and quoted evidence.

Beside our own fields, it knows those of AutoRAG, HippoRAG, LlamaIndex and RAGAS.
"""

import re
from typing import Any, NamedTuple

from graphrag.io import limits
from graphrag.io.records import Record, content_id
from graphrag.model import Grade, Quote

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
PASSAGE_FIELDS = {
    "alternatives": ("alternatives",),
    "paragraphs": ("paragraphs",),
    "contexts": ("contexts",),
    "quotes": ("referencecontexts", "groundtruthcontext", "groundtruthcontexts"),
    "facts": ("supportingfacts",),
    "context": ("context",),
}

_PARAGRAPH = {"title": ("title",), "text": ("text", "paragraphtext"), "supports": ("issupporting",)}
QUOTE = {
    "text": ("text", "content", "quote"),
    "document": ("document", "documentid", "docid"),
    "start": ("start", "startindex"),
}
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
    evidence: tuple[Quote, ...]


def id_columns(records: list[Record]) -> tuple[str, ...]:
    """The columns of these rows that hold ids, in order of preference."""
    present = {name for record in records for name in record.values}
    # Beside passages, as in RAGAS, the ground truth is always the answer.
    has_passages = not present.isdisjoint((*PASSAGE_FIELDS["contexts"], *PASSAGE_FIELDS["quotes"]))
    doubtful = [] if has_passages else [name for name in DOUBTFUL_COLUMNS if name in present]
    return (
        *(name for name in dict.fromkeys(ID_COLUMNS) if name in present),
        *(name for name in doubtful if not _is_prose([r.values.get(name) for r in records])),
    )


def answer_columns(
    usual: tuple[str, ...], present: set[str], ids: tuple[str, ...]
) -> tuple[str, ...]:
    """The columns that hold a reference answer, in order of preference.

    Beside a ground truth or retrieved passages, as in RAGAS, "answer" is what a system said.
    """
    truths = [name for name in ("groundtruth", "groundtruths") if name in present - set(ids)]
    if truths or not present.isdisjoint(("contexts", "retrievedcontexts")):
        usual = tuple(name for name in usual if name != "answer")
    return (*usual, *truths)


def reference_answer(record: Record) -> str | None:
    """Several accepted answers get a line each. What is not text is passed over."""
    plain = (item for item in record.items("answer") if not isinstance(item, (dict, list, bytes)))
    texts = (record.as_text(item, "answer", limits.DOCUMENT_CHARACTERS).strip() for item in plain)
    return "\n".join(texts) or None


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
    if relevant or evidence:
        return Answers(relevant, alternatives, evidence)
    return Answers(dict.fromkeys(_titled_passages(record), 1), (), ())


def _evidence(record: Record) -> tuple[Quote, ...]:
    quotes = []
    for item in record.items("evidence"):
        fields = item if isinstance(item, dict) else {"text": item}
        quote = Record(fields, QUOTE, f'{record.place}, "evidence"')
        if not (text := quote.text("text", limits.DOCUMENT_CHARACTERS)).strip():
            quote.fail('a quote has no "text"; write the words that answer the question')
        quotes.append(Quote(text, quote.name("document") or None, quote.whole_number("start", 0)))
    return tuple(dict.fromkeys(quotes))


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
