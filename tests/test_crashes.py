"""`graphloop next` when things go wrong, with real processes."""

import os
import random
import resource
import shutil
import signal
from pathlib import Path

import pytest
from support import edit, git, graphloop, load, refused, repro, run, write

from graphrag.loop.git import mend_lock
from graphrag.loop.ledger import LEDGER, read_ledger

THEIRS = "A  staged.txt\n?? loose.txt"


@pytest.fixture(autouse=True)
def busy_user(first_iteration, prepared, enter_copy):
    """An edit that `next` must commit, beside files that it must leave alone."""

    def make():
        Path("configs/relation_weight_dense.json").unlink()
        repro()
        write("loose.txt", "loose")
        git("add", write("staged.txt", "staged"))

    enter_copy(prepared("busy-user", make, first_iteration))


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


def killed_at_git(call, when, sealed=False):
    """Kill `next` before or after a git call, on one side of the sealing of the ledger's entry."""
    real = shutil.which("git")
    stand_in = script(
        "../bin/git",
        f"""case "$*" in {call})
              if [ {"" if sealed else "!"} -d data/iterations/0001 ]; then
                [ {when} = after ] && {real} "$@"
                kill -9 0
              fi
            esac
            exec {real} "$@" """,
    )
    killed(PATH=f"{stand_in.parent.resolve()}{os.pathsep}{os.environ['PATH']}")


def test_a_kill_at_each_step_is_finished_by_the_next_run():
    """Each run has to recover from the last kill to reach the step at which it is killed."""
    killed_at_git("update-index*", "after")
    killed_at_git("commit*", "after")
    killed_at_git("tag*iter1*", "before")
    killed_at_git("tag*iter1*", "after")
    tagged = git("rev-parse", "iter1")
    killed_at_git("cat-file*baseline.json", "after")
    killed_at_git("update-index*", "before", sealed=True)
    killed_at_git("commit*", "after", sealed=True)
    graphloop("next")
    assert_one_iteration_was_sealed()
    assert git("rev-parse", "iter1") == tagged


def test_a_kill_in_mid_stage_and_inside_a_commit_hook():
    bomb = """
    import json, os
    if os.getenv("KILL_IN_ITERATION") == str(json.loads(history.read_text())["iteration"]):
        (reports / "summary.json").write_text("{")
        os.kill(0, 9)
    report("""
    edit("stages/report.py", "\n    report(", bomb)
    killed(KILL_IN_ITERATION="1")
    hook = script(".git/hooks/pre-commit", "kill -9 0")
    killed()
    hook.unlink()
    killed(KILL_IN_ITERATION="2")
    graphloop("next")
    assert_one_iteration_was_sealed()


def test_a_hook_that_refuses_either_commit():
    for message, outcome in ("Record", "Nothing was sealed"), ("Seal", "is safe"):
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


def test_a_second_next_is_refused_while_the_first_commits(tmp_path):
    script(".git/hooks/pre-commit", f'graphloop next 2> "{tmp_path}/said"; [ $? = 2 ]')
    graphloop("next")
    assert "another `graphloop next`" in (tmp_path / "said").read_text()
    assert_one_iteration_was_sealed()


def test_two_branches_that_sealed_the_same_number_are_noticed():
    git("commit", "--all", "-m", "Mine")
    git("branch", "other")
    graphloop("next")
    git("switch", "other")
    edit("params.yaml", "tag_prefix: iter", "tag_prefix: other")
    edit("params.yaml", "warn_stable: 0.75", "warn_stable: 0.5")
    graphloop("next")
    graphloop("next")

    git("switch", "main")
    assert "Mismatch" not in graphloop("status")
    git("tag", "--force", "iter1", "other1")  # as if fetched from someone else's clone
    assert "Mismatch: the tag iter1" in graphloop("status")
    assert "the tag iter1 does not hold" in refused("next")

    assert "data/iterations/0001" in git("merge", "other", expect=1)
    git("merge", "--abort")
    git("merge", "-X", "ours", "other")
    assert "restore the ledger" in refused("status")
    assert "restore the ledger" in run("dvc", "repro", expect=255).stderr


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


def test_half_a_lock_file_mends_itself():
    from dvc.schema import COMPILED_LOCKFILE_SCHEMA as validate
    from dvc.utils.serialize import load_yaml

    whole, draw = Path("dvc.lock").read_bytes(), random.Random(0)
    line_ends = [at + 1 for at, byte in enumerate(whole) if byte == ord("\n")]
    for cut in [0, *line_ends[:30], *draw.sample(line_ends, 9), *draw.sample(range(len(whole)), 9)]:
        write("dvc.lock", whole[:cut])
        mend_lock()
        assert validate(load_yaml("dvc.lock"))["stages"]  # by DVC's own rules

    write("dvc.lock", whole[: len(whole) // 2])
    write(".dvc/tmp/rwlock", '{"write": {')
    graphloop("next")
    assert_one_iteration_was_sealed()
