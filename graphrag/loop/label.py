"""`graphloop label`: a workspace's open comparisons, and the judgments that settle them."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from graphrag.errors import InputError
from graphrag.evaluation.aggregate import aggregate
from graphrag.evaluation.estimates import FEWEST_JUDGMENTS
from graphrag.evaluation.judged import agreement
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import Agreement, Verdict
from graphrag.io import limits
from graphrag.labelling.judgment_log import JudgmentLog, current
from graphrag.labelling.sampling import Comparisons, Item, Judge, next_items
from graphrag.loop.experiment import Experiment, iteration_key, iteration_store
from graphrag.loop.git import ask_git
from graphrag.loop.ledger import LEDGER, latest, read_ledger
from graphrag.loop.privacy import is_in_git
from graphrag.loop.regression import NOW, EarlierRun
from graphrag.loop.workspace import Workspace
from graphrag.model import Document, Judgment, Judgments, Passage
from graphrag.profiles.user_code import UserFunction, blamed_on


class Progress(NamedTuple):
    """How far the judgments have got with one profile against its baseline."""

    profile: str
    baseline: str
    verdict: Verdict


class Session:
    """The comparisons that a workspace has, and the log that their judgments go to."""

    def __init__(self, workspace: Workspace, profiles: Sequence[str]) -> None:
        """With no `profiles`: all that are not skipped, and the baseline against its last sealed
        results."""
        params, ledger = workspace.params, read_ledger(LEDGER)
        experiment = Experiment.of(workspace)
        selection = experiment.select_next(ledger, params)
        asked = [retriever.name for retriever in workspace.registry.select(profiles)]
        names = [*(profile.name for profile in selection.active), *asked]
        experiment = replace(
            experiment, retrievers=workspace.registry.select(names, workspace.baseline)
        )
        sweep = experiment.retrieve(iteration_store(iteration_key(ledger)))
        assert experiment.collection
        self.collection, self._gate = experiment.collection, params.gate

        def verdicts(judgments: Judgments) -> dict[str, Verdict]:
            table = PerQuery.of(sweep, judgments, params.gate.relevant_from)
            return aggregate(table, params.gate, sweep.timing, tried=selection.tried)

        wanted = [name for name in asked or dict.fromkeys(names) if name != workspace.baseline]
        own = Comparisons(sweep, wanted, verdicts, params.gate.relevant_from)
        self._baseline, self._comparisons = workspace.baseline, {workspace.baseline: own}
        last = latest(ledger, params.history_name())
        if last and (then := last.baseline()) and (not asked or workspace.baseline in asked):
            earlier = EarlierRun(then, self.collection)
            both = earlier.beside(sweep)
            if both and PerQuery.of(both)["first_difference"].any():
                self._comparisons[f"{then.name} in iteration {last.iteration.number}"] = (
                    Comparisons(
                        both,
                        [NOW],
                        lambda _: {NOW: earlier.judge(both, self._log.judgments, params.gate)[1]},
                        params.gate.relevant_from,
                        must_know_quality=True,
                    )
                )

        self.queries = {query.key(): query for query in sweep.queries}
        self._log = JudgmentLog(Path(params.judgments), is_in_git(Path(params.queries)))
        self._passed: set[object] = set()
        self.made, self.ungraded, self.notes = 0, 0, sweep.notes
        """How many judgments it has saved, and on how many hits a model gave no grade."""

    @property
    def judgments(self) -> Judgments:
        """Those that have not lapsed."""
        return current(self._log.judgments, self.collection)

    def next_items(self, judge: Judge, fewest: int | None = FEWEST_JUDGMENTS) -> list[Item]:
        """What to judge before the next look; nothing once all is settled. With None for `fewest`,
        every hit that can move a comparison."""
        comparisons, documents = list(self._comparisons.values()), set(self.collection.ids)
        return next_items(comparisons, self.judgments, judge, documents, self._passed, fewest)

    def passage(self, item: Item) -> Passage:
        """What to show of a hit: the chunk as it was returned, or its document's best passage."""
        if item.text is not None:
            return Passage(item.text)
        return self.collection.index.passage(item.query.query, item.document)

    def judgment(self, item: Item, grade: int | None, judge: Judge) -> Judgment:
        content = (
            None if item.chunk else self.collection.content_hashes([item.document])[item.document]
        )
        question, document, chunk = item.key
        return Judgment(question, document, grade, judge.name, judge.is_model, chunk, content)

    def answer(self, item: Item, grade: int | None, judge: Judge) -> None:
        """Save a judgment. What a model could not tell is asked again, but not in this session."""
        if grade is None and judge.is_model:
            self._passed.add(item.key)
            self.ungraded += 1
        else:
            self.save([self.judgment(item, grade, judge)])

    def save(self, judgments: Iterable[Judgment]) -> None:
        made = [(self.queries[judgment.question], judgment) for judgment in judgments]
        self._log.add(made)
        self.made += len(made)

    def undo(self) -> None:
        self._log.undo()
        self.made -= 1

    def progress(self) -> list[Progress]:
        found = []
        for baseline, comparisons in self._comparisons.items():
            verdicts = comparisons.verdicts(self.judgments) if comparisons.profiles else {}
            for name in comparisons.profiles:
                shown = self._baseline if comparisons.must_know_quality else name
                found.append(Progress(shown, baseline, verdicts[name]))
        return found

    def agreement(self) -> Agreement | None:
        return agreement(self.judgments, self._gate.relevant_from)

    def ask(self, function: UserFunction, budget: int | None) -> Iterator[None]:
        """Put hits to a user's function until all is settled. Yields at each look."""
        with function.loaded() as call:
            parameters = inspect.signature(call).parameters
            judge = Judge(function.label, is_model=True, sees_passages="passage" in parameters)
            while (left := budget and budget - self.made - self.ungraded) != 0:
                if not (items := self.next_items(judge)[:left]):
                    return
                for item in items:
                    query, id_ = item.query, item.document
                    place = f'the judge, on query {query.label} and the document "{id_}",'
                    extras = {"history": query.history} if "history" in parameters else {}
                    passage = {"passage": self.passage(item).text} if judge.sees_passages else {}
                    document = self.document(item)
                    with blamed_on(place):
                        grade = call(query.query, document, **extras, **passage)
                    self.answer(item, _checked_grade(grade, place), judge)
                yield

    def document(self, item: Item) -> Document:
        """A chunk may be of a document that the corpus lacks."""
        if self.collection.holds([item.document]):
            return self.collection.index.document(item.document)
        return Document(item.document, text=item.text or "")


def person() -> Judge:
    """Whoever is at the terminal."""
    return Judge(ask_git("config", "user.name") or "unknown", is_model=False)


def _checked_grade(grade: object, place: str) -> int | None:
    if grade is None:
        return None
    if not isinstance(grade, Integral) or abs(int(grade)) > limits.WEIGHT:
        raise InputError(f"{place} gave {grade!r:.40}; return 0, 1, 2 and so on, or None")
    return int(grade)
