"""`graphloop check` fails closed: each of these tries to get a broken system past it."""

import json
import random
import re
from pathlib import Path

import pytest
from endpoint import Status
from markdown_it import MarkdownIt
from support import edit, git, graphloop, load, run, write

RETRIEVER = """
import random

def build(documents, junk=0.0, size=0, copies=1):
    def search(text, k):
        print("noise")
        draw, word = random.Random(text), text.split()[-1]
        if int(word[1:]) < 100 * junk:
            return [d.id for d in draw.sample([d for d in documents if word not in d.text], k)]
        best = sorted(documents, key=lambda d: (word not in d.text, d.title))[:k]
        if not size:
            return [d.id for d in best]
        starts = [max(d.text.rfind(word), 0) for d in best]
        chunks = [{"id": d.id, "text": d.text[at : at + size]} for d, at in zip(best, starts)]
        return [chunk for chunk in chunks for _ in range(copies)]
    return search
"""
WORDS = [f"w{n:02}" for n in range(100)]


def page(word):
    filler = "".join(random.Random(word).choices("abcdefgh ", k=900))
    return f"# Page {word}\n\nOn {word} {filler} end."


def said(*arguments, **options):
    return " ".join(graphloop("check", *arguments, **options).split())


def ship(**options):
    write("configs/production.json", {"retriever": "mine.py:build", "options": options})


def ask(labels=lambda word: {}):
    rows = [{"label": word, "query": f"what of {word}", **labels(word)} for word in WORDS]
    write("data/q.json", rows)


@pytest.fixture
def shipped(prepared, enter_copy):
    """A hundred pages, a question on each with no labels, and one sealed iteration."""

    def make():
        for word in WORDS:
            write(f"docs/{word}.md", page(word))
        write("configs/mine.py", RETRIEVER)
        git("init")
        git("add", "--all")
        git("commit", "-m", "Pages")
        ask()
        given = "--dataset", "docs", "--queries-file", "data/q.json"
        graphloop("init", ".", *given, "--retriever", "configs/mine.py:build")
        for profile in Path("configs").glob("*.*"):
            if profile.suffix != ".py":
                profile.unlink()
        ship()
        text = Path("params.yaml").read_text().replace("top_k: 10", "top_k: 3")
        write("params.yaml", text.replace("production.yaml", "production.json"))
        graphloop("next")

    enter_copy(prepared("shipped", make))


def seal():
    graphloop("next")


def test_with_no_labels_it_fails_when_over_a_tenth_get_another_first_hit(shipped):
    ship(junk=0.08)
    assert "PASS" in said()
    ship(junk=0.12)
    assert "quality is unknown; `graphloop label` settles" in said(expect=1)


def test_a_renamed_retriever_passes_unless_its_hits_are_junk(shipped):
    Path("configs/mine.py").rename("configs/other.py")
    write("configs/production.json", {"retriever": "other.py:build"})
    said("--fail-on", "warn")
    write("configs/production.json", {"retriever": "other.py:build", "options": {"junk": 1}})
    said(expect=1)


def test_a_new_page_and_a_footer_pass_and_deleted_pages_do_not(shipped):
    write("docs/new.md", "# Zebras\n\nNothing that is asked about.")
    for word in WORDS:
        write(f"docs/{word}.md", page(word) + "\n\nAll rights reserved.")
    said("--fail-on", "warn")
    for word in WORDS[10:]:
        Path(f"docs/{word}.md").unlink()
    said(expect=1)


def test_hits_with_no_grade_excuse_nothing(shipped):
    ask(lambda word: {"relevant": {f"{word}.md": 1, "w00.md" if word != "w00" else "w01.md": 0}})
    ship(junk=1)
    assert "HARD-FAIL" in said(expect=1)


def test_questions_that_break_do_not_leave_the_mean(shipped):
    hits = load("reports/baseline.json")["queries"]
    lines = (
        {"question": f"what of {word}", "document": id_, "grade": int(word in id_)}
        for word in WORDS
        for id_ in hits[word]["hits"]
    )
    write(
        "data/judgments.jsonl",
        "\n".join(json.dumps(x | {"by": "A", "kind": "person"}) for x in lines),
    )
    ship(junk=0.22)
    assert "nDCG@3 -0.220" in said(expect=1)


def test_labels_on_some_questions_do_not_excuse_junk_on_the_others(shipped):
    ask(lambda word: {"relevant": [f"{word}.md"]} if word >= "w40" else {})
    ship(junk=0.4)
    said(expect=1)


def test_pages_that_only_moved_are_named_as_moved(shipped):
    ask(lambda word: {"relevant": [f"{word}.md"]})
    Path("docs/help").mkdir()
    for word in WORDS:
        Path(f"docs/{word}.md").rename(f"docs/help/{word}.md")
    assert "100 pages moved: w00.md to help/w00.md" in said("--fail-on", "warn")
    ask(lambda word: {"relevant": [f"help/{word}.md"]})
    assert "nDCG@3 +0.000" in said("--fail-on", "warn")


def test_shorter_chunks_warn_by_pages_and_fail_by_evidence(shipped):
    ship(size=800)
    seal()
    ship(size=100)
    ask(lambda word: {"relevant": [f"{word}.md"]})
    assert 'quote the answers under "evidence"' in said("--fail-on", "warn", expect=1)
    ask(lambda word: {"evidence": [page(word)[300:400]]})
    assert "evidence recall@3 -1.000" in said(expect=1)

    ship(size=800)
    seal()
    for word in WORDS:
        write(f"docs/{word}.md", page(word).replace("\n\nOn", "\n\nA long preface." * 40 + " On"))
    assert "evidence recall@3 +0.000" in said("--fail-on", "warn")
    for word in WORDS[:30]:
        write(f"docs/{word}.md", page(word)[:250])
    assert "evidence recall@3 -0.300" in said(expect=1)


def test_limits_on_cost_fail_it_though_nothing_changed(shipped):
    edit("params.yaml", "  max_tokens: null", "  max_tokens: 100")
    assert "tokens are over gate.max_tokens" in said(expect=1)
    edit("params.yaml", "  max_tokens: 100", "  max_tokens: null")
    edit("params.yaml", "max_p95_ms: null", "max_p95_ms: 0.00001")
    write("configs/mine.py", RETRIEVER.replace('print("noise")', "__import__('time').sleep(0.001)"))
    assert "slower than gate.max_p95_ms" in said(expect=1)


def test_a_record_of_whole_pages_does_not_blame_chunks_that_now_take_up_ranks(shipped):
    """Release 0.2.0 asked for more chunks until it had top-k pages."""
    record = load("reports/baseline.json")
    del record["release"], record["max_tokens"]
    for answered in record["queries"].values():
        del answered["extents"]
    write("reports/baseline.json", record)
    git("commit", "--all", "-m", "As 0.2.0 wrote it")
    ask(
        lambda word: {
            "relevant": [f"{word}.md", "w00.md", "w01.md"],
            "evidence": [page(word)[-50:]],
        }
    )
    ship(size=100, copies=2)
    said("--against", "HEAD", "--fail-on", "warn")
    ship(size=100, copies=2, junk=0.5)
    said("--against", "HEAD", expect=1)


def test_the_comment_has_no_prints_and_mentions_no_one(shipped):
    rows = [*load("data/q.json"), {"query": "ask @octocat of #123 and GH-4 w07"}]
    write("data/q.json", rows)
    write("configs/production.json", {"retriever": "mine.py:build", "parallel": True})
    done = run("graphloop", "check", "--markdown")
    assert ("noise" in done.stderr, "noise" in done.stdout) == (True, False)
    shown = MarkdownIt().render(done.stdout)
    assert "octocat" in shown
    assert not [mention for mention in ("@octocat", "#123", "GH-4") if mention in shown]


def reader(call):
    """A model that knows each question's page."""
    word = re.search(r"what of (w\d+)", call.content)[1]
    return str(2 * (word in call.content.partition("<passage>")[2]))


def test_a_model_clears_a_harmless_change_and_fails_junk(shipped, endpoint):
    endpoint.script = reader
    write("configs/broken.json", "{")
    edit("configs/mine.py", "best = sorted(documents,", "best = sorted(documents[::-1],")
    edit("configs/mine.py", "d.text, d.title)", "d.text,)")
    said("--fail-on", "warn", expect=1)
    assert not endpoint.calls
    before = git("status", "--short")
    done = run("graphloop", "check", "--llm", "small", "--fail-on", "warn", "--markdown")
    assert done.stdout.startswith("### graphloop check: PASS")
    assert "by a model alone" in done.stdout
    assert git("status", "--short") == before

    ship(junk=0.2)
    verdict = said("--llm", "small", expect=1)
    assert ("HARD-FAIL" in verdict, "quality unknown" in verdict) == (True, False)
    ship(junk=0.12)
    for budget in 15, 25:
        said("--llm", "small", "--budget", budget, expect=1)


@pytest.mark.parametrize("answer", [Status(500), Status(401), "No idea."])
def test_an_endpoints_failure_is_never_a_verdict(shipped, endpoint, answer):
    ship(junk=0.08)
    is_fatal = answer != Status(500)
    endpoint.script = lambda call: answer if is_fatal or "of w03" in call.content else reader(call)
    assert not run("graphloop", "check", "--llm", "small", expect=2).stdout


@pytest.mark.parametrize("gutted", [15, 100])
def test_a_model_does_not_excuse_gutted_pages_by_reading_what_is_left(shipped, endpoint, gutted):
    endpoint.script = reader
    for word in WORDS[-gutted:]:
        write(f"docs/{word}.md", f"# Page {word}\n\nGone.".replace("w", "x"))
    said("--llm", "small", expect=1)
    graphloop("label", "--llm", "small")
    said(expect=1)


def test_a_model_fails_chunks_that_lost_the_answer(shipped, endpoint):
    endpoint.script = reader
    ship(size=100)
    seal()
    edit("configs/mine.py", "max(d.text.rfind(word), 0)", "300")
    assert "by a model alone" in said("--llm", "small", expect=1)
