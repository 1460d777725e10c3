"""From a query log to a decision: `diff`, `promote` and `check`, and the tutorial."""

import random
import re
import shutil
from pathlib import Path

import pytest
from support import ROOT, edit, git, graphloop, load, refused, repro, run, run_script, write


def said(*arguments, **options):
    return " ".join(graphloop(*arguments, **options).split())


@pytest.fixture
def labelled(first_iteration, prepared, enter_copy):
    """The sample with its labelled questions, and one sealed iteration."""

    def make():
        edit("params.yaml", "sample_queries", "operational_queries")
        edit("params.yaml", "top_k: 3", "top_k: 5")
        graphloop("next")

    enter_copy(prepared("labelled", make, first_iteration))


def test_check_guards_the_baseline_and_ignores_experiments(labelled, tmp_path):
    write("configs/broken.json", "{")
    assert "against itself at iter1: PASS" in said("check")
    Path("configs/broken.json").unlink()

    questions = load("data/operational_queries.json")
    gone = questions.pop()
    questions[0]["relevant"] = [*questions[0]["relevant"], "ext-acquirer"]
    write("data/operational_queries.json", [*questions, {"label": "new", "query": "Who | <b>?"}])
    write("configs/junk.py", "def build(d):\n    print('noise')\n    return lambda t, k: [d[0].id]")
    write("configs/default.json", {"retriever": "junk.py:build"})
    git("add", "--all")
    git("commit", "-m", "Destroy production")
    git("clone", "--depth", 1, "--no-tags", Path.cwd().as_uri(), tmp_path / "shallow")
    comment = graphloop("check", "--markdown", cwd=tmp_path / "shallow", expect=1)
    assert comment.startswith("### graphloop check: HARD-FAIL\n")
    for expected in (
        "95% interval",
        "Questions that lost most",
        r"Who \| \<b\>?",
        "1 label added: ext-acquirer",
    ):
        assert expected in comment
    assert git("status", "--porcelain", cwd=tmp_path / "shallow") == ""
    assert f'1 question removed: {gone["label"]} ("{gone["query"]}")' in said(
        "check", "--against", "HEAD~", expect=1
    )
    assert "fetch it" in refused("check", "--against", "--nowhere")

    repro()
    assert "The baseline got worse since iteration 1" in said(
        "status", "--fail-on", "hard-fail", expect=1
    )
    assert "The baseline got worse" in Path("reports/report.html").read_text(encoding="utf-8")


def test_profiles_that_were_taken_out_still_count_as_tried(labelled):
    write("configs/g.yaml", "grid: {weights.coverage: [0.9, 1.1]}")
    graphloop("next")
    Path("configs/g.yaml").unlink()
    repro()
    assert (
        len(load("reports/summary.json")["profiles"]),
        load("data/build/selection.json")["tried"],
    ) == (4, 5)
    assert said("status", "--brief").endswith("The page: reports/report.html")


def test_check_needs_something_to_compare_with(workspace):
    assert "graphloop next" in refused("check")
    graphloop("check", "--against", "HEAD")
    assert "has no reports/baseline.json" in refused("check", "--against", "HEAD~")


def test_check_follows_the_questions_to_another_file(labelled):
    Path("data/operational_queries.json").rename("data/moved.json")
    edit("params.yaml", "operational_queries", "moved")
    assert "against itself at iter1: PASS" in said("check")
    write("data/moved.json", [{"query": "Something new?"}])
    assert "none of the questions that were asked at iter1" in refused("check")


def test_check_runs_the_stage_that_makes_the_baseline(labelled):
    shutil.copy("data/build/hits/runs/default.trec", "made.txt")
    stage = "-n", "mine", "-d", "made.txt", "-o", "prod.trec"
    run("dvc", "stage", "add", *stage, "cp made.txt prod.trec")
    edit("params.yaml", "configs/default.json", "prod.trec")
    graphloop("check", "--fail-on", "warn")
    write("made.txt", Path("made.txt").read_text().partition("\n")[0])
    graphloop("check", expect=1)
    assert "Copied prod.trec to configs/prod.trec" in graphloop("promote", "default")


def test_diff_ranking_and_promotion_of_a_point_and_a_fusion(labelled):
    write("configs/g.yaml", "grid: {weights.coverage: [0.1, 1.1]}")
    write("configs/both.json", {"fuse": ["g", "default"]})
    repro()
    summary = load("reports/summary.json")
    gains = [summary["profiles"][name]["versus_baseline"]["delta"] for name in summary["ranking"]]
    assert (len(gains), gains) == (8, sorted(gains, reverse=True))
    assert summary["best"] == summary["ranking"][0]
    assert not summary["profiles"][summary["best_without_harm"]]["harmed_scopes"]

    listing = graphloop("diff", "g@coverage=0.1", "--limit", 99)
    versus = summary["profiles"]["g@coverage=0.1"]["versus_baseline"]
    losses = [float(found) for found in re.findall(r"(?m)^  (-\d\.\d+) \S+: ", listing)]
    assert (len(losses), losses) == (versus["losses"], sorted(losses))
    assert "went: *" in listing
    assert "choose one" in refused("diff", "g")
    question = load("data/operational_queries.json")[3]
    assert question["label"] in graphloop(
        "explain", *question["query"].lower().split()[1:], "--profile", "g@coverage=0.1"
    )
    assert "questions have those words" in refused("explain", "the", "--profile", "default")

    assert "is a grid" in refused("promote", "g")
    for name in "g@coverage=1.1", "both@coverage=1.1":
        graphloop("promote", name)
        repro()
        now = load("reports/summary.json")
        assert (now["baseline"], set(now["profiles"])) == (name, set(summary["profiles"]))
        assert now["profiles"][name]["quality"] == summary["profiles"][name]["quality"]
    assert "# every profile" in Path("params.yaml").read_text()


def test_editing_a_grid_leaves_a_promoted_fusion_of_its_point_as_it_was(labelled):
    write("configs/g.yaml", "grid: {weights.coverage: [0.1, 1.1]}")
    write("configs/both.json", {"fuse": ["g", "default"]})
    graphloop("promote", "both@coverage=0.1")
    before = graphloop("check")
    for edited in (
        "grid: {weights.coverage: [2]}",
        "grid: {weights: {coverage: [0.1]}}\nweights: {path: 9}",
    ):
        write("configs/g.yaml", edited)
        assert graphloop("check") == before
    assert "has since changed; rename that file" in refused("label")
    assert "is the baseline" in refused("diff", "both@coverage=0.1")


def test_the_tutorial(here):
    """Pages that say one thing in their first lines and another further down."""
    draw = random.Random(0)

    def words(count):
        return " ".join("".join(draw.choices("bdgklmnprtaiou", k=7)) for _ in range(count))

    topics = [words(2) for _ in range(60)]
    for n, topic in enumerate(topics):
        write(
            f"handbook/p{n:02}.md",
            f"# {words(1)}\n\n{words(30)} team{n % 6} policy.\n\nOn {topic}.\n",
        )
    write(
        "questions.txt",
        "\n".join(f"team{(n + 1) % 6} policy {topic}" for n, topic in enumerate(topics)),
    )
    # Today's retriever reads only the start of a page, and the "person" knows the answers.
    example = (ROOT / "docs/examples/bm25_chunks.py").read_text()
    write("bm25_chunks.py", example.replace("text.split()", "text.split()[:35]"))
    write("person.py", "def judge(q, d):\n    return 2 * (q.split()[-1] in d.text)")

    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.S))
    script = re.sub(
        r"(?m)^graphloop label\b.*", "graphloop label --judge ../person.py:judge", script
    )
    output = run_script(script, expect=1)
    assert "default: settled: better than production" in output
    assert "default is now the baseline" in output
    passed, failed = re.findall(r"The baseline, default, against \w+ at iter\d: (\S+)", output)
    assert (passed.strip(";") in ("PASS", "WARN"), failed) == (True, "HARD-FAIL")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="no actionlint on the PATH")
def test_actionlint_accepts_the_workflow(here):
    [workflow] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)
    run("actionlint", write("check.yml", workflow))


def test_the_workflow_does_not_blame_a_pull_request_for_what_main_did_since(labelled):
    [command] = re.findall(r"run: graphloop (check .*) >", (ROOT / "docs/ci.md").read_text())
    main = git("branch", "--show-current")
    git("switch", "--create", "request")
    git("commit", "--allow-empty", "-m", "Harmless")
    git("switch", main)
    write("configs/default.json", {"weights": {"coverage": 0.01}})
    graphloop("next")
    git("merge", "--no-ff", "--no-edit", "request")
    graphloop("check", "--against", "HEAD^2", expect=1)
    graphloop(*command.split())
