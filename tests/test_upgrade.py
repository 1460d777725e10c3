"""A workspace that release 0.1.0 really made, under this release."""

import os
import subprocess
from pathlib import Path

import pytest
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
    write,
)

RELEASE = "5583542"


@pytest.fixture
def old_workspace(here, monkeypatch):
    """In iteration 3, with a stage of the user's that makes a run file."""
    if subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=ROOT).returncode:
        pytest.skip("this clone lacks the history")
    git("archive", "--output", here / "old.tar", RELEASE, cwd=ROOT)
    (here / "old").mkdir()
    run("tar", "-xf", "old.tar", "-C", "old")
    with monkeypatch.context() as old:
        old.setenv("PYTHONPATH", str(here / "old"), prepend=os.pathsep)
        run("python", "-m", "graphrag", "init", "work")
        old.chdir("work")
        write("finished.txt", (REFERENCE / "default.trec").read_bytes())
        stage = "-n", "baseline", "-d", "finished.txt", "-o", "configs/mine.trec"
        run("dvc", "stage", "add", *stage, "cp finished.txt configs/mine.trec")
        edit("params.yaml", "top_k: 3", "top_k: 3\nmy_setting: 7  # mine")
        edit("params.yaml", "stale_after: 3", "stale_after: 2")
        for _ in range(2):
            run("python", "-m", "graphrag", "next")
    monkeypatch.chdir("work")


def test_an_upgrade_keeps_the_users_files_streaks_and_exclusions(old_workspace):
    said = run("dvc", "repro", expect=255).stderr
    assert "graphloop upgrade" in said
    assert "Traceback" not in said
    assert "graphloop upgrade" in refused("status")

    edit("stages/index.py", "Index the", "My note. Index the")
    kept = contents("configs", "data/iterations"), Path("params.yaml").read_bytes()
    dense = write("configs/dense.yaml", "encoder: Xenova/all-MiniLM-L6-v2  # small\n")
    assert "stages/index.py.orig" in graphloop("upgrade")
    assert dense.read_text() == "encoder: sentence-transformers/all-MiniLM-L6-v2  # small\n"
    dense.unlink()
    assert "My note" in Path("stages/index.py.orig").read_text()
    assert (contents("configs", "data/iterations"), Path("params.yaml").read_bytes()) == kept
    assert "cp finished.txt configs/mine.trec" in Path("dvc.yaml").read_text()
    assert "up to date" in graphloop("upgrade")

    repro()
    assert repro() == []
    graphloop("next")
    profiles = load("reports/history.json")["profiles"]
    assert {name: (p["status"], p["streak"]) for name, p in profiles.items()} == {
        "default": ("PASS", "PASSx4"),
        "mine": ("skipped", "HARD-FAILx2"),
        "path_bridge_focus": ("skipped", "HARD-FAILx2"),
        "path_bridge_probe": ("WARN", "WARNx4"),
        "relation_weight_dense": ("PASS", "PASSx4"),
    }
    assert git("status", "--porcelain") == "?? stages/index.py.orig"
    assert "PASS" in graphloop("check")
