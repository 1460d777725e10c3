"""`graphloop next` when things go wrong, with real processes."""

import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import edit, git, graphloop, load, refused, run, write

from graphrag.loop.ledger import LEDGER, read_ledger

THEIRS = "A  staged.txt\n?? loose.txt"


@pytest.fixture(autouse=True)
def busy_user(workspace):
    """An edit that `next` must commit, beside files that it must leave alone."""
    (workspace / "configs/relation_weight_dense.json").unlink()
    write("staged.txt", "staged")
    write("loose.txt", "loose")
    git("add", "staged.txt")


def script(path, body):
    write(path, f"#!/bin/sh\n{body}\n").chmod(0o755)
    return Path(path)


def assert_one_iteration_was_sealed():
    assert [entry.iteration.number for entry in read_ledger(LEDGER)] == [1]
    assert git("tag") == "iter1"
    assert '"iteration": 1' in git("show", "iter1:metrics/summary.json")
    assert load("reports/history.json")["profiles"]["default"]["streak"] == "PASSx2"
    assert git("status", "--porcelain") == THEIRS


def killed(**environment):
    """Run `next` in a process group of its own, which something will kill whole."""
    run("graphloop", "next", expect=-signal.SIGKILL, env=environment, start_new_session=True)


@pytest.mark.parametrize(
    ("call", "sealed", "when"),
    [
        ("update-index*", False, "after"),
        ("commit*", False, "after"),
        ("tag*iter1*", False, "before"),
        ("tag*iter1*", False, "after"),
        ("cat-file*baseline.json", False, "after"),
        ("update-index*", True, "before"),
        ("commit*", True, "after"),
    ],
)
def test_a_kill_at_any_step_is_finished_by_the_next_run(tmp_path, call, sealed, when):
    real = shutil.which("git")
    script(
        tmp_path / "bin/git",
        f"""case "$*" in {call})
              if [ {"" if sealed else "!"} -d data/iterations/0001 ]; then
                [ {when} = after ] && {real} "$@"
                kill -9 0
              fi
            esac
            exec {real} "$@" """,
    )
    killed(PATH=f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    tagged = git("tag", "--format=%(objectname)")
    graphloop("next")
    assert_one_iteration_was_sealed()
    assert tagged in ("", git("rev-parse", "iter1"))


@pytest.mark.parametrize("iteration", [1, 2])
def test_a_kill_in_mid_stage(tmp_path, iteration):
    fuse = write(tmp_path / "fuse", "")
    bomb = f"""
    import json, os, pathlib
    number = json.loads(history.read_text())["iteration"]
    if os.path.exists({str(fuse)!r}) and number == {iteration}:
        (reports / "summary.json").write_text("{{")
        os.kill(0, 9)
    report("""
    edit("stages/report.py", "\n    report(", bomb)
    killed()
    fuse.unlink()
    graphloop("next")
    assert_one_iteration_was_sealed()


def test_a_kill_inside_a_commit_hook():
    hook = script(".git/hooks/pre-commit", "kill -9 0")
    killed()
    hook.unlink()
    graphloop("next")
    assert_one_iteration_was_sealed()


@pytest.mark.parametrize(
    ("message", "outcome"), [("Record", "Nothing was sealed"), ("Seal", "is safe")]
)
def test_a_hook_that_refuses(message, outcome):
    hook = script(
        ".git/hooks/commit-msg", f'grep -q {message} "$1" || exit 0; echo "not today"; exit 1'
    )
    said = refused("next")
    assert "not today" in said
    assert outcome in said
    assert git("diff", "--cached", "--name-only") == "staged.txt"
    hook.unlink()
    graphloop("next")
    assert_one_iteration_was_sealed()


def test_a_failed_write():
    def full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    said = run("graphloop", "next", expect=2, preexec_fn=full_disk).stderr
    assert "`graphloop next` again" in said
    obstacle = write(".dvc/tmp/graphloop-entry", "in the way of the entry")
    assert "`graphloop next` again" in refused("next")
    assert read_ledger(LEDGER) == []
    obstacle.unlink()
    graphloop("next")
    assert_one_iteration_was_sealed()


def test_what_would_stop_it_is_refused_before_anything_changes(tmp_path):
    head = git("rev-parse", "HEAD")
    nobody = write(tmp_path / "config", "[user]\nuseConfigOnly = true\n")
    assert "git config user.name" in refused("next", env={"GIT_CONFIG_GLOBAL": str(nobody)})
    write(".git/info/exclude", "iterations\n")
    assert "git ignores" in refused("next")
    write(".git/info/exclude", "")
    write("configs/broken.json", {"weight": {}})
    assert "configs/broken.json: unknown key" in refused("next")
    git("tag", "iter1")
    assert "tag_prefix" in refused("next")
    assert git("rev-parse", "HEAD") == git("rev-parse", "iter1") == head
    assert read_ledger(LEDGER) == []


def test_two_at_once(tmp_path):
    reached, go = tmp_path / "reached", tmp_path / "go"
    script(
        ".git/hooks/pre-commit",
        f'touch "{reached}"; for _ in $(seq 600); do [ -e "{go}" ] && break; sleep 0.1; done',
    )
    with subprocess.Popen(["graphloop", "next"], stdout=subprocess.DEVNULL) as first:
        while not reached.exists() and first.poll() is None:
            time.sleep(0.05)
        assert "another `graphloop next`" in refused("next")
        go.touch()
    assert first.returncode == 0
    assert_one_iteration_was_sealed()


def test_two_branches_that_sealed_the_same_number_do_not_merge_quietly():
    git("commit", "--all", "-m", "Mine")
    git("branch", "other")
    for branch, weight, count in ("main", 2, 1), ("other", 3, 2):
        git("switch", branch)
        edit("params.yaml", "tag_prefix: iter", f"tag_prefix: {branch}")
        write("configs/mine.json", {"weights": {"edge": weight}})
        for _ in range(count):
            graphloop("next")
    git("switch", "main")
    assert "data/iterations/0001" in git("merge", "other", expect=1)
    git("merge", "--abort")
    git("merge", "-X", "ours", "other")
    assert "restore the ledger" in refused("status")
    assert "restore the ledger" in run("dvc", "repro", expect=255).stderr


def test_a_tag_that_disagrees_with_the_ledger_is_noticed():
    git("commit", "--all", "-m", "Mine")
    git("switch", "--create", "other")
    write("configs/mine.json", {"weights": {"edge": 3}})
    graphloop("next")
    theirs = git("rev-parse", "iter1")
    git("tag", "--delete", "iter1")  # as if it were in someone else's clone
    git("switch", "main")
    graphloop("next")
    assert "Mismatch" not in graphloop("status")
    git("tag", "--force", "iter1", theirs)
    assert "Mismatch: the tag iter1" in graphloop("status")
    assert "the tag iter1 does not hold" in refused("next")


def test_dvcs_hooks_work_from_an_environment_that_is_not_activated():
    run("dvc", "install")
    bare = os.pathsep.join({str(Path(shutil.which(name)).parent) for name in ("git", "sh")})
    run(shutil.which("graphloop"), "next", env={"PATH": bare})
    assert_one_iteration_was_sealed()


def test_ctrl_c_prints_no_traceback():
    write(
        "stop.py", "import os, time\ndef build(documents):\n    os.kill(0, 2)\n    time.sleep(60)"
    )
    write("configs/stop.json", {"retriever": "../stop.py:build"})
    assert (
        run("graphloop", "diff", "stop", expect=130, start_new_session=True).stderr
        == "\ninterrupted\n"
    )
    assert "Traceback" not in run("graphloop", "next", expect=130, start_new_session=True).stderr
