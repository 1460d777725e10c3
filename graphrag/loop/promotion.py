"""`graphloop promote`: make a profile the baseline, and keep the old baseline as a profile."""

import os
import shutil
from pathlib import Path

from graphrag.errors import InputError
from graphrag.io.files import replace_text
from graphrag.io.profiles import is_run_file, profile_name, read_settings, write_settings
from graphrag.loop.params import PARAMS, with_values
from graphrag.loop.privacy import keep_as_private_as
from graphrag.loop.workspace import Workspace
from graphrag.profiles.protocol import Retriever, with_members


def promote(workspace: Workspace, name: str) -> list[str]:
    """Check everything first, so that a refusal changes nothing. Return what to say."""
    is_file = Path(name) in workspace.profile_files
    retriever = workspace.registry.one(profile_name(Path(name)) if is_file else name).retriever
    old, folder = Path(workspace.params.baseline), Path(workspace.params.profiles)
    if retriever.name == workspace.baseline:
        return [f"{retriever.name} is the baseline already."]
    if retriever.name in workspace.params.exclusion.always_skip:
        raise InputError(f'{PARAMS}: always_skip lists "{retriever.name}"; take it out first')

    # Each grid point that it rests on gets a file, so that editing a grid leaves the baseline be.
    parts = [part for part in with_members([retriever]) if part.path or part is retriever]
    own_files = {_own_file(part, folder): part for part in parts}
    to_write = {
        file: part for file, part in own_files.items() if file not in workspace.profile_files
    }
    kept = old if old.resolve().is_relative_to(folder.resolve()) else folder / old.name
    for path in sorted({*to_write, kept} - {old}):
        if os.path.lexists(path):
            raise InputError(f"{path} is in the way, and promote overwrites nothing; move it")
    baseline = _own_file(retriever, folder).as_posix()
    params = with_values(PARAMS.read_bytes().decode(), {"baseline": baseline})

    said = []
    for file, part in to_write.items():
        write_settings(file, workspace.registry.one(part.name).settings or {})
        said.append(f"Wrote {file}")
        said += keep_as_private_as(Path(part.path), file) if part.path else []
    if kept != old:
        _copy_profile(old, kept)
        said += [f"Copied {old} to {kept}", *keep_as_private_as(old, kept)]
    replace_text(PARAMS, params)
    return [
        *said,
        f"{retriever.name} is now the baseline, and {workspace.baseline} is a profile.",
        "Run `graphloop check` to compare it with the last iteration, then `graphloop next`.",
    ]


def _own_file(retriever: Retriever, folder: Path) -> Path:
    """The file that holds this profile alone, or would if it is a grid's point or built in."""
    source = Path(retriever.path) if retriever.path else None
    if source and profile_name(source) == retriever.name:
        return source
    return (source.parent if source else folder) / f"{retriever.name}.json"


def _copy_profile(source: Path, target: Path) -> None:
    settings = {} if is_run_file(source) else read_settings(source)
    file, _, function = str(settings.get("retriever", "")).rpartition(":")
    if file.endswith(".py"):
        moved = Path(os.path.relpath(source.parent / file, target.parent)).as_posix()
        write_settings(target, settings | {"retriever": f"{moved}:{function}"})
    else:
        shutil.copyfile(source, target)
