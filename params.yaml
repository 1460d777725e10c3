# Inputs
dataset: data/sample_documents.json
document_columns: null  # a table's own names for the fields, as {id: sku, text: summary+steps}
queries: data/sample_queries.json
columns: null  # the same for the questions, as {query: input, relevant: id}
qrels: data/qrels  # further relevance labels: a TREC or BEIR file, or a folder of them
judgments: data/judgments.jsonl  # where `graphloop label` keeps its own
baseline: configs/default.json
profiles: configs  # every profile and run file in this folder, at any depth, takes part
top_k: 3
max_tokens: null  # the hits of a question are cut at this many tokens
scheduler: null  # the address of a Dask cluster to search on

# History
namespace: null  # names a separate history; null means the path of the queries
stale_after: 3  # evaluations in a row that turn a failing scope into an action
tag_prefix: iter

gate:
  # Drift, for unlabelled questions: the least agreement with the baseline's first three hits
  hard_fail_top1: 0.70
  hard_fail_stable: 0.25
  warn_top1: 0.90
  warn_stable: 0.75
  # Quality, for labelled ones: the drop in nDCG that is let pass, and corrected p-values
  tolerance: 0.02
  hard_fail_p: 0.05
  warn_p: 0.35
  relevant_from: null  # the least grade that counts as relevant; null means any above 0
  # Cost: the most tokens for a question on average, and a function's 95th percentile of latency
  max_tokens: null
  max_p95_ms: null

exclusion:
  enabled: true
  retry_after: 5  # skips before a retrial, once the corpus or the library has changed
  always_keep: []
  always_skip: []
