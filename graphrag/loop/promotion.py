"""`graphloop promote`: make a profile the baseline, and keep the old baseline as a profile."""

import os
import shutil
from pathlib import Path

from graphrag.errors import InputError
from graphrag.formats.profiles import is_run_file, profile_name, read_settings, write_settings
from graphrag.loop.params import PARAMS, with_values
from graphrag.loop.workspace import Workspace


def promote(workspace: Workspace, name: str) -> list[str]:
    """Check everything first, so that a refusal changes nothing. Return what to say."""
    is_file = any(Path(name) == file for file in workspace.profile_files)
    retriever, settings = workspace.registry.one(profile_name(Path(name)) if is_file else name)
    old, folder = Path(workspace.params.baseline), Path(workspace.params.profiles)
    if retriever.name == workspace.baseline:
        return [f"{retriever.name} is the baseline already."]
    if retriever.name in workspace.params.exclusion.always_skip:
        raise InputError(f'{PARAMS}: always_skip lists "{retriever.name}"; take it out first')

    source = Path(retriever.path or folder / "built-in")
    has_own_file = profile_name(source) == retriever.name
    new = source if has_own_file else source.with_name(f"{retriever.name}.json")
    kept = old if old.resolve().is_relative_to(folder.resolve()) else folder / old.name
    for path in {new, kept} - {source, old}:
        if os.path.lexists(path):
            raise InputError(f"{path} is in the way, and promote overwrites nothing; move it")

    said = []
    if not has_own_file:  # so that the baseline stays as it is when its grid is edited
        write_settings(new, settings or {})
        said.append(f"Wrote {new}")
    if kept != old:
        _copy_profile(old, kept)
        said.append(f"Copied {old} to {kept}")
    PARAMS.write_bytes(
        with_values(PARAMS.read_bytes().decode(), {"baseline": new.as_posix()}).encode()
    )
    return [
        *said,
        f"{retriever.name} is now the baseline, and {workspace.baseline} is a profile.",
        "Run `graphloop check` to compare it with the last iteration, then `graphloop next`.",
    ]


def _copy_profile(source: Path, target: Path) -> None:
    settings = {} if is_run_file(source) else read_settings(source)
    file, _, function = str(settings.get("retriever", "")).rpartition(":")
    if file.endswith(".py"):
        moved = Path(os.path.relpath(source.parent / file, target.parent)).as_posix()
        write_settings(target, settings | {"retriever": f"{moved}:{function}"})
    else:
        shutil.copyfile(source, target)
