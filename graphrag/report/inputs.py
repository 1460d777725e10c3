"""All that a report is made from."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from graphrag.evaluation.per_query import PerQuery
    from graphrag.loop.history import History
    from graphrag.model import Judgments, Sweep
    from graphrag.report.summary import Summary
    from graphrag.search.index import Index


class ReportInputs(NamedTuple):
    summary: Summary
    sweep: Sweep
    table: PerQuery
    judgments: Judgments
    corpus: Index | None
    history: History | None = None
    """None outside a workspace."""
