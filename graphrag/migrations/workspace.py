"""`graphloop upgrade`: bring a workspace's own stages to this release, and keep all else."""

import io
import os
import re
from itertools import chain, count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from graphrag.hashing import hash_value
from graphrag.io import limits
from graphrag.io.files import read_text
from graphrag.io.profiles import is_run_file
from graphrag.io.syntax import write_text
from graphrag.loop.params import read_params
from graphrag.loop.pipeline import (
    FORMAT,
    PIPELINE,
    TEMPLATE,
    TEMPLATE_SCRIPTS,
    new_pipeline,
    read_stages,
    stages_making,
    workspace_format,
)
from graphrag.loop.privacy import keep_outputs_out_of_git, stop_pushing_if_private
from graphrag.loop.workspace import Workspace
from graphrag.profiles.graph import RENAMED_ENCODERS

_RELEASED = {
    # Each stage of format 1, with the hashes of its command and of its script.
    "library": ("5e7c9887c1ed5e05", None),
    "index": ("a39503ed72aabd24", "6e40d061ac1ad4cf"),
    "exclusion-filter": ("36c15e3827123222", "57abb7ea5b4e949c"),
    "retrieve": ("1ba08a86676e5f5e", "9eca4a32673908d8"),
    "compare": ("dbe59ffd759b3c00", "2d737a9f7c769f74"),
    "aggregate": ("39ff1ccc199f0a1c", "c99b9f01a841e28f"),
    "history": ("0cb107f168d35f88", "162a33df003315f6"),
    "actions": ("25d79fa0687a86dc", "37e3a33dc1675cf4"),
    "report": ("50194490e8a1730b", "edf4619b137abc34"),
}
_RELEASED_SCRIPTS = {script for _, script in _RELEASED.values()}
_OUR_DEPENDENCIES = (
    *("${dataset}", "${queries}", "${qrels}", "${baseline}", "${profiles}"),
    *("data/build/", "data/iterations", "graphrag/", "reports/history", "stages/plots"),
)


def upgrade_workspace() -> list[str]:
    """Run in the workspace's folder. dvc.yaml is written last, so a rerun finishes a broken run."""
    if workspace_format() == FORMAT:
        return ["This workspace is up to date."]
    workspace, stages = Workspace(read_params()), read_stages()
    pipeline, said = _merged_pipeline(), []
    for source in chain.from_iterable(map(TEMPLATE.glob, TEMPLATE_SCRIPTS)):
        script, text = source.relative_to(TEMPLATE), source.read_text(encoding="utf-8")
        old = read_text(script, limits.YAML_BYTES) if script.exists() else text
        if old != text and script.suffix != ".py":
            continue  # a plot's template, which the user has restyled
        if old != text and hash_value(old) not in _RELEASED_SCRIPTS:
            said.append(_set_aside(script))
        write_text(script, text)
    ours = {name: hash_value(s.get("cmd")) for name, s in stages.items() if name in _RELEASED}
    if any(command != _RELEASED[name][0] for name, command in ours.items()):
        said.append(_set_aside(PIPELINE))
    said += _rename_encoders(workspace.profile_files)
    write_text(PIPELINE, pipeline)
    keep_outputs_out_of_git()
    said += stop_pushing_if_private(workspace.input_files())
    return [*said, "Upgraded dvc.yaml and stages/. Run `dvc repro`; `graphloop next` commits them."]


def _rename_encoders(profiles: list[Path]) -> list[str]:
    said = []
    for old, new in RENAMED_ENCODERS.items():
        whole_name = re.compile(rb"(?<![\w/.-])%s(?![\w/.-])" % re.escape(old.encode()))
        for file in profiles:
            if file.is_file() and not is_run_file(file) and whole_name.search(file.read_bytes()):
                file.write_bytes(whole_name.sub(new.encode(), file.read_bytes()))
                said.append(f"{file} now names the encoder {new}.")
    return said


def _merged_pipeline() -> str:
    """The user's dvc.yaml with our stages replaced. Dependencies that were added to them stay."""
    yaml = YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width, yaml.preserve_quotes = 100, True
    theirs, ours = yaml.load(read_text(PIPELINE, limits.YAML_BYTES)), yaml.load(new_pipeline())
    stages, qrels = theirs["stages"], read_params().qrels
    for name, stage in ours["stages"].items():
        own_name = name
        while name not in _RELEASED and own_name in stages:  # the user has a stage of that name
            own_name = f"graphloop-{own_name}"
        old_dependencies = stages.get(own_name, {}).get("deps", [])
        added = [path for path in old_dependencies if not _is_ours(path, name)]
        if "${qrels}" in old_dependencies and qrels and stages_making([Path(qrels)]):
            added.append("${qrels}")
        if added:
            stage["deps"] = [*stage.get("deps", []), *added]
        stages[own_name] = stage
    variables = theirs.setdefault("vars", [])
    variables += [item for item in ours["vars"] if not _is_set(item, variables)]
    text = io.StringIO()
    yaml.dump(theirs, text)
    return text.getvalue()


def _is_ours(dependency: str, stage: str) -> bool:
    script = f"stages/{stage.replace('-', '_')}.py"
    return dependency == script or dependency.startswith(_OUR_DEPENDENCIES)


def _is_set(item: Any, variables: list[Any]) -> bool:
    keys = {key for given in variables if isinstance(given, dict) for key in given}
    return item in variables or (isinstance(item, dict) and not keys.isdisjoint(item))


def _set_aside(path: Path) -> str:
    names = (Path(f"{path}.orig{number or ''}") for number in count())
    copy = next(name for name in names if not os.path.lexists(name))
    copy.write_bytes(path.read_bytes())
    return f"{path} was not as graphloop wrote it; your version is kept as {copy}."
