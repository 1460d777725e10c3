"""Users' functions under real DVC: what is built again, where, and what an exception does."""

from pathlib import Path

import pytest
from support import edit, git, graphloop, repro, run, streaks, write


def test_only_a_changed_function_is_built_again(workspace):
    def built():
        log = write(workspace.parent / "built", "")
        repro("retrieve")
        return sorted(log.read_text().split())

    write("helper.py", "ANSWER = 'svc-payment'")
    write(
        "configs/own/mine.py",
        "import helper\ndef build(documents, n):\n    print(n, file=open('../built', 'a'))\n"
        "    return lambda text, k: [helper.ANSWER if n else 'team-payments']\n",
    )
    grid = write("configs/own/g.yaml", "retriever: mine.py:build\ngrid: {options.n: [1, 2]}")
    assert built() == ["1", "2"]
    edit(grid, "1, 2", "0, 1, 2")
    assert built() == ["0"]
    write("data/qrels/own", "payment-outage 0 svc-payment 1\n")
    edit("params.yaml", "warn_stable: 0.75", "warn_stable: 0.5")
    assert built() == []
    write("configs/both.json", {"fuse": ["g@n=2", "default"]})
    assert built() == ["2"]
    edit("helper.py", "svc-payment", "ext-acquirer")
    assert built() == ["0", "1", "2"]
    assert "ext-acquirer" in Path("data/build/hits/runs/g@n=1.trec").read_text()

    graphloop("promote", "g@n=1")
    edit("params.yaml", "stale_after: 3", "stale_after: 2")
    graphloop("next")
    assert sorted((workspace.parent / "built").read_text().split()) == list("001122")
    assert git("status", "--porcelain") == ""
    edit("data/sample_documents.json", "Acquirer", "Buyer")
    edit("params.yaml", "always_skip: []", "always_skip: [g@n=2]")
    graphloop("next")
    assert {name: streak for name, streak in streaks().items() if "@" in name} == {
        "g@n=0": "WARNx3",
        "g@n=1": "PASSx3",
        "g@n=2": "skipped",
    }
    edit("data/sample_documents.json", "Buyer", "Acquirer")
    assert built() == ["0", "1", "2"]  # the last is skipped, but is the member of a fusion


def test_an_exception_in_a_function_is_no_verdict(workspace):
    write("configs/mine.py", "def build(documents):\n    raise OSError('service down')")
    write("configs/mine.json", {"retriever": "mine.py:build"})
    said = run("graphloop", "next", expect=2).stderr
    assert 'the profile "mine": building its retriever failed' in said
    assert "exited with 2" in said
    assert git("tag") == ""


def test_the_pipeline_searches_on_a_cluster(workspace):
    write(
        "configs/mine.py",
        "import distributed as d\ndef build(_):\n"
        "    return lambda t, k: [f'svc-payment#{d.get_worker().name}']",
    )
    write("configs/mine.json", {"retriever": "mine.py:build", "parallel": True})
    graph = Path("data/build/hits/runs/default.trec").read_bytes()
    options = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with pytest.importorskip("distributed").LocalCluster(**options) as cluster:
        edit("params.yaml", "scheduler: null", f"scheduler: {cluster.scheduler_address}")
        repro("retrieve")
    assert Path("data/build/hits/runs/default.trec").read_bytes() == graph
    assert (
        Path("data/build/hits/runs/mine.trec")
        .read_text()
        .startswith("payment-outage Q0 svc-payment 1 ")
    )


def test_a_store_that_an_option_names_is_asked_again_when_its_contents_change(workspace):
    write(
        "configs/mine.py",
        "import pathlib, random\ndef build(documents, path):\n"
        "    pathlib.Path(path, '.lock').write_text(str(random.random()))\n"
        "    return lambda text, k: [pathlib.Path(path, 'segments/0').read_text()]\n",
    )
    write("configs/mine.json", {"retriever": "mine.py:build", "options": {"path": "store"}})
    for answer in "svc-payment", "ext-acquirer":
        write("store/segments/0", answer)
        assert "retrieve" in repro("retrieve")
        assert set(Path("data/build/hits/runs/mine.trec").read_text().split()[2::6]) == {answer}
    assert repro("retrieve") == []
