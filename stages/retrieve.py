"""Run every active profile on the queries."""

from pathlib import Path

from graphrag.cli.running import PathOption, run_stage
from graphrag.formats.profiles import read_any_profile
from graphrag.formats.queries import read_queries
from graphrag.formats.sweeps import save_sweep
from graphrag.formats.syntax import read_json
from graphrag.loop.exclusion import Active
from graphrag.loop.params import read_params
from graphrag.report.traces import write_traces
from graphrag.retrieval.search import Index
from graphrag.retrieval.sweep import run_profiles


def main(
    *,
    params: PathOption,
    index: PathOption,
    active: PathOption,
    sweep: PathOption,
    traces: PathOption,
) -> None:
    settings = read_params(params)
    profiles = [read_any_profile(Path(p.path)) for p in read_json(active, list[Active]) if p.path]
    queries = read_queries(settings.queries, settings.qrels)
    runs = run_profiles(Index.open(index), queries, profiles, settings.top_k)
    save_sweep(runs, sweep)
    write_traces(runs, traces)


if __name__ == "__main__":
    run_stage(main)
