"""`graphloop upgrade`: bring a workspace's own stages to this release, and keep all else."""

import io
import os
import re
from collections.abc import Container, Mapping
from itertools import chain, count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from graphrag.errors import InputError
from graphrag.hashing import hash_value
from graphrag.io import limits
from graphrag.io.files import convert, parse_yaml, read_text, replace_text
from graphrag.io.profiles import is_run_file
from graphrag.loop.commit import write_attributes
from graphrag.loop.git import repository_top
from graphrag.loop.params import PARAMS, read_params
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
from graphrag.migrations.ledger_entries import RENAMED_ENCODERS

_RELEASED: dict[int, dict[str, tuple[str, str | None]]] = {
    # For each earlier format, its stages, with the hashes of their commands and of their scripts.
    1: {
        "library": ("5e7c9887c1ed5e05", None),
        "index": ("a39503ed72aabd24", "6e40d061ac1ad4cf"),
        "exclusion-filter": ("36c15e3827123222", "57abb7ea5b4e949c"),
        "retrieve": ("1ba08a86676e5f5e", "9eca4a32673908d8"),
        "compare": ("dbe59ffd759b3c00", "2d737a9f7c769f74"),
        "aggregate": ("39ff1ccc199f0a1c", "c99b9f01a841e28f"),
        "history": ("0cb107f168d35f88", "162a33df003315f6"),
        "actions": ("25d79fa0687a86dc", "37e3a33dc1675cf4"),
        "report": ("50194490e8a1730b", "edf4619b137abc34"),
    },
    2: {
        "library": ("546c120f457ed3db", "09b3ef06fad127fa"),
        "index": ("a39503ed72aabd24", "e65390cc76c016cd"),
        "exclusion-filter": ("e261730b2da97244", "be8aceb4d81eb461"),
        "retrieve": ("1ba08a86676e5f5e", "d1bde3dde0f24e39"),
        "compare": ("5d92df4b08962885", "25384300cb5b3752"),
        "aggregate": ("b86e4b44c983a19c", "aedf792204d1ae63"),
        "baseline": ("b7862e82592b4179", "d77e1c12442cc9c3"),
        "history": ("0cb107f168d35f88", "5ea62e34a4c3fed9"),
        "actions": ("25d79fa0687a86dc", "23797df7723f8a7f"),
        "report": ("d2c8886454eeaaea", "6b480eaaca02de22"),
    },
}
_OUR_DEPENDENCIES = (
    *("${dataset}", "${queries}", "${qrels}", "${baseline}", "${profiles}"),
    *("data/build/", "data/iterations", "graphrag/", "reports/history", "stages/plots"),
)
_NEW_KEYS = ("document_columns", "columns", "max_tokens")
_NEW_GATE_KEYS = ("relevant_from", "max_tokens", "max_p95_ms")
"""Format 3 added these to params.yaml. DVC refuses to run if a stage's key is missing there."""


def upgrade_workspace() -> list[str]:
    """Run in the workspace's folder. dvc.yaml is written last, so a rerun finishes a broken run."""
    if (old_format := workspace_format()) == FORMAT:
        return ["This workspace is up to date."]
    released, params = _RELEASED[old_format], _with_new_keys(PARAMS.read_bytes().decode())
    workspace, stages = Workspace(read_params()), read_stages()
    pipeline = _merged_pipeline(released)
    said = _replace_scripts({script for _, script in released.values()})
    commands = {name: stages.get(_own_name(name, stages, released)) for name in released}
    if any(s and hash_value(s.get("cmd")) != released[name][0] for name, s in commands.items()):
        said.append(_set_aside(PIPELINE))
    said += _rename_encoders(workspace.profile_files)
    replace_text(PARAMS, params)
    replace_text(PIPELINE, pipeline)
    if repository_top():
        keep_outputs_out_of_git()
        write_attributes(workspace.params)
    said += stop_pushing_if_private(workspace.input_files())
    return [
        *said,
        "Upgraded dvc.yaml, params.yaml and stages/. Run `dvc repro`; "
        "`graphloop next` commits them.",
    ]


def _with_new_keys(text: str) -> str:
    """The text of a params.yaml with lines added, and every line of the user's as it was."""
    given = convert(parse_yaml(text, str(PARAMS)), dict[str, Any], PARAMS)
    for key in _NEW_KEYS:
        if given.get(key) is not None:
            raise InputError(
                f'{PARAMS}: graphloop now reads "{key}", which you have set for a stage of your '
                "own; rename yours, then run this again"
            )
    line_end = "\r\n" if "\r\n" in text else "\n"
    template = (TEMPLATE / PARAMS).read_text(encoding="utf-8")
    text = text if text.endswith("\n") else text + line_end
    # A gate that is written on one line is left so, since its keys are optional.
    if gate := re.search(r"(?m)^gate:[ \t]*(?:#.*)?\r?\n(?:( +)\S.*\n)+", text):
        missing = [key for key in _NEW_GATE_KEYS if key not in (given["gate"] or {})]
        lines = [gate[1] + _line(f"  {key}", template) + line_end for key in missing]
        text = text[: gate.end()] + "".join(lines) + text[gate.end() :]
    return text + "".join(_line(key, template) + line_end for key in _NEW_KEYS if key not in given)


def _line(key: str, template: str) -> str:
    """The key set to null, with the comment that it has in the template."""
    line = next(line for line in template.splitlines() if line.startswith(f"{key}:"))
    return f"{key.strip()}: null" + "".join(line.partition("  #")[1:])


def _replace_scripts(released: set[str | None]) -> list[str]:
    said = []
    for source in chain.from_iterable(map(TEMPLATE.glob, TEMPLATE_SCRIPTS)):
        script, text = source.relative_to(TEMPLATE), source.read_text(encoding="utf-8")
        old = read_text(script, limits.YAML_BYTES) if script.exists() else text
        if old != text and script.suffix != ".py":
            continue  # a plot's template, which the user has restyled
        if old != text and hash_value(old) not in released:
            said.append(_set_aside(script))
        replace_text(script, text)
    return said


def _rename_encoders(profiles: list[Path]) -> list[str]:
    said = []
    for old, new in RENAMED_ENCODERS.items():
        whole_name = re.compile(rb"(?<![\w/.-])%s(?![\w/.-])" % re.escape(old.encode()))
        for file in profiles:
            if file.is_file() and not is_run_file(file) and whole_name.search(file.read_bytes()):
                file.write_bytes(whole_name.sub(new.encode(), file.read_bytes()))
                said.append(f"{file} now names the encoder {new}.")
    return said


def _merged_pipeline(released: Container[str]) -> str:
    """The user's dvc.yaml with our stages replaced. What they were made to depend on stays."""
    yaml = YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width, yaml.preserve_quotes = 100, True
    theirs, ours = yaml.load(read_text(PIPELINE, limits.YAML_BYTES)), yaml.load(new_pipeline())
    variables = _merged_variables(theirs.setdefault("vars", []), ours["vars"])
    stages, qrels = theirs["stages"], read_params().qrels
    is_qrels_made = bool(qrels and stages_making([Path(qrels)]))
    for name, stage in ours["stages"].items():
        own_name = _own_name(name, stages, released)
        old = stages.get(own_name, {})
        for key in "deps", "params":
            added = [item for item in old.get(key, []) if not _is_ours(item, name, is_qrels_made)]
            if added := [item for item in added if item not in stage.get(key, [])]:
                stage[key] = [*stage.get(key, []), *added]
        for output in stage["outs"]:  # the user's `built` says whether outputs are pushed
            for path, options in output.items() if isinstance(output, dict) else ():
                output[path] = variables["built"] if "push" in options else options
        stages[own_name] = stage
    text = io.StringIO()
    yaml.dump(theirs, text)
    return text.getvalue()


def _merged_variables(theirs: list[Any], ours: list[dict[str, Any]]) -> dict[str, Any]:
    """Add to the user's list what it lacks, and set its format. Return the variables by name."""
    given = {key for item in theirs if isinstance(item, dict) for key in item}
    theirs.extend(item for item in ours if given.isdisjoint(item))
    variables: dict[str, Any] = {}
    for item in theirs:
        if isinstance(item, dict):
            if "workspace_format" in item:
                item["workspace_format"] = FORMAT
            variables.update(item)
    return variables


def _own_name(name: str, stages: Mapping[str, Any], released: Container[str]) -> str:
    """The name of one of our stages here. It has a prefix if a stage of the user's came first."""
    prefixed = f"graphloop-{name}"
    return prefixed if prefixed in stages or (name in stages and name not in released) else name


def _is_ours(dependency: Any, stage: str, is_qrels_made: bool) -> bool:
    if not isinstance(dependency, str) or (dependency == "${qrels}" and is_qrels_made):
        return False
    script = f"stages/{stage.replace('-', '_')}.py"
    return dependency == script or dependency.startswith(_OUR_DEPENDENCIES)


def _set_aside(path: Path) -> str:
    names = (Path(f"{path}.orig{number or ''}") for number in count())
    copy = next(name for name in names if not os.path.lexists(name))
    copy.write_bytes(path.read_bytes())
    return f"{path} was not as graphloop wrote it; your version is kept as {copy}."
