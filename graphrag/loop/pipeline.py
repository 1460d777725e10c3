"""A workspace's dvc.yaml: the template that it is made from, and what its stages declare."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.files import parse_yaml, read_text

PIPELINE, LOCK = Path("dvc.yaml"), Path("dvc.lock")
FORMAT = 3

_PACKAGED = Path(__file__).parents[1] / "template"  # a wheel's copy; see pyproject.toml
TEMPLATE = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2]
TEMPLATE_SCRIPTS = "stages/*.py", "stages/plots/*"


def new_pipeline() -> str:
    """The project's own dvc.yaml, for whichever `python` is on the PATH."""
    text = (TEMPLATE / PIPELINE).read_text(encoding="utf-8")
    return re.sub(r"(?m)(?:^ +#.*\n)*(^ +- python: ).*", r"\1python", text)


def workspace_format() -> int:
    stated = re.search(r"(?m)^ *- workspace_format: *(\d+)", read_text(PIPELINE, limits.YAML_BYTES))
    if stated and int(stated[1]) > FORMAT:
        raise InputError(f"{PIPELINE} is from a later release of graphloop; install that one")
    return int(stated[1]) if stated else 1


def check_format() -> None:
    if workspace_format() < FORMAT:
        raise InputError("this workspace is from an earlier release; run `graphloop upgrade`")


def read_stages(text: str | None = None) -> dict[str, Any]:
    """Those of dvc.yaml, or of this text of a dvc.yaml or a dvc.lock."""
    text = read_text(PIPELINE, limits.YAML_BYTES) if text is None else text
    return dict((parse_yaml(text, "dvc.yaml or dvc.lock") or {}).get("stages") or {})


def declared(stage: dict[str, Any], *kinds: str) -> Iterator[str]:
    """The paths under these keys of a stage, in dvc.yaml's spelling or in dvc.lock's."""
    for kind in kinds:
        for item in stage.get("do", stage).get(kind) or []:
            path = item if isinstance(item, str) else item.get("path") or next(iter(item))
            yield os.path.normpath(Path(stage.get("wdir", ""), path))


def cached_outputs() -> list[Path]:
    """The outputs that DVC stores rather than git, bar those whose path holds a variable."""
    return [
        Path(path)
        for stage in read_stages().values()
        for output in stage.get("outs") or []
        if _is_cached(output)
        for path in declared(stage | {"outs": [output]}, "outs")
        if "${" not in path
    ]


def _is_cached(output: str | dict[str, Any]) -> bool:
    options = {} if isinstance(output, str) else next(iter(output.values())) or {}
    return str(options.get("cache", "true")).lower() == "true"


def stages_making(paths: Iterable[Path]) -> list[str]:
    """The stages that have an output at, inside or around one of the paths."""
    wanted = [Path(os.path.normpath(path)) for path in paths]
    return [
        name
        for name, stage in read_stages().items()
        if any(
            path.is_relative_to(output) or output.is_relative_to(path)
            for output in map(Path, declared(stage, "outs"))
            for path in wanted
        )
    ]
