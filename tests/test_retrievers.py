"""`evaluate`, and the kinds of profile: functions, grids, fusion and chunks."""

import gzip
import json
import random
import threading
from collections import Counter
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlparse

import numpy as np
import pytest
from msgspec import to_builtins
from support import (
    ROOT,
    SAMPLE,
    contents,
    fingerprint,
    graphloop,
    hits,
    load,
    random_corpus,
    run_file,
    write,
)

from graphrag import Document, InputError, Profile, Query, evaluate
from graphrag.profiles.registry import Registry

pytestmark = pytest.mark.usefixtures("here")
EXAMPLES = ROOT / "docs/examples"
DOCUMENTS, QUESTIONS = ROOT / "data/sample_documents.json", ROOT / "data/operational_queries.json"


def names(**profiles):
    return [retriever.name for retriever in Registry(profiles.items()).all()]


def test_a_report_is_what_eval_writes():
    profile = write("p.json", {"weights": {"path": 2}})
    graphloop(
        "eval", *SAMPLE, "--queries-file", QUESTIONS, "--profile", profile, "--trace-dir", "a"
    )
    report = evaluate(QUESTIONS, {"default": Profile(), "p": profile}, documents=DOCUMENTS)
    report.save("b")
    assert contents("a") == contents("b")
    assert report.summary == load("a/summary.json")
    means = report.per_query.select("profile", "ndcg@10").group_by("profile").mean().rows()
    assert dict(means) == pytest.approx(
        {name: v["quality"]["ndcg@10"] for name, v in report.summary["profiles"].items()}, abs=1e-6
    )
    assert "<script" not in report._repr_html_()


def test_plain_dicts_and_any_shape_of_hit():
    report = evaluate(
        [{"query": "pear", "relevant": [2]}],
        {
            "ids": lambda text, k: [2, 1],
            "pairs": lambda text, k: iter([("2", 0.1), ["1", 0.9]]),
            "objects": lambda text, k: [Document("2"), (Document("1"), 0.5)],
            "dicts": lambda text, k: [{"id": 2, "score": None}, {"id": "1", "score": 3}],
        },
        documents=[{"id": 1, "text": "apple"}, {"id": 2, "text": "pear"}],
        baseline="pairs",
    )
    assert hits(report) == dict.fromkeys(["pairs", "ids", "objects", "dicts"], ["2", "1"])  # noqa: RUF024
    assert report.summary["baseline"] == "pairs"
    assert report.summary["baseline_source"] == "given in Python"


def test_a_gain_too_small_to_show_does_not_make_a_profile_the_best():
    queries = [{"query": f"why {n}", "relevant": ["a"]} for n in range(100)]
    others = [f"d{n}" for n in range(9)]

    def better(text, k):
        return [*others[: 8 if text == "why 0" else 9], "a"]

    summary = evaluate(queries, {"old": lambda t, k: [*others, "a"], "new": better}).summary
    assert 0 < summary["profiles"]["new"]["versus_baseline"]["delta"] < 0.0005
    assert summary["best"] == "old"


@pytest.mark.parametrize(
    "given", [None, "d1", {"d1": 1}, [None], [("d1", float("nan"))], [("d1", "x")]]
)
def test_a_wrong_answer_names_the_profile_and_the_query(given):
    with pytest.raises(InputError, match=r'"mine", query q1 .*best first'):
        evaluate(["why"], {"mine": lambda text, k: given})


def test_chunks_count_as_their_page_unless_they_are_known_themselves():
    documents = [Document(id_) for id_ in ("a.md", "b.md", "c#1")]
    ranking = ["b.md#9", "a.md#1#x", "b.md#2", "c#1", "d.md#3", "e#1", "a.md"]
    profiles = {"function": lambda text, k: ranking, "file": run_file("file", {"q": ranking})}
    report = evaluate([Query("q", "?", relevant={"d.md": 1})], profiles, documents=documents)
    pages = ["b.md", "a.md", "b.md", "c#1", "d.md", "e#1", "a.md"]
    assert hits(report) == dict.fromkeys(profiles, pages)


def test_a_function_is_asked_for_top_k_and_a_fusion_asks_it_for_more_besides():
    asked = []
    profiles = {"mine": lambda text, k: asked.append(k) or ["a"], "other": lambda query, k: ["b"]}
    evaluate(["why"], profiles, top_k=7)
    evaluate(["why"], profiles | {"both": {"fuse": ["mine", "other"]}}, top_k=7)
    assert asked == [7, 7, 100]


def test_ids_that_match_nothing_in_the_corpus_are_an_error_and_no_verdict():
    documents, queries = (
        [Document("a.md"), Document("b.md")],
        [Query("q", "?", relevant={"a.md": 1})],
    )
    for id_, cause in ("0b5c-41d2", "a store's own id"), ("docs/a.md", "folder or suffix"):
        with pytest.raises(InputError, match=f'"mine" has no hit in the corpus.*{cause}'):
            evaluate(queries, {"mine": lambda t, k, id_=id_: [id_]}, documents=documents)


def test_a_label_that_lacks_only_a_suffix_names_the_one_page_that_fits():
    documents = [Document(id_) for id_ in ("help/a.md", "b.md", "b.pdf")]
    queries = [Query("q", "?", relevant={"help/a": 1, "b": 1})]
    report = evaluate(queries, {"mine": lambda t, k: ["help/a.md", "b.md"]}, documents=documents)
    assert report.per_query["recall@10"].to_list() == [0.5]
    assert report.summary["unknown_relevant"] == {"q": ["b"]}


@pytest.mark.parametrize("seed", range(5))
def test_fusion_is_reciprocal_rank_fusion_of_whole_rankings(seed):
    documents, [query] = random_corpus(seed, questions=1)
    draw, ids = random.Random(seed), [document.id for document in documents]
    mine = draw.sample(ids, 40)
    profiles = {
        "mine": lambda text, k: mine,
        "default": Profile(),
        "both": {"fuse": ["mine", "default"]},
    }
    graph = hits(evaluate([query], {"default": Profile()}, documents=documents, top_k=100))[
        "default"
    ]
    scores = Counter()
    for ranking in mine, graph:
        scores.update({id_: 1 / (60 + rank) for rank, id_ in enumerate(ranking, 1)})
    found = hits(evaluate([query], profiles, documents=documents, top_k=5))
    assert found["both"] == sorted(scores, key=lambda id_: (scores[id_], id_), reverse=True)[:5]
    assert found["default"] == graph[:5]


@pytest.mark.parametrize("seed", range(10))
def test_the_order_of_a_fusions_members_and_their_gaps_make_no_difference(seed):
    draw, labels = random.Random(seed), ["q1", "q2", "q3"]
    rankings = {
        name: {label: draw.sample("abcdef", draw.randrange(7)) for label in labels}
        for name in "xyz"
    }
    runs = {name: run_file(name, own) for name, own in rankings.items()}
    fusions = {"one": {"fuse": list("xyz")}, "other": {"fuse": list("zxy")}}
    rows = evaluate([Query(label, label) for label in labels], runs | fusions).per_query
    for label in labels:
        scores = Counter()
        for own in rankings.values():
            scores.update({id_: Fraction(1, 60 + rank) for rank, id_ in enumerate(own[label], 1)})
        expected = sorted(scores, key=lambda id_: (scores[id_], id_), reverse=True)
        assert rows.filter(label=label)["hits"].to_list()[-2:] == [expected] * 2


def test_points_are_named_by_their_values_and_a_new_value_renames_none():
    before = names(g={"grid": {"weights.path": [0.5, 1.0], "signals": {"title": [2]}}})
    assert before == ["g@title=2,path=0.5", "g@title=2,path=1"]
    assert set(before) < set(
        names(g={"grid": {"signals.title": [2, 3], "weights.path": [1, 2, 0.5]}})
    )
    assert names(g={"weights": {"edge": 2}, "Grid": {"Weights.path": [2]}}) == ["g@path=2"]
    odd = names(
        g={
            "retriever": print,
            "grid": {"options.m": ["a/b", "a b", "$(x)", "é" * 300, None, [1, 2]]},
        }
    )
    assert len(set(odd)) == 6
    sizes = {"retriever": print, "grid": {"options.max_tokens": [200]}}
    assert names(g=sizes) == ["g@max_tokens=200"]
    assert not [name for name in odd if set(name) & set("/ $()") or len(name.encode()) > 100]


def test_fusing_a_grid_gives_a_fusion_for_each_point():
    grid = {"grid": {"weights.path": [1, 2]}}
    assert names(f={"fuse": ["g", "default"]}, one={"fuse": ["g@path=2", "default"]}, g=grid) == [
        *("f@path=1", "f@path=2", "one", "g@path=1", "g@path=2")
    ]


@pytest.mark.parametrize(
    ("profile", "problem"),
    [
        (
            {"grid": {f"signals.s{n}": list(range(10)) for n in range(30)}},
            "over the limit of 1,000",
        ),
        ({"grid": {"weights.path": [1, 1.0]}}, "has 1 twice"),
        ({"grid": {"weights.path": 1}}, "no list of values"),
        ({"grid": {"weights.paths": [1]}}, 'unknown key "paths"'),
        ({"retriever": "mine.py:build", "grid": {"k1": [1]}}, 'as "options.k1"'),
        ({"signals": {"rarre": 1}}, "rarre"),
        ({"fuse": ["p", "default"]}, "fused from itself"),
        ({"fuse": ["typo", "default"]}, 'no profile is named "typo"'),
        ({"fuse": ["default", "default"], "weights": {"path": 2}}, "no effect"),
        ({"options": {"k1": 1}}, 'name it in "retriever"'),
        ({"retriever": "gone.py:build"}, "gone.py does not exist"),
        ({"retriever": "mine.py"}, "FILE.py:FUNCTION"),
    ],
)
def test_a_wrong_profile_is_refused_when_it_is_read(profile, problem):
    with pytest.raises(InputError, match=f"p.json.*{problem}"):
        names(p=write("p.json", profile))


def test_a_run_file_is_its_ranking_and_not_its_scores():
    prints = [
        fingerprint(write("r.trec", f"q Q0 {first} 1 {score} r\nq Q0 {second} 2 1 r\n"))
        for first, second, score in [("a", "b", 2), ("a", "b", 3.5), ("b", "a", 2)]
    ]
    assert prints[0] == prints[1] != prints[2]


def test_a_grid_takes_numpy_values():
    values = np.linspace(0.5, 1, 2)
    for given in values, list(values):
        assert names(g={"grid": {"weights.path": given}}) == ["g@path=0.5", "g@path=1"]


def test_the_baseline_is_given_by_name():
    with pytest.raises(InputError, match="give the name of a profile"):
        evaluate(["why"], {"a": print}, baseline=print)


@pytest.fixture
def service():
    """A search service on loopback, over the bm25s example."""
    report = evaluate(
        QUESTIONS, {"p": {"retriever": f"{EXAMPLES}/bm25_chunks.py:build"}}, documents=DOCUMENTS
    )
    answers = dict(report.per_query.select("query", "hits").rows())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            [text] = parse_qs(urlparse(self.path).query)["q"]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"hits": [{"id": i, "score": 1} for i in answers[text]]}).encode()
            )

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/search"
        server.shutdown()


def test_the_examples_work(service, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    profiles = {
        "bm25": {
            "retriever": f"{EXAMPLES}/bm25_chunks.py:build",
            "grid": {"options.chunk_words": [10, 200]},
        },
        "langchain": {"retriever": f"{EXAMPLES}/langchain_store.py:build"},
        "http": {"retriever": f"{EXAMPLES}/http_service.py:build", "options": {"url": service}},
    }
    summary = evaluate(QUESTIONS, profiles, documents=DOCUMENTS, baseline="http").summary
    assert summary["profiles"]["bm25@chunk_words=200"]["rank_shifts"] == 0
    assert min(verdict["quality"]["recall@10"] for verdict in summary["profiles"].values()) > 0.6
    assert not [note for note in summary["notes"] if "not in the corpus" in note]


def test_quoted_answers_and_compressed_runs():
    quote = "refunds reach the customer's card within five working days"
    documents = [Document(id_, "", f"Note: {quote}.") for id_ in ("a", "copy")] + [Document("b")]
    questions = write("q.jsonl", {"user_input": "Refunds?", "reference_contexts": [quote]})
    write("configs/mine.trec.gz", gzip.compress(b"q1 Q0 copy 1 1 r\n", mtime=0))
    graphloop(
        "eval",
        "--queries-file",
        questions,
        "--dataset",
        write("d.json", to_builtins(documents)),
        "--profile",
        "mine",
        "--trace-dir",
        "out",
    )
    assert load("out/summary.json")["profiles"]["mine"]["quality"]["recall@1"] == 1


@pytest.mark.parametrize(("hit", "deepest"), [("d1", 30), ("d1#2", 100)])
def test_a_fusion_asks_for_more_hits_than_there_are_documents_only_of_chunks(hit, deepest):
    asked, documents = [], [Document(f"d{n}") for n in range(30)]
    profiles = {"mine": lambda text, k: asked.append(k) or [hit], "f": {"fuse": ["mine", "mine"]}}
    evaluate(["why"], profiles, documents=documents)
    assert (asked[0], asked[-1]) == (10, deepest)
