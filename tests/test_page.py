"""report.html in real Chromium. Each test does one job as a reader would."""

import json
import random
import re
import shlex
import time
from pathlib import Path

import polars as pl
import pytest
from support import edit, graphloop, random_corpus, repro, write

from graphrag import Document, Index, Profile, Query, evaluate
from graphrag.profiles.chunks import chunk_key
from graphrag.report import page_hits, page_packing

SCRIPT = "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
PHONE = {"width": 360, "height": 700}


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


def run_file(path, ids):
    return write(path, "".join(f"q Q0 {id_} {n} {-n} run\n" for n, id_ in enumerate(ids, 1)))


def column(page, table, title):
    titles = page.locator(f"table.{table} thead th").all_inner_texts()
    cells = page.locator(f"table.{table} tbody tr > :nth-child({titles.index(title) + 1})")
    return cells.all_inner_texts()


def names(page, table):
    return page.locator(f"table.{table} tbody th a").all_inner_texts()


def numbers(texts):
    return [float(text.replace("−", "-") or 0) for text in texts]  # noqa: RUF001


def focused(page):
    return page.evaluate("document.activeElement.textContent.trim()")


def test_the_ranking_has_the_summarys_order_and_figures_and_can_be_sorted(sweep, visit):
    report, path = sweep
    summary, page = report.summary, visit(path)
    headline = page.inner_text("h1")
    assert headline in " ".join(repr(report).replace("`", "").split())
    assert headline in page.title().replace("`", "")
    assert "base" in names(page, "ranking")
    page.click("text=Show all 25 profiles")
    assert names(page, "ranking") == summary["ranking"]
    quality = {name: summary["profiles"][name]["quality"] for name in summary["ranking"]}
    ndcg = [own["ndcg@10"] for own in quality.values()]
    assert numbers(column(page, "ranking", "nDCG@10")) == pytest.approx(ndcg, abs=6e-4)
    assert "0.000" not in column(page, "ranking", "p")
    page.click("#ranking-by-tokens")
    page.click("#ranking-by-tokens")
    tokens = [summary["profiles"][name]["cost"]["tokens"] for name in names(page, "ranking")]
    assert tokens == sorted(tokens, reverse=True)
    assert focused(page) == "tokens"


def test_a_grid_is_plotted_against_each_of_its_settings(sweep, visit):
    report, path = sweep
    page = visit(path)
    grid = page.locator("#grid-0")
    assert grid.locator("figcaption").all_inner_texts() == ["weights.coverage", "weights.path"]
    ndcg = {name: v["quality"]["ndcg@10"] for name, v in report.summary["profiles"].items()}
    said = grid.locator("svg").last.get_attribute("aria-label")
    highest = {x: float(y) for y, x in re.findall(r"([\d.]+) at ([\d.]+)", said)}
    assert list(highest) == ["0", "0.5", "2", "4", "8", "16"]
    for x, y in highest.items():
        best = max(value for name, value in ndcg.items() if name.endswith(f"path={x}"))
        assert y == pytest.approx(best, abs=6e-4)
    plot = grid.locator("svg").last
    at_one = plot.locator("text", has_text=re.compile("^1$")).get_attribute("x")
    assert plot.locator(".ring circle").get_attribute("cx") == at_one
    assert ("No point scores above" in grid.inner_text()) == (ndcg["base"] == max(ndcg.values()))


def test_a_cell_lists_every_question_that_was_lost_or_won(sweep, visit):
    report, path = sweep
    name, page = report.summary["ranking"][-1], visit(path, "map=all")
    page.locator("table.map tbody tr").last.locator("a[href*='cluster%3Ac1']").click()
    rows = report.per_query.filter(profile=name, cluster="c1").sort("ndcg_delta")
    lost, won = (rows.filter(pl.col("ndcg_delta") * sign > 0) for sign in (-1, 1))
    assert page.inner_text("#show-won") == f"won ({len(won)})"
    assert set(names(page, "results")) == set(lost["query"].str.strip_chars())
    shown = numbers(column(page, "results", "change"))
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
            [hit.score, hit.edge, hit.path, hit.coverage], abs=0.016, rel=1e-3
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
    runs = {"old": ids[:30], "new": moved}
    profiles = {name: run_file(tmp_path / f"{name}.trec", own) for name, own in runs.items()}
    report = evaluate([query], profiles, documents=documents, top_k=20)
    page = visit(saved(report, tmp_path), "view=question&query=q")
    assert f"{-report.per_query['ndcg_delta'][1]:.3f}" in page.inner_text(".result")
    cause = page.inner_text("#cause")
    assert "Title d0: it goes from rank 1 to rank 26" in cause and "Title d30 is now ahead" in cause
    lost, fell = page.locator("#fell article").all_inner_texts()
    assert "grade 2" in lost and "rank 26, past the top 20" in lost and "text of d0" in lost
    assert "rank 15" in fell
    assert "The text of d30" in page.inner_text("#rose")
    assert page.locator("#rose blockquote b").first.inner_text() == "rivers"
    never, unknown = page.locator("#unfound article").all_inner_texts()
    assert "Title d39" in never and "not in the top 50" in never and "text of d39" in never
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
    assert "not relevant" in page.inner_text("#fell")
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
    assert page.locator(":is(a, select, summary, [tabindex]):not([tabindex='-1'])").count() < 30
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
    frame.locator("table.results tbody a").first.click()
    assert "nDCG@10 goes from" in frame.locator(".result").inner_text()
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
    for link in "table.map td a", "table.results tbody a", ".hits summary":
        page.locator(link).first.click()
        assert SCRIPT in page.inner_text("#view")
        assert "hunter2" not in page.inner_text("#view")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    command = shlex.split(page.inner_text("#view code"))
    assert command[:-1] == ["graphloop", "explain", "--profile", name, "--"]
    assert command[-1] in {query.label for query in queries}
    assert page.evaluate("window.ran") is None


def test_a_page_past_its_budget_says_what_it_leaves_out(tmp_path, visit, monkeypatch):
    monkeypatch.setattr(page_hits, "LAYER_HITS", 1)
    monkeypatch.setattr(page_hits, "LAYER_CHARACTERS", 1)
    monkeypatch.setattr(page_packing, "MOST_BYTES", 30_000)
    noise = [random.Random(n).randbytes(2_500).hex() for n in range(10)]
    documents = [Document(f"d{n}", noise[n][:2_400], f"Text {n}") for n in range(10)]

    def chunks(*numbers):
        return lambda text, k: [{"id": f"d{n}", "text": f"Chunk {n} {noise[n]}"} for n in numbers]

    profiles = {"old": chunks(0, 1, 2, 3, 4), "new": chunks(5, 6, 7, 8, 1)}
    report = evaluate([Query("q", "?", relevant={"d1": 1})], profiles, documents=documents, top_k=5)
    page = visit(saved(report, tmp_path), "view=question&query=q")
    assert "only the first 2 of the 5 hits" in page.inner_text("#both-lists")
    assert "dropped" not in page.inner_text("#both-lists")
    answer = page.locator("#fell article").first.inner_text()
    assert "Chunk 1" in answer and "not in the top 2" in answer
    assert "Its text was left out" in page.inner_text("#rose")


CODE = "🙂 Retry so:\n\nfor attempt in range(3):\n    if send():\n        break\nThen give up."
QUOTE = "Refunds take five days to arrive."


def test_a_question_shows_the_chunks_as_returned_with_the_evidence_marked(tmp_path, visit):
    text = f"{CODE}\n\nAsk support. {QUOTE} Keep the receipt."
    documents = [Document("faq", "FAQ", text, metadata={"product": "billing"})]
    asked = {"label": "q", "query": "And refunds?", "evidence": [QUOTE, "if send():"], "count": 14}
    asked |= {"where": {"product": "billing"}, "history": ["How do I pay?"]}

    def chunks(*texts):
        return lambda text, k: [{"id": "faq", "text": own} for own in texts]

    restyled = "Ask  support. Refunds take **five** days to arrive. Keep"
    profiles = {"old": chunks(CODE, restyled), "new": chunks("Ask support. Refunds take", CODE)}
    report = evaluate([asked], profiles, documents=documents)
    page = visit(saved(report, tmp_path), "view=question&query=q")
    old, new = page.locator(".hits").all()
    assert old.locator("blockquote").all_inner_texts() == [CODE.replace("\n\n", "\n"), restyled]
    assert old.locator("mark").all_inner_texts() == [
        "if send():",
        QUOTE.replace("five", "**five**"),
    ]
    assert new.locator("mark").all_inner_texts() == ["Refunds take", "if send():"]
    found = f"{len('Refunds take') / len(QUOTE):.0%}"
    assert column(page, "quotes", "profile") == [f"{found}\nat rank 1", "100%\nat rank 2"]
    assert f"FAQ: a quote in it goes from 100% to {found}" in page.inner_text("#cause")
    for fact in "How do I pay?", "product is billing", "asked 14 times":
        assert fact in page.inner_text("#view")


def test_a_whole_document_shows_only_what_is_left_of_it_within_max_tokens(tmp_path, visit):
    documents = [Document("a", text="Short start. " + "Filler here. " * 900 + "Zebras run.")]
    for max_tokens, is_shown in (None, True), (3, False):
        report = evaluate(["zebras"], {"f": fixed("a")}, documents=documents, max_tokens=max_tokens)
        label = report.per_query["label"][0]
        page = visit(saved(report, tmp_path), f"view=question&query={label}")
        page.click(".hits summary")
        assert ("Zebras run." in page.inner_text("blockquote")) == is_shown
        assert ("the whole document" in page.inner_text(".hits")) == is_shown
    assert page.inner_text("blockquote") == "Short start."


def test_a_loss_names_the_document_that_was_lost(tmp_path, visit):
    """It is not at the first rank that differs, nor an answer whose alternative stands in."""
    relevant = {"lost": 1, "one": 1, "other": 1}
    query = Query("q", "Which?", relevant=relevant, alternatives=(("one", "other"),))
    profiles = {"old": fixed("x", "one", "lost"), "new": fixed("y", "other", "z")}
    page = visit(saved(evaluate([query], profiles), tmp_path), "view=profile&profile=new")
    assert column(page, "results", "reason") == ["lost\nit had rank 3, and is not in the top 10"]


def test_quality_is_plotted_against_cost_and_at_each_k(tmp_path, visit):
    queries = [Query(f"q{n}", f"{n}", relevant={f"d{n}": 1}) for n in range(30)]

    def finding(rank, tokens, seconds=0):
        def search(text, k):
            time.sleep(seconds)
            ids = ["x", "y"]
            ids.insert(rank - 1, f"d{text}")
            return [{"id": id_, "text": "word" * (tokens // 3)} for id_ in ids]

        return search

    profiles = {"base": finding(2, 300), "cheap": finding(3, 30), "wasteful": finding(2, 600)}
    report = evaluate(queries, profiles | {"good": finding(1, 900, 0.002)}, top_k=3)
    page = visit(saved(report, tmp_path))
    assert page.locator("#against-tokens li a").all_inner_texts() == ["cheap", "base", "good"]
    assert page.locator("#against-tokens .ring").text_content().startswith("base: 0.631 at 300")
    assert page.locator("#against-latency li a").last.inner_text() == "good"
    page.click("#each-k summary")
    at_each_k = ["0.000 · 0.000 · 100", "1.000 · 0.631 · 200", "1.000 · 0.631 · 300"]
    assert column(page, "depths", "base (baseline)") == at_each_k
    assert page.locator("table.ranking .badge.gain").count() == 1


def test_nothing_unproven_is_green_or_harmless_and_nothing_unjudged_fails(tmp_path, visit):
    """A significant gain in one cluster, and no labels at all in the other."""
    queries = [Query(f"a{n}", f"a{n}", "known", relevant={"good": 1}) for n in range(30)]
    queries += [Query(f"b{n}", f"b{n}", "unknown") for n in range(30)]
    report = evaluate(queries, {"old": fixed("bad", "good"), "new": fixed("good", "other")})
    page = visit(saved(report, tmp_path))
    assert report.summary["profiles"]["new"]["versus_baseline"]["interval"][0] > 0
    assert page.locator("#ranking .gain, #view :is(.loss, .WARN, .HARD-FAIL)").count() == 0
    assert column(page, "ranking", "outcome")[0].startswith("open")
    assert column(page, "ranking", "harm")[0] == "not known"
    assert "promote" not in page.inner_text("main")


def test_a_sample_of_judgments_names_its_judges_and_the_gaps(tmp_path, visit):
    queries = [Query(f"q{n}", f"Topic {n}?", "ab"[n % 2], count=1 + n) for n in range(12)]

    def chunks(*texts):
        return lambda text, k: [{"id": own[0], "text": own} for own in texts]

    def line(query, text, grade, by, kind):
        judged = {"key": query.key(), "document": text[0], "chunk": chunk_key(text)}
        return json.dumps(judged | {"grade": grade, "by": by, "kind": kind}) + "\n"

    texts = "a one", "a two", "b one"
    lines = [line(query, text, 0, "smol", "model") for query in queries[:4] for text in texts]
    lines += [line(queries[4], "b one", 0, "smol", "model")]
    lines += [line(queries[4], "b one", 1, SCRIPT, "person")]
    file = write(tmp_path / "judgments.jsonl", "".join(lines))
    profiles = {"old": chunks(*texts[:2]), "new": chunks(texts[2], texts[0])}
    report = evaluate(queries, profiles, judgments=file)
    page = visit(saved(report, tmp_path))
    assert names(page, "gaps") == ["Topic 3?", "Topic 1?", "Topic 2?", "Topic 0?"]
    assert "b (2 questions, asked 6 times)" in page.inner_text("#gaps")
    to_go = report.summary["profiles"]["new"]["judgments_to_go"]
    assert f"open\nabout {to_go} to judge" in column(page, "ranking", "outcome")
    page.click("table.gaps tbody a")
    assert "Every hit was judged not relevant" in page.inner_text(".result")
    page = visit(tmp_path / "out/report.html", "view=question&query=q4")
    first, second = page.locator(".hits").last.locator("summary").all_inner_texts()
    assert f"relevant · {SCRIPT}" in first and "not relevant · smol (model)" in first
    assert "unjudged" in second
    page = visit(tmp_path / "out/report.html", "view=profile&profile=new")
    assert (page.inner_text("#show-lost"), names(page, "results")) == ("lost (0)", ["Topic 4?"])
    [reason] = column(page, "results", "reason")
    assert reason == "b\na relevant chunk was not in the top 10, and has rank 1"


def test_a_cell_and_its_view_agree_and_a_cluster_has_its_own_reason(tmp_path, visit):
    queries = [Query(f"a{n}", f"a{n}", "a") for n in range(9)]
    queries += [Query(f"b{n}", f"b{n}", "b", relevant={"x": 1} if n > 4 else {}) for n in range(8)]

    def new(text, k):
        return ["z", "y"] if text[0] == "a" or text in ("b0", "b1") else ["x", "z"]

    page = visit(saved(evaluate(queries, {"old": fixed("x", "y"), "new": new}), tmp_path))
    cell = page.locator("table.map a[href*='cluster%3Ab']")
    assert cell.inner_text().startswith("60% · 0%")
    cell.click()
    assert "60% keep the first hit, and 0% the first three" in page.inner_text("#account")
    assert "here is rank-shift" in page.inner_text("#account")


@pytest.mark.parametrize("width", [1024, PHONE["width"]])
def test_a_narrow_screen_keeps_the_columns_and_the_readers_place(sweep, visit, width):
    def is_in_sight(selector):
        return 0 <= page.locator(selector).first.bounding_box()["y"] < 400

    page = visit(sweep[1])
    page.set_viewport_size({"width": width, "height": 400})
    assert page.locator("td.harm:not(:empty)").first.is_visible()
    before = names(page, "ranking")
    page.click("#profiles")
    assert focused(page) == next(name for name in names(page, "ranking") if name not in before)
    assert is_in_sight(":focus")
    page.locator("td.tile").first.click(position={"x": 3, "y": 3})
    assert "view=profile" in page.url

    page.click("nav >> text=Questions")
    assert page.locator("td[data-title='best of any']").first.is_visible()
    page.click("#page-next")
    assert focused(page) == names(page, "questions")[0] and is_in_sight(":focus")
    last = page.locator("table.questions tbody a").last
    last.scroll_into_view_if_needed()
    place = last.inner_text(), page.evaluate("scrollY")
    for go_back in page.go_back, page.get_by_role("link", name="←").click:
        last.click()
        go_back()
        assert (focused(page), page.evaluate("scrollY")) == place
    last.click()
    page.click("#next-question")
    title = page.inner_text("#view h1")
    page.get_by_role("link", name="←").click()
    assert focused(page) == title == names(page, "questions")[0]


def test_a_search_ignores_the_curl_of_an_apostrophe(tmp_path, visit):
    asked = ["I\u2019m lost", "I'm late", "I am here"]
    page = visit(saved(evaluate(asked, {"f": fixed("a")}), tmp_path), "view=questions")
    for typed in "i'm", "i\u2019m":
        page.get_by_label("Find a question").fill(typed)
        assert names(page, "questions") == asked[:2]


def test_runs_without_a_corpus_labels_or_results(tmp_path, visit):
    profiles = {"old": fixed("a", "b"), "none": fixed()}
    page = visit(saved(evaluate(["Why?", "How?"], profiles), tmp_path))
    assert column(page, "ranking", "same first hit") == ["100%", "0%"]
    page.click("table.ranking >> text=none")
    page.click("text=How?")
    assert "lack of labels" in page.inner_text(".result")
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
