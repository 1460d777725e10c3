"""What evaluation concludes, and the thresholds that it goes by. No arrays, so quick to import."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct

Status = Literal["too-small", "PASS", "WARN", "HARD-FAIL"]
STATUSES: tuple[Status, ...] = ("too-small", "PASS", "WARN", "HARD-FAIL")
"""From the mildest to the worst."""
FAILING: tuple[Status, ...] = ("WARN", "HARD-FAIL")
GateName = Literal["drift", "quality", "chunks", "tokens", "latency", "filter"]
LIMITS: tuple[GateName, ...] = ("tokens", "latency", "filter")
"""The gates that fail a profile whatever its quality."""
Outcome = Literal["better", "level", "worse", "open"]
Measure = Literal["nDCG", "evidence recall", "evidence recall or nDCG", "estimated DCG"]
OVERALL, CLUSTER, TAG = "overall", "cluster:", "tag:"
QUALITY_UNKNOWN = "changed, quality unknown"

Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0)]


class Gate(Struct, frozen=True, forbid_unknown_fields=True):
    """`gate` in params.yaml; docs/gates.md gives the rules."""

    hard_fail_top1: Share = 0.70
    hard_fail_stable: Share = 0.25
    warn_top1: Share = 0.90
    warn_stable: Share = 0.75
    tolerance: Share = 0.02
    hard_fail_p: Share = 0.05
    warn_p: Share = 0.35
    relevant_from: Positive | None = None
    """The lowest grade that counts as relevant; by default, any above 0."""
    max_tokens: Positive | None = None
    """For the mean over the questions."""
    max_p95_ms: Positive | None = None


class Difference(Struct, frozen=True):
    """A profile's score against the baseline's, paired over a scope's questions."""

    wins: int
    ties: int
    losses: int
    delta: float
    interval: tuple[float, float]
    """95% confidence."""
    standard_error: float
    p_value: float
    p_corrected: float
    p_sequential: float
    """Valid however often one looks at it while labelling."""
    p_askings: float
    """As `p_corrected`, if each asking of a question were a question of its own."""
    too_small_to_tell: bool
    """Even losing every question would not be significant."""

    @property
    def questions(self) -> int:
        return self.wins + self.ties + self.losses


class Agreement(Struct, frozen=True):
    """Between people and models, on whether a hit is relevant."""

    judgments: int
    share: float
    share_of_relevant: float | None
    """Of the hits that either of them found relevant, if there are any."""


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
    outcome: Outcome
    judgments_to_go: int
    """An estimate of how many would settle an open outcome; 0 if none is left that could."""
    sampled_judgments: int
    """How many an estimated gap rests on."""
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
    cost: dict[str, float]
    measure: Measure
    """What `score`, `baseline_score` and `versus_baseline` are in. An estimate has no score."""
    score: float | None
    baseline_score: float | None
    baseline_ndcg: float | None
    versus_baseline: Difference | None
    drift: Drift | None


class Verdict(Group, kw_only=True):
    """One profile on all queries. Its `status` and `outcome` take every scope into account."""

    overall_status: Status
    blocking_scopes: list[str]
    quality_known: bool
    """False where its failing status rests only on drift, or on hits that no one has judged."""
    harmed_scopes: list[str]
    """Those in which the labels give even a weak sign of loss."""
    unproven_scopes: list[str]
    """The clusters in which too little is known to rule out a large loss."""
    gains: bool
    """Significantly better overall."""
    better: bool
    """Its outcome is `better`, and it keeps within the limits."""
    hits_outside_filter: int
    shorter_chunks: bool
    """Whether its hits are much shorter than the baseline's, and the labels name only documents."""
    much_slower: bool
    by_model_alone: bool
    """Whether a model gave the grades of its sample, and no person has checked enough of them."""
    model_written: int
    """How many of the queries a model wrote, evidence and all."""
    cluster_summaries: dict[str, Group]
    tag_summaries: dict[str, Group]

    def scopes(self) -> Iterator[tuple[str, Status, Group]]:
        yield OVERALL, self.overall_status, self
        for prefix, groups in (CLUSTER, self.cluster_summaries), (TAG, self.tag_summaries):
            for name, group in groups.items():
                yield prefix + name, group.status, group


class BaselineChange(Struct, frozen=True):
    """The baseline's results against those that it had in the last sealed iteration."""

    iteration: int
    status: Status
    blocking_scopes: list[str]
    quality_known: bool
    versus: Difference | None
    measure: Measure


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=STATUSES.index, default="too-small")
