"""Choose the profiles to evaluate. The list is written apart from the reasons for it."""

from graphrag.stages import PathOption, exclusion_filter, run_stage


def main(
    *,
    params: PathOption,
    ledger: PathOption,
    active: PathOption,
    selection: PathOption,
    numbering: PathOption,
) -> None:
    exclusion_filter(
        params=params, ledger=ledger, active=active, selection=selection, numbering=numbering
    )


if __name__ == "__main__":
    run_stage(main)
