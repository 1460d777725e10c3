"""`graphloop questions --log`: logs as they come, and a file that lasts from week to week."""

import csv
import gzip
import json
import random
from pathlib import Path

import polars as pl
import pytest
from msgspec.structs import replace
from openinference.semconv.trace import DocumentAttributes as Document
from openinference.semconv.trace import RerankerAttributes, SpanAttributes
from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes as gen_ai
from support import contents, edit, graphloop, read_ranked, refused, write

from graphrag import read_queries
from graphrag.io.queries import write_queries

pytestmark = pytest.mark.usefixtures("here")


def lines(rows):
    return "".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows)


def take(log, *options, out="q.jsonl"):
    """A list of rows is written as a log first. Return what was said, on one line."""
    log = write("log.jsonl", lines(log)) if isinstance(log, list) else log
    return " ".join(graphloop("questions", "--log", log, "--out", out, *options).split())


def counts(path="q.jsonl"):
    return {query.query: query.count for query in read_queries(path)}


def logged(path="q.jsonl"):
    run = read_ranked(Path("q_logged.trec"))
    return {q.query: [id_ for id_, _ in run[q.label]] for q in read_queries(path) if q.label in run}


def asking(*texts):
    return [{"query": text} for text in texts]


def test_bad_rows_are_counted_and_nothing_but_questions_is_written():
    rows = [
        {"query": "How do refunds work?", "user": "u-81723", "ip": "10.1.2.3", "id": "r-5521"},
        {"query": "  how do REFUNDS work ", "answer": "Generated words", "category": "vip-tier"},
        *asking(None, "", "???", "undefined", "x", '{"match_all": {}}', "a@example.com"),
        {"text": "A reply to Jane"},
        {"query": "Traceback\n" + "  File x, line 1\n" * 3000},
        {"query": ["a", "list"]},
        "  at com.example.Main(Main.java:3)",
        '{"query": "card 4111 1111 1111 1111, E1101 \\ud83d", "took": NaN}',
        *asking(404, "猫"),
        '{"query": "cut o',
    ]
    said = take(write("log.jsonl", b"\xef\xbb\xbf" + lines(rows).encode() + b'{"query": "\xff"}'))
    assert counts() == {"How do refunds work?": 2, "card <card>, E1101 ?": 1, "404": 1, "猫": 1}
    assert "Dropped 13 rows: 5 junk, 4 unreadable, 3 empty, 1 over 4,000 characters" in said
    assert "card numbers in 1" in said and "Names and street addresses are not detected" in said
    Path("log.jsonl").unlink()
    written = b"".join(contents(".").values()).decode() + said
    for private in "u-81723", "10.1.2.3", "r-5521", "Generated", "vip-tier", "Jane", "4111 ":
        assert private not in written


@pytest.mark.parametrize("name", ["log.csv", "log.tsv.gz", "log.parquet", "log.json", "log.log"])
def test_every_container_gives_the_same_file(name):
    rows = [
        {"Asked": text, "meta": json.dumps({"product": product}), "shown": json.dumps(hits)}
        for text, product, hits in [
            ("refund, please", "billing", ["a b.md", "c.md", "a b.md"]),
            (None, "billing", []),
            ("refund, please", "shop", ["d.md"]),
            ("Refund, please?", "shop", ["e.md"]),
        ]
    ]
    table = pl.DataFrame(rows)
    if name.endswith(".parquet"):
        table.write_parquet(name)
    elif name.endswith(".gz"):
        write(name, gzip.compress(table.write_csv(separator="\t").encode()))
    elif name.endswith(".csv"):
        write(name, "Export\r\n" + table.write_csv(separator=";") + 'a;b;c;d\n"x" y;1;2\n')
    else:
        write(name, rows if name.endswith(".json") else "[INFO] started\n" + lines(rows))
    take(name, "--columns", "query=asked,where.product=meta.product,hits=shown")
    shop, billing = read_queries("q.jsonl")
    assert (shop.count, shop.where, billing.where) == (
        2,
        {"product": "shop"},
        {"product": "billing"},
    )
    run = read_ranked(Path("q_logged.trec"))
    assert [id_ for id_, _ in run[billing.label]] == ["a%20b.md", "c.md", "a%20b.md#3"]
    assert [id_ for id_, _ in run[shop.label]] == ["e.md"]


def test_a_log_with_no_known_column_lists_those_it_has():
    write("log.jsonl", lines([{"request": {"words": "refund"}, "n": 1}]))
    message = refused("questions", "--log", "log.jsonl", "--out", "q.csv")
    assert '"request", "n"' in message and "--columns query=NAME" in message
    assert not Path("q.csv").exists()
    take("log.jsonl", "--columns", "query=request.words", out="q.csv")
    assert counts("q.csv") == {"refund": 1}


@pytest.mark.parametrize("hits", [7, "7", ["Refunds take five working days."], [{"text": "x"}]])
def test_what_is_no_list_of_ids_is_no_run(hits):
    take([{"query": "refund", "results": hits}])
    assert not Path("q_logged.trec").exists()


def test_a_conversation_gives_history_in_order_of_time():
    chat = [
        {"role": "system", "content": "Secret prompt"},
        {"role": "user", "content": "I am a@example.com, what are plans?"},
        {"role": "assistant", "content": "Your balance is 12."},
        {"role": "user", "content": "And the price?"},
    ]
    take(
        [
            {"query": "And for teams?", "conversation_id": 1, "time": "2027-01-04T10:02:00Z"},
            {"query": "And for teams?", "conversation_id": 2, "time": "2027-01-04T10:03:00Z"},
            {"query": "How do refunds work?", "conversation_id": 1, "time": "2027-01-04T10:00:00Z"},
            {"query": "How do refunds work?", "conversation_id": 1, "time": "2027-01-04T10:01:00Z"},
            {"query": "And the price?", "history": chat, "time": 1799056800000},
        ]
    )
    assert {(q.query, q.history, q.count) for q in read_queries("q.jsonl")} == {
        ("How do refunds work?", (), 2),
        ("And for teams?", ("How do refunds work?",), 1),
        ("And for teams?", (), 1),
        ("And the price?", ("I am <email>, what are plans?",), 1),
    }


@pytest.mark.parametrize("form", ["lines", "bulk", "response"])
def test_ubi(form):
    """The fields are those of OpenSearch's `ubi_queries` and `ubi_events` indexes."""

    def query(text, hits):
        ids = {"query_id": "7ae5", "client_id": "c-91", "timestamp": 1728305970620}
        dsl = json.dumps({"query": {"match": {"name": text}}})
        return ids | {"query": dsl, "user_query": text, "query_response_hit_ids": hits}

    click = {"action_name": "click", "query_id": "7ae5", "user_query": "toner"}
    sources = [query("toner", ["9", "4"]), click, query("", ["1"]), query("ink", [])]
    hits = [{"_index": "ubi_queries", "_id": "x", "_source": source} for source in sources]
    text = {
        "lines": lines(hits),
        "bulk": lines(row for source in sources for row in ({"index": {"_id": "x"}}, source)),
        "response": json.dumps({"_shards": {}, "hits": {"total": {}, "hits": hits}}, indent=2),
    }
    said = take(write("ubi.json", text[form]))
    assert (counts(), logged()) == ({"toner": 1, "ink": 1}, {"toner": ["9", "4"]})
    assert "scores 0 on the 1 with no logged hits" in said


def record_spans(exporter):
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    span = provider.get_tracer("shop").start_as_current_span

    def kind(name):
        return {SpanAttributes.OPENINFERENCE_SPAN_KIND: name}

    def documents(prefix, ids):
        found = {f"{prefix}.{n}.{Document.DOCUMENT_ID}": id_ for n, id_ in enumerate(ids)}
        return found | {f"{prefix}.0.{Document.DOCUMENT_CONTENT}": "A passage's words"}

    def retriever(text, ids):
        asked = {SpanAttributes.INPUT_VALUE: text, SpanAttributes.METADATA: '{"shop": "eu"}'}
        return kind("RETRIEVER") | asked | documents(SpanAttributes.RETRIEVAL_DOCUMENTS, ids)

    for _ in range(2):
        with (
            span("chain", attributes=kind("CHAIN") | {SpanAttributes.INPUT_VALUE: "A prompt"}),
            span("hybrid", attributes=retriever("refunds", [f"d{n}" for n in range(12)])),
            span("bm25", attributes=retriever("refunds", ["d9"])),
            span("GET /db"),
        ):
            pass
    with span("chain", attributes=kind("CHAIN")):
        with span("search", attributes=retriever('{"query": "teams"}', ["d1", "d2"])):
            pass
        reranked = documents(RerankerAttributes.RERANKER_OUTPUT_DOCUMENTS, ["d2"])
        asked = kind("RERANKER") | {RerankerAttributes.RERANKER_QUERY: "teams"}
        with span("rerank", attributes=asked | reranked):
            pass
    source = f"{SpanAttributes.RETRIEVAL_DOCUMENTS}.0.{Document.DOCUMENT_METADATA}"
    chunk = retriever("plans", ["550e8400-e29b-41d4-a716-446655440000"])
    with span("search", attributes=chunk | {source: '{"source": "/srv/docs/plans.md"}'}):
        pass
    retrieval = {
        gen_ai.GEN_AI_OPERATION_NAME: gen_ai.GenAiOperationNameValues.RETRIEVAL.value,
        gen_ai.GEN_AI_RETRIEVAL_QUERY_TEXT: "invoices",
        gen_ai.GEN_AI_RETRIEVAL_DOCUMENTS: json.dumps([{"id": "d7", "score": 0.9}]),
    }
    with span("retrieval", attributes=retrieval):
        pass
    provider.shutdown()


@pytest.mark.parametrize("form", ["otlp", "console", "table"])
def test_spans_from_the_sdks(form):
    log = Path("spans.json")
    with log.open("w", encoding="utf-8") as file:
        one_line = {"formatter": lambda span: span.to_json(None) + "\n"} if form == "table" else {}
        otlp, console = FileSpanExporter(stream=file), ConsoleSpanExporter(out=file, **one_line)
        record_spans(otlp if form == "otlp" else console)
    if form == "table":
        spans = map(json.loads, log.read_text().splitlines())
        pl.json_normalize(list(spans), infer_schema_length=None).drop("events", "links").write_csv(
            log := "spans.csv"
        )
    write("docs/plans.md", "Plans.")
    said = take(log, "--dataset", "docs", "--columns", "where.shop=metadata.shop")
    assert counts() == {"refunds": 2, "teams": 1, "plans": 1, "invoices": 1}
    assert read_queries("q.jsonl")[0].where == {"shop": "eu"}
    assert logged() == {
        "refunds": [f"d{n}" for n in range(12)],
        "teams": ["d2"],
        "plans": ["plans.md"],
        "invoices": ["d7"],
    }
    assert "Dropped 5 rows: 5 other spans" in said


def test_a_sample_follows_traffic_whatever_the_order_and_its_weights_are_the_traffics():
    rows = asking(*(f"common {n % 10}" for n in range(2000)), *(f"rare {n}" for n in range(2000)))
    take(rows, "--sample", 100)
    random.Random(0).shuffle(rows)
    take(rows, "--sample", 100, out="again.jsonl")
    assert Path("q.jsonl").read_bytes() == Path("again.jsonl").read_bytes()
    for size in 100, 300:
        take(rows, "--sample", size, out="again.jsonl")
        sample = read_queries("again.jsonl")
        common = [query for query in sample if query.query.startswith("common")]
        assert (len(sample), [query.count for query in common]) == (size, [200] * 10)
        share = sum(query.weight for query in common) / sum(query.weight for query in sample)
        assert share == pytest.approx(0.5, abs=0.01)


def test_a_log_that_was_read_counts_once_though_it_has_grown_or_overlaps():
    def hours(first, stop, second=0):
        return [
            {"query": "refund", "ts": 1_800_000_000 + hour * 3600 + minute * 60 + second}
            for hour in range(first, stop)
            for minute in range(3)
        ]

    take(hours(0, 4))
    before = contents(".")
    assert "12 of the searches were read before" in take(hours(0, 4))
    assert contents(".") == before
    take(hours(0, 5)[:-1])
    assert counts() == {"refund": 14}
    take(hours(2, 6)[::-1])
    assert counts() == {"refund": 18}
    take(hours(0, 6, second=7))  # another server's
    assert counts() == {"refund": 36}
    for rows in asking("a b", "a b"), asking("a b", "a b", "c d"), asking("c d"):
        take(rows)
    assert counts() == {"refund": 36, "a b": 2, "c d": 2}


@pytest.mark.parametrize("out", ["q.csv", "q.tsv", "q.json", "q.jsonl", "q.yaml"])
def test_next_weeks_log_keeps_labels_edits_and_deletions(out):
    def week(*searches):
        return [{"query": text, "hits": [hit]} for text, hit in searches]

    take(week(("refnds", "a"), ("refnds", "a"), ("plans", "b"), ("spam", "c")), out=out)
    first = {query.query: query.label for query in read_queries(out)}
    edit(out, "refnds", "refunds")
    edit(out, first["spam"], "mine")
    edit(out, "spam", "my own")
    said = take(week(("=new", "d"), ("refnds", "e"), ("spam", "c")), out=out)
    assert "Added 1 question to the 3" in said
    assert counts(out) == {"refunds": 3, "plans": 1, "my own": 1, "=new": 1}
    assert [query.label for query in read_queries(out)[:1]] == [first["refnds"]]
    assert logged(out) == {"refunds": ["e"], "plans": ["b"], "=new": ["d"]}


@pytest.mark.parametrize(
    ("out", "text", "kept"),
    [
        (
            "q.csv",
            "Our set\r\nID;Question;Category;Owner;Gold ids\r\n1.10;plans;money;=B2;d1\r\n",
            ["Our set\n", '"ID";"Question";"Category";"Owner"', '"=B2"'],
        ),
        (
            "q.jsonl",
            '{"id": 1.10, "question": "plans", "cluster": "money", "relevant": ["d1"], "n": 2.50}',
            ['"n": 2.50'],
        ),
        (
            "q.yaml",
            "# Our set\n- {id: 1.10, query: plans, cluster: money, relevant: [d1], seen: no}\n",
            ["# Our set", "seen: no"],
        ),
    ],
)
def test_a_file_of_ones_own_loses_nothing(out, text, kept):
    [before] = read_queries(write(out, text))
    Path(out).chmod(0o600)
    take(asking("Plans?", "plans", "teams, too"), out=out)
    assert Path(out).stat().st_mode & 0o777 == 0o600
    old, new = read_queries(out)
    assert (old.label, old.cluster, old.relevant, old.count) == ("1.10", "money", {"d1": 1}, 3)
    assert (old.key(), new.query) == (before.key(), "teams, too")
    assert all(piece in Path(out).read_text(encoding="utf-8") for piece in kept)
    if out == "q.csv":
        rows = list(csv.reader(Path(out).read_text().splitlines()[1:], delimiter=";"))
        assert len(set(map(len, rows))) == 1


@pytest.mark.parametrize(
    ("name", "text", "out"),
    [
        ("log.jsonl", lines(asking("refund")), "log.jsonl"),
        ("old.jsonl", lines(asking("refund", "refund")), "old.jsonl"),
        ("documents.jsonl", lines([{"id": "d1", "text": "Refunds."}]), "documents.jsonl"),
        ("params.yaml", "top_k: 3\nqueries: q.csv\n", "params.yaml"),
        ("q.json", '{"version": 2, "queries": ["plans"]}', "q.json"),
        ("q.csv", "query,count\nplans,many\n", "q.csv"),
        ("q_logged.trec", "q1 Q0 d1 1 1 mine\n", "q.csv"),
        ("q.csv.logs", "my notes", "q.csv"),
    ],
)
def test_no_other_file_is_written_over(name, text, out):
    write("log.jsonl", lines(asking("refund")))
    write(name, text)
    before = contents(".")
    assert name in refused("questions", "--log", "log.jsonl", "--out", out)
    assert contents(".") == before


def test_a_grouped_copy_goes_on_from_the_file_that_it_was_made_of():
    week = [{"query": "refund", "hits": ["a"]}]
    take(week)
    take(asking("other"), out="other.jsonl")
    write_queries("grouped.csv", [replace(q, cluster="money") for q in read_queries("q.jsonl")])
    take([*week, {"query": "plans", "hits": ["b"]}], out="grouped.csv")
    assert counts("grouped.csv") == {"refund": 1, "plans": 1}
    assert logged("grouped.csv") == {"refund": ["a"], "plans": ["b"]}
    assert read_queries("grouped.csv")[0].cluster == "money"


def test_common_words_as_names_cost_no_row():
    odd = {"where": "eu-west", "count": "many", "attributes": {"x": 1}, "context": "web"}
    take([{"query": "refund"} | odd, {"query": "refund", "action_name": "search", "query_id": 1}])
    assert counts() == {"refund": 2}


@pytest.mark.parametrize(
    ("hits", "said"),
    [
        ([["a.md#2"], ["b.md"]], "The baseline is what production returned"),
        ([["a.md"], None], "hits for only 1 of 2"),
        ([["/srv/a.md"], ["/srv/a.md"]], "name no document"),
    ],
)
def test_logged_hits_are_the_baseline_only_if_they_can_be_scored(hits, said):
    take([{"query": f"refund {n}", "hits": each} for n, each in enumerate(hits)])
    write("docs/a.md", "Refunds.")
    assert said in graphloop("init", "work", "--dataset", "docs", "--queries-file", "q.jsonl")
    is_baseline = "q_logged.trec" in Path("work/params.yaml").read_text(encoding="utf-8")
    assert is_baseline == said.startswith("The baseline")
