"""The sweep that `graphloop eval` replaces: bm25s, pytrec_eval and scipy, as one process.

Arguments: documents.jsonl, queries.jsonl, bm25s's back end, and how many times to retrieve.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytrec_eval
from scipy.stats import ttest_rel

from benchmarks.peers import Bm25s


def main(documents_path, queries_path, backend, times):
    documents, queries = (
        [SimpleNamespace(**json.loads(line)) for line in Path(path).read_bytes().splitlines()]
        for path in (documents_path, queries_path)
    )
    peer = Bm25s(documents, backend)
    tokens = peer.tokens([query.query for query in queries])
    evaluator = pytrec_eval.RelevanceEvaluator(
        {query.label: query.relevant for query in queries},
        {"ndcg_cut_10", "recall_10", "P_10", "recip_rank"},
    )
    scores = []
    for _ in range(int(times)):
        found = peer.retrieve(tokens, 10)
        rows = zip(queries, found.documents.tolist(), found.scores.tolist(), strict=True)
        run = {
            query.label: {documents[at].id: s for at, s in zip(hits, values, strict=True)}
            for query, hits, values in rows
        }
        scores.append([row["ndcg_cut_10"] for row in evaluator.evaluate(run).values()])
        ttest_rel(scores[-1], scores[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
