"""report.html in real Chromium."""

import shutil

import pytest
from support import graphloop, write

SCRIPT = "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"


@pytest.fixture
def visit():
    """Open a page, and see afterwards that it asked for nothing else and raised no error."""
    playwright = pytest.importorskip("playwright.sync_api")
    browser = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not browser:
        pytest.skip("no Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=browser).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))

        def go(path):
            page.goto(path.resolve().as_uri())
            return page

        yield go
        assert (len(requests), errors) == (1, [])


def test_a_cell_opens_its_shifted_queries(workspace, visit):
    page = visit(workspace / "reports/report.html")
    assert "1 HARD-FAIL, 1 WARN, 2 PASS" in page.inner_text("h1")
    assert page.locator("#history td.HARD-FAIL").inner_text() == "F"
    page.locator("#map button", has_text="HARD-FAIL").first.click()
    assert "path_bridge_focus in cluster:coverage-sensitive: 2 shifted" in page.inner_text(
        "#detail h2"
    )
    first = page.locator("article").first
    assert (first.locator("li").count(), first.locator(".bar").count()) == (6, 18)
    assert first.locator(".tie").count() > 0


def test_users_text_stays_text_and_the_page_says_what_it_leaves_out(here, visit):
    write(
        "d.json", [{"id": f"d{n}", "title": f"서울은 {SCRIPT}", "text": "words"} for n in range(2)]
    )
    write(
        "q.json",
        [
            {
                "label": f"q{n}",
                "query": f"서울 {SCRIPT} x{n}",
                "cluster": SCRIPT,
                "tags": [f"t{n % 50}"],
            }
            for n in range(100)
        ],
    )
    write("<b>.trec", "".join(f"q{n} Q0 d0 1 1 r\n" for n in range(100)))
    graphloop(
        "eval",
        "--dataset",
        "d.json",
        "--queries-file",
        "q.json",
        "--profile",
        "<b>.trec",
        "--trace-dir",
        "out",
    )
    page = visit(here / "out/report.html")
    assert SCRIPT in page.inner_text("#map thead")
    assert "12 healthiest of 52 scopes" in page.inner_text("body")
    page.locator("#map button.WARN").first.click()
    assert f"1. 서울은 {SCRIPT}" in page.inner_text("#detail")
    assert f"Left out: {100 - page.locator('article').count()} more" in page.inner_text("#detail")
    assert page.evaluate("window.ran") is None
