"""A LangChain vector store. Put your own embeddings and store in place of these two."""

import re
import zlib

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import InMemoryVectorStore


class HashedWords(Embeddings):
    """Word counts in a fixed number of buckets, so that this example needs no model or key."""

    def __init__(self, dimensions):
        self.dimensions = dimensions

    def embed_query(self, text):
        vector = [1e-6] * self.dimensions
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % self.dimensions] += 1
        return vector

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


def build(documents, dimensions=1024):
    store = InMemoryVectorStore(HashedWords(dimensions))
    chunks = [Document(f"{d.title}\n{d.text}", metadata={"source": d.id}) for d in documents]
    store.add_documents(chunks)
    return store.as_retriever(search_kwargs={"k": 10})
