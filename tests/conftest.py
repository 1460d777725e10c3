import os
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from endpoint import Endpoint
from filelock import FileLock
from support import ROOT, edit, git, graphloop, repro, write, write_run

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
        personal = ("GIT_AUTHOR", "GIT_COMMITTER", "EMAIL", "OPENAI_")
        for name in [name for name in os.environ if name.startswith(personal)]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session", autouse=True)
def quick_processes(tmp_path_factory):
    """Spare each short process the bytecode compiler, BLAS's threads and the garbage collector."""
    site = tmp_path_factory.mktemp("site")
    write(site / "sitecustomize.py", "import atexit, gc\ngc.disable()\natexit.register(gc.freeze)")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="session")
def sample():
    return Index.build(read_documents(ROOT / "data/sample_documents.json"))


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """Run `make` in a new folder, or in a copy of `start`, once for all of xdist's workers."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared

    def prepare(name, make, start=None):
        folder = shared / name
        with FileLock(shared / f"{name}.lock"):
            if not folder.exists():
                draft = tmp_path_factory.mktemp(name)
                if start:
                    shutil.copytree(start, draft, dirs_exist_ok=True)
                with chdir(draft):
                    make()
                draft.rename(folder)
        return folder

    return prepare


@pytest.fixture
def enter_copy(tmp_path, monkeypatch):
    """Make a copy of a prepared folder the current folder."""

    def enter(original):
        folder = shutil.copytree(original, tmp_path / "work space")
        monkeypatch.chdir(folder)
        return folder

    return enter


@pytest.fixture(scope="session")
def first_iteration(prepared):
    def make():
        graphloop("init", ".")
        repro()
        git("add", "--all")
        git("commit", "-m", "Start")

    return prepared("first-iteration", make)


@pytest.fixture
def workspace(first_iteration, enter_copy):
    """The sample's workspace, up to date and committed, as the current folder."""
    return enter_copy(first_iteration)


@pytest.fixture
def second_iteration(first_iteration, prepared, enter_copy):
    """As `workspace`, after one `graphloop next`."""
    return enter_copy(prepared("second-iteration", lambda: graphloop("next"), first_iteration))


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def endpoint(monkeypatch):
    """A scripted language model, which `OPENAI_BASE_URL` names."""
    with Endpoint() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if not (program := next(found, None)):
        pytest.skip("no Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


JUDGE = """
def judge(question, document):
    open("calls", "a").write(".")
    return None if document.id == "=odd" else int(question.split()[-1] in document.text.split())
"""


@pytest.fixture
def unlabelled(prepared, enter_copy):
    """Forty questions. The baseline misses three answers in four, and `better` finds them all."""

    def make():
        documents = [
            {"id": f"d{n}", "title": f"Page {n}", "text": f"about w{n}"} for n in range(40)
        ]
        documents += [{"id": id_, "text": "=1+1 \x1b[2J filler"} for id_ in ("007", "=odd")]
        questions = [{"label": f"a{n}", "query": f"=what of w{n}"} for n in range(40)]
        files = write("data/d.json", documents), write("data/q.json", questions)
        graphloop("init", ".", "--dataset", files[0], "--queries-file", files[1])
        for file in Path("configs").iterdir():
            file.unlink()
        write_run("configs/old.trec", {f"a{n}": ["007" if n % 4 else f"d{n}"] for n in range(40)})
        better = {f"a{n}": ["=odd" if n == 5 else f"d{n}"] for n in range(40)}
        write_run("configs/better.trec", better)
        edit("params.yaml", "default.json", "old.trec")
        write("judge.py", JUDGE)

    enter_copy(prepared("unlabelled", make))
