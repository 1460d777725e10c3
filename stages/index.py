"""Index the corpus: its terms and its graph."""

from graphrag.stages import PathOption, index, run_stage


def main(*, params: PathOption, out: PathOption) -> None:
    index(params=params, out=out)


if __name__ == "__main__":
    run_stage(main)
