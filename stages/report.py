"""Write what a person reads, and the metrics and plots. End with the verdict."""

from graphrag.stages import PathOption, report, run_stage


def main(
    *,
    params: PathOption,
    index: PathOption,
    sweep: PathOption,
    timing: PathOption,
    table: PathOption,
    verdicts: PathOption,
    change: PathOption,
    selection: PathOption,
    history: PathOption,
    actions: PathOption,
    reports: PathOption,
    metrics: PathOption,
) -> None:
    report(
        params=params,
        index=index,
        sweep=sweep,
        timing=timing,
        table=table,
        verdicts=verdicts,
        change=change,
        selection=selection,
        history=history,
        actions=actions,
        reports=reports,
        metrics=metrics,
    )


if __name__ == "__main__":
    run_stage(main)
