"""Hashes of what the stages depend on and DVC can't watch by a path."""

from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from graphrag.errors import InputError
from graphrag.hashing import hash_code, hash_files, hash_value
from graphrag.io.files import write_text
from graphrag.loop.pipeline import check_format, declared, read_stages, stages_making
from graphrag.loop.workspace import Workspace

_TEXT_LIBRARIES = ("PyStemmer", "py3langid", "rapidfuzz", "regex", "stopwordsiso")
"""Those that decide what a text's terms are."""
_PARSERS = {".md": "pyromark", ".html": "selectolax", ".rst": "docutils", ".pdf": "pypdfium2"}


def write_hashes(workspace: Workspace, inputs: list[Path], folder: Path) -> None:
    """Write a file for each hash, so that a stage of dvc.yaml depends on only those it needs."""
    check_format()
    params = workspace.params
    parsers = {_PARSERS.get(file.suffix.lower()) for file in inputs}
    versions = {name: _version(name) for name in (*_TEXT_LIBRARIES, *parsers) if name}
    hashes: dict[str, object] = {"library": [hash_code("*"), versions]}
    hashes["linked"] = _contents(_behind_links(inputs))
    hashes["qrels"] = None if _is_dependency(params.qrels) else _contents(workspace.qrels_files())
    hashes["judgments"] = _contents([Path(params.judgments)])
    outside = {
        retriever.name: retriever.outside_inputs() for retriever in workspace.readable_retrievers()
    }
    hashes["retrievers"] = {name: inputs for name, inputs in outside.items() if inputs}
    for name, value in hashes.items():
        write_text(folder / f"{name}.txt", f"{hash_value(value)}\n")


def _is_dependency(qrels: str | None) -> bool:
    """dvc.yaml can't name the qrels, which may be null, unless the user has made them a dependency.

    DVC needs that if a stage makes them, so as to run that stage first.
    """
    if not qrels or not (makers := stages_making([Path(qrels)])):
        return False
    stages = read_stages()
    for name in "exclusion-filter", "retrieve":
        if {"${qrels}", str(Path(qrels))}.isdisjoint(declared(stages.get(name, {}), "deps")):
            raise InputError(
                f"dvc.yaml: the stage {makers[0]} makes the qrels, so it must run first; "
                'add "- ${qrels}" to the deps of exclusion-filter and of retrieve'
            )
    return True


def _behind_links(files: list[Path]) -> list[Path]:
    """DVC does not look inside a linked folder."""
    links = {folder for folder in {file.parent for file in files} if _has_link(folder)}
    return [file for file in files if file.parent in links]


def _has_link(folder: Path) -> bool:
    return any(part.is_symlink() for part in (folder, *folder.parents))


def _contents(files: list[Path]) -> list[str]:
    return [hash_files(file.parent, [file]) for file in files if file.is_file()]


def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None
