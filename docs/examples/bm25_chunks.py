"""BM25 over chunks of words, on bm25s. Each starts with its document's title."""

import bm25s
from Stemmer import Stemmer


def build(documents, k1=1.2, b=0.75, chunk_words=200):
    ids, texts = [], []
    for document in documents:
        words = document.text.split()
        for number, start in enumerate(range(0, len(words) or 1, chunk_words)):
            ids.append(f"{document.id}#{number}")
            texts.append(" ".join([document.title, *words[start : start + chunk_words]]))

    stemmer = Stemmer("english")

    def tokens(texts):
        return bm25s.tokenize(texts, stemmer=stemmer, return_ids=False, show_progress=False)

    retriever = bm25s.BM25(k1=k1, b=b)
    retriever.index(tokens(texts), show_progress=False)

    def search(text, k):
        [found], [scores] = retriever.retrieve(
            tokens([text]), k=min(k, len(ids)), show_progress=False
        )
        return [{"id": ids[at], "text": texts[at]} for at in found[scores > 0]]

    return search
