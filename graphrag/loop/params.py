"""params.yaml. The stages read it themselves, so no value of a user's passes through a shell."""

import json
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, field

from graphrag.errors import InputError
from graphrag.evaluation.verdicts import Gate
from graphrag.io import limits
from graphrag.io.files import convert, read_data

Count = Annotated[int, Meta(ge=1, le=10**9)]
PARAMS = Path("params.yaml")


class Exclusion(Struct, frozen=True, forbid_unknown_fields=True):
    enabled: bool = True
    retry_after: Count = 5
    always_keep: list[str] = []
    always_skip: list[str] = []


class Params(Struct, frozen=True):
    """Other keys at the top are left to the user's own stages."""

    dataset: str
    queries: str
    baseline: str
    profiles: str
    top_k: Count
    max_tokens: Count | None = None
    columns: dict[str, str] | None = None
    document_columns: dict[str, str] | None = None
    qrels: str | None = None
    judgments: str = "data/judgments.jsonl"
    namespace: str | None = None
    stale_after: Count = 3
    gate: Gate = field(default_factory=Gate)
    exclusion: Exclusion = field(default_factory=Exclusion)
    tag_prefix: str = "iter"
    scheduler: str | None = None

    def history_name(self) -> str:
        return self.namespace or posixpath.normpath(self.queries)


def read_params(path: Path = PARAMS) -> Params:
    data = read_data(path, limits.PROFILE_BYTES)
    params = convert(data, Params, path)
    for key in "always_keep", "always_skip", "retry_after":
        if key in data:
            raise InputError(f'{path}: "{key}" has no effect at the top; move it under "exclusion"')
    return params


def with_values(text: str, values: Mapping[str, object]) -> str:
    """The text of a params.yaml, comments and all, with other values for these top-level keys."""
    for key, value in values.items():
        is_plain = isinstance(value, str) and re.fullmatch(r"\w+/[\w./-]+", value)
        written = str(value) if is_plain else json.dumps(value, ensure_ascii=False)
        found = re.search(
            rf"""(?m)^{key}:[ \t]*("[^\n]*?"|'[^\n]*?'|\S[^\n]*?)(?= +#| *\r?$)""", text
        )
        if found is None:
            raise InputError(f'{PARAMS}: "{key}" is not on one line of its own; write it so')
        text = text[: found.start(1)] + written + text[found.end(1) :]
    return text
