import os
import shutil
import sys
from pathlib import Path

import pytest
from support import ROOT, git, graphloop, run

from graphrag import Index, read_documents


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """Keep every test, and every process it starts, away from the user's caches and git config."""
    home = tmp_path_factory.mktemp("home")
    (home / "gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHLOOP_CACHE", str(home / "cache"))
        patch.setenv("DVC_SITE_CACHE_DIR", str(home / "dvc"))
        patch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        for name in [
            name for name in os.environ if name.startswith(("GIT_AUTHOR", "GIT_COMMITTER", "EMAIL"))
        ]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def sample():
    return Index.build(read_documents(ROOT / "data/sample_documents.json"))


@pytest.fixture(scope="session")
def first_iteration(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template") / "workspace"
    graphloop("init", folder)
    run("dvc", "repro", cwd=folder)
    git("add", "--all", cwd=folder)
    git("commit", "-m", "Start", cwd=folder)
    return folder


@pytest.fixture
def workspace(first_iteration, tmp_path, monkeypatch):
    """The sample's workspace, up to date and committed, as the current folder."""
    folder = shutil.copytree(first_iteration, tmp_path / "work space")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path
