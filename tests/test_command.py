"""The command outside a workspace: eval, search, explain, graph and tune."""

import json
import random

import networkx as nx
import pytest
from support import REFERENCE, ROOT, SAMPLE, contents, edit, graphloop, load, refused, write

from graphrag import read_profile

pytestmark = pytest.mark.usefixtures("here")
RUNS = [
    *("eval", "--queries-file", REFERENCE / "queries.json", "--top-k", 3, "--trace-dir", "out"),
    *("--baseline", REFERENCE / "default.trec"),
]
ALL_RUNS = [
    *RUNS,
    *(part for path in sorted(REFERENCE.glob("*.trec")) for part in ("--profile", path)),
]


def figures(group):
    return (
        group["queries"],
        round(100 * group["top1_agreement"]),
        round(100 * group["stable_topk"]),
        group["rank_shifts"],
    )


def test_the_reference_gives_its_table():
    graphloop(*ALL_RUNS)
    profiles = load("out/summary.json")["profiles"]
    assert {name: (p["status"], *figures(p)) for name, p in profiles.items()} == {
        "default": ("PASS", 6, 100, 100, 0),
        "relation_weight_dense": ("PASS", 6, 100, 100, 0),
        "path_bridge_probe": ("WARN", 6, 100, 83, 1),
        "path_bridge_focus": ("HARD-FAIL", 6, 67, 50, 3),
    }
    focus = profiles["path_bridge_focus"]
    assert {
        n: figures(g) for n, g in (focus["cluster_summaries"] | focus["tag_summaries"]).items()
    } == {
        "incident-core": (2, 100, 100, 0),
        "doc-bridges": (2, 50, 50, 1),
        "coverage-sensitive": (2, 50, 0, 2),
        "dashboard": (3, 67, 33, 2),
        "partial-coverage": (2, 50, 0, 2),
        "docs": (2, 50, 50, 1),
        "path-shift": (1, 0, 0, 1),
        "stable": (3, 100, 100, 0),
    }
    assert focus["tag_summaries"]["path-shift"]["status"] == "too-small"
    assert focus["avg_path_delta"] is None
    for item in load(REFERENCE / "history-stale-origin-actions.json")["profiles"]:
        assert profiles[item["profile_name"]]["blocking_scopes"] == item["blocking_scopes"]


def test_the_reference_report_skips_by_stem_and_leaves_no_stale_files():
    graphloop(*ALL_RUNS, "--fail-on", "hard-fail", expect=1)
    write("out/runs/mine.trec", "mine")
    report = REFERENCE / "history-stale-origin-actions.json"
    graphloop(*ALL_RUNS, "--exclude-action-report", report, "--fail-on", "hard-fail")
    files, summary = contents("out"), load("out/summary.json")
    assert (
        files["summary.txt"]
        .decode()
        .startswith(
            f"profile-action-exclusion: {report} | skipped=1 | actions=exclude-candidate:1\n"
        )
    )
    assert [(s["profile_name"], s["source_profile"]) for s in summary["skipped_profiles"]] == [
        ("path_bridge_focus", "configs/path_bridge_focus.json")
    ]
    assert "path_bridge_probe" in summary["profiles"]
    assert not [name for name in files if "focus" in name]
    assert files["runs/mine.trec"] == b"mine"
    graphloop(*ALL_RUNS, "--exclude-action-report", report, "--fail-on", "warn", expect=1)


def test_eval_harms_no_file_that_it_did_not_write(here):
    mine = write("out/summary.txt", "mine")
    assert "summary.txt is in the way" in refused(*RUNS)
    assert contents("out") == {"summary.txt": b"mine"}

    mine.rename("outside.txt")
    write("out/.graphloop-files.json", ["../outside.txt", str(here / "outside.txt")])
    graphloop(*RUNS)
    assert (here / "outside.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("option", "name", "content", "problem"),
    [
        ("--profile", "other.trec", "q9 Q0 d 1 1 r\n", "shares no query"),
        ("--profile", "default.json", {}, 'two profiles are named "default"'),
        ("--profile", "weights.json", {}, "give --dataset"),
        ("--exclude-action-report", "a.json", "{", "not valid JSON"),
        ("--exclude-action-report", "a.json", {}, "`profiles`"),
        (
            "--exclude-action-report",
            "a.json",
            {"profiles": [{"recommended_action": "exclude"}]},
            "exclude",
        ),
        ("--qrels", "qrels", "q9 0 d 1\n", "judges none"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(here, option, name, content, problem):
    said = refused(*RUNS, option, write(name, content))
    assert problem in said
    assert said.count("\n") == 1
    assert not (here / "out").exists()


def test_awkward_names_survive_and_a_run_file_gives_the_same_verdict():
    ids = ["a b", "../up", "서울 1.0", "50%20off", "\x1b[31m"]
    write("d.json", [{"id": id_, "text": f"common word{n}"} for n, id_ in enumerate(ids)])
    queries = [
        {"label": id_, "query": f"word{n}", "cluster": id_, "relevant": [id_]}
        for n, id_ in enumerate(ids)
    ]
    write("q.json", [*queries, {"query": "nothing", "relevant": ["ghost"]}])
    write("내 설정.yaml", "weights: {path: 2}")
    common = "eval", "--dataset", "d.json", "--queries-file", "q.json", "--top-k", 1000, "--profile"
    said = graphloop(*common, "내 설정.yaml", "--trace-dir", "a")
    assert "(built-in)" in said
    assert "ghost (q6)" in said
    assert b"\x1b" not in contents("a")["summary.txt"]

    ascii_only = {
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "GRAPHLOOP_WORKERS": "1",
    }
    graphloop(*common, "내 설정.yaml", "--trace-dir", "b", env=ascii_only, process=True)
    assert contents("a") == contents("b")

    graphloop(*common, "a/runs/내 설정.trec", "--trace-dir", "c")
    weighted, finished = (load(f"{folder}/summary.json")["profiles"]["내 설정"] for folder in "ac")
    assert finished["quality"] == weighted["quality"]
    assert (finished["quality"]["recall@1"], finished["labelled"]) == (1, 5)
    assert (finished["rank_shifts"], set(finished["cluster_summaries"])) == (
        weighted["rank_shifts"],
        set(ids),
    )


@pytest.mark.parametrize("table", [False, True])
def test_a_question_file_in_the_corpus_folder_is_no_document(table):
    if table:
        write("docs/pages.csv", "id,text\na.md,Leek soup.\nb.md,A merger.\n")
    else:
        write("docs/a.md", "Leek soup.")
        write("docs/b.md", "A merger.")
    options = "--dataset", "docs", "--queries-file", write("docs/asked.txt", "leek soup\nmerger")
    write("all.py", "def build(documents): return lambda text, k: [d.id for d in documents]")
    everything = write("all.json", {"retriever": "all.py:build", "parallel": True})
    graphloop("eval", *options, "--profile", everything, "--trace-dir", "out")
    for run in contents("out/runs").values():
        assert {line.split()[2] for line in run.decode().splitlines()} == {"a.md", "b.md"}
    assert "asked.txt" not in graphloop("explain", "merger", "--profile", "default", *options)


def test_a_workspace_refuses_a_question_file_among_its_pages(workspace):
    write("docs/a.md", "Leek soup.")
    edit("params.yaml", "data/sample_documents.json", "docs")
    edit("params.yaml", "data/sample_queries.json", str(write("docs/asked.txt", "soup")))
    assert "would count as a document" in refused("label")


def test_the_version_is_the_changelogs_latest():
    [_, number] = graphloop("--version").split()
    assert (ROOT / "CHANGELOG.md").read_text(encoding="utf-8").split("\n## ")[1].startswith(number)


def test_search_prints_parts_and_paths():
    question = "Who leads the team that owns the Payment Service?"
    hits = json.loads(graphloop("search", *SAMPLE, question, "--json", "--top-k", 3))
    assert {"svc-payment", "team-payments"} <= {hit["id"] for hit in hits}
    assert all(
        hit["score"] == pytest.approx(hit["edge"] + hit["path"] + hit["coverage"], abs=1e-5)
        for hit in hits
    )
    assert "owned_by" in graphloop("search", *SAMPLE, question)
    assert "No document" in graphloop("search", *SAMPLE, "zzz")


def test_explain_says_why_each_answer_was_missed():
    write(
        "q.json",
        [
            {
                "label": "q",
                "query": "Payment Service",
                "relevant": ["ghost", "team-logistics", "ext-acquirer"],
            }
        ],
    )
    common = (
        *SAMPLE,
        "--queries-file",
        "q.json",
        "--top-k",
        1,
        "--profile",
        write("p.json", {"weights": {"path": 0.5}}),
    )
    said = " ".join(graphloop("explain", "q", *common).split())
    assert "default (baseline) p" in said
    assert "missed ghost: it is not in the corpus" in said
    assert "(물류팀): it shares no word" in said
    assert "(Acquirer Gateway): it ranks" in said
    assert 'no query has the label or the words "qq"; try q' in refused("explain", "qq", *common)


def test_graph_shows_and_exports():
    assert "38 documents" in graphloop("graph", *SAMPLE, "--graphml", "all.graphml")
    assert "depends_on" in graphloop(
        "graph", *SAMPLE, "ledger-database", "--graphml", "near.graphml"
    )
    whole, near = nx.read_graphml("all.graphml"), nx.read_graphml("near.graphml")
    assert near.has_edge("document:svc-payment", "entity:Ledger Database")
    assert set(near) < set(whole)
    graphloop("graph", *SAMPLE, "--graphml", "near.graphml")
    nx.write_graphml(whole, "theirs.graphml")
    for name in "theirs.graphml", write("corpus.json", []):
        assert "did not write it" in refused("graph", *SAMPLE, "--graphml", name)
    assert "try Ledger Database" in refused("graph", *SAMPLE, "Ledger Databse")


def two_kinds_of_question():
    """Each word is in one text and one title; the cluster says which of the two is the answer."""
    draw, documents, queries = random.Random(0), [], []
    for number in range(60):
        word, cluster = "".join(draw.choices("bcdfgklmnp", k=9)), "title" if number < 48 else "body"
        documents += [{"id": f"title{number}", "title": f"old {word} notes", "text": "plain text"}]
        documents += [{"id": f"body{number}", "title": "old plain notes", "text": f"{word} {word}"}]
        queries.append({"query": word, "cluster": cluster, "relevant": [f"{cluster}{number}"]})
    return (
        "tune",
        "--dataset",
        write("d.json", documents),
        "--queries-file",
        write("q.json", queries),
        "--top-k",
        1,
    )


def test_tune_finds_a_gain_but_not_at_a_protected_scopes_cost():
    command = two_kinds_of_question()

    def recall(profile):
        graphloop("eval", *command[1:], "--profile", f"{profile}.json", "--trace-dir", "out")
        groups = load("out/summary.json")["profiles"][profile]["cluster_summaries"]
        return {name: group["quality"]["recall@1"] for name, group in groups.items()}

    said = graphloop(*command, "--out", "free.json")
    assert "Gain: nDCG@1 rose" in said
    assert "cluster:body" in said
    assert recall("free") == {"body": 0, "title": 1}
    graphloop(*command, "--out", "safe.json", "--protect", "cluster:body")
    assert recall("safe")["body"] == 1
    assert "cluster:body" in refused(*command, "--out", "x.json", "--protect", "cluster:typo")
    for name in "d.json", write("mine.json", {"weights": {"path": 2}}):
        assert "not as tune wrote it" in refused(*command, "--out", name)
    graphloop(*command, "--out", "free.json")
    recall("free")
    summary = load("out/summary.json")
    assert summary["profiles"]["free"]["versus_baseline"]["p_corrected"] < 0.01
    assert not summary["profiles"]["free"]["gains"]
    assert "free: tuned on 60 of these queries" in summary["notes"][0]
    write("free.json", load("free.json") | {"weights": {"path": 2}})
    assert "not as tune wrote it" in refused(*command, "--out", "free.json")


def test_tune_says_when_there_is_no_gain():
    write("d.json", [{"id": n, "text": f"word{n}"} for n in range(12)])
    write("q.json", [{"query": f"word{n}", "relevant": [n]} for n in range(12)])
    assert "No gain" in graphloop(
        "tune", "--dataset", "d.json", "--queries-file", "q.json", "--out", "t.yaml"
    )
    assert read_profile("t.yaml").signals == {}
