"""Hash what DVC can't watch by a path: the library, users' code, models and optional files."""

from graphrag.stages import PathOption, library, run_stage


def main(*, params: PathOption, hashes: PathOption) -> None:
    library(params=params, hashes=hashes)


if __name__ == "__main__":
    run_stage(main)
