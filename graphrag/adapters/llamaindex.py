"""The retriever for LlamaIndex."""

import asyncio
from typing import Any

from graphrag.adapters import DEFAULT_K, hit_metadata, hit_size, stretch_ids
from graphrag.model import Hit
from graphrag.search.index import Index, ProfileLike

try:
    from llama_index.core.callbacks import CallbackManager
    from llama_index.core.retrievers import BaseRetriever
    from llama_index.core.schema import (
        NodeRelationship,
        NodeWithScore,
        QueryBundle,
        RelatedNodeInfo,
        TextNode,
    )
except ModuleNotFoundError as error:
    raise ImportError(
        "the LlamaIndex retriever needs the llamaindex extra: install graphloop with [llamaindex]"
    ) from error

_READ_WITH_THE_TEXT = ("title", "heading", "table_header")
"""LlamaIndex puts a node's metadata into the prompt, unless told not to."""


class GraphloopRetriever(BaseRetriever):
    """`Index.search` as a LlamaIndex retriever. Each node's text is its hit's passage.

    `k`, `profile`, `where`, `max_tokens` and `length` are those of `Index.search`; with neither of
    the last two, the budget is 1,000 tokens.
    """

    def __init__(
        self,
        index: Index,
        k: int = DEFAULT_K,
        profile: ProfileLike = None,
        *,
        where: dict[str, Any] | None = None,
        max_tokens: int | None = None,
        length: int | None = None,
        callback_manager: CallbackManager | None = None,
    ) -> None:
        super().__init__(callback_manager)
        self.index, self.k, self.profile, self.where = index, k, profile, where
        self.max_tokens, self.length = max_tokens, length

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        size = hit_size(self.length, self.max_tokens)
        hits = self.index.search(
            query_bundle.query_str, self.k, self.profile, where=self.where, **size
        )
        return [
            NodeWithScore(node=_node(hit, id_), score=hit.score)
            for hit, id_ in zip(hits, stretch_ids(hits), strict=True)
        ]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(hit: Hit, id_: str) -> TextNode:
    """The score stays out of the metadata, by whose hash fusion tells that two nodes are one."""
    metadata = hit_metadata(hit)
    unread = [key for key, value in metadata.items() if not (value and key in _READ_WITH_THE_TEXT)]
    return TextNode(
        id_=id_,
        text=hit.text,
        start_char_idx=hit.start,
        end_char_idx=hit.end,
        metadata=metadata,
        excluded_llm_metadata_keys=unread,
        excluded_embed_metadata_keys=unread,
        relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=hit.id)},
    )
