"""An experiment's inputs, and the steps from them to runs. `evaluate` and the stages share them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from msgspec import Struct, structs
from msgspec.structs import asdict

from graphrag import __version__
from graphrag.errors import InputError
from graphrag.evaluation.verdicts import Gate
from graphrag.hashing import hash_value
from graphrag.labelling.judgment_log import current
from graphrag.loop.exclusion import Selection, select
from graphrag.loop.ledger import Entry, latest, recorded_fingerprints
from graphrag.loop.numbering import check_numbering
from graphrag.loop.params import Exclusion, Params
from graphrag.loop.privacy import is_in_git
from graphrag.loop.stored import ActionReport, Context
from graphrag.loop.workspace import Workspace
from graphrag.migrations.ledger_entries import keep_fingerprints
from graphrag.model import Judgments, Query, QuerySet, Sweep
from graphrag.profiles.collection import Collection, counts_as_document
from graphrag.profiles.protocol import Retriever, with_members
from graphrag.profiles.responses import ResponseStore

_RESULTS = Path(".dvc/tmp/graphloop-results")


@dataclass(frozen=True)
class Experiment:
    retrievers: list[Retriever]
    """The baseline comes first."""
    queries: QuerySet
    collection: Collection | None
    top_k: int
    gate: Gate = field(default_factory=Gate)
    judgments: Judgments = ()
    """All that have been made, lapsed or not."""
    max_tokens: int | None = None
    queries_file: Path | None = None
    """In a workspace, whose reports go into git."""

    @classmethod
    def of(cls, workspace: Workspace, names: Sequence[str] | None = None) -> Self:
        """The baseline and the profiles with these names, or else all of the workspace's."""
        experiment = cls.in_stage(workspace, names)
        check_numbering(workspace.queries.queries, experiment.retrievers, workspace.params.queries)
        return experiment

    @classmethod
    def in_stage(
        cls, workspace: Workspace, names: Sequence[str] | None = None, index: Path | None = None
    ) -> Self:
        """As `of`, for the pipeline, where one stage checks the numbering for all."""
        params, registry = workspace.params, workspace.registry
        if counts_as_document(Path(params.queries), Path(params.dataset)):
            raise InputError(
                f"{params.queries} is in {params.dataset}, where it would count as a document; "
                "move it out"
            )
        return cls(
            workspace.retrievers() if names is None else registry.select(names, workspace.baseline),
            workspace.queries,
            workspace.collection(index),
            params.top_k,
            params.gate,
            workspace.judgments,
            params.max_tokens,
            Path(params.queries),
        )

    def context(self) -> Context:
        labels: dict[str, dict[str, int | None]] = defaultdict(dict)
        for judgment in sorted(self.judgments, key=lambda j: (j.grade is not None, not j.by_model)):
            if not judgment.is_sampled:
                labels[judgment.question][judgment.document] = judgment.grade
        sampled = sorted(hash_value(j) for j in self.judgments if j.is_sampled)
        return Context(
            queries=hash_value({q.label: _described(q, labels) for q in self.queries.queries}),
            judgments=hash_value(sampled) if sampled else None,
            baseline=self.retrievers[0].fingerprint,
            # Without what is unset, so that a release's new setting brings no retrials.
            gate=hash_value({k: v for k, v in asdict(self.gate).items() if v is not None}),
            top_k=self.top_k,
            corpus=self.collection.fingerprint if self.collection else "",
            library=__version__,
            max_tokens=self.max_tokens,
        )

    def select(self, rules: Exclusion, report: tuple[str, ActionReport] | None) -> Selection:
        """Which profiles run, given the last action report after its path."""
        return select(self.retrievers, self.context(), rules, report)

    def select_next(self, ledger: list[Entry], params: Params) -> Selection:
        """Which profiles run in the iteration that follows the ledger's last."""
        keep_fingerprints(self.retrievers, recorded_fingerprints(ledger))
        last = latest(ledger, params.history_name())
        chosen = self.select(params.exclusion, last and (last.report_path.as_posix(), last.report))
        own = [entry for entry in ledger if entry.iteration.namespace == params.history_name()]
        tried = recorded_fingerprints(own) | {profile.fingerprint for profile in chosen.active}
        return structs.replace(chosen, tried=len(tried) - 1)

    def current_judgments(self) -> Judgments:
        return current(self.judgments, self.collection)

    def only(self, selection: Selection) -> Self:
        active = {profile.name for profile in selection.active}
        return replace(self, retrievers=[r for r in self.retrievers if r.name in active])

    def retrieve(self, store: ResponseStore | None = None, scheduler: str | None = None) -> Sweep:
        from graphrag.profiles.sweep import run_profiles

        queries, notes = self.queries
        has_evidence = any(query.evidence for query in queries)
        sweep = run_profiles(
            self.retrievers,
            queries,
            self.collection,
            self.top_k,
            max_tokens=self.max_tokens,
            store=store,
            scheduler=scheduler,
            is_private=bool(
                self.queries_file and has_evidence and not is_in_git(self.queries_file)
            ),
        )
        return replace(sweep, notes=notes + sweep.notes)


def _described(query: Query, labels: Mapping[str, object]) -> list[object]:
    """What is not set is left out, so that a release's new field changes no hash."""
    asked = {name: getattr(query, name) for name in ("where", "history", "evidence")}
    asked["repeats"] = query.weight - 1
    extras = (
        query.alternatives,
        labels and labels.get(query.key()),
        {k: v for k, v in asked.items() if v},
    )
    return [query.query, query.cluster, sorted(query.tags), query.relevant, *filter(None, extras)]


class Plan(Struct):
    """What the `retrieve` stage is to run."""

    profiles: list[str]
    iteration: str | None
    """Only where a profile may answer differently each time, so that the others need no rerun."""

    @classmethod
    def of(cls, experiment: Experiment, ledger: list[Entry]) -> Self:
        is_live = any(retriever.is_live for retriever in with_members(experiment.retrievers))
        names = [retriever.name for retriever in experiment.retrievers]
        return cls(names, iteration_key(ledger) if is_live else None)


def iteration_key(ledger: list[Entry]) -> str:
    """Names the current iteration, on this branch."""
    return ledger[-1].seal if ledger else "first"


def iteration_store(key: str) -> ResponseStore:
    """What users' functions answered in this iteration. The next one asks them afresh."""
    return ResponseStore(_RESULTS, key)
