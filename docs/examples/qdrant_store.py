"""Chunks in Qdrant's local mode, searched through its async client with each question's filter.

For a server, give the client a `url` and set `concurrency` in the profile. Put your own embeddings
in place of `embed`.
"""

import re
import zlib

from qdrant_client import AsyncQdrantClient, models

DIMENSIONS = 1024


def embed(text):
    """Word counts in a fixed number of buckets, so that this example needs no model or key."""
    vector = [1e-6] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    return vector


async def build(documents, size=800):
    client = AsyncQdrantClient(":memory:")
    vectors = models.VectorParams(size=DIMENSIONS, distance=models.Distance.COSINE)
    await client.create_collection("chunks", vectors)
    chunks = [
        {"id": d.id, "text": d.text[at : at + size], "start": at, "metadata": d.metadata}
        for d in documents
        for at in range(0, len(d.text), size)
    ]
    points = [
        models.PointStruct(id=number, vector=embed(chunk["text"]), payload=chunk)
        for number, chunk in enumerate(chunks)
    ]
    await client.upsert("chunks", points)

    async def search(text, k, query):
        conditions = [
            models.FieldCondition(key=f"metadata.{field}", match=models.MatchValue(value=value))
            for field, value in query.where.items()
        ]
        found = await client.query_points(
            "chunks", embed(text), query_filter=models.Filter(must=conditions), limit=k
        )
        return [(point.payload, point.score) for point in found.points]

    return search
