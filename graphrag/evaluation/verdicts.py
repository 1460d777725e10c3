"""What evaluation concludes, and the thresholds that it goes by. No arrays, so quick to import."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct

Status = Literal["too-small", "PASS", "WARN", "HARD-FAIL"]
STATUSES: tuple[Status, ...] = ("too-small", "PASS", "WARN", "HARD-FAIL")
"""From the mildest to the worst."""
FAILING: tuple[Status, ...] = ("WARN", "HARD-FAIL")
GateName = Literal["drift", "quality"]
OVERALL = "overall"
QUALITY_UNKNOWN = "changed, quality unknown"

Share = Annotated[float, Meta(ge=0, le=1)]


class Gate(Struct, frozen=True, forbid_unknown_fields=True):
    """`gate` in params.yaml; docs/gates.md gives the rules."""

    hard_fail_top1: Share = 0.70
    hard_fail_stable: Share = 0.25
    warn_top1: Share = 0.90
    warn_stable: Share = 0.75
    tolerance: Share = 0.02
    hard_fail_p: Share = 0.05
    warn_p: Share = 0.35
    relevant_from: Annotated[float, Meta(gt=0)] | None = None
    max_tokens: Annotated[float, Meta(gt=0)] | None = None
    max_p95_ms: Annotated[float, Meta(gt=0)] | None = None


class Difference(Struct, frozen=True):
    """A profile's nDCG@k against the baseline's, paired over a scope's labelled questions."""

    wins: int
    ties: int
    losses: int
    delta: float
    interval: tuple[float, float]
    """95% confidence."""
    p_value: float
    p_corrected: float
    p_sequential: float
    """Valid however often one looks at it while labelling."""
    too_small_to_tell: bool
    """Even losing every question would not be significant."""

    @property
    def questions(self) -> int:
        return self.wins + self.ties + self.losses


class Drift(Struct, frozen=True):
    """How far the first three hits moved, over a scope's unlabelled questions."""

    questions: int
    shifted: int
    top1_agreement: float
    stable_top3: float


class Group(Struct, kw_only=True):
    """One profile on one scope."""

    status: Status
    gate: GateName
    """The one that gave the status."""
    needs_labels: bool
    queries: int
    labelled: int
    unlabelled: int
    model_labelled: int
    half_judged: int
    top1_agreement: float
    stable_topk: float
    rank_shifts: int
    avg_edge_delta: float | None
    avg_path_delta: float | None
    avg_coverage_delta: float | None
    reasons: dict[str, int]
    quality: dict[str, float]
    baseline_ndcg: float | None
    """The baseline's, on the queries that count for this profile."""
    versus_baseline: Difference | None
    drift: Drift | None


class Verdict(Group, kw_only=True):
    """One profile on all queries. Its `status` is that of its worst scope."""

    overall_status: Status
    blocking_scopes: list[str]
    quality_known: bool
    """False where its failing status rests only on drift, or on hits that no one has judged."""
    harmed_scopes: list[str]
    """Those in which the labels give even a weak sign of loss."""
    gains: bool
    """Significantly better overall."""
    better: bool
    """It gains, and harms no scope."""
    cluster_summaries: dict[str, Group]
    tag_summaries: dict[str, Group]

    def scopes(self) -> Iterator[tuple[str, Status, Group]]:
        yield OVERALL, self.overall_status, self
        for kind, groups in ("cluster", self.cluster_summaries), ("tag", self.tag_summaries):
            for name, group in groups.items():
                yield f"{kind}:{name}", group.status, group


class BaselineChange(Struct, frozen=True):
    """The baseline's results against those that it had in the last sealed iteration."""

    iteration: int
    status: Status
    blocking_scopes: list[str]
    quality_known: bool
    versus: Difference | None


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=STATUSES.index, default="too-small")
