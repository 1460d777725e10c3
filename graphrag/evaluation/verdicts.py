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


class Difference(Struct, frozen=True):
    """A profile's nDCG@k against the baseline's, paired over a scope's labelled queries."""

    wins: int
    ties: int
    losses: int
    delta: float
    interval: tuple[float, float]
    """95% confidence."""
    p_value: float
    p_corrected: float
    too_small_to_tell: bool
    """Even losing every query would not be significant."""


class Group(Struct, kw_only=True):
    """One profile on one scope."""

    status: Status
    gate: GateName
    queries: int
    labelled: int
    unlabelled: int
    top1_agreement: float
    stable_topk: float
    rank_shifts: int
    avg_edge_delta: float | None
    avg_path_delta: float | None
    avg_coverage_delta: float | None
    reasons: dict[str, int]
    quality: dict[str, float]
    versus_baseline: Difference | None


class Verdict(Group, kw_only=True):
    """One profile on all queries. Its `status` is that of its worst scope."""

    overall_status: Status
    blocking_scopes: list[str]
    quality_known: bool
    """False where only drift gave it a failing status."""
    better: bool
    """Significantly better overall, and worse in no scope."""
    cluster_summaries: dict[str, Group]
    tag_summaries: dict[str, Group]

    def scopes(self) -> Iterator[tuple[str, Status, Group]]:
        yield OVERALL, self.overall_status, self
        for kind, groups in ("cluster", self.cluster_summaries), ("tag", self.tag_summaries):
            for name, group in groups.items():
                yield f"{kind}:{name}", group.status, group


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=STATUSES.index, default="too-small")
