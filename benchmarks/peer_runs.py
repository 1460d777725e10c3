"""What `graphloop eval` replaces for run files: pytrec_eval and scipy, as one process.

Arguments: a qrels file, and a folder of runs, of which the first is the baseline.
"""

import sys
from pathlib import Path

import pytrec_eval
from scipy.stats import ttest_rel


def main(qrels, folder):
    with Path(qrels).open() as file:
        measures = {"ndcg_cut_10", "recall_10", "P_10", "recip_rank"}
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(file), measures)
    scores = []
    for path in sorted(Path(folder).iterdir()):
        with path.open() as file:
            rows = evaluator.evaluate(pytrec_eval.parse_run(file))
        scores.append([row["ndcg_cut_10"] for row in rows.values()])
        ttest_rel(scores[-1], scores[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
