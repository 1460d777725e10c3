"""Reading and writing files as bytes, text, JSON or YAML, with errors that give the place."""

import gzip
import json
import os
import re
import shutil
import zlib
from codecs import BOM_UTF8
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from io import BytesIO
from itertools import accumulate, islice
from pathlib import Path, PurePath
from typing import IO, Any, TypeVar
from unicodedata import normalize
from zipfile import ZipFile

import msgspec
from platformdirs import user_cache_path

from graphrag.errors import InputError, counted, some
from graphrag.io import limits


def cache_folder(kind: str) -> Path:
    """A folder under `GRAPHLOOP_CACHE`, or under the user's cache. It is safe to delete."""
    folder = Path(os.environ.get("GRAPHLOOP_CACHE") or user_cache_path("graphloop")) / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder


ABOUT_THE_FOLDER = re.compile(
    r"(?i)(readme|licen[cs]e|notice|changelog|contributing|citation|dataset[-_]?card)[^/]*"
)
# Git seldom holds these, so no note mentions them: it would differ in a fresh clone.
_NEVER_READ = re.compile(
    r"(?is)(\.|~\$).*|.*\.(env|dvc)|thumbs\.db|desktop\.ini"
    r"|node_modules|site-packages|__pycache__|__MACOSX|_build|_site"
)
_NEVER_ENTERED = {  # a folder that holds one is a virtual environment, or a report of ours
    "pyvenv.cfg",
    "conda-meta",
    ".graphloop-files.json",
}


def list_files(folder: Path) -> dict[str, Path]:
    """Each file by its path below the folder, in order. Links are followed, to each folder once."""
    files = {}
    root = folder.resolve()
    seen = set(root.parents)
    waiting = deque([("", folder)])
    while waiting:
        prefix, home = waiting.popleft()
        if (real := home.resolve()) in seen:
            continue
        seen.add(real)
        entries = _entries(home)
        if prefix and any(entry.name in _NEVER_ENTERED for entry in entries):
            continue
        for entry in entries:
            name, path = prefix + normalize("NFC", entry.name), home / entry.name
            is_link = entry.is_symlink()
            target = os.path.basename(os.path.realpath(path)) if is_link else ""  # noqa: PTH119
            if _NEVER_READ.fullmatch(entry.name) or _NEVER_READ.fullmatch(target):
                continue
            if not (path.is_dir() if is_link else entry.is_dir()):
                files[name] = path
            elif is_link:  # last, so that a folder goes by its own name where it has one here
                waiting.append((f"{name}/", path))
            else:
                waiting.appendleft((f"{name}/", path))
    return dict(sorted(files.items(), key=lambda item: item[0].split("/")))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(
            f"{folder} can't be listed ({error.strerror}); check its rights"
        ) from error


def left_out(names: Iterable[str], why: str) -> list[str]:
    """A note that counts files by their kind, if there are any."""
    by_suffix = defaultdict(list)
    for name in names:
        by_suffix[suffix_of(name)].append(name)
    groups = sorted(by_suffix.items(), key=lambda item: -len(item[1]))
    kinds = (
        some(group, 1) if len(group) == 1 or not suffix else f"{len(group):,} {suffix}"
        for suffix, group in groups
    )
    total = counted(sum(map(len, by_suffix.values())), "file")
    return [f"left out {total} ({some(kinds)}): {why}"] if groups else []


JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


@lru_cache(maxsize=2**16)
def suffix_of(path: PurePath | str) -> str:
    """In lower case, and looking through `.gz`."""
    name = path if isinstance(path, str) else path.name
    stem, _, suffix = name.lower().removesuffix(".gz").rpartition("/")[2].rpartition(".")
    return f".{suffix}" if stem else ""


def check_size(path: Path, most_bytes: int) -> None:
    """As `limits.check_file`, and for what a gzipped file unpacks to as well."""
    limits.check_file(path, most_bytes)
    if not _is_gzipped(path):
        return
    size = lines = objects = 0
    has_objects = suffix_of(path) in JSON_SUFFIXES
    for block in _blocks(path):
        size, lines = size + len(block), lines + _line_ends(block)
        objects += block.count(b"{") + block.count(b"[") if has_objects else 0
        limits.check_unpacked(path, size, most_bytes)
        limits.check_rows(path, max(lines, objects))


def has_more_lines(path: Path, most: int) -> bool:
    """Tell it from the bytes, which is a hundred times as quick as reading the rows."""
    return any(lines > most for lines in accumulate(map(_line_ends, _blocks(path))))


def _blocks(path: Path) -> Iterator[bytes]:
    with _opened(path, "rb") as file:
        yield from iter(partial(file.read, limits.MIB), b"")


def _line_ends(block: bytes) -> int:
    return max(block.count(b"\n"), block.count(b"\r"))


def read_bytes(path: Path) -> bytes:
    with _opened(path, "rb") as file:
        return file.read()


def read_zip(path: Path, most_bytes: int) -> BytesIO:
    """An Office file, which is a zip archive, if what it unpacks to is within the limit."""
    check_size(path, most_bytes)
    data = BytesIO(read_bytes(path))
    size = sum(member.file_size for member in ZipFile(data).infolist())
    limits.check_unpacked(path, size, most_bytes)
    data.seek(0)
    return data


def read_lines(path: Path) -> Iterator[str]:
    """Every kind of line end becomes `\\n`."""
    most = limits.LINE_CHARACTERS
    with _opened(path, "rt") as file:
        for number, line in enumerate(iter(partial(file.readline, most + 1), ""), 1):
            if len(line) > most:
                raise InputError(
                    f"{path}, line {number}: over the limit of {most:,} characters; split it"
                )
            yield line


def read_byte_lines(path: Path) -> Iterator[bytes]:
    """For a reader to which one line that is not UTF-8 is no reason to stop."""
    with _opened(path, "rb") as file:
        yield file.readline(limits.LINE_CHARACTERS).removeprefix(BOM_UTF8)
        yield from iter(partial(file.readline, limits.LINE_CHARACTERS), b"")


def first_lines(path: Path, count: int) -> list[str]:
    """The first lines that are not blank, stripped. One past the limit comes in pieces."""
    with _opened(path, "rt") as file:
        lines = iter(partial(file.readline, limits.LINE_CHARACTERS), "")
        return list(islice(filter(None, map(str.strip, lines)), count))


def read_text(path: Path, most_bytes: int) -> str:
    check_size(path, most_bytes)
    with _opened(path, "rt") as file:
        return file.read()


def _is_gzipped(path: Path) -> bool:
    return path.name.lower().endswith(".gz")


@contextmanager
def _opened(path: Path, mode: str) -> Iterator[IO[Any]]:
    opener: Any = gzip.open if _is_gzipped(path) else open
    try:
        with opener(path, mode, encoding="utf-8-sig" if mode == "rt" else None) as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text (it has the byte {error.object[error.start]:#x}); "
            "save it as UTF-8"
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file; fetch or pack it again") from error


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
    replace_lines(path, [text])


def replace_lines(path: Path, lines: Iterable[str]) -> None:
    """As `replace_text`, for a text that comes in pieces."""
    draft = path.with_name(f".{path.name}.new")
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft.open("w", encoding="utf-8", newline="") as file:
        if path.exists():
            shutil.copymode(path, draft)
        file.writelines(lines)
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
