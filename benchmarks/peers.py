"""The systems that we measure ourselves against, at their default settings."""

import re
from contextlib import suppress
from itertools import pairwise

import bm25s
from Stemmer import Stemmer


class Bm25s:
    """With the language's Snowball stemmer, and stop words where bm25s has them. A language with
    no stemmer gets pairs of neighbouring words too, which suits Vietnamese syllables."""

    def __init__(self, documents, backend="numpy", language="en"):
        self._stemmer = None
        with suppress(KeyError):
            self._stemmer = Stemmer(language)
        self._stop_words = language if language in ("de", "en", "es", "fr", "ru", "tr") else None
        self._retriever = bm25s.BM25(backend=backend)
        texts = [f"{document.title} {document.text}" for document in documents]
        self._retriever.index(self.tokens(texts), show_progress=False)

    def tokens(self, texts):
        options = {"stopwords": self._stop_words, "show_progress": False}
        if self._stemmer:
            return bm25s.tokenize(texts, stemmer=self._stemmer, **options)
        split = bm25s.tokenize(texts, return_ids=False, **options)
        return [[*words, *map(" ".join, pairwise(words))] for words in split]

    def retrieve(self, tokens, k):
        return self._retriever.retrieve(tokens, k=k, show_progress=False)

    def search(self, texts, k):
        return self.retrieve(self.tokens(texts), k)


class Tantivy:
    """In memory, with its English stemmer."""

    def __init__(self, documents):
        import tantivy

        self._library, builder = tantivy, tantivy.SchemaBuilder()
        for field in "title", "text":
            builder.add_text_field(field, stored=True, tokenizer_name="en_stem")
        self._schema = builder.build()
        self._index = tantivy.Index(self._schema)
        writer = self._index.writer(num_threads=1)
        for document in documents:
            writer.add_document(tantivy.Document(title=document.title, text=document.text))
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()
        self._searcher = self._index.searcher()

    def snippets(self, text, k, tokens):
        """One for each hit, which share the budget evenly."""
        query = self._index.parse_query(
            " ".join(re.findall(r"\w+", text.lower())), ["title", "text"]
        )
        maker = self._library.SnippetGenerator.create(self._searcher, query, self._schema, "text")
        maker.set_max_num_chars(4 * tokens // k)
        hits = self._searcher.search(query, k, count=False).hits
        return [
            maker.snippet_from_doc(self._searcher.doc(address)).fragment() for _, address in hits
        ]
