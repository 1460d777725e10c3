"""The one client for language models: many chat calls at once, to an OpenAI-compatible endpoint."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from graphrag.errors import InputError, counted, printable
from graphrag.model import CHARACTERS_PER_TOKEN
from graphrag.parallel import EventLoop, with_progress

if TYPE_CHECKING:
    from openai import APIStatusError, AsyncOpenAI

CONCURRENCY = 16
TIMEOUT_SECONDS = 120.0
_TIMEOUTS_FOR_A_CALL = 3  # the time that one call may take, with all of its retries and waits
_RETRIES = 6  # about 20 seconds of the library's backoff, unless the endpoint sends Retry-After
_FAILURES_IN_A_ROW = 8
_SETTINGS = {"temperature": 0, "max_completion_tokens": 4096}  # with room for a model to reason
_DEFAULT_URL = "https://api.openai.com/v1"
_MESSAGE_CHARACTERS = 200


class Prompt(NamedTuple):
    instructions: str
    """The system message."""
    content: str
    """The user message, which is where questions and passages belong."""


class Reply(NamedTuple):
    number: int
    """The position of its prompt."""
    text: str | None
    """None if the call failed, so that it is worth making again another time."""


@dataclass
class Usage:
    """Calls and tokens. Where an endpoint reports no tokens, they are estimated from the texts."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    is_estimate: bool = False
    failed: int = 0
    last_failure: str = ""

    def __str__(self) -> str:
        text = (
            f"{counted(self.calls, 'call')}, {'about ' * self.is_estimate}"
            f"{self.input_tokens:,} tokens in and {self.output_tokens:,} out"
        )
        return f"{text}; {self.failed:,} failed ({self.last_failure})" if self.failed else text


def estimate(prompts: Sequence[Prompt], reply_tokens: int) -> Usage:
    """What these calls will take, if each reply has about `reply_tokens`."""
    tokens = sum(_tokens(*prompt) for prompt in prompts)
    return Usage(len(prompts), tokens, reply_tokens * len(prompts), is_estimate=True)


def _tokens(*texts: str) -> int:
    return -(-sum(map(len, texts)) // CHARACTERS_PER_TOKEN)


class LLM:
    """A model at `OPENAI_BASE_URL`, with `OPENAI_API_KEY` if that needs one.

    Nothing is sent until `replies` is read. `usage` adds up over all calls.
    """

    def __init__(
        self, model: str, concurrency: int = CONCURRENCY, timeout: float = TIMEOUT_SECONDS
    ) -> None:
        if not model.strip():
            raise InputError("--llm names no model; give the name that your endpoint knows it by")
        if concurrency < 1:
            raise InputError(f"--concurrency is {concurrency}; give 1 or more")
        self.model, self.usage = model.strip(), Usage()
        self.concurrency, self._timeout = concurrency, timeout
        self._url, self._key = _endpoint()
        self.host = urlsplit(self._url).netloc.rpartition("@")[2]
        """Where the texts go, without any password that the URL holds."""
        self._settings: dict[str, Any] = dict(_SETTINGS)
        self._has_answered = False
        self._failures_in_a_row = 0

    def ask_for_json(self, schema: dict[str, Any]) -> None:
        """Have the endpoint hold its replies to a JSON Schema, if it can."""
        wanted = {"name": "reply", "strict": True, "schema": schema}
        self._settings["response_format"] = {"type": "json_schema", "json_schema": wanted}

    def replies(self, prompts: Sequence[Prompt], label: str | None = None) -> Iterator[Reply]:
        """A reply to each prompt as it comes, in no fixed order. `label` names the progress bar.

        Rate limits are waited out. A call that keeps failing gives a reply with no text. A refused
        key, an unknown model, a dead endpoint or a series of failures is an `InputError`, which
        comes after the replies that did arrive.
        """
        return with_progress(self._replies(prompts), len(prompts), label)

    def _replies(self, prompts: Sequence[Prompt]) -> Iterator[Reply]:
        if not prompts:
            return
        from openai import AsyncOpenAI

        client = AsyncOpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            timeout=self._timeout,
            max_retries=_RETRIES,
        )

        async def reply(number: int) -> Reply:
            return Reply(number, await self._text(client, prompts[number]))

        with EventLoop() as loop:
            try:
                # The first call goes alone, so that a wrong setting costs one call and no wait.
                alone = 0 if self._has_answered else 1
                yield from loop.as_completed(reply, range(alone), 1)
                yield from loop.as_completed(reply, range(alone, len(prompts)), self.concurrency)
            finally:
                loop.result(client.close())
        if self._failures_in_a_row and self.usage.failed == self.usage.calls:
            raise self._keeps_failing()

    async def _text(self, client: "AsyncOpenAI", prompt: Prompt) -> str | None:
        import asyncio

        from openai import APIConnectionError, APIStatusError, APITimeoutError

        try:
            async with asyncio.timeout(self._timeout * _TIMEOUTS_FOR_A_CALL):
                completion = await self._completion(client, prompt)
            text = completion.choices[0].message.content or ""
            if not isinstance(text, str):
                raise TypeError
        except (TimeoutError, APITimeoutError):
            self._count_failure("no answer in time")
        except APIConnectionError:
            if not self._has_answered:
                raise InputError(
                    f"nothing answers at {self.host}; start the server, or correct OPENAI_BASE_URL"
                ) from None
            self._count_failure("the connection was lost")
        except APIStatusError as error:
            self._count_failure(self._described(error))
        except (AttributeError, LookupError, TypeError, ValueError):  # the library checks no reply
            self._count_failure("the answer is not a chat completion")
        else:
            self._count_success(prompt, text, completion.usage)
            return text
        return None

    async def _completion(self, client: "AsyncOpenAI", prompt: Prompt) -> Any:
        """The library retries with backoff. This goes on where more is known to help."""
        from openai import APIStatusError, RateLimitError

        messages: list[Any] = [
            {"role": "system", "content": prompt.instructions},
            {"role": "user", "content": prompt.content},
        ]
        while True:
            is_first, settings = not self._has_answered, dict(self._settings)
            caller = client.with_options(max_retries=0) if is_first else client
            try:
                completion = await caller.chat.completions.create(
                    model=self.model, messages=messages, **settings
                )
            except APIStatusError as error:
                self._has_answered = True
                self._refuse_wrong_setup(error)
                # Reasoning models take no temperature, and older servers no schema.
                said = error.message.replace("json_schema", "response_format")
                unsupported = [name for name in settings if name in said]
                for name in unsupported:
                    self._settings.pop(name, None)
                if not (unsupported or is_first or isinstance(error, RateLimitError)):
                    raise
            else:
                self._has_answered = True
                return completion

    def _refuse_wrong_setup(self, error: "APIStatusError") -> None:
        """Raise an `InputError` for what no other call would escape."""
        if error.status_code == 401:  # its message may quote the key
            problem = "refused the key" if self._key else "needs a key"
            raise InputError(f"{self.host} {problem}; set OPENAI_API_KEY to a valid one") from None
        if error.status_code in (403, 404) or error.code == "model_not_found":
            raise InputError(
                f'{self.host} does not serve the model "{self.model}" ({self._described(error)}); '
                "check the name, and that OPENAI_BASE_URL has the API's path, such as /v1"
            ) from None
        if error.code == "insufficient_quota":
            raise InputError(f"the quota at {self.host} is used up; add to it") from None

    def _described(self, error: "APIStatusError") -> str:
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        return f"HTTP {error.status_code}: {self.quoted(str(body or ''))}".strip(": ")

    def quoted(self, said: str) -> str:
        """What the endpoint said, fit for a message: one short line, with no secret in it."""
        said = " ".join(said.split())
        for secret in filter(None, (self._key, urlsplit(self._url).password)):
            said = said.replace(secret, "***")
        return printable(said[:_MESSAGE_CHARACTERS])

    def _count_success(self, prompt: Prompt, text: str, reported: Any) -> None:
        used_in = getattr(reported, "prompt_tokens", None)
        used_out = getattr(reported, "completion_tokens", None)
        if not (isinstance(used_in, int) and isinstance(used_out, int) and used_in):
            used_in, used_out, self.usage.is_estimate = _tokens(*prompt), _tokens(text), True
        self.usage.calls += 1
        self.usage.input_tokens += used_in
        self.usage.output_tokens += used_out
        self._failures_in_a_row = 0

    def _count_failure(self, reason: str) -> None:
        self.usage.calls += 1
        self.usage.failed += 1
        self.usage.last_failure = reason
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= _FAILURES_IN_A_ROW:
            raise self._keeps_failing() from None

    def _keeps_failing(self) -> InputError:
        return InputError(
            f'calls to "{self.model}" at {self.host} keep failing ({self.usage.last_failure}); '
            "check the server and the model's name, or lower --concurrency"
        )


def _endpoint() -> tuple[str, str]:
    """The URL and the key, which may be empty."""
    url, key = (os.environ.get(name, "").strip() for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"))
    if not url and not key:
        raise InputError(
            "no endpoint is named; set OPENAI_API_KEY, or OPENAI_BASE_URL for another server, "
            "such as http://localhost:8080/v1"
        )
    if not (key.isascii() and key.isprintable()):
        raise InputError("OPENAI_API_KEY has a character that no key has; copy it again")
    try:
        parts = urlsplit(url or _DEFAULT_URL)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError("OPENAI_BASE_URL is not a URL; write it like http://localhost:8080/v1")
    return url or _DEFAULT_URL, key
