"""`graphloop label`: getting a workspace's judgments from a function, a sheet or a person."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.columns import Schema
from graphrag.io.records import Record
from graphrag.io.tables import read_rows, write_table
from graphrag.labelling.judgment_log import JudgmentLog
from graphrag.labelling.labelling import Labelling
from graphrag.labelling.pool import Comparison, Pool
from graphrag.loop.experiment import Experiment, iteration_key, iteration_store
from graphrag.loop.git import ask_git
from graphrag.loop.ledger import LEDGER, latest, read_ledger
from graphrag.loop.privacy import is_in_git
from graphrag.loop.regression import NOW, THEN, EarlierRun
from graphrag.loop.workspace import Workspace
from graphrag.model import Judgment, Query, question_key
from graphrag.profiles.user_code import UserFunction, blamed_on

SHEET_ROWS = 300
_SHEET = {
    "question": ("question", "query"),
    "grade": ("grade", "relevance", "rating"),
    "document": ("document", "documentid", "docid"),
    "key": ("key",),
}
_CANT_TELL = "?", "s", "skip"


class Session:
    """The comparisons that a workspace has open, and the log that their judgments go to."""

    def __init__(self, workspace: Workspace, profiles: Sequence[str], judge: str | None) -> None:
        """With no `profiles`: all that are not skipped, and the baseline against its last sealed
        results. `judge` is a function's name, or None for a person."""
        params, ledger = workspace.params, read_ledger(LEDGER)
        last = latest(ledger, params.history_name())
        experiment = Experiment.of(workspace)
        active = [profile.name for profile in experiment.select_next(ledger, params).active]
        asked = [retriever.name for retriever in workspace.registry.select(profiles)]
        retrievers = workspace.registry.select([*active, *asked], workspace.baseline)
        store = iteration_store(iteration_key(ledger))
        sweep = replace(experiment, retrievers=retrievers).retrieve(store)
        assert experiment.collection
        self._collection, self.index = experiment.collection, experiment.collection.index

        wanted = asked or [profile.name for profile in sweep.profiles]
        pools = [Pool(sweep, wanted, self._collection.holds(sweep.titles), params.gate)]
        self._names = {NOW: workspace.baseline}
        if last and (then := last.baseline()) and workspace.baseline in wanted:
            both = EarlierRun(then, self._collection).beside(sweep)
            if both and len({side.tobytes() for side in both.by_rank("document")}) > 1:
                pools.append(Pool(both, [NOW], self._collection.holds(both.titles), params.gate))
                self._names[THEN] = f"{then.name} in iteration {last.iteration.number}"

        self._queries = {query.key(): query for query in sweep.queries}
        self._log = JudgmentLog(Path(params.judgments), is_in_git(Path(params.queries)))
        self._by = judge or ask_git("config", "user.name") or "unknown"
        self._by_model = judge is not None
        self._labelling = Labelling(pools, sweep.queries, judge)
        self._labelling.restart(self._log.judgments)
        self.made, self.notes = 0, sweep.notes

    def next(self) -> tuple[Query, str] | None:
        return self._labelling.next(self._log.judgments)

    def answer(self, query: Query, id_: str, grade: int | None) -> bool:
        """Save a judgment. Return whether it finished its question."""
        self._log.add([(query, id_, Judgment(grade, self._by, self._by_model))])
        self.made += 1
        return self._labelling.answered(query, self._log.judgments)

    def undo(self) -> None:
        if self.made:
            self._log.undo()
            self._labelling.restart(self._log.judgments)
            self.made -= 1

    def comparisons(self) -> list[Comparison]:
        return [
            found._replace(profile=self._names[NOW], baseline=self._names[THEN])
            if (found.profile, found.baseline) == (NOW, THEN)
            else found
            for found in self._labelling.comparisons(self._log.judgments)
        ]

    def ask(self, judge: UserFunction, budget: int | None) -> Iterator[None]:
        """Put each judgment to a function. Yields when a question is finished."""
        with judge.loaded() as function:
            while self.made != budget and (item := self.next()):
                query, id_ = item
                place = f'the judge, on query {query.label} and the document "{id_}",'
                document = self.index.document(id_)
                with blamed_on(place):
                    grade = function(query.query, document)
                if self.answer(query, id_, _checked_grade(grade, place)):
                    yield

    def export_sheet(self, path: Path, budget: int | None) -> int:
        """Write the next judgments for someone to fill in. Return how many there are."""
        if path.suffix.lower() not in (".csv", ".tsv"):
            raise InputError(f"--export {path}: end its name in .csv or .tsv")
        if os.path.lexists(path):
            raise InputError(f"{path} exists, and may hold someone's grades; give another file")
        rows = []
        most = SHEET_ROWS if budget is None else budget
        for query, id_ in self._labelling.batch(self._log.judgments, most):
            passage, title = self.index.passage(query.query, id_), self.index.document(id_).title
            rows.append([query.query, None, title, passage.text, id_, query.key()])
        if rows:
            write_table(path, ["question", "grade", "title", "passage", "document", "key"], rows)
        return len(rows)

    def import_sheet(self, path: Path) -> int:
        """Add a sheet's grades, or none if a row is wrong. Return how many rows had no grade."""
        made: dict[tuple[str, str], Judgment] = {}
        blank = 0
        for place, row in read_rows(path, Schema(_SHEET, "grade"), limits.TABLE_BYTES):
            record = Record(row, _SHEET, place)
            if not (written := record.name("grade")):
                blank += 1
                continue
            text_key = question_key(record.text("question", limits.QUERY_CHARACTERS))
            query = self._queries.get(record.name("key")) or self._queries.get(text_key)
            if query is None:
                record.fail("its question is not among the workspace's; take the row out")
            if not self._collection.holds([id_ := record.name("document")]):
                record.fail(f'the corpus has no document "{id_}"; correct it, or take the row out')
            grade = None if written.lower() in _CANT_TELL else record.whole_number("grade", 0)
            judgment = Judgment(grade, f"sheet {path.name}", by_model=False)
            if made.setdefault((query.key(), id_), judgment) != judgment:
                record.fail(f'"{id_}" has two grades for this question; keep one')
        new = [
            (self._queries[key], id_, judgment)
            for (key, id_), judgment in made.items()
            if self._log.judgments.get(key, {}).get(id_) != judgment
        ]
        self._log.add(new)
        self._labelling.restart(self._log.judgments)
        self.made += len(new)
        return blank


def _checked_grade(grade: object, place: str) -> int | None:
    if grade is None:
        return None
    if not isinstance(grade, Integral) or abs(int(grade)) > limits.WEIGHT:
        raise InputError(f"{place} gave {grade!r:.40}; return 0, 1, 2 and so on, or None")
    return int(grade)
