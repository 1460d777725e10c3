"""The page that `label --export` writes for a colleague, in real Chromium."""

import json
from pathlib import Path

import pytest
from support import graphloop, load, refused, write

ATTACK = "</script><img src=x onerror='window.ran = 1'> <!-- {{ 1 }} \U0001f600"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def opened(browser, unlabelled):
    """Export and open the page, and see afterwards that it asked for nothing else."""
    requests, errors, contexts = set(), [], []
    address = Path("page.html").resolve().as_uri()

    def open_(*options, script="", **device):
        graphloop("label", "--export", "page.html", *options)
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.add_init_script(script)
        page.on("request", lambda request: requests.add(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(address)
        return page

    yield open_
    contexts[-1].close()
    assert (requests, errors) == ({address}, [])


def saved(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save grades").click()
    download.value.save_as(download.value.suggested_filename)
    return download.value.suggested_filename


def test_a_colleague_settles_a_comparison_by_keys_through_a_reload_and_two_files(opened):
    page = opened()

    def grade():
        word = page.inner_text("#question").split()[-1]
        page.keyboard.press("2" if word in page.locator("mark").all_inner_texts() else "0")

    first = page.inner_text("#card")
    for key in "3", " ", "Control+1", "x", "u", "u":
        page.keyboard.press(key)
    assert page.inner_text("#card") == first
    for _ in range(5):
        grade()
    sixth = page.inner_text("#card")
    page.reload()
    assert (page.inner_text("#count"), page.inner_text("#card")) == ("5 of 60 graded", sixth)
    assert "Saved 5 judgments" in graphloop("label", "--import", saved(page))

    for _ in range(55):
        grade()
    page.keyboard.press("1")
    assert page.is_visible("#done")
    said = graphloop("label", "--import", saved(page))
    assert "better: settled: better than old" in said
    assert "Saved 55 judgments" in said
    assert "holds no grades" in refused("label", "--import", "page.html")
    assert not [word for word in ("better", '"old') if word in Path("page.html").read_text()]


def test_on_a_phone_with_no_storage_users_text_stays_text(opened):
    long = f"{ATTACK} answers {'x' * 300} " + "and more " * 100
    write("data/d.json", [d | {"title": ATTACK, "text": long} for d in load("data/d.json")])
    context = {"history": [ATTACK], "answer": ATTACK}
    questions = load("data/q.json")
    write("data/q.json", [q | context | {"query": f"<b>answer {q['label']}"} for q in questions])
    refusal = "Object.defineProperty(window, 'localStorage', {get() { throw new Error() }})"
    page = opened("--budget", 3, script=refusal, **PHONE)
    assert {page.text_content(f"#{id_}") for id_ in ("earlier", "reference", "title")} == {ATTACK}
    assert page.text_content("#passage").strip() == long.strip()
    assert page.locator("mark").all_inner_texts() == ["answers"]
    assert page.is_visible("#forgetful")
    assert page.evaluate("[window.ran, document.querySelector('img, b')]") == [None, None]
    assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [360, 640]
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    assert [found["id"] for found in axe.run(page).response["violations"]] == []

    for name in "partly", "Undo", "the very answer", "t tell":
        page.get_by_role("button", name=name).tap()
    graphloop("label", "--import", saved(page))
    lines = Path("data/judgments.jsonl").read_text().splitlines()
    assert [json.loads(line)["grade"] for line in lines] == [3, None]
