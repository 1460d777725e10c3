"""A GraphRAG retriever with no LLM: `Index.build(read_documents(path)).search(question)`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphrag.errors import InputError
from graphrag.evaluate import evaluate
from graphrag.model import Document, Hit, Passage, Profile, Query, Quote, Relation, Step

if TYPE_CHECKING:
    from graphrag.io.documents import read_documents
    from graphrag.io.profiles import read_profile
    from graphrag.io.queries import read_queries
    from graphrag.report.report import Report
    from graphrag.search.index import Index

__version__ = "0.3.0"
__all__ = [
    "Document",
    "Hit",
    "Index",
    "InputError",
    "Passage",
    "Profile",
    "Query",
    "Quote",
    "Relation",
    "Report",
    "Step",
    "evaluate",
    "read_documents",
    "read_profile",
    "read_queries",
]

# Imported on first use: every stage is a process of its own, and most need no array library.
_HOMES = {
    "Report": "graphrag.report.report",
    "Index": "graphrag.search.index",
    "read_documents": "graphrag.io.documents",
    "read_profile": "graphrag.io.profiles",
    "read_queries": "graphrag.io.queries",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphrag' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
