"""Against character-bigram BM25, as for Korean: `python -m benchmarks.bigrams CORPUS QUERIES`."""

import re
from pathlib import Path

import bm25s
import typer

from benchmarks.timing import row
from graphrag import Index, Profile, read_documents, read_queries
from graphrag.evaluation.quality import measure
from graphrag.model import RunFile
from graphrag.retrieval.sweep import run_profiles

MEASURES = ("recall@1", "recall@5", "ndcg@10")


def bigrams(text: str) -> list[str]:
    words = re.findall(r"\w+", text.lower())
    return [word[at : at + 2] for word in words for at in range(max(len(word) - 1, 1))]


def main(corpus: Path, questions: Path) -> None:
    documents, queries = read_documents(corpus), read_queries(questions)
    peer = bm25s.BM25()
    peer.index([bigrams(f"{d.title} {d.text}") for d in documents], show_progress=False)
    found = peer.retrieve([bigrams(query.query) for query in queries], show_progress=False)
    scores = {
        query.label: {documents[at].id: score for at, score in zip(*hits, strict=True)}
        for query, *hits in zip(queries, found.documents, found.scores.tolist(), strict=True)
    }
    profiles = [RunFile(name="bigram BM25", path="", scores=scores), Profile(name="graphloop")]
    measures = measure(run_profiles(Index.build(documents), queries, profiles, 10))
    row("", *MEASURES)
    for at, profile in enumerate(profiles):
        row(profile.name, *(f"{100 * measures[name][at].mean():.1f}" for name in MEASURES))


if __name__ == "__main__":
    typer.run(main)
