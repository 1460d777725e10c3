"""Evidence within a budget: `python -m benchmarks.evidence SET [SET ...] [--encoder MODEL]`.

The measure is evidence recall: the share of the evidence's characters that the hits hold. Where a
question quotes none, the whole text of its relevant documents is the evidence. The peers search
chunks of several sizes under their documents' titles, and fill the budget to the last character.

Only half of each set's questions are asked, by their hash. The constants were chosen on the others.
"""

import json
from collections.abc import Callable, Iterator
from hashlib import md5
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

from benchmarks.peers import Bm25s
from benchmarks.timing import row
from graphrag import Document, Index, Profile, read_documents
from graphrag.model import CHARACTERS_PER_TOKEN
from graphrag.search.models import precision

BUDGETS = (250, 500, 1_000)
CHUNK_SIZES = (400, 800, 1_600)  # characters
DEPTH = 40  # chunks, which fill any of the budgets


class Span(NamedTuple):
    id: str
    start: int
    end: int


def read_questions(
    folder: Path, documents: list[Document], held_out: bool
) -> dict[str, list[Span]]:
    lengths, questions = {d.id: len(d.text) for d in documents}, {}
    for question in map(json.loads, (folder / "queries.jsonl").read_bytes().splitlines()):
        if md5(question["query"].encode()).digest()[0] % 2 == held_out:
            quotes = question.get("evidence", ())
            spans = [Span(q["document"], q["start"], q["start"] + len(q["text"])) for q in quotes]
            whole = [Span(id_, 0, lengths[id_]) for id_ in question.get("relevant", ())]
            questions[question["query"]] = spans or whole
    return questions


def recall(evidence: list[Span], hits: list[Span], tokens: int) -> float:
    """By counting characters, with the hits cut at the budget."""
    wanted = {(span.id, at) for span in evidence for at in range(span.start, span.end)}
    shown = [(hit.id, at) for hit in hits for at in range(hit.start, hit.end)]
    return len(wanted.intersection(shown[: tokens * CHARACTERS_PER_TOKEN])) / len(wanted)


def chunks(documents: list[Document], size: int) -> Iterator[tuple[Span, Document]]:
    """Cut after a paragraph, a line, a sentence or a word: the first that leaves half the size."""
    for document in documents:
        text, start = document.text, 0
        while start < len(text):
            end = min(start + size, len(text))
            if end < len(text):
                breaks = (text.rfind(m, start + size // 2, end) for m in ("\n\n", "\n", ". ", " "))
                end = next((at + 1 for at in breaks if at >= 0), end)
            yield Span(document.id, start, end), Document("", document.title, text[start:end])
            start = end


def by_bm25s(pieces: list[Document], texts: list[str]) -> np.ndarray:
    return Bm25s(pieces).search(texts, DEPTH).documents


def by_encoder(name: str) -> Callable[[list[Document], list[str]], np.ndarray]:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name, model_kwargs={"dtype": precision()})

    def search(pieces: list[Document], texts: list[str]) -> np.ndarray:
        vectors = model.encode_document([f"{d.title}\n{d.text}" for d in pieces])
        return model.similarity(model.encode_query(texts), vectors).topk(DEPTH).indices.numpy()

    return search


def compare(folder: Path, encoder: str | None, held_out: bool) -> None:
    documents = read_documents(folder / "documents.jsonl")
    questions = read_questions(folder, documents, held_out)
    texts, index = list(questions), Index.build(documents)

    def mean(found: list[list], tokens: int) -> float:
        pairs = zip(questions.values(), found, strict=True)
        return 100 * np.mean([recall(evidence, hits, tokens) for evidence, hits in pairs])

    row(f"{folder.name}, {len(texts)} questions", *(f"{tokens:,} tokens" for tokens in BUDGETS))
    peers = {"bm25s": by_bm25s} | ({encoder: by_encoder(encoder)} if encoder else {})
    for name, search in peers.items():
        means = []
        for size in CHUNK_SIZES:
            spans, pieces = zip(*chunks(documents, size), strict=True)
            found = [[spans[at] for at in best] for best in search(list(pieces), texts)]
            means.append([mean(found, tokens) for tokens in BUDGETS])
        row(f"{name}, at its best chunk size", *(f"{best:.1f}" for best in np.max(means, axis=0)))
    for model in dict.fromkeys([None, encoder]):
        profile = Profile(encoder=model)
        means = [mean(index.search_many(texts, 10, profile, max_tokens=t), t) for t in BUDGETS]
        row("graphloop" + " with the encoder" * bool(model), *(f"{m:.1f}" for m in means))


def main(sets: list[Path], encoder: str | None = None, held_out: bool = True) -> None:
    for folder in sets:
        compare(folder, encoder, held_out)


if __name__ == "__main__":
    typer.run(main)
