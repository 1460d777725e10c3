"""What an iteration's commit holds: the files that the pipeline read or wrote, and no others."""

import glob
import os
from pathlib import Path

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.files import read_text
from graphrag.labelling.judges import PROMPT
from graphrag.loop.git import ask_git, git, is_tracked
from graphrag.loop.ledger import LEDGER, ledger_files
from graphrag.loop.params import PARAMS, Params
from graphrag.loop.pipeline import LOCK, PIPELINE, declared, read_stages
from graphrag.loop.privacy import add_rule, ignored, keep_outputs_out_of_git, submodules
from graphrag.loop.workspace import Workspace

ATTRIBUTES = Path(".gitattributes")
_SET_UP = (".dvc/config", ".dvc/.gitignore", ".dvcignore")
_OWN_FOLDERS = ("stages", "reports", "metrics", LEDGER.as_posix())
_GENERATED = (LOCK.as_posix(), "reports", "metrics")
_OUR_FILES = ("data/iterations/.gitkeep", "data/qrels/.gitkeep", "stages/plots/grid.json")


def commit_pipeline(workspace: Workspace, message: str, index: Path) -> str:
    """Commit what changed, if anything did, and return the commit that holds the pipeline.

    The commit is put together in `index`, a scratch file, so a refusal or a kill on the way
    leaves the user's own index as it was.
    """
    for leftover in index, index.with_suffix(".lock"):
        leftover.unlink(missing_ok=True)
    keep_outputs_out_of_git()
    head = ask_git("rev-parse", "-q", "--verify", "HEAD")
    git("read-tree", head or "--empty", index=index)
    paths = "\0".join(map(str, _pipeline_paths(workspace, index)))
    # Unlike `git add`, this takes the files of a nested clone rather than a link to it.
    add = "update-index", "--add", "--remove", "--replace", "-z", "--stdin"
    git(*add, stdin=paths, index=index)
    if git("diff", "--cached", "--name-only", index=index):
        git("commit", "--quiet", "--message", message, index=index)
    git(*add, stdin=paths)
    return git("rev-parse", "HEAD")


def refuse_ignored(paths: list[Path]) -> None:
    if found := ignored(paths):
        raise InputError(
            f"git ignores {min(found)}, so the iteration could not be kept; "
            "`git check-ignore -v` on that path shows the rule to take out"
        )


def unloaded_code(workspace: Workspace) -> list[str]:
    """The files that a function may import and has not, where git lacks them or their edits."""
    functions, top = workspace.functions(), Path(git("rev-parse", "--show-toplevel"))
    unloaded = {file for function in functions for file in function.files}
    unloaded -= {file for function in functions for file in function.loaded_files()}
    if not (paths := [f":(literal){path}" for path in _in_repository(unloaded, top)]):
        return []
    listing = git("ls-files", "-z", "--modified", "--others", "--exclude-standard", "--", *paths)
    return sorted(filter(None, listing.split("\0")))


def _pipeline_paths(workspace: Workspace, index: Path) -> list[Path]:
    """Of a folder that a stage depends on, only the files that we read or git already tracks."""
    top, lock = Path(git("rev-parse", "--show-toplevel")), read_text(LOCK, limits.YAML_BYTES)
    named = _locked(lock, "deps", "outs", "params")
    named |= {Path(workspace.params.qrels)} if workspace.params.qrels else set()
    outputs = _locked(lock, "outs")
    written = {file for folder in outputs - ignored(outputs) for file in folder.rglob("*")}
    wanted = _read_by_us(workspace) | {p for p in named | written if not _may_hold_secrets(p)}
    wanted |= {path for path in map(Path, _SET_UP) if not is_tracked(path, index)}
    wanted |= _stand_ins(wanted, named, top, index) | write_attributes(workspace.params)

    files = {path for path in _in_repository(wanted, top) if path.is_file() or path.is_symlink()}
    files, linked = _without_submodules(files, top, index)
    return sorted(files - ignored(files, index=index) | linked | _tracked(named, top, index))


def _read_by_us(workspace: Workspace) -> set[Path]:
    code = [file for function in workspace.functions() for file in function.loaded_files()]
    own = PIPELINE, LOCK, PARAMS, PROMPT, *map(Path, _OUR_FILES)
    return {*own, *workspace.input_files(), *code, *ledger_files(LEDGER)}


def _stand_ins(wanted: set[Path], named: set[Path], top: Path, index: Path) -> set[Path]:
    """What git holds in place of a file, or on the way to it: links, and DVC's pointers."""
    folders = {folder for path in wanted for folder in path.parents}
    stored = {path for path in wanted | folders if Path(f"{path}.dvc").is_file()}
    # DVC hides what it stores from git by a line in the .gitignore beside it, and so does `init`.
    hidden = ignored(_in_repository(named | stored, top), index=index)
    return {
        *(Path(f"{path}.dvc") for path in stored),
        *(path.with_name(".gitignore") for path in hidden),
        *(folder for folder in folders if folder.is_symlink()),
        *(path.resolve() for path in wanted if path.is_symlink() and path.is_file()),
    }


def _tracked(named: set[Path], top: Path, index: Path) -> set[Path]:
    """What git tracks at or below these paths, and at any that the pipeline has since lost."""
    former = _locked(ask_git("cat-file", "blob", f"HEAD:./{LOCK}") or "", "deps", "outs")
    places = _in_repository(named | {path for path in former if not path.exists()}, top)
    listing = "-z", "--", *(f":(literal){path}" for path in places)
    # A run that was killed just after its commit leaves a deleted file in the user's index alone.
    tracked = git("ls-files", *listing, index=index) + git("ls-files", "--deleted", *listing)
    return {Path(path) for path in tracked.split("\0") if path}


def _locked(lock: str, *kinds: str) -> set[Path]:
    """The paths that a dvc.lock gives for the stages of dvc.yaml."""
    current = read_stages()
    return {
        Path(path)
        for name, stage in read_stages(lock).items()
        if (own := current.get(name.partition("@")[0]))
        for path in declared(stage | {"wdir": own.get("wdir", "")}, *kinds)
    }


def _in_repository(paths: set[Path], top: Path) -> set[Path]:
    """Relative to this folder, and through no linked folder."""
    folders = {folder: folder.resolve() for folder in {path.parent for path in paths}}
    homes = {f: os.path.relpath(real) for f, real in folders.items() if real.is_relative_to(top)}
    return {Path(homes[path.parent], path.name) for path in paths if path.parent in homes}


def _without_submodules(files: set[Path], top: Path, index: Path) -> tuple[set[Path], set[Path]]:
    """The files that are in no submodule, and the submodules that hold the others."""
    registered = ask_git("config", "--file", str(top / ".gitmodules"), "--list") or ""
    linked: set[Path] = set()
    for link in submodules(top, index):
        folder = Path(os.path.relpath(link))
        if not (inside := {file for file in files if file.is_relative_to(folder)}):
            continue
        if f".path={link.relative_to(top).as_posix()}" in registered:
            files, linked = files - inside, linked | {folder}
        else:  # a bare link to a nested clone, from which no other clone could get the files
            git("update-index", "--force-remove", "--", str(folder), index=index)
    return files, linked


def _may_hold_secrets(path: Path) -> bool:
    """A stage of the user's may depend on one of these, and that is no wish to publish it."""
    return path.suffix == ".env" or any(p.startswith(".") and p != ".." for p in path.parts)


def write_attributes(params: Params) -> set[Path]:
    """Give git the rules that the workspace needs. Return the files that hold them."""
    top = Path(git("rev-parse", "--show-toplevel"))
    inputs = params.dataset, params.queries, params.baseline, params.profiles
    # DVC hashes bytes, so a checkout must not change line ends.
    needed = [(path, "-text", ["text", "eol"]) for path in (*inputs, *_OWN_FOLDERS)]
    # Two branches that each add judgments keep both sets of lines.
    needed.append((params.judgments, "merge=union", ["merge"]))
    # A conflict in a generated file leaves one side whole, so that `dvc repro` can settle it.
    needed += [(path, "merge=binary", ["merge"]) for path in _GENERATED]
    files = {ATTRIBUTES}
    for name, rule, attributes in needed:
        if (path := Path(name).resolve()).is_relative_to(top):
            home = Path.cwd() if path.is_relative_to(Path.cwd()) else top
            files.add(Path(os.path.relpath(home / ATTRIBUTES)))
            is_folder = path.is_dir() or name in _OWN_FOLDERS
            if not _is_settled(path / "any" if is_folder else path, attributes):
                pattern = glob.escape(path.relative_to(home).as_posix()).replace(" ", "[[:space:]]")
                add_rule(home / ATTRIBUTES, f"/{pattern}{'/**' * is_folder} {rule}")
    return files


def _is_settled(path: Path, attributes: list[str]) -> bool:
    """Whether a rule sets one of these already. `text=auto` leaves line ends to the platform."""
    said = git("check-attr", "-z", *attributes, "--", str(path)).split("\0")
    values = said[2::3]  # git gives a path, an attribute and its value, for each attribute
    return any(value not in ("unspecified", "auto", "set") for value in values)
