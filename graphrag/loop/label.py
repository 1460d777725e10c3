"""`graphloop label`: a workspace's open comparisons, and the judgments that settle them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from graphrag.evaluation.aggregate import aggregate
from graphrag.evaluation.estimates import FEWEST_JUDGMENTS
from graphrag.evaluation.judged import PASSAGE, agreement, graded_hits, with_judgments
from graphrag.evaluation.measures import is_relevant
from graphrag.evaluation.per_query import PerQuery
from graphrag.evaluation.verdicts import Agreement, Gate, Verdict
from graphrag.labelling.judges import Card, FunctionJudge, ModelJudge, cards, judgment_of
from graphrag.labelling.judgment_log import JudgmentLog, current
from graphrag.labelling.sampling import Comparisons, Item, Judge, next_items
from graphrag.loop.experiment import Experiment, iteration_key, iteration_store
from graphrag.loop.git import ask_git
from graphrag.loop.ledger import LEDGER, latest, read_ledger
from graphrag.loop.privacy import is_in_git
from graphrag.loop.regression import NOW, EarlierRun
from graphrag.loop.workspace import Workspace
from graphrag.model import Judgment, Judgments, Sweep
from graphrag.profiles.user_code import UserFunction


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
        self.collection, self._gate, self._sweep = experiment.collection, params.gate, sweep
        self._log = JudgmentLog(Path(params.judgments), is_in_git(Path(params.queries)))

        @lru_cache(maxsize=1)  # a look shows the verdicts, and then chooses hits by them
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
                    against_earlier(earlier, both, lambda: self._log.judgments, params.gate)
                )

        self.queries = {query.key(): query for query in sweep.queries}
        self._passed: set[object] = set()
        self.made, self.ungraded, self.notes = 0, 0, sweep.notes
        """How many judgments it has saved, and on how many hits a model gave no grade."""

    @property
    def judgments(self) -> Judgments:
        """Those that have not lapsed."""
        return tuple(current(self._log.judgments, self.collection))

    def next_items(self, judge: Judge, fewest: int | None = FEWEST_JUDGMENTS) -> list[Item]:
        """What to judge before the next look; nothing once all is settled. With None for `fewest`,
        every hit that can move a comparison."""
        return self._next_items(judge, self.judgments, fewest)

    def _next_items(self, judge: Judge, judgments: Judgments, fewest: int | None) -> list[Item]:
        comparisons, documents = list(self._comparisons.values()), set(self.collection.ids)
        return next_items(comparisons, judgments, judge, documents, self._passed, fewest)

    def cards(self, items: Sequence[Item]) -> list[Card]:
        return cards(items, self.collection)

    def judgment(self, item: Item, grade: int | None, judge: Judge) -> Judgment:
        return judgment_of(item, grade, judge, self.collection)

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
        found, judgments = [], self.judgments
        for baseline, comparisons in self._comparisons.items():
            verdicts = comparisons.verdicts(judgments) if comparisons.profiles else {}
            for name in comparisons.profiles:
                shown = self._baseline if comparisons.must_know_quality else name
                found.append(Progress(shown, baseline, verdicts[name]))
        return found

    def agreement(self) -> Agreement | None:
        return agreement(self.judgments, self._gate.relevant_from)

    def ask_function(self, function: UserFunction, budget: int | None) -> Iterator[None]:
        """Put hits to a user's function until all is settled. Yields at each look."""
        with function.loaded() as call:
            asked = FunctionJudge(function.label, call)
            while items := self.next_items(asked.judge)[: self._left_of(budget)]:
                for item, grade in asked.grades(items, self.collection):
                    self.answer(item, grade, asked.judge)
                yield

    def ask_model(
        self, model: ModelJudge, budget: int | None, say: Callable[[list[str]], None]
    ) -> None:
        """Have it judge every hit that can move a comparison, which makes people's audit cheap.
        Then have it look for an answer to each question that has none yet."""

        def known() -> Judgments:
            return model.without_other_models(self.judgments)

        def ask(items: list[Item]) -> None:
            for item, grade in model.grades(items[: self._left_of(budget)], self.collection):
                self.answer(item, grade, model.judge)

        model.resume(self._log.judgments)
        first, depth = self._next_items(model.judge, known(), None), 0
        keys = {item.key for item in first}
        later = [i for i in self._of_unanswered(known(), self._sweep.top_k) if i.key not in keys]
        if first or later:
            say(list(self._plan(model, first, later, budget)))
        ask(first)
        # Most questions have an answer near the top, so the hits below it are never asked about.
        while later and depth < self._sweep.top_k and self._left_of(budget) != 0:
            depth = 2 * depth or 1
            ask(self._of_unanswered(known(), depth))

    def _plan(
        self, model: ModelJudge, first: list[Item], later: list[Item], budget: int | None
    ) -> Iterator[str]:
        """What is about to be sent, and where."""
        collection, items = self.collection, [*first, *later]
        yield f'The judge is "{model.llm.model}" at {model.llm.host}.'
        if first:
            yield f"For the hits that can move a comparison: {model.estimate(first, collection)}."
        if later:
            yield f"To find questions with no answer: at most {model.estimate(later, collection)}."
        graded = {(j.question, j.document, j.chunk) for j in self.judgments if j.by_model}
        if again := sum(item.key in graded for item in items):
            yield f"Another model or prompt graded {again:,} of these; the new grades take over."
        if budget is not None and budget < len(items):
            yield f"Within the budget: {model.estimate(items[:budget], collection)}."

    def _left_of(self, budget: int | None) -> int | None:
        return budget and budget - self.made - self.ungraded

    def _of_unanswered(self, judgments: Judgments, depth: int) -> list[Item]:
        """The baseline's ungraded hits, to this rank, for the questions with no known answer."""
        sweep, least = self._sweep, self._gate.relevant_from
        queries, hits = with_judgments(sweep.queries, judgments), graded_hits(sweep, judgments)
        grades = [list(query.relevant.values()) for query in queries]
        for number, grade in hits.select("query", "grade").drop_nulls().iter_rows():
            grades[number].append(grade)
        is_answered = [
            bool(query.evidence) or any(is_relevant(grade, least) for grade in own)
            for query, own in zip(queries, grades, strict=True)
        ]
        hits = hits.filter(hits["grade"].is_null(), hits["rank"] <= depth, profile=self._baseline)
        items, documents = {}, set(self.collection.ids)
        for number, id_, chunk, text in hits.select("query", "document", PASSAGE, "text").rows():
            item = Item(sweep.queries[number], id_, chunk, text if chunk else None)
            is_open = not is_answered[number] and id_ not in queries[number].relevant
            if is_open and (text if chunk else id_ in documents) and item.key not in self._passed:
                items[item.key] = item
        return list(items.values())


def against_earlier(
    earlier: EarlierRun, both: Sweep, judgments: Callable[[], Judgments], gate: Gate
) -> Comparisons:
    """The baseline now against its earlier hits. `judgments` gives all, lapsed or not."""
    return Comparisons(
        both,
        [NOW],
        lambda _: {NOW: earlier.judge(both, judgments(), gate)[1]},
        gate.relevant_from,
        must_know_quality=True,
    )


def person() -> Judge:
    """Whoever is at the terminal."""
    return Judge(ask_git("config", "user.name") or "unknown", is_model=False)
