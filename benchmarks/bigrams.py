"""Against character-bigram BM25, as for Korean: `python -m benchmarks.bigrams CORPUS QUERIES`."""

import re
from pathlib import Path

import bm25s
import typer

from benchmarks.timing import row
from graphrag import Profile, evaluate, read_documents, read_queries

MEASURES = ("recall@1", "recall@5", "ndcg@10")


def bigrams(text: str) -> list[str]:
    words = re.findall(r"\w+", text.lower())
    return [word[at : at + 2] for word in words for at in range(max(len(word) - 1, 1))]


def main(corpus: Path, questions: Path) -> None:
    documents, queries = read_documents(corpus), read_queries(questions)
    peer = bm25s.BM25()
    peer.index([bigrams(f"{d.title} {d.text}") for d in documents], show_progress=False)

    def search(text: str, k: int) -> list[str]:
        found = peer.retrieve([bigrams(text)], k=k, show_progress=False)
        return [documents[at].id for at in found.documents[0]]

    report = evaluate(queries, {"bigram BM25": search, "graphloop": Profile()}, documents=documents)
    row("", *MEASURES)
    for name, verdict in report.summary["profiles"].items():
        row(name, *(f"{100 * verdict['quality'][measure]:.1f}" for measure in MEASURES))


if __name__ == "__main__":
    typer.run(main)
