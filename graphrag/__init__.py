"""A GraphRAG retriever with no LLM: `Index.build(read_documents(path)).search(question)`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphrag.errors import InputError
from graphrag.model import Document, Hit, Passage, Profile, Query, Relation, Step

if TYPE_CHECKING:
    from graphrag.experiment.evaluate import Report, evaluate
    from graphrag.formats.documents import read_documents
    from graphrag.formats.profiles import read_profile
    from graphrag.formats.queries import read_queries
    from graphrag.retrieval.search import Index

__version__ = "0.2.0"
__all__ = [
    "Document",
    "Hit",
    "Index",
    "InputError",
    "Passage",
    "Profile",
    "Query",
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
    "Report": "graphrag.experiment.evaluate",
    "evaluate": "graphrag.experiment.evaluate",
    "Index": "graphrag.retrieval.search",
    "read_documents": "graphrag.formats.documents",
    "read_profile": "graphrag.formats.profiles",
    "read_queries": "graphrag.formats.queries",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphrag' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
