"""Text, JSON and YAML, with errors that give the place. Scalars keep their spelling."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.files import read_text, suffix_of

Kind = TypeVar("Kind")
YAML_SUFFIXES = (".yaml", ".yml")
# Not 007 or 1.10, which YAML's writers mean as text.
_YAML_LITERAL = re.compile(r"(?ai)true|false|-?(0|[1-9]\d{0,17})(\.(0|\d*[1-9]))?")


def _without_repeats(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f'the key "{key}" is there twice')
    return values


class Literal(str):
    """A number or a boolean, as it was spelled: the label 1.10 is not 1.1, though the price is."""


@cache
def _json_decoder(literal: type[str]) -> json.JSONDecoder:
    # NaN is how pandas writes an empty cell.
    return json.JSONDecoder(
        parse_float=literal, parse_constant=lambda _: None, object_pairs_hook=_without_repeats
    )


def read_data(path: Path, most_bytes: int, literal: type[str] = str) -> Any:
    """A JSON or a YAML file, by its suffix. Scalars that keep their spelling are of `literal`."""
    if suffix_of(path) in YAML_SUFFIXES:
        return parse_yaml(read_text(path, min(most_bytes, limits.YAML_BYTES)), str(path), literal)
    return parse_json(read_text(path, most_bytes), str(path), literal)


def parse_json(text: str, place: str, literal: type[str] = str) -> Any:
    try:
        return _json_decoder(literal).decode(text)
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


def parse_yaml(text: str, place: str, literal: type[str] = str) -> Any:
    """Every scalar but null is text, so `no` and `1.10` stay as they were typed."""
    import yaml

    try:
        if "*" in text or sum(map(text.count, "[{:-?,")) > limits.YAML_DEPTH:  # else it is tiny
            _check_yaml_size(yaml.parse(text, _text_loader(literal)), place)
        return yaml.load(text, _text_loader(literal))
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
    write_text(path, _json_text(value))


def replace_json(path: Path, value: object) -> None:
    replace_text(path, _json_text(value))


def _json_text(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"


def replace_text(path: Path, text: str) -> None:
    """As `write_text`, but a kill leaves the old file or the new one, and never half of one."""
    draft = path.with_name(f".{path.name}.new")
    write_text(draft, text)
    draft.replace(path)


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def append_lines(path: Path, lines: bytes) -> None:
    """They start on a line of their own, whether or not the file ended in a line break."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab+") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        file.write(lines if file.read(1) in (b"", b"\n") else b"\n" + lines)


def read_json(path: Path, kind: type[Kind]) -> Kind:
    """A file that `write_json` wrote earlier in the pipeline."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{path} can't be read ({error}); run `dvc repro` to make it") from error


@cache
def _text_loader(literal: type[str]) -> Any:
    import yaml

    class TextLoader(yaml.CSafeLoader):
        yaml_implicit_resolvers = {  # noqa: RUF012
            first: [pair for pair in resolvers if pair[0].endswith((":null", ":merge"))]
            for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
        }

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            _without_repeats([(str(key.value), None) for key, _ in node.value])
            return super().construct_mapping(node, deep)

    def construct_text(loader: Any, node: Any) -> str:
        text = loader.construct_scalar(node)
        return literal(text) if not node.style and _YAML_LITERAL.fullmatch(text) else text

    TextLoader.add_constructor("tag:yaml.org,2002:str", construct_text)
    return TextLoader


def _check_yaml_size(events: Iterator[Any], place: str) -> None:
    """Count the values and their characters as aliases would multiply them, building nothing."""
    import yaml

    values = characters = 0
    anchored: dict[str | None, tuple[int, int]] = {}
    opened = []
    for event in events:
        size = 1, 0
        if isinstance(event, yaml.ScalarEvent):
            size = anchored[event.anchor] = 1, len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            size = anchored.get(event.anchor, size)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, characters))
            anchored[event.anchor] = limits.YAML_VALUES, 0  # until it closes, an alias is a cycle
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = opened.pop()
            anchored[anchor] = values - values_before, characters - characters_before
        values, characters = values + size[0], characters + size[1]
        is_large = values > limits.YAML_VALUES or characters > limits.YAML_BYTES
        if is_large or len(opened) > limits.YAML_DEPTH:
            raise InputError(
                f"{place}, line {event.start_mark.line + 1}: over the limit of "
                f"{limits.YAML_DEPTH} levels, {limits.YAML_VALUES:,} values or "
                f"{limits.YAML_BYTES // limits.MIB} MiB with aliases written out; save it as JSON"
            )
