vars:
  # Use the environment that `make` creates, even when it is not activated.
  - python: PATH=.venv/bin:$PATH python

stages:
  index:
    cmd: >-
      ${python} stages/index.py
      --params params.yaml --out data/build/index
    deps:
      - stages/index.py
      - graphrag/formats
      - graphrag/hashing.py
      - graphrag/index
      - graphrag/model.py
      - ${dataset}
    params: [dataset]
    outs:
      - data/build/index

  exclusion-filter:
    cmd: >-
      ${python} stages/exclusion_filter.py
      --params params.yaml --ledger data/iterations --active data/build/active.json
      --selection data/build/selection.json
    deps:
      - stages/exclusion_filter.py
      - graphrag/cli/inputs.py
      - graphrag/evaluation
      - graphrag/formats
      - graphrag/hashing.py
      - graphrag/index
      - graphrag/loop
      - graphrag/model.py
      - graphrag/retrieval
      - ${dataset}
      - ${queries}
      - ${qrels}
      - ${baseline}
      - ${profiles}
      - data/iterations
    params: [dataset, queries, qrels, baseline, profiles, top_k, namespace, gate, exclusion]
    outs:
      - data/build/active.json
      - data/build/selection.json

  retrieve:
    cmd: >-
      ${python} stages/retrieve.py
      --params params.yaml --index data/build/index --active data/build/active.json
      --sweep data/build/sweep --traces data/build/hits
    deps:
      - stages/retrieve.py
      - graphrag/formats
      - graphrag/hashing.py
      - graphrag/index
      - graphrag/model.py
      - graphrag/report/layout.py
      - graphrag/report/traces.py
      - graphrag/retrieval
      - data/build/index
      - data/build/active.json
      - ${queries}
      - ${qrels}
    params: [queries, qrels, top_k]
    outs:
      - data/build/sweep
      - data/build/hits

  compare:
    cmd: >-
      ${python} stages/compare.py
      --sweep data/build/sweep --shifts data/build/shifts.npy --diffs data/build/changes
    deps:
      - stages/compare.py
      - graphrag/evaluation
      - graphrag/formats
      - graphrag/hashing.py
      - graphrag/model.py
      - graphrag/report
      - data/build/sweep
    outs:
      - data/build/shifts.npy
      - data/build/changes

  aggregate:
    cmd: >-
      ${python} stages/aggregate.py
      --params params.yaml --sweep data/build/sweep --shifts data/build/shifts.npy
      --out data/build/verdicts.json
    deps:
      - stages/aggregate.py
      - graphrag/evaluation
      - graphrag/formats
      - graphrag/hashing.py
      - graphrag/model.py
      - data/build/sweep
      - data/build/shifts.npy
    params: [gate]
    outs:
      - data/build/verdicts.json

  history:
    cmd: >-
      ${python} stages/history.py
      --params params.yaml --ledger data/iterations --selection data/build/selection.json
      --verdicts data/build/verdicts.json --out reports/history.json
    deps:
      - stages/history.py
      - graphrag/formats
      - graphrag/hashing.py
      - graphrag/loop
      - graphrag/model.py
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
      - graphrag/formats
      - graphrag/hashing.py
      - graphrag/loop
      - graphrag/model.py
      - data/iterations
      - reports/history.json
    outs:
      - reports/history-stale-origin-actions.json: {cache: false}

  report:
    cmd: >-
      ${python} stages/report.py
      --sweep data/build/sweep --shifts data/build/shifts.npy
      --verdicts data/build/verdicts.json --selection data/build/selection.json
      --history reports/history.json --actions reports/history-stale-origin-actions.json
      --reports reports --metrics metrics
    deps:
      - stages/report.py
      - stages/plots
      - graphrag/evaluation
      - graphrag/formats
      - graphrag/hashing.py
      - graphrag/loop
      - graphrag/model.py
      - graphrag/report
      - data/build/sweep
      - data/build/shifts.npy
      - data/build/verdicts.json
      - data/build/selection.json
      - reports/history.json
      - reports/history-stale-origin-actions.json
    outs:
      - reports/summary.json: {cache: false}
      - reports/summary.txt: {cache: false}
      - reports/report.html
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
