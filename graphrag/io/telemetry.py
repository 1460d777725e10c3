"""The searches in what OpenSearch and tracing tools export, as plain rows of a log.

A span is a search by OpenInference's conventions or by OpenTelemetry's for generative AI. It may
come as OTLP's JSON, as an SDK prints it, or as a row of a table whose columns are its attributes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from graphrag.io.records import Record, parsed_cell
from graphrag.io.tables import Row

_KIND, _OPERATION = "openinference.span.kind", "gen_ai.operation.name"
_ATTRIBUTES = "attributes."
_SEARCHES = {  # for each kind of span, the attributes that hold its question and its hits
    "RETRIEVER": ("input.value", "retrieval.documents"),
    "RERANKER": ("reranker.query", "reranker.output_documents"),
    "retrieval": ("gen_ai.retrieval.query.text", "gen_ai.retrieval.documents"),
}
_ARGUMENTS = {"query": ("query", "querystr", "question", "input", "text")}
_ITEM = re.compile(r"\.(\d+)\.(.+)")
_DEPTH = 3  # of the maps in which an attribute's dotted name may have been nested
_KIND_COLUMNS = frozenset(
    ("span_kind", *(prefix + name for prefix in ("", _ATTRIBUTES) for name in (_KIND, _OPERATION)))
)
_MARKERS = _KIND_COLUMNS | {"resourceSpans", "_source", "action_name", "attributes"}


def is_kind_column(name: Any) -> bool:
    return name in _KIND_COLUMNS


def is_export(row: Any) -> bool:
    """Whether it is an envelope, a span or an event, rather than a search as it stands."""
    if not isinstance(row, dict):
        return False
    if _MARKERS.isdisjoint(row):
        return _is_response(row)
    return (
        isinstance(row.get("resourceSpans"), list)
        or isinstance(row.get("_source"), dict)
        or _is_event(row)
        or _is_span(row)
    )


def exported_rows(row: Any) -> Iterator[Any]:
    """The rows within an export. None stands for each span or event that is no search."""
    if not is_export(row):
        yield row
    elif "resourceSpans" in row:
        for resource in _maps(row["resourceSpans"]):
            for scope in _maps(resource.get("scopeSpans")):
                yield from map(_span_row, _maps(scope.get("spans")))
    elif _is_response(row):
        for hit in row["hits"]["hits"]:
            yield from exported_rows(hit)
    elif "_source" in row:
        yield from exported_rows(row["_source"])
    else:
        yield None if _is_event(row) else _span_row(row)


def _is_response(row: Row) -> bool:
    """What OpenSearch answers to `_search`."""
    hits = row.get("hits")
    return isinstance(hits, dict) and isinstance(hits.get("hits"), list) and "query" not in row


def _is_event(row: Row) -> bool:
    """UBI's clicks and views repeat the question of the search that they follow."""
    has_ids = "event_attributes" in row or "query_id" in row
    return bool(row.get("action_name")) and has_ids and "query" not in row


def _is_span(row: Row) -> bool:
    has_ids = not row.keys().isdisjoint(("context", "spanId", "span_id", "context.span_id"))
    return not _KIND_COLUMNS.isdisjoint(row) or (
        has_ids and "attributes" in row and "query" not in row
    )


def _span_row(span: Row) -> Row | None:
    """Beside the fields of a log, it has the span's attributes, for `--columns` to name."""
    attributes = _attributes(span)
    row = attributes | {"attributes": attributes}
    row["conversation"] = attributes.get("gen_ai.conversation.id") or attributes.get("session.id")
    row["time"] = span.get("endTimeUnixNano") or span.get("end_time")
    context = _flattened(span.get("context"))
    traces = (span.get(name) for name in ("traceId", "trace_id", "context.trace_id"))
    row["trace"] = next(filter(None, traces), context.get("trace_id"))

    kinds = attributes.get(_KIND) or span.get("span_kind"), attributes.get(_OPERATION)
    names = [_SEARCHES[str(kind)] for kind in kinds if str(kind) in _SEARCHES]
    if not names:
        return None if any(kinds) else row | {"is_plain_span": True}
    question, hits = next((pair for pair in names if pair[0] in attributes), names[0])
    return row | {"query": _question(attributes.get(question)), "hits": _list(attributes, hits)}


def _attributes(span: Row) -> Row:
    given = parsed_cell(span.get("attributes"))
    if isinstance(given, list):
        return _otlp_map(given)
    if given:
        return _flattened(given)
    return _flattened({str(name).removeprefix(_ATTRIBUTES): cell for name, cell in span.items()})


def _flattened(values: Any, prefix: str = "", depth: int = _DEPTH) -> Row:
    """`{"input": {"value": x}}` is `{"input.value": x}`. Empty cells are left out."""
    flat: Row = {}
    for name, value in values.items() if isinstance(values, dict) else ():
        if isinstance(value, dict) and depth:
            flat |= _flattened(value, f"{prefix}{name}.", depth - 1)
        elif value is not None and value != "":
            flat[f"{prefix}{name}"] = value
    return flat


def _otlp_map(pairs: Any) -> Row:
    return {str(pair.get("key")): _otlp_value(pair.get("value")) for pair in _maps(pairs)}


def _otlp_value(typed: Any) -> Any:
    """OTLP's `AnyValue` is a map from the name of a type to the value."""
    for kind, value in typed.items() if isinstance(typed, dict) else ():
        if not isinstance(value, dict):
            return int(value) if kind == "intValue" and str(value).isdecimal() else value
        values = value.get("values")
        return _otlp_map(values) if kind == "kvlistValue" else [*map(_otlp_value, _maps(values))]
    return None


def _maps(items: Any) -> list[Row]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _question(value: Any) -> Any:
    """Some instrumentations record the call's arguments, as JSON."""
    arguments = parsed_cell(value)
    return Record(arguments, _ARGUMENTS, "").get("query") if isinstance(arguments, dict) else value


def _list(attributes: Row, name: str) -> Any:
    """OpenInference spreads a list over attributes such as `retrieval.documents.0.document.id`."""
    if name in attributes:
        return attributes[name]
    items: dict[int, Row] = defaultdict(dict)
    for key, value in attributes.items():
        if key.startswith(name) and (item := _ITEM.fullmatch(key, len(name))):
            items[int(item[1])][item[2]] = value
    return [items[number] for number in sorted(items)] or None
