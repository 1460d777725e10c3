"""Users' own code: finding it, noticing edits, running it elsewhere, and its exceptions."""

import os
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import ROOT, SAMPLE, fingerprint, git, graphloop, hits, run, write

from graphrag import InputError, evaluate
from graphrag.profiles.registry import Registry

pytestmark = pytest.mark.usefixtures("here")
DOCUMENTS, QUESTIONS = ROOT / "data/sample_documents.json", ROOT / "data/operational_queries.json"
ECHO = "def build(documents, **options):\n    return lambda text, k: [repr(options)]\n"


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


def test_an_exception_shows_the_users_traceback_and_finished_profiles_are_kept():
    write(
        "mine.py",
        "import os\ndef build(documents, n):\n    open('built', 'a').write(str(n))\n"
        "    def search(text, k):\n"
        "        return ['svc-payment' * (1 // (n < 3 or os.path.exists('mended')))]\n"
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


def watched(options):
    """Gives what is watched, at each call, for a profile with these options."""
    write("configs/mine.py", ECHO)
    path = write("configs/p.json", {"retriever": "mine.py:build", "options": options})
    return Registry.of_files([path]).all()[0].outside_inputs


@pytest.mark.parametrize(
    ("named", "file"),
    [
        ("words.txt", "words.txt"),
        ("words.txt", "configs/words.txt"),
        ("store/", "store/collection/pages/.segment"),
        ("../store", "store/a"),
        ("~/store", "home/store/a"),
    ],
)
def test_a_file_or_folder_is_watched_wherever_the_options_name_it(named, file, here, monkeypatch):
    monkeypatch.setenv("HOME", str(here / "home"))
    hashes, seen = watched({"a": [{"b": named}]}), []
    for text in "one", "two", "one":
        write(file, text)
        seen.append(hashes())
    assert seen[0] == seen[2] != seen[1]


@pytest.mark.parametrize("named", ["store", "store/pages.db"])
def test_writing_to_a_store_is_a_change_and_opening_it_is_none(named):
    Path("store").mkdir()
    Path("store/loop").symlink_to(".")
    with closing(sqlite3.connect("store/pages.db", isolation_level=None)) as database:
        database.executescript("pragma journal_mode = wal; create table pages (text)")
    hashes = watched({"path": named})
    closed = hashes()
    with closing(sqlite3.connect("store/pages.db", isolation_level=None)) as database:
        database.execute("select * from pages")
        for lock in ".lock", "LOCK", "write.lock":
            write(f"store/{lock}", "held by 123")
        assert hashes() == closed
        database.execute("insert into pages values ('new')")
        assert hashes() != closed


def test_text_that_happens_to_name_the_workspace_or_its_outputs_watches_neither(here):
    write("data/own.txt", "own")
    hashes = watched({"separators": ["", ".", "/", ".."], "words": ["data", str(here), "x" * 999]})
    before = hashes()
    write("data/build/sweep", "new")
    write("notes.txt", "new")
    assert hashes() == before


def test_text_among_the_fixed_options_is_shown_only_if_the_profile_is_in_git():
    def shown(source):
        return dict(Registry([("p", source)]).one("p@model=small").retriever.settings)

    write("mine.py", ECHO)
    options = {"conn": "db://me:pw@host", "size": 200, "model": "large", "more": {"a": ["key"]}}
    profile = {"retriever": "mine.py:build", "options": options}
    file = write("p.json", profile := profile | {"grid": {"options.model": ["small"]}})
    always = {"retriever": "mine.py:build", "options.size": "200", "options.model": "small"}
    masked = always | {"options.conn": "•••", "options.more.a": "•••"}
    assert shown(profile) == shown(file) == masked
    git("init")
    assert shown(file) == always | {"options.conn": "db://me:pw@host", "options.more.a": "key"}


def test_a_function_that_exits_is_no_verdict():
    write("mine.py", "import sys\ndef build(documents):\n    sys.exit(0)")
    with pytest.raises(InputError, match=r"(?s)building its retriever failed.*SystemExit"):
        evaluate(["why"], {"p": {"retriever": "mine.py:build"}})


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
