"""Text, JSON and YAML, with errors that give the place. Scalars keep their spelling."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TextIO, TypeVar

import msgspec

from graphrag.errors import InputError
from graphrag.formats import limits

Kind = TypeVar("Kind")
YAML_SUFFIXES = (".yaml", ".yml")


def _without_repeats(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f'the key "{key}" is there twice')
    return values


# The label 1.10 is not 1.1, and NaN is how pandas writes an empty cell.
_JSON = json.JSONDecoder(
    parse_float=str, parse_constant=lambda _: None, object_pairs_hook=_without_repeats
)


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    """Every kind of line end becomes `\\n`."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text (it has the byte {error.object[error.start]:#x}); "
            "save it as UTF-8"
        ) from error


def read_lines(path: Path) -> Iterator[str]:
    with _opened(path) as file:
        yield from file


def read_text(path: Path, most_bytes: int) -> str:
    limits.check_file(path, most_bytes)
    with _opened(path) as file:
        return file.read()


def read_data(path: Path, most_bytes: int) -> Any:
    """A JSON or a YAML file, by its suffix."""
    if path.suffix.lower() in YAML_SUFFIXES:
        return parse_yaml(read_text(path, min(most_bytes, limits.YAML_BYTES)), str(path))
    return parse_json(read_text(path, most_bytes), str(path))


def parse_json(text: str, place: str) -> Any:
    try:
        return _JSON.decode(text)
    except RecursionError:
        raise InputError(f"{place}: nested too deeply; flatten it") from None
    except json.JSONDecodeError as error:
        line = f", line {error.lineno}" if "\n" in text.strip() else ""
        problem = error.msg.removesuffix(" at").lower()
        raise InputError(
            f"{place}{line}: not valid JSON ({problem} at column {error.colno}, "
            f"near {text[max(error.pos - 12, 0) : error.pos + 12].strip()!r}); correct it"
        ) from error
    except ValueError as error:
        raise InputError(f"{place}: {error}; correct it") from error


def parse_yaml(text: str, place: str) -> Any:
    """Every scalar but null is text, so `no` and `1.10` stay as they were typed."""
    import yaml

    try:
        _check_yaml_size(yaml.parse(text, _text_loader()), place)
        return yaml.load(text, _text_loader())
    except (yaml.YAMLError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{place}{line}: not valid YAML ({problem}); correct it") from error


def convert(value: Any, kind: type[Kind], place: object, remedy: str = "correct it") -> Kind:
    """Check parsed data against a type. Text becomes a number or a boolean where one is due."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        problem = (
            str(error).replace("`$.", "`").replace("Object contains unknown field", "unknown key")
        )
        raise InputError(f"{place}: {problem}; {remedy}") from error


def write_json(path: Path, value: object) -> None:
    write_text(path, msgspec.json.format(msgspec.json.encode(value)).decode() + "\n")


def replace_json(path: Path, value: object) -> None:
    """As `write_json`, but a kill leaves the old file or the new one, and never half of one."""
    draft = path.with_name(f"{path.name}.new")
    write_json(draft, value)
    draft.replace(path)


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def read_json(path: Path, kind: type[Kind]) -> Kind:
    """A file that `write_json` wrote earlier in the pipeline."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{path} can't be read ({error}); run `dvc repro` to make it") from error


@cache
def _text_loader() -> Any:
    import yaml

    class TextLoader(yaml.CSafeLoader):
        yaml_implicit_resolvers = {  # noqa: RUF012
            first: [pair for pair in resolvers if pair[0].endswith((":null", ":merge"))]
            for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
        }

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            _without_repeats([(str(key.value), None) for key, _ in node.value])
            return super().construct_mapping(node, deep)

    return TextLoader


def _check_yaml_size(events: Iterator[Any], place: str) -> None:
    """Count the values as aliases would multiply them, before anything is built."""
    import yaml

    total, sizes, opened = 0, {}, []
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            sizes[event.anchor] = limits.YAML_VALUES  # until it closes, an alias is a cycle
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > limits.YAML_DEPTH or total > limits.YAML_VALUES:
            raise InputError(
                f"{place}, line {event.start_mark.line + 1}: over the limit of "
                f"{limits.YAML_DEPTH} levels or {limits.YAML_VALUES:,} values; flatten it"
            )
