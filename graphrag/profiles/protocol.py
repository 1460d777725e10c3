"""What every kind of profile has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple, Self

if TYPE_CHECKING:
    import polars as pl

    from graphrag.profiles.task import Task


class Note(NamedTuple):
    """Something to know about a profile's results. Those with one template are printed as one."""

    template: str
    """With `{amount}` and `{example}`."""
    amount: int = 0
    example: str = ""

    @classmethod
    def plain(cls, text: str) -> Note:
        return cls(text.replace("{", "{{").replace("}", "}}"))


class Run(NamedTuple):
    """What one retriever gives for a task."""

    hits: pl.DataFrame
    """With the columns of `io.sweeps.RUN`, in order of query and rank."""
    notes: Sequence[Note] = ()
    milliseconds: Sequence[float] = ()
    """For each query, where the time is worth knowing."""
    for_fusion: Run | None = None
    """A deeper run for a fusion, where asking for more hits may change the first ones."""


class Retriever(ABC):
    name: str
    path: str | None
    """The profile's file as the user named it, with forward slashes."""
    kind: str
    """Drift can fail a profile only against a baseline of its own kind."""
    fingerprint: str
    """The same for two profiles that say the same. A new one restarts the profile's streaks."""
    members: tuple[Retriever, ...] = ()
    """The profiles whose results it needs."""
    fitted_on: frozenset[str] = frozenset()
    """The keys of the questions that it was tuned on."""
    is_live: bool = False
    """Whether it may answer differently another day, as a service may."""
    settings: Mapping[str, str] = MappingProxyType({})
    """What its file says, as a report may show it."""

    @classmethod
    @abstractmethod
    def retrieve(cls, retrievers: Sequence[Self], task: Task) -> Iterator[Run]:
        """The run of each. All of one kind are asked together, so that they can share work."""

    def outside_inputs(self) -> list[str]:
        """Hashes of the code, data and models that it reads, which DVC can't see."""
        return []


def with_members(retrievers: Iterable[Retriever]) -> list[Retriever]:
    """Each retriever once, after those that it needs."""
    needed: dict[str, Retriever] = {}

    def add(retriever: Retriever) -> None:
        if retriever.name not in needed:
            for member in retriever.members:
                add(member)
            needed[retriever.name] = retriever

    for retriever in retrievers:
        add(retriever)
    return list(needed.values())
