"""Workspaces that earlier releases really made, under this one.

Each is stored as a git bundle, in its third iteration, with `stale_after: 2` and a key of the
user's in params.yaml. Release 0.1.0 made workspace-1, where a stage of the user's, named
`baseline`, makes a run file. Release 0.2.0 made workspace-2, with a grid over a function, a
function's judgments and a tuned profile.
"""

import re
from pathlib import Path

import pytest
import yaml
from support import ROOT, contents, edit, git, graphloop, load, refused, repro, run, write

from graphrag.loop.pipeline import new_pipeline


@pytest.fixture
def old_workspace(here):
    return lambda number: git("clone", ROOT / f"tests/stored/workspace-{number}.bundle", ".")


def upgrade():
    """Run it, check that it kept what is the user's, and return what it said."""
    assert "graphloop upgrade" in refused("status")
    lines = Path("params.yaml").read_bytes().splitlines(keepends=True)
    said = graphloop("upgrade")
    assert git("status", "--porcelain", "data", ":!data/build") == ""
    now = Path("params.yaml").read_bytes().splitlines(keepends=True)
    assert [line for line in now if line in lines] == lines
    assert "up to date" in graphloop("upgrade")
    return said


def standings():
    profiles = load("reports/history.json")["profiles"]
    return {name: (profile["status"], profile["streak"]) for name, profile in profiles.items()}


def test_a_workspace_of_format_1_carries_on(old_workspace):
    old_workspace(1)
    edit("stages/index.py", "Index the", "My note. Index the")
    profiles = contents("configs")
    dense = write("configs/dense.yaml", "encoder: Xenova/all-MiniLM-L6-v2  # small\n")
    assert "stages/index.py.orig" in upgrade()
    assert dense.read_text() == "encoder: sentence-transformers/all-MiniLM-L6-v2  # small\n"
    dense.unlink()
    assert "My note" in Path("stages/index.py.orig").read_text()
    assert contents("configs") == profiles
    assert "cp finished.txt configs/mine.trec" in Path("dvc.yaml").read_text()

    graphloop("next")
    assert standings() == {
        "default": ("PASS", "PASSx4"),
        "mine": ("skipped", "HARD-FAILx2"),
        "path_bridge_focus": ("skipped", "HARD-FAILx2"),
        "path_bridge_probe": ("PASS", "PASSx2"),
        "relation_weight_dense": ("WARN", "WARNx2"),
    }
    assert (repro(), git("status", "--porcelain")) == ([], "?? stages/index.py.orig")
    assert "PASS" in graphloop("check")


def test_a_workspace_of_format_2_carries_on(old_workspace):
    old_workspace(2)
    said = run("dvc", "repro", expect=255).stderr
    assert "graphloop upgrade" in said
    assert "Traceback" not in said
    assert ".orig" not in upgrade()
    assert yaml.safe_load(Path("dvc.yaml").read_text()) == yaml.safe_load(new_pipeline())
    graphloop("check")

    graphloop("next")
    found = standings()
    assert found["default"] == found["tuned"] == ("PASS", "PASSx4")
    assert found["mine@least=3"] == found["mine@least=99"] == ("skipped", "HARD-FAILx2")
    assert (repro(), git("status", "--porcelain")) == ([], "")
    assert git("check-attr", "merge", "data/judgments.jsonl").endswith("union")

    edit("params.yaml", "always_keep: []", "always_keep: [mine@least=99]")
    repro()
    assert standings()["mine@least=99"] == ("HARD-FAIL", "HARD-FAILx3")


def test_an_upgrade_keeps_the_users_changes_to_the_pipeline(old_workspace):
    old_workspace(2)
    edit("dvc.yaml", "push: true", "push: false")
    edit("dvc.yaml", "params: [dataset]", "params: [dataset, my_setting]")
    edit("dvc.yaml", "      - stages/index.py\n", "      - stages/index.py\n      - notes.txt\n")
    edit("dvc.yaml", "\nplots:", "  mine:  # my own\n    cmd: make\n    outs: [x: *built]\nplots:")
    write("params.yaml", Path("params.yaml").read_bytes().replace(b"\n", b"\r\n"))
    upgrade()
    text = Path("dvc.yaml").read_text()
    stages = yaml.safe_load(text)["stages"]
    assert (stages["index"]["deps"][-1], stages["index"]["params"][-1]) == (
        "notes.txt",
        "my_setting",
    )
    assert set(re.findall(r"'push': (\w+)", str(stages))) == {"False"}
    assert (text.count("push:"), "# my own" in text) == (1, True)
    params = yaml.safe_load(Path("params.yaml").read_text())
    template = yaml.safe_load((ROOT / "params.yaml").read_text())
    assert params.keys() - template.keys() == {"my_setting"}
    assert (params.keys() >= template.keys(), params["gate"]) == (True, template["gate"])


def test_a_key_of_the_users_is_never_taken_for_a_new_setting(old_workspace):
    old_workspace(2)
    edit("params.yaml", "my_setting: 7", "max_tokens: 7")
    assert '"max_tokens"' in refused("upgrade")
    assert git("status", "--porcelain") == " M params.yaml"
