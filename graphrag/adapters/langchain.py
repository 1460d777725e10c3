"""The retriever for LangChain."""

from pathlib import Path
from typing import Any

from graphrag.adapters import DEFAULT_K, hit_metadata, hit_size, stretch_ids
from graphrag.model import Profile
from graphrag.search.index import Index

try:
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables import run_in_executor
except ModuleNotFoundError as error:
    raise ImportError(
        "the LangChain retriever needs the langchain extra: install graphloop with [langchain]"
    ) from error


class GraphloopRetriever(BaseRetriever, extra="forbid"):
    """`Index.search` as a LangChain retriever. Each document's content is its hit's passage.

    `k`, `profile`, `where`, `max_tokens` and `length` are those of `Index.search`; with neither of
    the last two, the budget is 1,000 tokens. A call may give its own `k`, and a
    `where` that adds to the retriever's: `retriever.invoke(question, k=2)`.
    """

    index: Index
    k: int = DEFAULT_K
    profile: Profile | Path | None = None
    where: dict[str, Any] | None = None
    max_tokens: int | None = None
    length: int | None = None

    def _get_relevant_documents(
        self,
        query: str,
        *,
        run_manager: object = None,
        k: int | None = None,
        where: dict[str, Any] | None = None,
    ) -> list[Document]:
        hits = self.index.search(
            query,
            self.k if k is None else k,
            self.profile,
            where=(self.where or {}) | (where or {}),
            **hit_size(self.length, self.max_tokens),
        )
        return [
            Document(hit.text, id=id_, metadata=hit_metadata(hit, "score"))
            for hit, id_ in zip(hits, stretch_ids(hits), strict=True)
        ]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: object = None, **options: Any
    ) -> list[Document]:
        return await run_in_executor(None, self._get_relevant_documents, query, **options)
