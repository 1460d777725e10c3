"""`graphloop init`: a workspace made from the project's own pipeline files."""

import shutil
from contextlib import chdir
from pathlib import Path

from graphrag.errors import InputError
from graphrag.formats.documents import read_corpus
from graphrag.formats.profiles import write_settings
from graphrag.formats.qrels import qrels_files
from graphrag.formats.queries import read_query_set
from graphrag.formats.syntax import write_json, write_text
from graphrag.loop.init_plan import PRODUCTION, InitPlan
from graphrag.loop.line_ends import ATTRIBUTES, keep_line_ends
from graphrag.loop.numbering import NUMBERING, check_numbering
from graphrag.loop.params import PARAMS, read_params, with_values
from graphrag.loop.pipeline import (
    LOCK,
    PIPELINE,
    TEMPLATE,
    TEMPLATE_SCRIPTS,
    declared,
    new_pipeline,
    read_stages,
)
from graphrag.loop.privacy import (
    has_pointer,
    ignored,
    keep_out_of_git,
    keep_outputs_out_of_git,
    stop_pushing_if_private,
)
from graphrag.loop.tools import ask_git, dvc, git, is_tracked
from graphrag.loop.workspace import Workspace

_ALWAYS = *TEMPLATE_SCRIPTS, "configs/default.json", "data/*/.gitkeep"
_SAMPLE = "data/sample_documents.json", "data/*_queries.json"
_UNLESS_PRESENT = (".dvc/config", ".dvc/.gitignore", ".dvcignore", str(ATTRIBUTES))
_SETTINGS: dict[str, object] = {  # whatever a checkout's own params.yaml has been set to
    "dataset": "data/sample_documents.json",
    "queries": "data/sample_queries.json",
    "baseline": "configs/default.json",
    "top_k": 3,
    "namespace": None,
}


def init_workspace(
    folder: Path,
    dataset: Path | None,
    queries: Path | None,
    qrels: Path | None,
    retriever: str | None,
) -> list[str]:
    """Check everything first, so that a refusal leaves the folder as it was. Return what to say."""
    if bool(dataset) != bool(queries) or (qrels and not queries):
        raise InputError("give both --dataset and --queries-file, or neither for the sample")
    plan, settings, notes = InitPlan(folder), dict(_SETTINGS), []
    plan.add_template(*_ALWAYS, *(n for n in _UNLESS_PRESENT if not (folder / n).exists()))
    if dataset and queries:
        notes = read_query_set(queries, qrels).notes + read_corpus(dataset).notes
        settings["dataset"] = plan.add_corpus(dataset, queries)
        settings |= {"queries": plan.add_input(queries, [queries]), "top_k": 10}
        if qrels:
            settings["qrels"] = plan.add_input(qrels, qrels_files(qrels))
    else:
        plan.add_template(*_SAMPLE)
    if retriever:
        retriever, settings["baseline"] = plan.add_retriever(retriever), PRODUCTION.as_posix()
    else:
        plan.add_template("configs/path_bridge_*.json")
        if not dataset:
            plan.add_template("configs/relation_weight_dense.json")
    stages = read_stages(new_pipeline()).values()
    outputs = [Path(path) for stage in stages for path in declared(stage, "outs", "metrics")]
    plan.check_room([*outputs, PARAMS, PIPELINE, LOCK, *([PRODUCTION] if retriever else [])])

    was_empty = not folder.exists() or not any(folder.iterdir())
    for name, source in plan.copies.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    with chdir(folder):
        write_text(PIPELINE, new_pipeline())
        write_text(PARAMS, with_values((TEMPLATE / PARAMS).read_text(encoding="utf-8"), settings))
        if retriever:
            write_settings(PRODUCTION, {"retriever": retriever})
        said = _set_up_git(plan, was_empty)
    return [
        *(f"note: {note}" for note in notes),
        *said,
        f"Made a workspace in {folder}. There, run `dvc repro`.",
    ]


def _set_up_git(plan: InitPlan, was_empty: bool) -> list[str]:
    workspace, said = Workspace(read_params()), []
    params = workspace.params
    is_new = ask_git("rev-parse", "--git-dir") is None or ask_git("check-ignore", str(PIPELINE))
    if is_new:
        git("init", "--quiet")
    for path in sorted(set(plan.private) - ignored(plan.private)):
        keep_out_of_git(path)
        said.append(f"git ignores the source of {path}, so it is neither committed nor pushed.")
    for path in plan.for_dvc:
        if not has_pointer(path) and not is_tracked(path):
            dvc("add", "--", str(path))
            said.append(f"DVC stores {path}, rather than git.")
    said += stop_pushing_if_private(workspace.input_files())
    keep_outputs_out_of_git()
    keep_line_ends(params)
    write_json(NUMBERING, check_numbering(workspace.queries.queries, [], params.queries))
    if is_new and was_empty:  # so every file is ours; if git refuses, `next` will say why
        git("add", "--all")
        ask_git("commit", "--quiet", "--message", "Start a graphloop workspace")
    return said
