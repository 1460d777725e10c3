"""The client for language models, against a scripted endpoint."""

import socket
import threading

import pytest
from endpoint import Status

from graphrag.errors import InputError
from graphrag.labelling.llm import LLM, Prompt, estimate

KEY = "sk-test-0123456789abcdef"


def prompts(count):
    return [Prompt("Say it.", f"number {n}") for n in range(count)]


def texts(llm, count):
    return [text for _, text in sorted(llm.replies(prompts(count)))]


def test_calls_overlap_and_each_reply_is_that_of_its_prompt(endpoint):
    together = threading.Barrier(4, timeout=20)

    def script(call):
        if call.number:
            together.wait()
        return call.content.upper()

    endpoint.script = script
    llm = LLM("small", concurrency=4)
    assert texts(llm, 13) == [f"NUMBER {n}" for n in range(13)]
    assert endpoint.most_at_once == 4
    assert str(llm.usage) == "13 calls, 52 tokens in and 26 out"
    assert str(estimate(prompts(10), 3)) == "10 calls, about 40 tokens in and 30 out"


def test_nothing_is_sent_until_replies_are_read(endpoint):
    LLM("small").replies(prompts(3))
    assert list(LLM("small").replies([])) == endpoint.calls == []
    with pytest.raises(InputError, match="names no model"):
        LLM(" ")


@pytest.mark.parametrize(("status", "burst"), [(429, 80), (503, 5)])
def test_a_burst_of_refusals_is_waited_out(endpoint, status, burst):
    endpoint.script = lambda call: Status(status) if call.number < burst else "fine"
    llm = LLM("small")
    assert texts(llm, 5) == ["fine"] * 5
    assert (llm.usage.calls, llm.usage.failed) == (5, 0)


@pytest.mark.parametrize("bad", [Status(400, "too long"), Status(500), b"{}", b"<html>", b"[1]"])
def test_one_failing_call_costs_only_its_own_reply(endpoint, bad):
    endpoint.script = lambda call: bad if call.content == "number 0" else "fine"
    llm = LLM("small")
    assert texts(llm, 3) == [None, "fine", "fine"]
    assert "1 failed" in str(llm.usage)


def test_a_call_that_hangs_times_out(endpoint):
    over = threading.Event()
    endpoint.script = lambda call: str(call.content == "number 1" and over.wait(20))
    assert texts(LLM("small", timeout=0.5), 2) == ["False", None]
    over.set()


def test_a_setting_that_the_model_refuses_is_left_out(endpoint):
    refusal = Status(400, "Unsupported value: 'temperature' does not support 0")
    endpoint.script = lambda call: refusal if "temperature" in call.body else "fine"
    assert texts(LLM("reasoner"), 3) == ["fine"] * 3
    assert len(endpoint.calls) == 4


@pytest.mark.parametrize(
    ("answer", "message", "calls"),
    [
        (Status(401, f"Incorrect API key: {KEY[:12]}"), "refused the key", 1),
        (Status(404, f"no model for {KEY}"), 'does not serve the model "small"', 1),
        (Status(429, code="insufficient_quota"), "quota", 1),
        (Status(400, f"bad header {KEY}"), "keep failing .HTTP 400: bad header", 30),
    ],
)
def test_a_wrong_setup_is_one_error_without_the_key(endpoint, monkeypatch, answer, message, calls):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    endpoint.script = lambda call: answer
    with pytest.raises(InputError, match=message) as raised:
        texts(LLM("small"), 500)
    assert KEY[:12] not in str(raised.value)
    assert endpoint.calls[0].key == KEY
    assert len(endpoint.calls) <= calls


def test_replies_that_arrived_come_before_the_error(endpoint):
    endpoint.script = lambda call: "fine" if call.number < 5 else Status(401)
    arrived = []
    with pytest.raises(InputError, match="needs a key"):
        arrived.extend(LLM("small", concurrency=1).replies(prompts(9)))
    assert len(arrived) == 5


def test_a_dead_or_unnamed_endpoint_is_an_error(monkeypatch):
    with pytest.raises(InputError, match="no endpoint is named"):
        LLM("small")
    monkeypatch.setenv("OPENAI_BASE_URL", "localhost/v1")
    with pytest.raises(InputError, match="not a URL"):
        LLM("small")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://me:secret@{host}/v1")
        with pytest.raises(InputError, match=f"nothing answers at {host};"):
            texts(LLM("small"), 3)
