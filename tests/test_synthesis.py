"""`graphloop questions --llm`, and the way from a log or from documents alone to a verdict."""

import json
import re
from pathlib import Path

import pytest
from endpoint import Status
from support import git, graphloop, load, refused, repro, write

from graphrag import read_documents, read_queries

pytestmark = pytest.mark.usefixtures("here")

FOOTER = "Copyright Example Limited, with all of its rights reserved worldwide."
NAMES = [a + b for a in ("Kor", "Vel", "Dun", "Mir", "Tas") for b in ("ath", "ion", "ux", "eld")]
RETRIEVER = """
def build(documents):
    return lambda text, k: sorted(document.id for document in documents)[:k]
"""


@pytest.fixture(autouse=True)
def documents(here):
    """Each page names the next. The index and the page of legal notices have nothing to ask."""
    for n, name in enumerate(NAMES):
        fact = f"The pump {name} Station lifts {n + 2}00 litres of water in every working minute."
        link = f"Its overflow runs downhill into {NAMES[(n + 1) % len(NAMES)]} Station at night."
        write(f"docs/{name.lower()}.md", f"# {name} Station\n\n{fact} {link}\n\n{FOOTER}\n")
    write("docs/legal.md", f"# Legal\n\n{FOOTER}\n")
    write("docs/contents.md", "# Contents\n\n" + "".join(f"- {name} Station\n" for name in NAMES))


def author(call, **changes):
    """A model that does as it is told."""
    passages = json.loads(call.content)["passages"]
    names = " versus ".join(passage["title"].split()[0] for passage in passages)
    facts = [re.search(r"The pump .*?\.", passage["text"])[0] for passage in passages]
    reply = {"question": f"How big is the capacity of {names}?", "answer": 200, "evidence": facts}
    return f"<think>{{}}</think>```json\n{json.dumps(reply | changes)}\n```"


def judge(call):
    """The page that answers a question is that of the name which ends it."""
    name = re.search(r"(\w+)\W*</question>", call.content)[1]
    return f"Grade: {2 * (f'The pump {name}' in call.content)}"


ASK = "questions", "--llm", "small", "--dataset", "docs", "--out"


def ask(count, *options, out="q.csv"):
    return " ".join(graphloop(*ASK, out, "--count", count, *options).split())


def test_questions_come_with_evidence_from_across_the_corpus(endpoint):
    endpoint.script = author
    write("real.txt", "pump broke, mail a@example.com\n")
    said = ask(20, "--examples", "real.txt")
    queries, texts = read_queries("q.csv"), {d.id: d.text for d in read_documents("docs")}
    assert {(query.written_by, query.answer) for query in queries} == {("small", "200")}
    for quote in (quote for query in queries for quote in query.evidence):
        assert texts[quote.document].startswith(quote.text, quote.start)
    singles = [query.evidence[0].document for query in queries if not query.tags]
    assert len(singles) == len(set(singles)) == 16
    pairs = [query.evidence for query in queries if query.tags == ("two-documents",)]
    assert len(pairs) == 4
    assert all(to.document[:-3].title() in texts[source.document] for source, to in pairs)

    sent = "".join(call.content for call in endpoint.calls)
    assert "Copyright" not in sent and "Contents" not in sent
    assert json.loads(endpoint.calls[0].content)["examples"] == ["pump broke, mail <email>"]
    assert re.search(r"20 calls, about [\d,]+ tokens in.* Used 20 calls", said)
    assert "model-written and model-labelled" in said and "Word overlap: 35%" in said
    ask(20, "--examples", "real.txt", "--concurrency", 1, out="again.csv")
    assert Path("again.csv").read_bytes() == Path("q.csv").read_bytes()


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"evidence": ["The pump was painted green by the council in spring."]}, "not in the"),
        ({"evidence": ["litres of water in every working minute, bar Sundays at noon"]}, "not in"),
        ({"evidence": [FOOTER]}, "not in the passage"),
        ({"evidence": []}, "not in the passage"),
        ({"evidence": {"text": 1}}, "unreadable"),
        ({"question": "Which pump lifts litres of water every minute?"}, "copying"),
        ({"question": "What does the passage say of capacity?"}, "referring to the passage"),
        ({"question": None}, "declined"),
    ],
)
def test_a_bad_question_is_never_written(endpoint, changes, reason):
    endpoint.script = lambda call: author(call, **changes)
    assert reason in refused(*ASK, "q.csv", "--count", 2)
    assert len(endpoint.calls) == 8
    assert not Path("q.csv").exists()


def test_a_copy_is_reworded_and_a_loose_quote_becomes_the_documents_own(endpoint):
    def script(call):
        if "too_close" not in json.loads(call.content):
            return author(call, question="Which pump lifts litres of water?")
        return author(call, evidence="LITRES of  water in every **working** minute")

    endpoint.script = script
    assert "Turned down 1: 1 copying" in ask(1)
    [query] = read_queries("q.csv")
    assert query.evidence[0].text == "litres of water in every working minute"


def test_a_question_on_two_documents_needs_evidence_from_both(endpoint):
    def script(call):
        return author(call, evidence=re.search(r"The pump .*?\.", call.content)[0])

    endpoint.script = script
    ask(10)
    assert [query.tags for query in read_queries("q.csv")] == [()] * 10


def test_a_stopped_run_goes_on_and_pays_for_nothing_twice(endpoint):
    endpoint.script = lambda call: author(call) if call.number < 3 else Status(401)
    assert "3 questions went into q.csv" in refused(*ASK, "q.csv", "--concurrency", 1)
    first, endpoint.script, endpoint.calls = read_queries("q.csv"), author, []
    ask(7)
    assert "nothing was asked" in ask(7)
    queries = read_queries("q.csv")
    assert (queries[:3], len(queries), len(endpoint.calls)) == (first, 7, 4)
    assert "the passages ran out" in ask(500)


def test_a_rerun_is_not_held_up_by_the_passages_that_gave_nothing(endpoint):
    endpoint.script = lambda call: author(call) if call.number >= 6 else "No."
    ask(3, "--concurrency", 1)
    barren = {call.content for call in endpoint.calls[:6]}
    endpoint.script = lambda call: "No." if call.content in barren else author(call)
    assert "Wrote 1 question" in ask(4)


def test_an_endpoint_that_takes_no_schema_is_asked_without(endpoint):
    refusal = Status(400, "json_schema is not supported")
    endpoint.script = lambda call: refusal if "response_format" in call.body else author(call)
    assert "Wrote 2 questions" in ask(2)
    assert len(endpoint.calls) == 3


def test_options_are_checked_before_any_call(endpoint):
    assert "either --log" in refused("questions", "--out", "q.csv")
    assert "give --dataset" in refused("questions", "--llm", "small", "--out", "q.csv")
    assert "--sample does not go" in refused(*ASK, "q.csv", "--sample", 3)
    assert "would count as a document" in refused(*ASK, "docs/q.csv")
    assert "can't write that format" in refused(*ASK, "q.xlsx")
    assert endpoint.calls == []


def test_init_points_here():
    write("log.jsonl", '{"query": "pump"}\n{"query": null}\n')
    start = "init", "work", "--dataset", "docs"
    assert "graphloop questions --llm" in refused(*start)
    assert "graphloop questions --log" in refused(*start, "--queries-file", "log.jsonl")
    write("log.jsonl", '{"query": "pump of a@example.com"}\n')
    assert "graphloop questions --log" in graphloop(*start, "--queries-file", "log.jsonl")


def test_from_documents_alone_to_a_verdict(endpoint, monkeypatch):
    endpoint.script = author
    ask(20)
    write("mine.py", RETRIEVER)
    options = "--dataset", "docs", "--queries-file", "q.csv", "--retriever", "mine.py:build"
    graphloop("init", "work", *options)
    monkeypatch.chdir("work")
    repro()
    profiles = load("reports/summary.json")["profiles"]
    assert profiles["default"]["quality"]["evidence_recall@10"] == 1
    assert profiles["production"]["quality"]["evidence_recall@10"] < 0.7
    assert profiles["default"]["outcome"] == "better"
    assert "model-written and model-labelled" in " ".join(graphloop("status").split())


def test_from_a_raw_log_to_a_verdict_and_on_to_next_week(endpoint, monkeypatch):
    def week(names):
        rows = [
            {"query": f"capacity of {name}", "hits": ["legal.md"], "ip": "::1"} for name in names
        ]
        return "".join(json.dumps(row) + "\n" for row in [*rows, {"query": None}])

    write("week1.jsonl", week(NAMES[:18] * 2))
    graphloop("questions", "--log", "week1.jsonl", "--out", "q.csv")
    said = graphloop("init", "work", "--dataset", "docs", "--queries-file", "q.csv")
    assert "The baseline is what production returned" in said
    monkeypatch.chdir("work")
    assert git("status", "--porcelain") == ""
    endpoint.script = judge
    assert "default: settled: better than q_logged" in graphloop("label", "--llm", "small")
    judgments = Path("data/judgments.jsonl").read_bytes()

    assert "read before" in graphloop("questions", "--log", "../week1.jsonl", "--out", "data/q.csv")
    write("../week2.jsonl", week(NAMES[::-1]))
    graphloop("questions", "--log", "../week2.jsonl", "--out", "data/q.csv")
    assert [query.count for query in read_queries("data/q.csv")] == [3] * 18 + [1] * 2
    assert "default: promote-candidate" in graphloop("next")
    assert Path("data/judgments.jsonl").read_bytes() == judgments
    assert git("status", "--porcelain", "data") == ""
