"""A scripted OpenAI-compatible endpoint on loopback. Tests get it as the `endpoint` fixture."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    number: int
    """From 0, in order of arrival."""
    instructions: str
    content: str
    body: dict
    key: str


class Status(NamedTuple):
    """An error, in OpenAI's form. It asks for so short a wait that retries take no time."""

    status: int
    message: str = "scripted"
    code: str | None = None
    retry_after_ms: int = 1


class Endpoint(ThreadingHTTPServer):
    """Set `script` to a function from a `Call` to a reply's text, a `Status`, or a body's bytes.

    `calls` has what was asked, and `most_at_once` how many calls overlapped. Each takes `delay`.
    """

    request_queue_size = 256

    def __init__(self, script=lambda call: "", delay=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.delay = script, delay
        self.calls, self.at_once, self.most_at_once = [], 0, 0
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, body, key):
        said = {message["role"]: message["content"] for message in body["messages"]}
        with self.lock:
            call = Call(len(self.calls), said.get("system", ""), said["user"], body, key)
            self.calls.append(call)
            self.at_once += 1
            self.most_at_once = max(self.most_at_once, self.at_once)
        time.sleep(self.delay)
        try:
            return self.script(call)
        finally:
            with self.lock:
                self.at_once -= 1


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # the client gave up on the call
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers.get("Authorization", "").removeprefix("Bearer ")
        is_chat = self.path == "/v1/chat/completions"
        answer = self.server.answer(body, key) if is_chat else Status(404, "no such path")
        if isinstance(answer, Status):
            self.send_response(answer.status)
            self.send_header("Retry-After-Ms", str(answer.retry_after_ms))
            sent = json.dumps({"error": {"message": answer.message, "code": answer.code}}).encode()
        else:
            self.send_response(200)
            sent = answer if isinstance(answer, bytes) else _completion(body, answer)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(sent)))
        self.end_headers()
        self.wfile.write(sent)

    def log_message(self, *_):
        pass


def _completion(body, text):
    """Its usage counts a word as a token."""
    asked = sum(len(message["content"].split()) for message in body["messages"])
    choice = {"index": 0, "message": {"role": "assistant", "content": text}}
    completion = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
        "choices": [choice | {"finish_reason": "stop"}],
        "usage": {"prompt_tokens": asked, "completion_tokens": len(text.split())},
    }
    return json.dumps(completion).encode()
