"""What reaches a commit or a remote, and what never does."""

import re
from contextlib import chdir
from pathlib import Path

import pytest
from support import SAMPLE, contents, edit, git, graphloop, refused, run, streaks, write

from graphrag.loop.params import read_params
from graphrag.loop.workspace import Workspace

pytestmark = pytest.mark.usefixtures("here")
SECRET = "zanzibar"
MINE = "--profile", "configs/mine.json", "--trace-dir", "../out"


def pages(folder):
    write(f"{folder}/a.md", f"# Plans {SECRET}\n\nThe {SECRET} merger.\n")
    write(f"{folder}/b.md", "# Lunch\n\nSoup.\n")
    return "--dataset", folder, "--queries-file", write("q.txt", "merger\nsoup")


def committed(folder="."):
    return git("ls-tree", "-r", "--name-only", "HEAD", cwd=folder).splitlines()


def pushed(folder, remote):
    run("dvc", "remote", "add", "--local", "--default", "store", remote, cwd=folder)
    run("dvc", "push", "--all-commits", "--run-cache", cwd=folder)
    return b"".join(contents(remote).values())


def test_next_commits_only_what_was_read_or_is_tracked(here):
    git("init")
    options = pages("docs")
    write("docs/logo.svg", "old")
    git("add", "docs/logo.svg", write(".gitattributes", "* text=auto"))
    git("commit", "-m", "Mine")
    graphloop("init", ".", *options)
    for name in (
        "docs/.env",
        "docs/.obsidian/app.json",
        "docs/dump.sql",
        "configs/prod.env",
        "docs/logo.svg",
    ):
        write(name, "new")
    graphloop("next")
    assert [name for name in committed() if name.startswith("docs/")] == [
        "docs/a.md",
        "docs/b.md",
        "docs/logo.svg",
    ]
    left = git("status", "--porcelain").split()[1::2]
    assert left == ["configs/prod.env", "docs/.env", "docs/.obsidian/", "docs/dump.sql"]

    git("init", "--bare", here.with_name(f"{here.name}.git"))
    git("push", "--follow-tags", here.with_name(f"{here.name}.git"), "main")
    git("clone", "-c", "core.autocrlf=true", here.with_name(f"{here.name}.git"), "clone")
    assert git("tag", cwd="clone") == "iter1"
    assert contents("clone/docs")["a.md"] == contents("docs")["a.md"]
    assert contents("clone/stages", "clone/metrics") == contents("stages", "metrics")
    assert "Out of date" not in graphloop("status", "--fail-on", "hard-fail", cwd="clone")


@pytest.mark.parametrize("workspace", [".", "search", "../elsewhere"])
def test_an_ignored_corpus_reaches_neither_a_commit_nor_a_remote(workspace, here, monkeypatch):
    monkeypatch.chdir(write("repository/.gitignore", "private/\n").parent)
    git("init")
    options = pages("private")
    write("private/big.md", f"{SECRET} " * 700_000)
    graphloop("init", workspace, *options)
    graphloop("next", cwd=workspace)
    assert SECRET not in git("log", "--all", "--patch", "--text", cwd=workspace)
    assert SECRET.encode() not in pushed(workspace, here / "remote")


def test_outputs_stay_out_of_git_and_are_pushed_until_an_input_is_taken_out_of_git(here):
    graphloop("init", "work", *pages("docs"))
    broken = write("work/configs/broken.json", "{")
    run("dvc", "repro", cwd="work", expect=255)  # on which DVC undoes its edits to .gitignore
    assert Path("work/data/build/index").exists()
    assert "data/build" not in git("status", "--porcelain", "--untracked-files=all", cwd="work")
    assert "push: true" in Path("work/dvc.yaml").read_text()

    broken.unlink()
    Path("work/data/build/.gitignore").unlink()
    edit("work/params.yaml", "data/docs", "../docs")
    graphloop("next", cwd="work")
    assert [name for name in committed("work") if "build" in name] == ["data/build/.gitignore"]
    assert SECRET.encode() not in pushed("work", here / "remote")


def test_a_question_file_among_the_pages_is_no_document():
    options = *pages("docs")[:-1], write("docs/questions.txt", "merger\nsoup")
    graphloop("init", "work", *options)
    assert list(contents("work/data/docs")) == ["a.md", "b.md"]
    assert "would count as a document" in refused("init", ".", *options)


def test_promote_keeps_copies_of_ignored_profiles_out_of_git(monkeypatch):
    graphloop("init", "work")
    monkeypatch.chdir("work")
    write(".gitignore", "mine.json\n/old.json\n")
    write("old.json", {"relation_weights": {SECRET: 2}})
    write("configs/mine.json", {"relation_weights": {SECRET: 3}, "grid": {"weights.path": [2]}})
    edit("params.yaml", "configs/default.json", "old.json")
    assert graphloop("promote", "mine@path=hidden1").count("git ignores") == 2
    git("add", "--all")
    assert SECRET not in git("diff", "--cached")


def test_a_corpus_that_is_a_clone_is_committed_as_its_files():
    git("init")
    options = pages("wiki")
    for command in ["init"], ["add", "--all"], ["commit", "-m", "Pages"]:
        git(*command, cwd="wiki")
    graphloop("init", ".", *options)
    git("add", "wiki")
    git("commit", "-m", "A bare link")
    graphloop("next")
    assert [name for name in committed() if name.startswith("wiki")] == ["wiki/a.md", "wiki/b.md"]
    assert git("status", "--porcelain") == ""


def test_neither_judgments_nor_cluster_names_quote_ignored_questions():
    git("init")
    write(".gitignore", "q.txt\n")
    options = pages("docs")
    write("q.txt", "".join(f"merger with quetzal {n}\nsoup {n}\n" for n in range(10)))
    graphloop("init", "work", *options)
    write("work/configs/mine.trec", "q1 Q0 b.md 1 1 r\n")
    graphloop("label", input="111", cwd="work")
    assert re.search(r"cluster:topic-\d +10 +.*quetzal", graphloop("group", cwd="work"))
    edit("work/params.yaml", "q.txt", "q_grouped.csv")
    graphloop("next", cwd="work")
    git("add", "--all")
    assert "work/data/judgments.jsonl" in committed()
    assert "cluster:topic-2" in git("show", "HEAD:work/metrics/scopes.json")
    assert "quetzal" not in git("log", "--patch") + git("diff", "--cached")


def test_no_note_quotes_the_evidence_of_ignored_questions():
    git("init")
    write(".gitignore", "q.json\n")
    write("docs/a.md", "Soup is served at noon.")
    write("q.json", [{"query": "soup", "evidence": ["served at noon", "merger with quetzal"]}])
    graphloop("init", "work", "--dataset", "docs", "--queries-file", "q.json")
    graphloop("next", cwd="work")
    assert "1 quote in no document: q1" in git("show", "HEAD:work/reports/summary.json")
    assert "quetzal" not in git("log", "--patch")


@pytest.mark.parametrize("parallel", [False, True])
def test_next_commits_only_the_code_that_python_loaded(workspace, parallel):
    write(
        "app/mine.py",
        "import typing, eager\n"
        "try:\n    import local_settings\nexcept ImportError:\n    pass\n"
        "if typing.TYPE_CHECKING:\n    import types_only\n"
        "def unused():\n    import never\n"
        "def build(documents):\n"
        "    def search(text, k):\n        import lazy\n        return ['svc-payment']\n"
        "    return search\n",
    )
    for name in "eager", "lazy", "types_only", "never", "../billing/local_settings":
        write(f"app/{name}.py", "KEY = 1")
    write("configs/mine.json", {"retriever": "../app/mine.py:build", "parallel": parallel})
    said = graphloop("next")
    code = [name for name in committed() if name.startswith(("app/", "billing/"))]
    assert code == ["app/eager.py", "app/lazy.py", "app/mine.py"]
    assert git("diff", "--name-only", "iter1", "HEAD", "--", "app") == ""
    assert "app/never.py, app/types_only.py, billing/local_settings.py" in said


def test_the_values_of_an_ignored_profile_are_shown_nowhere(workspace):
    write(".gitignore", "mine*.json\n")
    write(
        "configs/mine.py",
        "import os\ndef build(documents, creds, conn, n):\n"
        "    if os.path.exists('down'):\n"
        "        raise OSError(f'{creds!r} refused by {conn}: {conn.split(\":\")[1]}')\n"
        "    return lambda text, k: ['svc-payment']\n",
    )
    profile = {
        "retriever": "mine.py:build",
        "options": {"creds": {"user": [f"{SECRET} one"]}, "n": 86753091},
        "grid": {"options.conn": [f"me:{SECRET}:a", f"me:{SECRET}:b"]},
    }
    write("configs/mine.json", profile)
    write("configs/both.json", {"fuse": ["mine", "default"]})
    said = graphloop("next") + graphloop("diff", "mine@conn=hidden2")
    assert {"mine@conn=hidden1", "both@conn=hidden2"} <= streaks().keys()
    registry = Workspace(read_params()).registry
    said += str([dict(retriever.settings) for retriever in registry.all()])  # as the page has them
    assert "'mine.options.creds': '•••'" in said

    write("down", "")
    command = "eval", *SAMPLE, "--queries-file", write("q.txt", "why"), *MINE
    said += run("graphloop", *command, expect=2).stderr
    assert "OSError" in said
    write("configs/mine.json", profile | {"grid": {"options.conn": [SECRET, SECRET]}})
    said += refused("diff", "mine")
    everything = said + git("log", "--patch", "--text")
    everything += str(contents("data/build", "reports", "metrics", ".dvc/cache"))
    assert SECRET not in everything
    assert "86753091" not in everything


def test_a_profile_outside_the_repository_is_private_too(workspace):
    write("../mine.json", {"relation_weights": {SECRET: 2}})
    edit("params.yaml", "configs/default.json", "../mine.json")
    assert Workspace(read_params()).retrievers()[0].settings == {"relation_weights": "•••"}


LOG = f"input,email,user,id\nmerger,a@{SECRET}.test,u1,a.md\nsoup,b@{SECRET}.test,u2,b.md\n"


@pytest.mark.parametrize(
    ("workspace", "log"), [("work", "log.csv"), (".", "log.csv"), (".", "data/log.csv")]
)
def test_init_commits_only_the_columns_that_are_read(workspace, log):
    grades = write("grades.csv", f"query-id,corpus-id,score,note\nq2,a.md,1,{SECRET}\n")
    write("docs/a.md", "A merger.")
    write("docs/b.md", "Soup.")
    options = "--queries-file", write(log, LOG), "--columns", "query=input,relevant=id"
    graphloop("init", workspace, "--dataset", "docs", *options, "--qrels", grades)
    graphloop("next", cwd=workspace)
    history = git("log", "--patch", cwd=workspace)
    assert (SECRET in history, ",u1" in history, "merger" in history) == (False, False, True)
    assert Path(log).read_text() == LOG
    with chdir(workspace):
        queries = Workspace(read_params()).queries.queries
    assert [(q.query, set(q.relevant)) for q in queries] == [
        ("merger", {"a.md"}),
        ("soup", {"a.md", "b.md"}),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.txt", "merger\nsoup"),
        ("q.csv", "Question;Relevant\r\nmerger;a.md\r\n"),
        ("q.json", [{"question": "merger", "relevant": {"a.md": 1}}]),
        ("q.yaml", "- question: merger\n  cluster: plans\n"),
    ],
)
def test_a_file_in_the_workspace_with_nothing_unread_is_used_where_it_lies(name, content):
    graphloop("init", ".", *pages("docs")[:-1], write(name, content))
    assert read_params().queries == name


def test_init_commits_no_file_that_the_retriever_only_might_import():
    write("app/mine.py", "def build(documents):\n    if not documents:\n        import keys")
    write("app/billing/keys.py", f"KEY = {SECRET!r}")
    graphloop("init", "work", "--retriever", "app/mine.py:build")
    assert "configs/mine.py" in committed("work")
    assert SECRET not in git("log", "--patch", cwd="work")
