"""What is kept of an iteration. These are stored formats: docs/formats.md describes them."""

from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from msgspec import Struct
from msgspec.structs import asdict

from graphrag.errors import InputError
from graphrag.evaluation.verdicts import Status
from graphrag.io import limits
from graphrag.io.files import Kind, convert, parse_json, read_data
from graphrag.loop.git import ask_git
from graphrag.model import Grade, LocatedQuote

FORMAT = 1
Action = Literal["exclude-candidate", "observe-candidate", "promote-candidate"]


class Context(Struct, frozen=True):
    """Fingerprints of all that a verdict depends on, besides the profile itself."""

    queries: str
    baseline: str
    gate: str
    top_k: int
    corpus: str
    library: str
    """The release."""
    max_tokens: int | None = None
    judgments: str | None = None

    def changes(self, earlier: "Context") -> list[str]:
        fields = self.__struct_fields__
        return [f.replace("_", "-") for f in fields if getattr(self, f) != getattr(earlier, f)]


class Outcome(Struct, frozen=True):
    """One profile's evaluation."""

    path: str | None
    fingerprint: str
    status: Status
    failing_scopes: dict[str, Status]
    quality_known: bool
    better: bool
    ndcg: float | None = None
    """At top-k. None without labels, and in an entry that release 0.1.0 sealed."""


class Iteration(Struct, frozen=True):
    number: int
    namespace: str
    baseline: str
    context: Context
    outcomes: dict[str, Outcome]
    skipped: list[str]


class Recommendation(Struct, frozen=True, kw_only=True):
    """What to do about a profile. Only the name or path, and the action, are required."""

    profile_name: str = ""
    profile_path: str | None = None
    recommended_action: Action
    action_reason: str = ""
    blocking_scopes: list[str] = []
    quality_known: bool | None = None
    fingerprint: str | None = None
    streak: str | None = None


class Standing(Recommendation, frozen=True, kw_only=True):
    """An exclusion that carries on. Its reason is that of the first verdict."""

    source_iteration: int | None = None
    last_verdict_iteration: int | None = None
    context: Context | None = None
    """That of the last verdict."""
    skips: int = 0
    """Since the last verdict."""


class ActionReport(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    iteration: int | None = None
    namespace: str | None = None
    actions: dict[str, int] = {}
    profiles: list[Recommendation]
    registry: list[Standing] = []

    def exclusions(self) -> list[Standing]:
        """The registry, and any exclude-candidate that a report written by hand left out of it."""
        listed = {(standing.profile_name, standing.profile_path) for standing in self.registry}
        return self.registry + [
            Standing(**asdict(item), source_iteration=self.iteration)
            for item in self.profiles
            if item.recommended_action == "exclude-candidate"
            and (item.profile_name, item.profile_path) not in listed
        ]


def read_stored(path: Path, decimal: type[Any] = float) -> Any:
    """A stored file's data, typed as it was sealed, unless a later release wrote it."""
    data = read_data(path, limits.REPORT_BYTES, decimal)
    if isinstance(data, dict) and data.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"{path} has format {data['format']!r:.20}, and this release reads {FORMAT}; "
            "upgrade graphloop"
        )
    return data


def read_committed(revision: str, path: Path, kind: type[Kind]) -> Kind | None:
    """One of this folder's JSON files as it was at a revision; None if git does not have it."""
    place = f"{revision}:./{path.as_posix()}"
    text = ask_git("cat-file", "blob", place)
    return None if text is None else convert(parse_json(text, place), kind, place)


def read_action_report(path: Path) -> ActionReport:
    data = read_stored(path, str)  # in a report written by hand, 1.10 may be a name
    report = convert(data, ActionReport, path, "give an action report, as in reports/")
    for number, item in enumerate([*report.profiles, *report.registry], 1):
        if not item.profile_name and not item.profile_path:
            raise InputError(f'{path}, entry {number}: names no profile; add "profile_name"')
    return report


BASELINE_FILE = "baseline.json"
BASELINE_RECORD = Path("reports", BASELINE_FILE)


class Extent(NamedTuple):
    """Which part of its document a hit was. It is stored as one line, with `-` for the unknown."""

    start: int | None = None
    end: int | None = None
    characters: int | None = None
    chunk: str | None = None

    def __str__(self) -> str:
        return " ".join("-" if value is None else str(value) for value in self)

    @classmethod
    def parse(cls, line: str) -> Self:
        *numbers, chunk = (None if field == "-" else field for field in line.split(" ", 3))
        start, end, characters = (None if number is None else int(number) for number in numbers)
        return cls(start, end, characters, chunk)


class Answered(Struct, frozen=True, omit_defaults=True):
    key: str
    hits: list[str]
    relevant: dict[str, Grade] = {}
    extents: list[str] = []
    """An `Extent` for each hit."""
    evidence: list[LocatedQuote] = []


class BaselineRecord(Struct, frozen=True, kw_only=True):
    """The baseline's results, kept in git for `check`: ids, offsets and hashes, and no text."""

    format: int = FORMAT
    release: str | None = None
    """None for 0.2.0."""
    name: str
    kind: str
    top_k: int
    max_tokens: int | None = None
    queries_file: str
    queries: dict[str, Answered]
    """By label."""
    documents: dict[str, str]
    """A hash of the title and text of each hit and labelled document that the corpus had."""


def read_record(path: Path) -> BaselineRecord:
    return convert(read_stored(path), BaselineRecord, path, "restore it from git")


def record_at(revision: str) -> BaselineRecord | None:
    return read_committed(revision, BASELINE_RECORD, BaselineRecord)
