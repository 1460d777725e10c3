"""`evaluate`, and the kinds of profile: functions, grids, fusion and chunks."""

import gzip
import json
import os
import random
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlparse

import numpy as np
import pytest
from msgspec import to_builtins
from support import ROOT, SAMPLE, contents, graphloop, load, random_corpus, run, run_file, write

from graphrag import Document, InputError, Profile, Query, evaluate
from graphrag.retrievers.registry import Registry

pytestmark = pytest.mark.usefixtures("here")
EXAMPLES = ROOT / "docs/examples"
DOCUMENTS, QUESTIONS = ROOT / "data/sample_documents.json", ROOT / "data/operational_queries.json"
ECHO = "def build(documents, **options):\n    return lambda text, k: [repr(options)]\n"


def hits(report):
    return dict(report.per_query.select("profile", "hits").rows())


def names(**profiles):
    return [retriever.name for retriever in Registry(profiles.items()).all()]


def fingerprint(path):
    return Registry.of_files([Path(path)]).all()[0].fingerprint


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
            "ids": lambda text, k: [2, 1, 2],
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
    assert hits(report) == dict.fromkeys(profiles, ["b.md", "a.md", "c#1", "d.md", "e#1"])  # noqa: RUF024


def test_a_function_is_asked_for_more_until_its_chunks_fill_top_k():
    chunks = [f"d{page}#{n}" for page in range(40) for n in range(30)]
    documents = [Document(f"d{page}") for page in range(40)]
    report = evaluate(["why"], {"mine": lambda text, k: chunks[:k]}, documents=documents)
    assert hits(report)["mine"] == [f"d{page}" for page in range(10)]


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


def test_options_keep_their_types_and_spelling():
    write("sub/mine.py", ECHO)
    path = write(
        "sub/p.yaml",
        "retriever: mine.py:build\noptions: {Top-K: 5, eps: 1e-3, on: true, lang: no, by: {1: a}}",
    )
    assert hits(evaluate(["why"], {"p": path}))["p"] == [
        repr({"Top-K": 5, "eps": 0.001, "on": True, "lang": "no", "by": {1: "a"}})
    ]


def test_a_profile_is_its_options_and_all_its_code_but_not_its_layout():
    write("lib/words.py", "WORD = 'a'")
    write("pack/__init__.py", "")
    write("pack/inner.py", "from . import leaf")
    write("pack/leaf.py", "END = '1'")
    write("unused.py", "")
    code = (
        "import sys, json\nsys.path.append('lib')\nfrom pack import inner\n"
        "def build(documents):\n    import words\n"
        "    return lambda t, k: [words.WORD + inner.leaf.END]\n"
    )
    write("mine.py", code)
    path, seen = write("p.json", {"retriever": "mine.py:build"}), []
    for file, text, hit in [
        ("mine.py", code, "a1"),
        ("lib/words.py", "WORD = 'b'", "b1"),
        ("pack/leaf.py", "END = '2'", "b2"),
    ]:
        write(file, text)
        assert hits(evaluate(["why"], {"p": path}))["p"] == [hit]
        seen.append(fingerprint(path))
    write("mine.py", f"# a comment\r\n{code}\n\n")
    write("unused.py", "x = 1")
    assert len(set(seen)) == 3
    assert fingerprint(path) == seen[-1]


def test_a_retriever_may_be_a_file_in_a_package_and_init_copies_that():
    write("src/shop/__init__.py", "START = 'a'")
    write("src/shop/words.py", "END = '1'")
    write("src/shop/find/__init__.py", "")
    write(
        "src/shop/find/mine.py",
        "from .. import START\nfrom shop.words import END\n"
        "def build(documents):\n    return lambda t, k: [START + END]",
    )
    reference = "src/shop/find/mine.py:build"
    for start in "ab":
        write("src/shop/__init__.py", f"START = {start!r}")
        assert hits(evaluate(["why"], {"p": {"retriever": reference}}))["p"] == [f"{start}1"]
    graphloop("init", "work", "--retriever", reference)
    write("src/shop/words.py", "END = '2'")
    assert hits(evaluate(["why"], {"p": "work/configs/production.yaml"}))["p"] == ["b1"]


def test_two_retrievers_may_each_have_a_module_of_one_name():
    for name in "ab":
        write(f"{name}/own_helper.py", f"NAME = {name!r}")
        write(
            f"{name}/mine.py",
            "import own_helper\ndef build(d):\n    return lambda t, k: [own_helper.NAME]",
        )
        write(f"{name}/{name}.json", {"retriever": "mine.py:build"})
    assert hits(evaluate(["why"], {n: f"{n}/{n}.json" for n in "ab"})) == {"a": ["a"], "b": ["b"]}


def test_a_run_file_is_its_ranking_and_not_its_scores():
    prints = [
        fingerprint(write("r.trec", f"q Q0 {first} 1 {score} r\nq Q0 {second} 2 1 r\n"))
        for first, second, score in [("a", "b", 2), ("a", "b", 3.5), ("b", "a", 2)]
    ]
    assert prints[0] == prints[1] != prints[2]


def test_an_exception_shows_the_users_traceback_and_finished_profiles_are_kept():
    write(
        "mine.py",
        "import os\ndef build(documents, n):\n    open('built', 'a').write(str(n))\n"
        "    def search(text, k):\n        return [str(1 // (n < 3 or os.path.exists('mended')))]\n"
        "    return search\n",
    )
    grid = write("g.json", {"retriever": "mine.py:build", "grid": {"options.n": [1, 2, 3]}})
    command = (
        "eval",
        *SAMPLE,
        "--queries-file",
        write("q.txt", "why"),
        "--profile",
        grid,
        "--trace-dir",
        "out",
    )
    said = run("graphloop", *command, expect=2).stderr
    assert 'the profile "g@n=3", query q1 ("why")' in said
    assert 'mine.py", line 5, in search' in said
    assert "ZeroDivisionError" in said
    assert "graphrag" not in said
    assert not Path("out/summary.json").exists()
    write("mended", "")
    graphloop(*command)
    assert Path("built").read_text() == "1233"
    graphloop(*command)
    assert Path("built").read_text() == "1233123"


def test_checkpoints_never_stand_in_for_a_python_object():
    answer = ["old"]

    def build(documents):
        return lambda text, k: answer

    with pytest.raises(InputError, match="ZeroDivisionError"):
        evaluate(["why"], {"a": {"retriever": build}, "b": lambda t, k: 1 / 0}, checkpoints="kept")
    answer = ["new"]
    assert hits(evaluate(["why"], {"a": {"retriever": build}}, checkpoints="kept"))["a"] == ["new"]


def test_a_file_is_watched_wherever_in_the_options_it_is_named():
    write("mine.py", ECHO)
    path = write("p.json", {"retriever": "mine.py:build", "options": {"a": [{"b": "words.txt"}]}})
    [retriever], seen = Registry.of_files([path]).all(), []
    for text in "one", "two":
        write("words.txt", text)
        seen.append(retriever.outside_inputs())
    assert seen[0] != seen[1]


def test_a_grid_takes_numpy_values():
    values = np.linspace(0.5, 1, 2)
    for given in values, list(values):
        assert names(g={"grid": {"weights.path": given}}) == ["g@path=0.5", "g@path=1"]


def test_the_baseline_is_given_by_name():
    with pytest.raises(InputError, match="give the name of a profile"):
        evaluate(["why"], {"a": print}, baseline=print)


def test_a_function_that_exits_is_no_verdict():
    write("mine.py", "import sys\ndef build(documents):\n    sys.exit(0)")
    with pytest.raises(InputError, match=r"(?s)building its retriever failed.*SystemExit"):
        evaluate(["why"], {"p": {"retriever": "mine.py:build"}})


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


@pytest.mark.parametrize("points", [[1], [1, 2, 3]])
def test_a_parallel_function_gives_the_same_hits_from_other_processes(points, monkeypatch):
    def build(documents, n):
        Path(f"built/{n} {os.getpid()} {random.random()}").touch()
        return lambda text, k: [
            documents[(len(text) * n + at) % len(documents)].id for at in (0, 1)
        ]

    def run(**settings):
        profile = {"retriever": build, "grid": {"options.n": points}, **settings}
        return evaluate(QUESTIONS, {"g": profile}, documents=DOCUMENTS, baseline="g@n=1").per_query

    Path("built").mkdir()
    monkeypatch.setenv("GRAPHLOOP_WORKERS", "2")
    spread = run(parallel=True)
    builders = [path.name.split()[1] for path in Path("built").iterdir()]
    assert len(builders) == max(len(points), 2)
    assert str(os.getpid()) not in builders
    assert spread.equals(run())


def test_an_exception_in_another_process_keeps_its_place():
    write("mine.py", "def build(documents):\n    return lambda text, k: 1 / 0")
    with pytest.raises(InputError, match=r'(?s)"p", query q1 .*line 2.*ZeroDivisionError'):
        evaluate(["why"], {"p": {"retriever": "mine.py:build", "parallel": True}})
