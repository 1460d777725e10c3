"""The whole loop under real DVC and git."""

import os
import re
import shutil
import sys
import unicodedata
from pathlib import Path

import pytest
from rich.cells import cell_len
from support import (
    REFERENCE,
    ROOT,
    contents,
    edit,
    git,
    graphloop,
    load,
    refused,
    repro,
    run,
    streaks,
    write,
)

from graphrag import read_queries
from graphrag.labelling.judgment_log import JudgmentLog, read_judgments
from graphrag.model import Judgment

STAGES = [
    "index",
    "exclusion-filter",
    "retrieve",
    "compare",
    "aggregate",
    "baseline",
    "history",
    "actions",
    "report",
]
OUTPUTS = "reports", "metrics", "data/build"


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A fresh clone of the project as it stands, by someone whose git writes CRLF."""
    origin = tmp_path / "origin"
    for name in git(
        "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).splitlines():
        if (ROOT / name).is_file() and not name.startswith("data/iterations/0"):
            write(origin / name, (ROOT / name).read_bytes())
    for command in ["init"], ["add", "--all"], ["commit", "-m", "Start"]:
        git(*command, cwd=origin)
    git("clone", "-c", "core.autocrlf=true", origin, tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")


def test_the_sample_shows_each_status(workspace):
    profiles = load("reports/summary.json")["profiles"]
    dense, focus = profiles["relation_weight_dense"], profiles["path_bridge_focus"]
    assert (dense["status"], dense["rank_shifts"]) == ("PASS", 0)
    assert dense["avg_path_delta"] > 0
    assert (profiles["path_bridge_probe"]["status"], focus["status"]) == ("WARN", "HARD-FAIL")
    assert focus["cluster_summaries"]["incident-core"]["rank_shifts"] == 0
    assert focus["cluster_summaries"]["coverage-sensitive"]["reasons"] == {"path-over-coverage": 2}


def test_six_iterations_in_a_fresh_clone(clone, tmp_path):
    graphloop("next")
    second = contents(*OUTPUTS)
    graphloop("next")
    graphloop("next")
    assert streaks() == {
        "default": "PASSx4",
        "relation_weight_dense": "PASSx4",
        "path_bridge_probe": "WARNx4",
        "path_bridge_focus": "skipped",
    }
    [skip] = load("reports/summary.json")["skipped_profiles"]
    assert (skip["source_iteration"], skip["action_reason"]) == (3, "hard-fail origin streak")
    assert "cluster:coverage-sensitive" in skip["blocking_scopes"]
    assert load("reports/history-stale-origin-actions.json")["actions"] == {"observe-candidate": 1}

    graphloop("next")
    assert git("status", "--porcelain") == ""
    assert repro() == []
    changes = run("dvc", "metrics", "diff", "iter3", "iter4", "--md").stdout
    for expected in (
        "skipped",
        "hard-fail origin streak",
        "skip_source_iteration",
        "skip_blocking_scopes",
    ):
        assert expected in changes
    run("dvc", "plots", "diff", "iter3", "iter4")
    assert "cluster:doc-bridges" in Path("dvc_plots/index.html").read_text(encoding="utf-8")

    git("checkout", "iter2")
    run("dvc", "checkout")
    assert contents(*OUTPUTS) == second
    assert "git switch" in refused("next")
    git("clone", "--branch", "iter2", ".", tmp_path / "no cache")
    run("dvc", "repro", cwd=tmp_path / "no cache")
    assert contents(*(tmp_path / "no cache" / name for name in OUTPUTS)) == second
    assert git("status", "--porcelain", cwd=tmp_path / "no cache") == ""

    git("checkout", "main")
    graphloop("next")
    assert streaks()["path_bridge_focus"] == "skipped"
    said = graphloop("status")
    assert "FFFsss" in said
    assert max(map(cell_len, said.splitlines())) <= 100
    write("configs/path_bridge_focus.json", {"weights": {"path": 9}})
    repro()
    assert streaks()["path_bridge_focus"] == "HARD-FAILx1"
    assert "changed" in load("metrics/profiles.json")["path_bridge_focus"]["readmitted"]


def test_only_what_changed_runs_again(workspace):
    before = contents(*OUTPUTS)
    assert repro() == []
    assert sorted(repro("--force", process=True)) == sorted(STAGES)
    assert contents(*OUTPUTS) == before
    assert git("status", "--porcelain") == ""

    edit("params.yaml", "warn_stable: 0.75", "warn_stable: 0.25")
    assert "Out of date: gate" in graphloop("status")
    assert not {"index", "retrieve"} & set(repro())
    write("configs/new.v1.yaml", "weights: {edge: 2}")
    assert {"index", "retrieve"} & set(repro()) == {"retrieve"}
    assert "new.v1" in streaks()


def test_experiments_remotes_and_views(workspace, tmp_path):
    assert (
        max(map(len, run("dvc", "metrics", "show", "metrics/summary.json").stdout.splitlines()))
        <= 80
    )
    assert "| path_bridge_probe | WARNx1 |" in graphloop(
        "status", "--markdown", "--fail-on", "hard-fail", expect=1
    )
    assert "path-over-coverage" in graphloop(
        "explain", "service-dashboard", "--profile", "path_bridge_focus", cwd="configs"
    )

    before = contents(*OUTPUTS)
    run("dvc", "remote", "add", "--local", "--default", "store", tmp_path / "remote")
    run("dvc", "push")
    for folder in ".dvc/cache", "data/build/index":
        shutil.rmtree(folder)
    run("dvc", "pull")
    assert contents(*OUTPUTS) == before
    run("dvc", "exp", "run", "-S", "top_k=5")
    assert load("reports/summary.json")["top_k"] == 5


def test_another_query_set_has_its_own_history(second_iteration):
    edit("params.yaml", "sample_queries", "operational_queries")
    edit("params.yaml", "namespace: null", "namespace: operational")
    repro()
    assert streaks()["default"] == "PASSx1"
    assert load("reports/summary.json")["profiles"]["default"]["gate"] == "quality"
    assert (
        "path_bridge_probe: PASSx1 in operational; WARNx1 in data/sample_queries.json"
        in graphloop("status")
    )


def test_awkward_names_survive_metrics_and_plots(here):
    clusters = ["a", "a.b", "a.status", "서울 / 1.10", "</script>"]
    queries = [{"query": "alpha", "cluster": cluster} for cluster in clusters * 2]
    corpus = write("d.json", [{"id": "d", "text": "alpha"}])
    graphloop("init", "work", "--dataset", corpus, "--queries-file", write("q.json", queries))
    write("work/configs/default.cluster.json", {})
    write(unicodedata.normalize("NFD", "work/configs/설정.json"), {})
    graphloop("next", cwd="work")
    assert git("status", "--porcelain", cwd="work") == ""
    assert load("work/reports/history.json")["profiles"]["설정"]["streak_length"] == 2
    shown = run("dvc", "metrics", "diff", "iter1", "--all", "--md", cwd="work").stdout
    assert [name for name in clusters if f"default.cluster:{name}.status " not in shown] == []
    assert b"</script>" not in Path("work/metrics/plots/clusters.json").read_bytes()


def test_next_commits_a_renamed_input_and_a_users_own_stage(workspace):
    Path("data/sample_queries.json").rename("data/asked.json")
    edit("params.yaml", "sample_queries", "asked")
    shutil.copy(REFERENCE / "default.trec", "finished.txt")
    stage = "-n", "mine", "-d", "finished.txt", "-o", "configs/mine.trec"
    run("dvc", "stage", "add", *stage, "cp finished.txt configs/mine.trec")
    graphloop("next")
    assert streaks()["mine"] == "WARNx2"
    assert git("status", "--porcelain") == ""


def test_init_with_a_large_corpus_inside_an_existing_repository(here):
    git("init")
    write("mine.txt", "mine")
    git("add", "mine.txt")
    documents = [
        {"id": "a", "text": "alpha", "padding": "x" * 6 * 2**20},
        {"id": "b", "text": "beta"},
    ]
    options = (
        "--dataset",
        write("my $(docs).json", documents),
        "--queries-file",
        write("q.txt", "alpha\nbeta"),
    )
    graphloop("init", "search", *options, "--qrels", write("labels", "q1 0 a 1\n"))
    before = contents("search/configs", "search/stages")
    assert "overwrites nothing" in refused("init", "search")
    assert contents("search/configs", "search/stages") == before

    corpus = Path("search/data/my $(docs).json")
    original = corpus.read_bytes()
    graphloop("next", cwd="search")
    assert load("search/reports/summary.json")["profiles"]["default"]["quality"]["recall@10"] == 1
    write(corpus, documents[:1])
    graphloop("next", cwd="search")
    assert git("status", "--porcelain", "search") == git("ls-files", corpus) == ""
    assert git("status", "--porcelain", "mine.txt") == "A  mine.txt"
    git("checkout", "iter1")
    run("dvc", "checkout", cwd="search")
    assert corpus.read_bytes() == original


def test_a_wheel_makes_a_workspace_that_notices_an_upgrade(here, monkeypatch):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", here, cwd=ROOT)
    shutil.unpack_archive(next(here.glob("*.whl")), "site", "zip")
    for compiled in ROOT.glob("graphrag/**/*.nb[ci]"):  # numba's cache, to spare compiling anew
        write("site" / compiled.relative_to(ROOT), compiled.read_bytes())
    monkeypatch.setenv("PYTHONPATH", str(here / "site"), prepend=os.pathsep)
    graphloop("init", "work", process=True)
    monkeypatch.chdir("work")
    assert contents("stages") == {
        n: data for n, data in contents(ROOT / "stages").items() if "__pycache__" not in n
    }
    assert sorted(repro(process=True)) == sorted(STAGES)
    results = contents("reports", "metrics")
    edit(here / "site/graphrag/report/page/report.css", "body", "/* new */ body")
    assert sorted(repro(process=True)) == sorted(STAGES)
    changed = [
        name for name, data in contents("reports", "metrics").items() if data != results[name]
    ]
    assert changed == ["report.html"]

    metadata = "Metadata-Version: 2.1\nName: PyStemmer\nVersion: 99\n"
    write(here / "site/PyStemmer-99.dist-info/METADATA", metadata)
    assert repro("index", process=True) == ["index"]


def test_a_workspace_imports_only_the_stages():
    for script in ROOT.glob("stages/*.py"):
        assert re.findall(r"(?m)^(?:from|import) (\S+)", script.read_text()) == ["graphrag.stages"]


def test_labels_are_optional_and_watched(workspace):
    write("data/qrels/own", "payment-outage 0 svc-payment 1\n")
    for qrels, labelled in ("data/qrels", 1), ("null", 0):
        edit("params.yaml", "qrels: data/qrels", f"qrels: {qrels}")
        said = run("dvc", "repro").stdout
        assert load("reports/summary.json")["profiles"]["default"]["labelled"] == labelled
    assert "Against default: 1 HARD-FAIL, 1 WARN, 1 PASS." in said
    assert "The page: reports/report.html" in said


def test_an_edit_to_an_excluded_profile_makes_the_status_stale(workspace):
    edit("params.yaml", "stale_after: 3", "stale_after: 1")
    graphloop("next")
    graphloop("status", "--fail-on", "hard-fail")
    write("configs/path_bridge_focus.json", {"weights": {"path": 9}})
    assert "profile path_bridge_focus changed" in refused("status", "--fail-on", "hard-fail")
    Path("configs/path_bridge_focus.json").unlink()
    repro()
    assert "path_bridge_focus" not in graphloop("status", "--markdown").replace("\\", "")


def test_numbered_questions_never_part_from_their_labels(here):
    documents = write("d.json", [{"id": word, "text": word} for word in ("ant", "bee", "cow")])
    options = (
        "--queries-file",
        write("q.txt", "ant\nbee"),
        "--qrels",
        write("j", "q1 0 ant 1\nq2 0 bee 1"),
    )
    graphloop("init", "work", "--dataset", documents, *options)
    write("work/data/q.txt", "cow\nant\nbee")
    for _ in range(2):
        assert '"ant" has moved from q1 to q2' in run("dvc", "repro", cwd="work", expect=255).stderr
    write("work/data/j", "q2 0 ant 1\nq3 0 bee 1")
    write("work/configs/mine.trec", "q1 Q0 cow 1 1 r\n")
    run("dvc", "repro", cwd="work")
    assert load("work/reports/summary.json")["profiles"]["default"]["quality"]["ndcg@10"] == 1
    write("work/data/q.txt", "ant\nbee")
    write("work/data/j", "q1 0 ant 1\nq2 0 bee 1")
    assert "mine.trec did not move" in refused("diff", "mine", cwd="work")


def test_inputs_that_the_repository_tracks_are_used_where_they_lie(here):
    git("init")
    for number in range(20):
        write(f"docs/p{number}.md", f"# Page {number}\n\nAbout topic{number}.")
    rows = "".join(f"topic{number},p{number}.md\n" for number in range(20))
    options = "--queries-file", write("asked.csv", f"input,id\n{rows}")
    options += "--columns", "query=input,relevant=id"
    git("add", "--all")
    git("commit", "-m", "Mine")
    assert "holds the workspace" in refused("init", "docs/search", "--dataset", "docs", *options)
    graphloop("init", "search", "--dataset", "docs", *options)
    graphloop("next", cwd="search")
    assert git("status", "--porcelain") == git("ls-files", "search/*.md", "search/*.csv") == ""

    git("clone", ".", here / "clone")
    graphloop("check", cwd="clone/search")
    for number in range(2, 20):
        Path(f"clone/docs/p{number}.md").unlink()
    assert "HARD-FAIL" in graphloop("check", cwd="clone/search", expect=1)


def test_two_branches_that_each_add_judgments_merge(workspace):
    def judge_on(branch, question):
        git("switch", "--create", branch, "main")
        log = JudgmentLog(Path("data/judgments.jsonl"), quotes_questions=True)
        log.add([(question, Judgment(question.key(), "svc-payment", 2, branch))])
        repro()
        git("add", "--all")
        git("commit", "-m", "Judge")

    first, second, *_ = read_queries("data/sample_queries.json")
    judge_on("ann", first)
    judge_on("bo", second)
    git("merge", "ann", expect=1)
    in_conflict = git("diff", "--name-only", "--diff-filter=U").split()
    assert all(name.startswith(("dvc.lock", "reports/", "metrics/")) for name in in_conflict)
    repro()
    git("commit", "--all", "--no-edit")
    assert {j.question for j in read_judgments(Path("data/judgments.jsonl"))} == {
        first.key(),
        second.key(),
    }
    assert (repro(), git("status", "--porcelain")) == ([], "")
