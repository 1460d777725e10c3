"""The project itself: its README's commands, its layers, and its views of users' text."""

import ast
import re
import shutil

import msgspec
import pytest
from support import ROOT, load, long_documents, run, run_script, write

from graphrag.errors import printable
from graphrag.report.layout import markdown
from graphrag.search.signals import SIGNALS

LAYERS = "io text index search evaluation profiles labelling loop report cli".split()  # noqa: SIM905


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


def test_the_readmes_commands_run(workspace):
    """Bar those that `.ci/run` and the tutorial's test go through."""
    commands = [
        block for block in blocks("README.md", "sh") if not re.search(r"make |init ", block)
    ]
    assert commands
    for block in commands:
        run_script(block)
    [_, program] = blocks("README.md", "python")
    assert "Payments Team" in run("python", "-c", program).stdout


def test_the_readmes_example_compares_chunk_sizes_and_stops_a_bad_one(here):
    documents, queries = long_documents(0, 40)
    write("documents.jsonl", b"\n".join(map(msgspec.json.encode, documents)))
    rows = (
        {"query": q.evidence[0].text, "evidence": [e.text for e in q.evidence]} for q in queries
    )
    write("questions.jsonl", b"\n".join(map(msgspec.json.encode, rows)))
    write("chunks.py", blocks("README.md", "python")[0])
    [script] = (block for block in blocks("README.md", "sh") if "init " in block)
    said = run_script(script, expect=1)
    assert "HARD-FAIL in overall; overall evidence recall@10 -0." in said
    assert len(load("reports/summary.json")["profiles"]) == 8


def test_the_python_pages_program_runs(workspace):
    [program] = blocks("docs/python.md", "python")
    shutil.copy(ROOT / "docs/examples/bm25_chunks.py", ".")
    said = run("python", "-c", program).stdout
    assert len(set(re.findall(r"(?m)^  (bm25@\S+\d|hybrid|default) ", said))) == 14


def test_every_link_in_the_docs_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            headings = (
                re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if anchor else []
            )
            anchors = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert not anchor or anchor in anchors, (page.name, name, anchor)


def test_the_scoring_pages_have_every_signal_and_a_true_example(workspace):
    page = (ROOT / "docs/signals.md").read_text(encoding="utf-8")
    assert [signal for signal in SIGNALS if f"`{signal}`" not in page] == []
    [example] = blocks("docs/scoring.md", "console")
    command, shown = example.removeprefix("$ ").split("\n", 1)
    assert run("bash", "-c", command).stdout == shown


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    imported = {
        node.module.split(".")[1]
        for path in (ROOT / "graphrag" / layer).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("graphrag.")
    }
    forbidden = LAYERS[LAYERS.index(layer) + 1 :] + ["text", "index", "search"] * (
        layer == "evaluation"
    )
    assert imported
    assert imported.isdisjoint(forbidden)


def test_users_text_is_inert_in_terminals_and_markdown():
    assert printable("a\x1b[2J\nb\u202e서울") == "a\\x1b[2J\\nb\\u202e서울"
    assert (
        markdown("a|b <i> [x](y) @all _z_ snake_case")
        == r"a\|b \<i\> \[x\](y) \@" + "\N{WORD JOINER}" + r"all \_z\_ snake_case"
    )
