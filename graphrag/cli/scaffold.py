"""`graphloop init`: a workspace made from the project's own pipeline files."""

import json
import os
import re
import shutil
from contextlib import chdir
from itertools import chain
from pathlib import Path

from graphrag.errors import InputError
from graphrag.formats.documents import corpus_files, read_corpus
from graphrag.formats.queries import qrels_files, read_queries
from graphrag.formats.syntax import write_text
from graphrag.loop.params import PARAMS
from graphrag.loop.tools import ask_git, dvc, git, is_tracked
from graphrag.phrasing import some

LARGE_CORPUS = 5 * 2**20  # bytes; from here DVC stores it rather than git

_PACKAGED = Path(__file__).with_name("template")  # a wheel's copy; see pyproject.toml
_SOURCE = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2]
_ALWAYS = (
    "stages/*.py",
    "stages/plots/*",
    "configs/default.json",
    "configs/path_bridge_*.json",
    "data/*/.gitkeep",
)
_SAMPLE = (
    "data/sample_documents.json",
    "data/*_queries.json",
    "configs/relation_weight_dense.json",
)
_SETTINGS: dict[str, object] = {  # whatever a checkout's own params.yaml has been set to
    "dataset": "data/sample_documents.json",
    "queries": "data/sample_queries.json",
    "top_k": 3,
    "namespace": None,
}
_UNLESS_PRESENT = (".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitattributes")
_OUTPUTS = re.compile(r"(?m)^ +- ((?:reports|metrics|data/build)/[^\s:]+)")
_LIBRARY_HASH = "data/build/library.txt"
_LIBRARY_STAGE = f"""\
stages:
  library:
    cmd: ${{python}} -m graphrag.cli.library {_LIBRARY_HASH}
    always_changed: true
    outs:
      - {_LIBRARY_HASH}

"""


Copies = dict[Path, Path]
"""Each file of the workspace, and the file that it is copied from."""


def init_workspace(
    folder: Path, dataset: Path | None, queries: Path | None, qrels: Path | None
) -> list[str]:
    """Check everything first, so that a refusal leaves the folder as it was. Return what to say."""
    if bool(dataset) != bool(queries) or (qrels and not queries):
        raise InputError("give both --dataset and --queries-file, or neither for the sample")
    patterns = [*_ALWAYS, *(name for name in _UNLESS_PRESENT if not (folder / name).exists())]
    sources = (_SOURCE.glob(pattern) for pattern in [*patterns, *(() if dataset else _SAMPLE)])
    copies = {file.relative_to(_SOURCE): file for file in chain.from_iterable(sources)}
    inputs, said, is_large = {}, [], False
    if dataset and queries:
        read_queries(queries, qrels)
        said = [f"note: {note}" for note in read_corpus(dataset).notes]
        files = corpus_files(dataset)
        is_large = sum(file.stat().st_size for file in files) >= LARGE_CORPUS
        inputs["dataset"] = _place(folder, dataset, files, copies)
        inputs["queries"] = _place(folder, queries, [queries], copies)
        if qrels:
            inputs["qrels"] = _place(folder, qrels, qrels_files(qrels), copies)
            del copies[Path("data/qrels/.gitkeep")]
    pipeline = _pipeline()
    _check_room(folder, [*copies, *map(Path, _OUTPUTS.findall(pipeline))])

    was_empty = not folder.exists() or not any(folder.iterdir())
    for name, source in copies.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    write_text(folder / "dvc.yaml", pipeline)
    write_text(folder / PARAMS, _params(_SETTINGS | ({**inputs, "top_k": 10} if inputs else {})))
    with chdir(folder):
        is_new = ask_git("rev-parse", "--git-dir") is None or ask_git("check-ignore", "dvc.yaml")
        if is_new:
            git("init", "--quiet")
        if is_large and not _is_stored(corpus := inputs["dataset"]):
            dvc("add", "--", corpus)
            said.append(f"{corpus} is large, so DVC stores it rather than git.")
        if is_new and was_empty:  # so every file is ours; if git refuses, `next` will say why
            git("add", "--all")
            ask_git("commit", "--quiet", "--message", "Start a graphloop workspace")
    return [*said, f"Made a workspace in {folder}. There, run `dvc repro`."]


def _place(folder: Path, source: Path, files: list[Path], copies: Copies) -> str:
    """Where the workspace finds an input: in place if it is inside, or else as a copy in data/."""
    whole, inside = source.resolve(), folder.resolve()
    if whole == inside:
        raise InputError(
            f"{source} is the workspace itself, whose reports would count as documents; "
            "make the workspace in another folder"
        )
    if whole.is_relative_to(inside):
        return whole.relative_to(inside).as_posix()
    home = Path("data", whole.name if source.is_dir() else source.name)
    while home.name == "build" or any(name.is_relative_to(home) for name in copies):
        home = home.with_name(f"own_{home.name}")
    copies |= {home / file.relative_to(source): file for file in files}
    return home.as_posix()


def _check_room(folder: Path, names: list[Path]) -> None:
    names = [*names, PARAMS, Path("dvc.yaml"), Path("dvc.lock")]
    taken = {name for name in names if os.path.lexists(folder / name)}
    taken |= {parent for name in names for parent in name.parents if (folder / parent).is_file()}
    if taken:
        raise InputError(
            f"{folder} already has {some(sorted(map(str, taken)), 3)}, "
            "and init overwrites nothing; choose another folder"
        )


def _is_stored(path: str) -> bool:
    return Path(f"{path}.dvc").exists() or is_tracked(path)


def _pipeline() -> str:
    """The library is installed elsewhere, so its hash stands in for its folders as a dependency."""
    text = (_SOURCE / "dvc.yaml").read_text(encoding="utf-8")
    text = re.sub(r"(?m)(^ +- )graphrag.*\n(?:\1graphrag.*\n)*", rf"\1{_LIBRARY_HASH}\n", text)
    text = re.sub(r"(?m)(?:^ +#.*\n)*(^ +- python: ).*", r"\1python", text)
    return text.replace("stages:\n", _LIBRARY_STAGE, 1)


def _params(settings: dict[str, object]) -> str:
    """The project's file, comments and all, with these values."""
    lines = {key: f"{key}: {_as_yaml(value)}" for key, value in settings.items()}
    text = (_SOURCE / PARAMS).read_text(encoding="utf-8")
    return re.sub(r"(?m)^(\w+): \S+", lambda found: lines.get(found[1], found[0]), text)


def _as_yaml(value: object) -> str:
    plain = isinstance(value, str) and re.fullmatch(r"data/[\w./-]+", value)
    return str(value) if plain else json.dumps(value, ensure_ascii=False)
