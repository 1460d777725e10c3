"""The filter: which profiles sit this iteration out, which get a retrial, and why."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import PurePosixPath

from msgspec import Struct

from graphrag.errors import InputError
from graphrag.loop.params import Exclusion
from graphrag.loop.stored import ActionReport, Context, Standing
from graphrag.profiles.grids import POINT_MARK
from graphrag.profiles.protocol import Retriever

_ROUTINE_CHANGES = {"corpus", "library"}
"""These change so often that they earn a retrial only after `retry_after` skips."""


class Active(Struct, frozen=True):
    name: str
    path: str | None
    fingerprint: str


class Skipped(Struct, frozen=True):
    profile_name: str
    profile_path: str | None
    source_profile: str | None
    """The report's own path, or name, for the profile."""
    recommended_action: str
    action_reason: str
    blocking_scopes: list[str] = []
    source_iteration: int | None = None
    quality_known: bool | None = None


class Readmitted(Struct, frozen=True):
    profile_name: str
    reason: str


class Consulted(Struct, frozen=True):
    """The action report that was read, and what it kept out."""

    report: str
    skipped: int
    actions: dict[str, int]


class Selection(Struct, frozen=True):
    active: list[Active]
    """The baseline comes first."""
    skipped: list[Skipped]
    readmitted: list[Readmitted]
    consulted: Consulted | None
    context: Context
    tried: int = 0
    """How many profiles, besides the baseline, have been tried on these questions so far."""


def select(
    profiles: Sequence[Retriever],
    context: Context,
    rules: Exclusion,
    report: tuple[str, ActionReport] | None,
) -> Selection:
    """The first profile is the baseline. `report` is the last action report, after its path."""
    keep, skip = (_listed(key, rules, profiles) for key in ("always_keep", "always_skip"))
    if profiles[0].name in skip:
        raise InputError(
            f'params.yaml: always_skip lists the baseline, "{profiles[0].name}"; take it out'
        )
    if both := sorted(keep & skip):
        raise InputError(
            f'params.yaml: "{both[0]}" is in always_keep and in always_skip; choose one'
        )

    exclusions = report[1].exclusions() if report else []
    active, skipped, readmitted = [], [], []
    for profile in profiles:
        name, path = profile.name, profile.path
        standing = _match(profile, exclusions)
        if name in skip and rules.enabled:
            skipped.append(Skipped(name, path, None, "always-skip", "listed in always_skip"))
            continue
        if profile is profiles[0]:
            reason = "the baseline is never skipped"
        elif not rules.enabled:
            reason = "exclusion.enabled is false"
        elif name in keep:
            reason = "listed in always_keep"
        else:
            reason = _retrial(standing, profile, context, rules) if standing else ""
        if standing and not reason:
            skipped.append(_skip(profile, standing))
            continue
        active.append(Active(name, path, profile.fingerprint))
        if standing or name in skip:
            readmitted.append(Readmitted(name, reason))

    by_report = Counter(skip.recommended_action for skip in skipped if skip.source_profile)
    consulted = Consulted(report[0], by_report.total(), dict(by_report)) if report else None
    return Selection(active, skipped, readmitted, consulted, context)


def _retrial(standing: Standing, profile: Retriever, context: Context, rules: Exclusion) -> str:
    """Why an excluded profile deserves another evaluation; empty if it does not."""
    if standing.fingerprint not in (None, profile.fingerprint):
        return "the profile changed since it was excluded"
    changes = context.changes(standing.context) if standing.context else []
    since = f"the {' and '.join(changes)} changed since iteration {standing.last_verdict_iteration}"
    if not _ROUTINE_CHANGES.issuperset(changes):
        return f"retrial: {since}"
    if changes and standing.skips >= rules.retry_after:
        return f"retrial after {standing.skips} skips: {since}"
    return ""


def _match(profile: Retriever, exclusions: list[Standing]) -> Standing | None:
    """By path, then by name. The points of a grid share a path, so they go by name alone."""

    def has_its_path(standing: Standing) -> bool:
        is_point = POINT_MARK in profile.name or POINT_MARK in standing.profile_name
        return bool(profile.path) and standing.profile_path == profile.path and not is_point

    def has_its_name(standing: Standing) -> bool:
        return profile.name == (standing.profile_name.strip() or _stem(standing.profile_path or ""))

    return next(chain(filter(has_its_path, exclusions), filter(has_its_name, exclusions)), None)


def _skip(profile: Retriever, standing: Standing) -> Skipped:
    return Skipped(
        profile.name,
        profile.path,
        standing.profile_path or standing.profile_name,
        standing.recommended_action,
        standing.action_reason,
        standing.blocking_scopes,
        standing.source_iteration,
        standing.quality_known,
    )


def _listed(key: str, rules: Exclusion, profiles: Sequence[Retriever]) -> set[str]:
    """The profiles that a list gives by name, file name or path. A grid's is all its points."""
    chosen = set()
    for entry in getattr(rules, key):
        for name in entry, _stem(entry):
            if found := {p.name for p in profiles if name in (p.name, _stem(p.path or ""))}:
                chosen |= found
                break
        else:
            raise InputError(
                f'params.yaml: {key} lists "{entry}", which is no profile; correct or remove it'
            )
    return chosen


def _stem(path: str) -> str:
    return PurePosixPath(path.replace("\\", "/")).stem
