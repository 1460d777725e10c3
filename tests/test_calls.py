"""Calling a user's function: async or plain, many at once, with a timeout, and after a failure."""

import asyncio
import sqlite3
import threading
import time
from pathlib import Path

import pytest
from support import contents, hits, load, write

from graphrag import InputError, evaluate

pytestmark = pytest.mark.usefixtures("here")
QUESTIONS = [f"question {n}" for n in range(12)]


def test_async_functions_share_one_loop_in_the_thread_that_built_them():
    async def build(documents):
        database, loop = sqlite3.connect(":memory:"), asyncio.get_running_loop()

        async def search(text, k):
            assert asyncio.get_running_loop() is loop
            return [id_ for (id_,) in database.execute("select ?", [text])]

        return search

    async def streamed(text, k):
        yield text

    profiles = {f"c{n}": {"retriever": build, "concurrency": n} for n in (1, 4)}
    profiles |= {
        "streamed": streamed,
        "own loop": lambda text, k: asyncio.run(asyncio.sleep(0, [text])),
    }
    report = evaluate(QUESTIONS, profiles)
    assert report.per_query["hits"].to_list() == [[text] for text in QUESTIONS] * 4


def test_it_works_inside_a_running_loop_as_in_a_notebook():
    async def search(text, k):
        return ["a"]

    async def cell():
        return evaluate(QUESTIONS, {"mine": {"retriever": lambda d: search, "concurrency": 3}})

    assert hits(asyncio.run(cell())) == {"mine": ["a"]}


@pytest.mark.parametrize("is_async", [False, True])
def test_concurrency_keeps_that_many_calls_in_flight(is_async):
    """No call can end until four have begun."""
    threads, tasks, active, most = threading.Barrier(4, timeout=30), asyncio.Barrier(4), set(), []

    def plain(text, k):
        active.add(text)
        threads.wait()
        most.append(len(active))
        active.remove(text)
        return [text]

    async def awaited(text, k):
        active.add(text)
        await tasks.wait()
        most.append(len(active))
        active.remove(text)
        return [text]

    profile = {
        "retriever": lambda d: awaited if is_async else plain,
        "concurrency": 4,
        "timeout": 30,
    }
    report = evaluate(QUESTIONS, {"mine": profile})
    assert report.per_query["hits"].to_list() == [[text] for text in QUESTIONS]
    assert max(most) == 4


@pytest.mark.parametrize("is_async", [False, True])
def test_a_call_that_hangs_is_an_error_and_no_verdict(is_async):
    never = threading.Event()

    async def awaited(text, k):
        await asyncio.Event().wait()

    search = awaited if is_async else lambda text, k: never.wait()
    with pytest.raises(InputError, match=r"query q1 .*no answer within 0.05 seconds"):
        evaluate(QUESTIONS, {"mine": {"retriever": lambda d: search, "timeout": 0.05}})
    never.set()


FLAKY = """
import os
def build(documents):
    def search(text, k):
        if text == "question 9" and os.path.exists("down"):
            raise TimeoutError("the service is down")
        with open("calls", "a") as calls:
            calls.write(text + "\\n")
        return [text]
    return search
"""


@pytest.mark.parametrize("concurrency", [1, 3])
def test_a_failure_keeps_what_was_already_fetched(concurrency):
    write("mine.py", FLAKY)
    profile = write("mine.json", {"retriever": "mine.py:build", "concurrency": concurrency})
    write("down", "")
    with pytest.raises(InputError, match=r"(?s)query q10 .*the service is down"):
        evaluate(QUESTIONS, {"mine": profile}, checkpoints="out")
    Path("down").unlink()
    report = evaluate(QUESTIONS, {"mine": profile}, checkpoints="out")
    assert report.per_query["hits"].to_list() == [[text] for text in QUESTIONS]
    assert len(Path("calls").read_text().splitlines()) < len(QUESTIONS) + concurrency


def test_latency_is_reported_apart_and_can_fail_a_profile():
    def slow(text, k):
        time.sleep(0.002)
        return ["a"]

    for folder in "a", "b":
        report = evaluate(QUESTIONS, {"slow": slow}, gate={"max_p95_ms": 1})
        report.save(folder)
    assert load("b/timing.json") == report.timing
    assert report.timing["slow"]["p95_ms"] >= report.timing["slow"]["p50_ms"] >= 2
    assert (report.status, report.summary["profiles"]["slow"]["gate"]) == ("HARD-FAIL", "latency")
    first, second = contents("a"), contents("b")
    assert {name for name in first if first[name] != second[name]} <= {"timing.json", "report.html"}
