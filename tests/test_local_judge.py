"""`label --llm` against a real server, `transformers serve`, with a real and very small model."""

import json
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from support import graphloop, load, refused, write

pytestmark = pytest.mark.models
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
START_SECONDS = 300


@pytest.fixture
def server(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    command = ["transformers", "serve", "--host", host, "--port", str(port), "--dtype", "float32"]
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://{host}:{port}/v1")
    monkeypatch.setenv("no_proxy", f"{host},{os.environ.get('no_proxy', '')}")
    with subprocess.Popen(command) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_listening(host, port):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.2)
            yield
        finally:
            process.terminate()


def is_listening(*address):
    with suppress(OSError), socket.create_connection(address):
        return True
    return False


def held_to_a_digit(folder):
    """The model is too small to follow the prompt, so this copy can say only one of 0 to 3."""
    from huggingface_hub import snapshot_download

    files = snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    shutil.copytree(files, folder, copy_function=os.symlink)
    path, vocabulary = folder / "generation_config.json", load(folder / "vocab.json")
    settings, digits = load(path), [vocabulary[digit] for digit in "0123"]
    bias = [[[digit], 100.0] for digit in digits]
    bias += [[[digit, settings["eos_token_id"]], 1000.0] for digit in digits]
    path.unlink()
    write(path, settings | {"sequence_bias": bias})
    return folder


def test_a_real_server_gives_grades_and_counts_and_its_chatter_is_no_grade(
    unlabelled, server, tmp_path
):
    log, model = Path("data/judgments.jsonl"), held_to_a_digit(tmp_path / "digits")
    said = graphloop("label", "--llm", model, "--budget", 4, "--concurrency", 2)
    [before] = re.findall(r"budget: 4 calls, about ([\d,]+) tokens in", said)
    [after] = re.findall(r"Used 4 calls, ([\d,]+) tokens in", said)
    assert int(before.replace(",", "")) == pytest.approx(int(after.replace(",", "")), rel=0.4)
    grades = [json.loads(line)["grade"] for line in log.read_text().splitlines()]
    assert (len(grades), set(grades) <= {0, 1, 2, 3}) == (4, True)

    saved = log.read_bytes()
    assert "gave no grade in 1 answer" in refused("label", "--llm", MODEL, "--budget", 1)
    assert log.read_bytes() == saved
