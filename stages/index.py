"""Index the corpus: its terms and its graph."""

from pathlib import Path

from graphrag.cli.running import PathOption, run_stage
from graphrag.formats.documents import read_corpus
from graphrag.index.store import save_tables
from graphrag.index.tables import build_tables
from graphrag.loop.params import read_params


def main(*, params: PathOption, out: PathOption) -> None:
    save_tables(build_tables(*read_corpus(Path(read_params(params).dataset))), out)


if __name__ == "__main__":
    run_stage(main)
