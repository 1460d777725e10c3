"""report.html in real Chromium. Each test does one job as a reader would."""

import json
import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
from support import edit, graphloop, random_corpus, repro, write

from graphrag import Document, Index, Profile, Query, evaluate
from graphrag.report import page_hits, page_passages

SCRIPT = "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
PHONE = {"width": 360, "height": 700}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if not (program := next(found, None)):
        pytest.skip("no Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Open a page, and see afterwards that it asked for no other file and raised no error."""
    page, opened, requests, errors = browser.new_page(), set(), set(), []
    page.set_default_timeout(20_000)
    page.on("request", lambda request: requests.add(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))

    def go(path, view="", ready="#view > div"):
        opened.add(address := Path(path).resolve().as_uri())
        page.goto("about:blank")
        page.goto(f"{address}#{view}")
        page.wait_for_selector(ready, state="attached")
        return page

    yield go
    page.close()
    assert (requests, errors) == (opened, [])


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """A report on 25 profiles, and its page."""
    documents, queries = random_corpus(0, questions=60)
    grid = {"weights.path": [0, 0.5, 2, 4, 8, 16], "weights.coverage": [0.1, 0.5, 2, 10]}
    report = evaluate(queries, {"base": Profile(), "g": {"grid": grid}}, documents=documents)
    return report, saved(report, tmp_path_factory.mktemp("page"))


def saved(report, folder):
    report.save(folder / "out")
    return folder / "out/report.html"


def fixed(*ids):
    return lambda text, k: list(ids)


def column(page, table, title):
    titles = page.locator(f"table.{table} thead th").all_inner_texts()
    cells = page.locator(f"table.{table} tbody tr > :nth-child({titles.index(title) + 1})")
    return cells.all_inner_texts()


def names(page, table):
    return page.locator(f"table.{table} tbody th a").all_inner_texts()


def numbers(texts):
    return [float(text.replace("−", "-") or 0) for text in texts]  # noqa: RUF001


def focused(page):
    return page.evaluate("document.activeElement.textContent")


def test_the_ranking_has_the_summarys_order_and_figures_and_can_be_sorted(sweep, visit):
    report, path = sweep
    summary, page = report.summary, visit(path)
    assert sum(map(int, re.findall(r"\d+", page.inner_text("h1")))) == 24
    assert summary["best"] in page.inner_text("#verdict")
    assert summary["best"] in page.title()
    assert {"base", summary["best_without_harm"]} < set(names(page, "ranking"))
    page.click("text=Show all 25 profiles")
    assert names(page, "ranking") == summary["ranking"]
    quality = {name: summary["profiles"][name]["quality"] for name in summary["ranking"]}
    ndcg = [own["ndcg@10"] for own in quality.values()]
    assert numbers(column(page, "ranking", "nDCG@10")) == pytest.approx(ndcg, abs=6e-4)
    assert "0.000" not in column(page, "ranking", "p")
    page.click("#ranking-by-recall")
    page.click("#ranking-by-recall")
    recalls = [quality[name]["recall@10"] for name in names(page, "ranking")]
    assert recalls == sorted(recalls)
    assert focused(page) == "recall@10"


def test_a_grid_is_plotted_against_each_of_its_settings(sweep, visit):
    report, path = sweep
    page = visit(path)
    assert page.locator("figcaption").all_inner_texts() == ["weights.coverage", "weights.path"]
    ndcg = {name: v["quality"]["ndcg@10"] for name, v in report.summary["profiles"].items()}
    said = page.locator("svg").last.get_attribute("aria-label")
    highest = {x: float(y) for y, x in re.findall(r"([\d.]+) at ([\d.]+)", said)}
    assert list(highest) == ["0", "0.5", "2", "4", "8", "16"]
    for x, y in highest.items():
        best = max(value for name, value in ndcg.items() if name.endswith(f"path={x}"))
        assert y == pytest.approx(best, abs=6e-4)


def test_a_cell_lists_every_question_that_was_lost_or_won(sweep, visit):
    report, path = sweep
    name, page = report.summary["ranking"][-1], visit(path)
    page.locator("table.map tbody tr").last.locator("a[href*='cluster%3Ac1']").click()
    rows = report.per_query.filter(profile=name, cluster="c1").sort("ndcg_delta")
    lost, won = (rows.filter(pl.col("ndcg_delta") * sign > 0) for sign in (-1, 1))
    assert page.inner_text("#show-won") == f"won ({len(won)})"
    assert set(names(page, "outcomes")) == set(lost["query"].str.strip_chars())
    shown = numbers(column(page, "outcomes", "change"))
    assert shown == pytest.approx(lost["ndcg_delta"].to_list(), abs=6e-4)
    assert name.rpartition("=")[2] in column(page, "settings", "this profile")


def test_a_questions_hits_are_those_of_a_search(sweep, visit):
    documents, queries = random_corpus(0, questions=60)
    profile = Profile(weights={"path": 8, "coverage": 0.5})
    index, query = Index.build(documents), queries[41]
    page = visit(sweep[1], f"view=question&query={query.label}&versus=g@coverage=0.5,path=8")
    rows = page.locator(".hits").last.locator("details").all()
    for row, hit in zip(rows, index.search(query.query, 10, profile), strict=True):
        row.locator("summary").click()
        side = row.locator("dd").nth(1)
        parts = re.findall(r"(?:score|edge|path|coverage)\s(\S?[\d.]+)", side.inner_text())
        assert numbers(parts) == pytest.approx(
            [hit.score, hit.edge, hit.path, hit.coverage], abs=0.011, rel=1e-3
        )
        assert row.locator("bdi").inner_text() == hit.title
        if len(hit.evidence) > 1:
            titles = [index.document(step.id).title for step in hit.evidence]
            assert row.locator(".path").last.locator(".node").all_inner_texts() == titles


def test_a_lost_answer_has_its_new_rank_its_passage_and_its_replacement(tmp_path, visit):
    ids = [f"d{n}" for n in range(40)]
    documents = [Document(id_, f"Title {id_}", f"The text of {id_} on rivers.") for id_ in ids]
    query = Query("q", "Which rivers?", relevant={"d0": 2, "d1": 1, "d39": 1, "gone": 1})
    moved = ["d30", *ids[2:15], "d1", *ids[15:25], "d0"]
    profiles = {"old": fixed(*ids[:30]), "new": fixed(*moved)}
    report = evaluate([query], profiles, documents=documents, top_k=20)
    page = visit(saved(report, tmp_path), "view=question&query=q")
    assert f"{-report.per_query['ndcg_delta'][1]:.3f}" in page.inner_text(".outcome")
    lost, fell = page.locator("#fell article").all_inner_texts()
    assert "grade 2" in lost and "rank 26, past the top 20" in lost and "text of d0" in lost
    assert "rank 15" in fell
    assert "The text of d30" in page.inner_text("#rose")
    assert page.locator("#rose mark").first.inner_text() == "rivers"
    never, unknown = page.locator("#unfound article").all_inner_texts()
    assert "Title d39" in never and "not in the top 30" in never and "text of d39" in never
    assert "not in the corpus" in unknown
    assert page.locator(".hits .badge.loss").all_inner_texts() == ["dropped, to 26"]


def test_judgments_give_grades_and_claim_no_rank_that_was_not_looked_for(tmp_path, visit):
    query, file = Query("q", "Which?", relevant={"a": 1}), tmp_path / "judgments.jsonl"
    grades = {"a": 0, "b": 2, "deep": 1}
    judged = {"key": query.key(), "by": "me", "kind": "person"}
    rows = (judged | {"document": id_, "grade": grade} for id_, grade in grades.items())
    write(file, "".join(json.dumps(row) + "\n" for row in rows))
    profiles = {"old": fixed("a", "b", "deep"), "new": fixed("b", "a", "deep")}
    report = evaluate([query], profiles, top_k=1, judgments=file)
    page = visit(saved(report, tmp_path), "view=question&query=q")
    assert "judged not relevant" in page.inner_text("#fell")
    assert "relevant, grade 2" in page.inner_text("#rose")
    assert page.locator("#unfound dd").all_inner_texts() == ["not in the top 1"] * 2


def test_a_path_marks_the_hit_and_not_its_namesakes(tmp_path, visit):
    documents = [
        Document("a", "Mercury", "A planet near the sun.", links=("b",)),
        Document("b", "Mercury", "A metal in thermometers."),
        *random_corpus(0)[0],
    ]
    query = Query("q", "planet near the sun, metal in thermometers")
    page = visit(
        saved(evaluate([query], {"base": {}}, documents=documents), tmp_path),
        "view=question&query=q",
    )
    page.click(".hits summary")
    page.wait_for_selector(".node")
    assert set(page.locator(".node").all_inner_texts()) == {"Mercury (a)", "Mercury (b)"}
    assert page.locator(".node[aria-current]").count() == 1


def test_a_question_is_found_by_a_word_and_the_view_can_be_sent(sweep, visit):
    report, path = sweep
    rows = report.per_query.filter(label="q57")
    text, page = rows["query"][0], visit(path)
    page.click("nav >> text=Questions")
    page.get_by_label("Find a question").press_sequentially(" ".join(text.upper().split()[:3]))
    page.get_by_role("link", name=text).click()
    page.click("#across")
    shown = dict(zip(names(page, "across"), column(page, "across", "nDCG@10"), strict=True))
    assert shown == {name: f"{ndcg:.3f}" for name, ndcg in rows["profile", "ndcg@10"].rows()}
    page.go_back()
    page.go_back()
    assert (names(page, "questions"), focused(page)) == ([text], text)
    page.go_forward()
    seen = page.inner_text("main")
    assert visit(path, page.url.partition("#")[2]).inner_text("main") == seen
    assert "no results for “other”" in visit(path, "view=profile&profile=other").inner_text("#view")


def test_the_keyboard_reaches_a_question_and_comes_back(sweep, visit):
    page = visit(sweep[1], "profiles=all&map=all")
    assert page.locator(":is(a, select, summary, [tabindex]):not([tabindex='-1'])").count() < 20
    while not page.evaluate("document.activeElement.closest('table.map') !== null"):
        page.keyboard.press("Tab")
    for key in "End", "ArrowUp", "ArrowRight", "ArrowRight":
        page.keyboard.press(key)
    cell = page.evaluate("document.activeElement.href")
    page.keyboard.press("Enter")
    assert page.url == cell
    assert focused(page).startswith(sweep[0].summary["ranking"][-2])
    page.go_back()
    assert page.evaluate("document.activeElement.href") == cell


@pytest.mark.parametrize(("scheme", "size"), [("light", None), ("dark", PHONE)])
def test_every_view_passes_axe(sweep, visit, scheme, size):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    worst = sweep[0].summary["ranking"][-1]
    lost = sweep[0].per_query.filter(profile=worst).sort("ndcg_delta")["label"][0]
    for view in "", "profile", "question", "questions", "guide":
        page = visit(sweep[1], f"view={view}&profile={worst}&query={lost}")
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size or page.viewport_size)
        assert [found["id"] for found in axe.run(page).response["violations"]] == [], view


def test_it_works_in_a_notebooks_frame(sweep, visit, tmp_path):
    page = visit(write(tmp_path / "notebook.html", sweep[0]._repr_html_()), ready="iframe")
    frame = page.frame_locator("iframe")
    frame.locator("table.ranking tbody a").last.click()
    frame.locator("table.outcomes tbody a").first.click()
    assert "nDCG@10 goes from" in frame.locator(".outcome").inner_text()
    frame.get_by_role("link", name="←").click()
    assert frame.locator("#show-lost").get_attribute("aria-current")


def test_users_text_stays_text_and_fits_a_phone(tmp_path, visit):
    name = "it's <b>$(long)&#" + "n" * 150
    documents = [Document(f"d{n}", f"서울은 {SCRIPT}", f"서울은 {SCRIPT} {n}") for n in range(3)]
    queries = [
        Query(f"-{SCRIPT}{n}", f"서울 (\\ {SCRIPT} x{n}", SCRIPT, (f"t{n % 50}",))
        for n in range(100)
    ]
    options = {"note": SCRIPT, "api_key": "hunter2"}
    mine = {"retriever": lambda _, **options: fixed("d0"), "options": options}
    path = saved(evaluate(queries, {"__proto__": {}, name: mine}, documents=documents), tmp_path)
    page = visit(path)
    page.set_viewport_size(PHONE)
    assert SCRIPT in page.inner_text("table.map thead")
    assert page.locator("table.map td").first.bounding_box()["x"] < PHONE["width"] / 2
    for link in "table.map td a", "table.outcomes tbody a", ".hits summary":
        page.locator(link).first.click()
        assert SCRIPT in page.inner_text("#view")
        assert "hunter2" not in page.inner_text("#view")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    command = shlex.split(page.inner_text("#view code"))
    assert command[:-1] == ["graphloop", "explain", "--profile", name, "--"]
    assert command[-1] in {query.label for query in queries}
    assert page.evaluate("window.ran") is None


def test_a_page_past_its_budgets_says_what_it_leaves_out(tmp_path, visit, monkeypatch):
    monkeypatch.setattr(page_hits, "MOST_HITS", 6)
    monkeypatch.setattr(page_hits, "MOST_SCORED_HITS", 0)
    monkeypatch.setattr(page_passages, "MOST_BYTES", 20)
    documents = [Document(id_, text=f"The text of {id_}") for id_ in "abcde"]
    profiles = {"old": fixed(*"abcde"), "new": fixed(*"edcba")}
    report = evaluate([Query("q", "?", relevant={"b": 1})], profiles, documents=documents, top_k=5)
    page = visit(saved(report, tmp_path), "view=question&query=q")
    assert "only the first 3 of the 5 hits" in page.inner_text("#both-lists")
    assert "dropped" not in page.inner_text("#both-lists")
    answer, other = page.locator("#fell article").all_inner_texts()
    assert "The text of b" in answer and "not in the top 3" in answer
    assert "Its passage was left out" in other


def test_runs_without_a_corpus_labels_or_results(tmp_path, visit):
    profiles = {"old": fixed("a", "b"), "none": fixed()}
    page = visit(saved(evaluate(["Why?", "How?"], profiles), tmp_path))
    assert column(page, "ranking", "same first hit") == ["100%", "0%"]
    page.click("table.ranking >> text=none")
    page.click("text=How?")
    assert "no labels" in page.inner_text(".outcome")
    assert "No results." in page.inner_text("#both-lists")


def test_a_workspace_shows_its_iterations_and_what_to_do_about_a_skip(workspace, visit):
    edit("params.yaml", "stale_after: 3", "stale_after: 1")
    edit("params.yaml", "sample_queries", "operational_queries")
    write("configs/it's bad.json", {"weights": {"coverage": 0, "edge": 0}})
    repro()
    graphloop("next")
    page = visit("reports/report.html")
    notice = page.locator(".notices li", has_text="it's bad").first
    assert "Skipped since iteration 2" in notice.inner_text()
    command = notice.locator("code").first.inner_text()
    assert "it's bad against default: HARD-FAIL" in graphloop(*shlex.split(command)[1:])
    for text in graphloop("status"), Path("reports/summary.txt").read_text(encoding="utf-8"):
        assert "it's bad: Skipped since iteration 2" in text
        assert f"      {command}\n" in text
    assert page.locator("#over-time g.series-baseline circle").count() == 2
    row = page.locator("#over-time tr", has_text="it's bad").locator("td").all_inner_texts()
    assert re.fullmatch(r"0\.\d+\nHARD-FAIL skipped HARD-FAILx1", " ".join(row))
