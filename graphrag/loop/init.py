"""`graphloop init`: a workspace made from the project's own pipeline files."""

import os
import re
import shutil
from contextlib import chdir
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from graphrag.errors import InputError, some
from graphrag.io.columns import Columns
from graphrag.io.documents import corpus_files, read_corpus
from graphrag.io.files import write_json, write_text
from graphrag.io.logs import record_beside
from graphrag.io.profiles import RUN_SUFFIXES, write_settings
from graphrag.io.qrels import copy_qrels, qrels_files, unescape
from graphrag.io.queries import copy_questions, read_query_set
from graphrag.io.runs import read_run
from graphrag.io.tables import copy_name
from graphrag.labelling.masking import mask
from graphrag.labelling.traffic import find_record
from graphrag.loop.commit import ATTRIBUTES, write_attributes
from graphrag.loop.git import ask_git, dvc, git, is_tracked, repository_top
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
    is_kept_from_git,
    keep_out_of_git,
    keep_outputs_out_of_git,
    stop_pushing_if_private,
)
from graphrag.loop.workspace import Workspace
from graphrag.model import Query, QuerySet
from graphrag.profiles.labels import CHUNK_MARK
from graphrag.profiles.user_code import UserFunction

LARGE_CORPUS = 5 * 2**20  # bytes; from here DVC stores it rather than git
PRODUCTION = Path("configs/production.yaml")
_ALWAYS = *TEMPLATE_SCRIPTS, "configs/default.json", "data/*/.gitkeep"
_SAMPLE = "data/sample_documents.json", "data/*_queries.json"
_UNLESS_PRESENT = (".dvc/config", ".dvc/.gitignore", ".dvcignore", str(ATTRIBUTES))
_SETTINGS: dict[str, object] = {  # whatever a checkout's own params.yaml has been set to
    "dataset": "data/sample_documents.json",
    "document_columns": None,
    "queries": "data/sample_queries.json",
    "columns": None,
    "baseline": "configs/default.json",
    "top_k": 3,
    "max_tokens": None,
    "namespace": None,
}
_HOW_TO_GET_QUESTIONS = (
    "To make a question file from a raw log, run `graphloop questions --log FILE`; "
    "from the documents alone, `graphloop questions --llm MODEL`."
)
_TELLING_QUESTIONS, _REPEATS_OF_A_LOG = 5_000, 0.1
_LEAST_LOGGED = 0.95  # of the questions, for a log's hits to be the baseline
_WORD = re.compile(r"\w+")
_KEY = re.compile(r"""(?m)"\w+"\s*:|^[ -]*\w+:""")  # in JSON or YAML
_FILLERS = {"0", "1", "Q0"}
"""What a file spells out and its copy may leave unsaid: TREC's second column, and a plain grade."""


class Inputs(NamedTuple):
    """The user's own data, as the command's options give it."""

    dataset: Path | None
    queries: Path | None
    qrels: Path | None
    columns: Columns
    document_columns: Columns


def init_workspace(folder: Path, inputs: Inputs, retriever: str | None) -> list[str]:
    """Check everything first, so that a refusal leaves the folder as it was. Return what to say."""
    with TemporaryDirectory() as scratch:
        plan = _Plan(folder, Path(scratch))
        plan.add_template(*_ALWAYS, *(n for n in _UNLESS_PRESENT if not (folder / n).exists()))
        if any(inputs):
            plan.add_inputs(inputs)
        else:
            plan.add_template(*_SAMPLE)
        if retriever:
            retriever = plan.add_retriever(retriever)
        else:
            plan.add_template("configs/path_bridge_*.json")
            if not inputs.dataset:
                plan.add_template("configs/relation_weight_dense.json")
        stages = read_stages(new_pipeline()).values()
        outputs = [Path(path) for stage in stages for path in declared(stage, "outs", "metrics")]
        plan.check_room([*outputs, PARAMS, PIPELINE, LOCK, *([PRODUCTION] if retriever else [])])

        was_empty = not folder.exists() or not any(folder.iterdir())
        for name, source in plan.copies.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
    with chdir(folder):
        params = (TEMPLATE / PARAMS).read_text(encoding="utf-8")
        write_text(PIPELINE, new_pipeline())
        write_text(PARAMS, with_values(params, plan.settings))
        if retriever:
            write_settings(PRODUCTION, {"retriever": retriever})
        said = _set_up_git(plan, was_empty)
    if (baseline := str(plan.settings["baseline"])).endswith(RUN_SUFFIXES):
        said.append(f"The baseline is what production returned in the log: {baseline}.")
    return [*plan.said, *said, f"Made a workspace in {folder}. There, run `dvc repro`."]


class _Plan:
    """What goes into the workspace, gathered before anything is written."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self._scratch = folder, scratch
        self.top = _repository_to_join(folder)
        self.settings = dict(_SETTINGS)
        self.copies: dict[Path, Path] = {}
        """Each file of the workspace, and the file that it is copied from."""
        self.private: list[Path] = []
        """What git ignored before, and the workspace's repository must ignore too."""
        self.for_dvc: list[Path] = []
        self.imported: list[Path] = []
        """Copies of the files that the retriever may import. `next` commits those that it does."""
        self.said: list[str] = []

    def add_template(self, *patterns: str) -> None:
        files = chain.from_iterable(map(TEMPLATE.glob, patterns))
        self.copies |= {file.relative_to(TEMPLATE): file for file in files}

    def add_inputs(self, inputs: Inputs) -> None:
        dataset, queries, qrels, columns, document_columns = inputs
        if not dataset or not queries:
            remedy = "" if queries else f"\n{_HOW_TO_GET_QUESTIONS}"
            raise InputError(
                f"give both --dataset and --queries-file, or neither for the sample{remedy}"
            )
        questions, notes = _checked_questions(queries, qrels, columns)
        documents, corpus_notes = read_corpus(dataset, columns=document_columns)
        notes += corpus_notes
        self.said += [f"note: {note}" for note in notes]
        self.settings |= {"top_k": 10, "document_columns": dict(document_columns) or None}
        self._add_corpus(dataset, queries)
        self._add_questions(queries, columns)
        self._add_logged(queries, questions, {document.id for document in documents})
        if qrels:
            self._add_qrels(qrels)

    def _add_corpus(self, dataset: Path, queries: Path) -> None:
        """A question file among the pages would be a hit for every question, so it is left out."""
        files = corpus_files(dataset)
        pages = [file for file in files if not file.samefile(queries)] or files
        if not self._is_inside(dataset) and not self._is_tracked(dataset):
            self._copy("dataset", dataset, pages)
        elif self.folder.resolve().is_relative_to(dataset.resolve()):
            raise InputError(
                f"{dataset} holds the workspace, whose reports would count as documents; "
                "make the workspace in another folder, or give the folder of the documents alone"
            )
        elif pages != files:
            raise InputError(
                f"{queries} is in {dataset}, where it would count as a document; move it out"
            )
        else:
            self._use_in_place("dataset", dataset, pages)

    def _add_questions(self, source: Path, columns: Columns) -> None:
        cleaned = self._scratch / "queries" / copy_name(source)
        copy_questions(source, cleaned, columns)
        if self._may_stay(source, holds_more=_holds_more([source], [cleaned])):
            self._use_in_place("queries", source, [source])
            self.settings["columns"] = dict(columns) or None
        else:
            self._copy("queries", source, [source], cleaned)

    def _add_logged(self, source: Path, queries: list[Query], documents: set[str]) -> None:
        """What `graphloop questions --log` left beside the questions. Its run is the baseline."""
        if not (earlier := find_record(source, queries)):
            return
        _, record, run = earlier
        home = Path(str(self.settings["queries"]))
        if home in self.copies:
            beside = {record_beside(home): record, home.with_name(run.name): run}
            copies = {name: file for name, file in beside.items() if file.is_file()}
            self.copies |= copies
            self.private += [name for name, file in copies.items() if is_kept_from_git(file, [])]
        if not run.is_file():
            return
        if doubt := _doubt_about_run(run, len(queries), documents):
            self.said.append(f"note: {run} is not made the baseline, since {doubt}.")
        else:
            self.settings["baseline"] = home.with_name(run.name).as_posix()

    def _add_qrels(self, source: Path) -> None:
        files, cleaned = qrels_files(source), self._scratch / "qrels" / source.resolve().name
        cleaned = cleaned if source.is_dir() else cleaned.with_name(copy_name(source))
        copy_qrels(source, cleaned)
        holds_more = bool(files) and _holds_more(files, qrels_files(cleaned))
        if self._may_stay(source, holds_more):
            self._use_in_place("qrels", source, files)
        else:
            self._copy("qrels", source, files, cleaned if holds_more else None)

    def _may_stay(self, source: Path, holds_more: bool) -> bool:
        """Not if `next` would be the first to commit it, with columns that are never read."""
        if self._is_inside(source) and (not holds_more or is_kept_from_git(source, [])):
            return True
        return self._is_tracked(source)

    def _is_inside(self, source: Path) -> bool:
        return source.resolve().is_relative_to(self.folder.resolve())

    def _is_tracked(self, source: Path) -> bool:
        """Whether the workspace's repository has it, in git or in DVC. A copy would go stale."""
        whole = source.resolve()
        if not self.top or not whole.is_relative_to(self.top):
            return False
        folder, name = (whole, ".") if whole.is_dir() else (whole.parent, whole.name)
        listed = ask_git("-C", str(folder), "ls-files", "--", f":(literal){name}")
        return bool(listed) or has_pointer(whole)

    def _use_in_place(self, key: str, source: Path, files: list[Path]) -> None:
        home = Path(os.path.relpath(source.resolve(), self.folder.resolve()))
        self.settings[key] = home.as_posix()
        if not self._is_inside(source):
            return
        # DVC stores a folder whole, with whatever else is in it.
        has_others = sum(path.is_file() for path in source.rglob("*")) > len(files)
        if is_kept_from_git(source, []):
            self.private.append(home)
        elif _is_large(files) and not has_others and not is_kept_from_git(source, files):
            self.for_dvc.append(home)

    def _copy(self, key: str, source: Path, files: list[Path], cleaned: Path | None = None) -> None:
        """Into data/. `cleaned` has only the columns that are read, and is copied in its place."""
        origin = cleaned or source
        home = Path("data", origin.resolve().name if origin.is_dir() else origin.name)
        while self._is_taken(home, source):
            home = Path("data", f"own_{home.parts[1]}", home.name)
        copied = (sorted(cleaned.glob("*")) or [cleaned]) if cleaned else files
        self.copies |= {home / file.relative_to(origin): file for file in copied}
        self.settings[key] = home.as_posix()
        is_ignored = is_kept_from_git(source, files)
        if is_ignored and not has_pointer(source.resolve()):
            self.private.append(home)
        elif is_ignored or _is_large(copied):
            self.for_dvc.append(home)
        if self._is_inside(source):
            self.said.append(f"{home} has the columns of {source} that are read, and is used.")

    def _is_taken(self, home: Path, source: Path) -> bool:
        return (
            home.parts[1] in ("build", "judgments.jsonl")
            or any(name.is_relative_to(home) for name in self.copies)
            or (self.folder / home).resolve() == source.resolve()
        )

    def add_retriever(self, reference: str) -> str:
        """The reference from `PRODUCTION`. Code from outside the repository is copied beside it."""
        function = UserFunction(reference, Path(), "--retriever")
        self.settings["baseline"] = PRODUCTION.as_posix()
        if function.file is None:
            return reference
        file, home = function.file.resolve(), self.folder.resolve()
        if not file.is_relative_to(repository_top(home) or home):
            root = function.root if file.is_relative_to(function.root) else file.parent  # a link
            own = [path for path in function.files if path.is_relative_to(root)]
            copies = {PRODUCTION.parent / path.relative_to(root): path for path in own}
            self.private += [name for name, path in copies.items() if is_kept_from_git(path, [])]
            self.copies |= copies
            self.imported = [name for name, path in copies.items() if path != file]
            file = home / PRODUCTION.parent / file.relative_to(root)
        path = Path(os.path.relpath(file, home / PRODUCTION.parent)).as_posix()
        return f"{path}:{reference.rpartition(':')[2]}"

    def check_room(self, others: list[Path]) -> None:
        names, folder = [*self.copies, *others], self.folder
        taken = {name for name in names if os.path.lexists(folder / name)}
        taken |= {up for name in names for up in name.parents if (folder / up).is_file()}
        if taken:
            raise InputError(
                f"{folder} already has {some(sorted(map(str, taken)), 3)}, "
                "and init overwrites nothing; choose another folder"
            )


def _checked_questions(path: Path, qrels: Path | None, columns: Columns) -> QuerySet:
    """A raw log may fail to be read, or be read with all its secrets."""
    try:
        queries, notes = read_query_set(path, None, columns)
    except InputError as error:
        if not path.is_file():
            raise
        raise InputError(f"{error}\n{_HOW_TO_GET_QUESTIONS}") from error
    if qrels:
        return read_query_set(path, qrels, columns)
    if not any(query.relevant or query.evidence for query in queries):
        first = queries[:_TELLING_QUESTIONS]
        repeats = len(first) - len({query.key() for query in first})
        if repeats > _REPEATS_OF_A_LOG * len(first) or any(mask(q.query) != q.query for q in first):
            notes.append(
                f"{path} has repeats or private details, as a raw log does; "
                "`graphloop questions --log FILE` merges and masks them"
            )
    return QuerySet(queries, notes)


def _doubt_about_run(run: Path, questions: int, documents: set[str]) -> str | None:
    """A baseline that scores 0 for a gap in the log would make every other profile look better."""
    hits, _ = read_run(run)
    ids = [unescape(id_) for id_ in hits["id"].unique().cast(str).sort()]
    if not any({id_, id_.partition(CHUNK_MARK)[0]} & documents for id_ in ids):
        return (
            f'its ids, such as "{ids[0]}", name no document; read the log again with --dataset, '
            "or with --columns hits=NAME"
        )
    if (answered := hits["label"].n_unique()) < _LEAST_LOGGED * questions:
        return (
            f"it has hits for only {answered:,} of {questions:,} questions; if production really "
            "found nothing for the others, name it as `baseline` in params.yaml"
        )
    return None


def _repository_to_join(folder: Path) -> Path | None:
    """The top of the repository around the folder, unless that ignores the folder."""
    top = repository_top(folder)
    return None if top is None or ignored([folder.resolve() / PIPELINE], top) else top


def _is_large(files: list[Path]) -> bool:
    return sum(file.stat().st_size for file in files) >= LARGE_CORPUS


def _holds_more(originals: list[Path], copies: list[Path]) -> bool:
    """Whether the originals have any word that the copies lack, apart from the columns' names."""

    def words(file: Path) -> set[str]:
        text = file.read_bytes().decode(errors="replace")
        is_table = file.suffix.lower() in (".csv", ".tsv")
        return set(_WORD.findall(text.partition("\n")[2] if is_table else _KEY.sub("", text)))

    kept = _FILLERS.union(*map(words, copies))
    return any(words(file) - kept for file in originals)


def _set_up_git(plan: _Plan, was_empty: bool) -> list[str]:
    workspace, said = Workspace(read_params()), []
    params = workspace.params
    if plan.top is None:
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
    write_attributes(params)
    write_json(NUMBERING, check_numbering(workspace.queries.queries, [], params.queries))
    if plan.top is None and was_empty:  # so every file is ours; if git refuses, `next` says why
        git("add", "--all", "--", ".", *(f":(exclude,literal){path}" for path in plan.imported))
        ask_git("commit", "--quiet", "--message", "Start a graphloop workspace")
    return said
