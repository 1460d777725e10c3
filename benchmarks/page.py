"""The size of report.html, and the time to write and to open it: `python -m benchmarks.page SETS`.

The corpus is all the English sets together, and each set's name is its questions' cluster.
"""

import random
import shutil
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

import typer
from msgspec.structs import replace
from playwright.sync_api import Browser, sync_playwright

from benchmarks.drift import random_profiles
from benchmarks.sets import read_sets
from benchmarks.timing import row, side_by_side
from graphrag import Document, Query, Report, evaluate
from graphrag.report.html import render_html


def mixed(folder: Path, count: int) -> tuple[list[Document], list[Query]]:
    documents, queries = [], []
    for name, own, asked, *_ in (found for found in read_sets(folder) if found.is_english):
        documents += [replace(document, id=f"{name}/{document.id}") for document in own]
        for query in asked:
            relevant = {f"{name}/{id_}": grade for id_, grade in query.relevant.items()}
            queries.append(Query(f"{name}/{query.label}", query.query, name, query.tags, relevant))
    return documents, random.Random(0).sample(queries, count)


def measure(title: str, report: Report, folder: Path, browser: Browser) -> None:
    report.save(folder)
    file, page = folder / "report.html", browser.new_page()

    def open_page() -> None:
        page.goto("about:blank")
        page.goto(file.as_uri())
        page.wait_for_selector("table.ranking")

    [writing] = side_by_side(lambda: render_html(report._shown), rounds=5, clock=time.process_time)
    [opening] = side_by_side(open_page, rounds=5)
    page.goto(f"{file.as_uri()}#view=question&query={quote(report.per_query['label'][0])}")
    kept = page.inner_text("#both-lists h2").split()[-1]
    row(title, kept, f"{file.stat().st_size / 1e6:.1f} MB", f"{writing:.2f} s", f"{opening:.2f} s")


def main(sets: Path, queries: int = 1_000) -> None:
    documents, asked = mixed(sets, queries)
    print(f"{len(documents):,} documents, {len(asked):,} queries")
    row("sweep", "ranks kept", "size", "processor time to write", "to open")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for profiles, top_k in (4, 10), (64, 10), (64, 100), (256, 10):
            weighted = random_profiles(profiles - 1, 0)
            report = evaluate(asked, weighted, documents=documents, top_k=top_k)
            folder = Path(scratch, f"{profiles}-{top_k}")
            measure(f"{profiles} profiles, top-k {top_k}", report, folder, browser)
        runs = {run.stem: run for run in sorted(Path(scratch, "64-100/runs").iterdir())[:32]}
        measure("32 run files, no corpus", evaluate(asked, runs), Path(scratch, "runs"), browser)


if __name__ == "__main__":
    typer.run(main)
