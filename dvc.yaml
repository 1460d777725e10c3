vars:
  # Use the environment that `make` creates, even when it is not activated.
  - python: PATH=.venv/bin:$PATH python
  - workspace_format: 3
  # These outputs quote the inputs. `dvc repro` makes this false if one is in neither git nor DVC.
  - built: &built {push: true}

stages:
  library:
    cmd: ${python} stages/library.py --params params.yaml --hashes data/build/hashes
    always_changed: true
    deps:
      - stages/library.py
    outs:
      - data/build/hashes

  index:
    cmd: >-
      ${python} stages/index.py
      --params params.yaml --out data/build/index
    deps:
      - stages/index.py
      - data/build/hashes/library.txt
      - data/build/hashes/linked.txt
      - ${dataset}
    params: [dataset, document_columns]
    outs:
      - data/build/index: *built

  exclusion-filter:
    cmd: >-
      ${python} stages/exclusion_filter.py
      --params params.yaml --ledger data/iterations --active data/build/active.json
      --selection data/build/selection.json --numbering reports/numbering.json
    deps:
      - stages/exclusion_filter.py
      - data/build/hashes/library.txt
      - data/build/hashes/linked.txt
      - data/build/hashes/qrels.txt
      - data/build/hashes/judgments.txt
      - data/build/hashes/retrievers.txt
      - ${dataset}
      - ${queries}
      - ${baseline}
      - ${profiles}
      - data/iterations
    params:
      - dataset
      - document_columns
      - queries
      - columns
      - baseline
      - profiles
      - top_k
      - max_tokens
      - namespace
      - gate
      - exclusion
    outs:
      - data/build/active.json: *built
      - data/build/selection.json: *built
      - reports/numbering.json: {cache: false, persist: true}

  retrieve:
    cmd: >-
      ${python} stages/retrieve.py
      --params params.yaml --index data/build/index --active data/build/active.json
      --sweep data/build/sweep --traces data/build/hits --timing reports/timing.json
    deps:
      - stages/retrieve.py
      - data/build/hashes/library.txt
      - data/build/hashes/linked.txt
      - data/build/hashes/qrels.txt
      - data/build/hashes/retrievers.txt
      - data/build/index
      - data/build/active.json
      - ${dataset}
      - ${queries}
      - ${baseline}
      - ${profiles}
    params: [document_columns, queries, columns, top_k, max_tokens]
    outs:
      - data/build/sweep: *built
      - data/build/hits: *built
      - reports/timing.json: *built

  compare:
    cmd: >-
      ${python} stages/compare.py
      --params params.yaml --index data/build/index --sweep data/build/sweep
      --table data/build/per_query.parquet --diffs data/build/changes
    deps:
      - stages/compare.py
      - data/build/hashes/library.txt
      - data/build/hashes/judgments.txt
      - data/build/index
      - data/build/sweep
    params: [gate]
    outs:
      - data/build/per_query.parquet: *built
      - data/build/changes: *built

  aggregate:
    cmd: >-
      ${python} stages/aggregate.py
      --params params.yaml --table data/build/per_query.parquet --timing reports/timing.json
      --selection data/build/selection.json --out data/build/verdicts.json
    deps:
      - stages/aggregate.py
      - data/build/hashes/library.txt
      - data/build/per_query.parquet
      - reports/timing.json
      - data/build/selection.json
    params: [gate]
    outs:
      - data/build/verdicts.json: *built

  baseline:
    cmd: >-
      ${python} stages/baseline.py
      --params params.yaml --ledger data/iterations --index data/build/index
      --sweep data/build/sweep --out reports/baseline.json --change data/build/change.json
    deps:
      - stages/baseline.py
      - data/build/hashes/library.txt
      - data/build/hashes/judgments.txt
      - data/iterations
      - data/build/index
      - data/build/sweep
    params: [queries, namespace, gate]
    outs:
      - data/build/change.json: *built
      - reports/baseline.json: {cache: false}

  history:
    cmd: >-
      ${python} stages/history.py
      --params params.yaml --ledger data/iterations --selection data/build/selection.json
      --verdicts data/build/verdicts.json --out reports/history.json
    deps:
      - stages/history.py
      - data/build/hashes/library.txt
      - data/iterations
      - data/build/selection.json
      - data/build/verdicts.json
    params: [queries, namespace, stale_after]
    outs:
      - reports/history.json: {cache: false}

  actions:
    cmd: >-
      ${python} stages/actions.py
      --ledger data/iterations --history reports/history.json
      --out reports/history-stale-origin-actions.json
    deps:
      - stages/actions.py
      - data/build/hashes/library.txt
      - data/iterations
      - reports/history.json
    outs:
      - reports/history-stale-origin-actions.json: {cache: false}

  report:
    cmd: >-
      ${python} stages/report.py
      --params params.yaml --index data/build/index --timing reports/timing.json
      --sweep data/build/sweep --table data/build/per_query.parquet
      --verdicts data/build/verdicts.json --change data/build/change.json
      --selection data/build/selection.json --history reports/history.json
      --actions reports/history-stale-origin-actions.json --reports reports --metrics metrics
    deps:
      - stages/report.py
      - data/build/hashes/library.txt
      - data/build/hashes/judgments.txt
      - stages/plots
      - data/build/index
      - data/build/sweep
      - reports/timing.json
      - data/build/per_query.parquet
      - data/build/verdicts.json
      - data/build/change.json
      - data/build/selection.json
      - reports/history.json
      - reports/history-stale-origin-actions.json
    outs:
      - reports/report.html: *built
      - reports/summary.json: {cache: false}
      - reports/summary.txt: {cache: false}
      - metrics/plots/clusters.json: {cache: false}
      - metrics/plots/history.json: {cache: false}
    metrics:
      - metrics/summary.json: {cache: false}
      - metrics/profiles.json: {cache: false}
      - metrics/scopes.json: {cache: false}

plots:
  - clusters:
      title: nDCG in each labelled cluster, and stable top-k (%) in the others
      template: stages/plots/grid.json
      x: cluster
      y: {metrics/plots/clusters.json: profile}
  - history:
      title: Status in recent iterations
      template: stages/plots/grid.json
      x: iteration
      y: {metrics/plots/history.json: profile}
