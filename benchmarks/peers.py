"""The systems that we measure ourselves against, at their default settings."""

import bm25s
from Stemmer import Stemmer


class Bm25s:
    """With English stemming and stop words."""

    def __init__(self, documents, backend="numpy"):
        self._retriever = bm25s.BM25(backend=backend)
        texts = [f"{document.title} {document.text}" for document in documents]
        self._retriever.index(self.tokens(texts), show_progress=False)

    def tokens(self, texts):
        return bm25s.tokenize(
            texts, stopwords="en", stemmer=Stemmer("english"), show_progress=False
        )

    def retrieve(self, tokens, k):
        return self._retriever.retrieve(tokens, k=k, show_progress=False)

    def search(self, texts, k):
        return self.retrieve(self.tokens(texts), k)
