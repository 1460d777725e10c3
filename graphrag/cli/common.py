"""The options that several commands take, and how they print and end."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from graphrag.cli.running import FAILED_GATE
from graphrag.errors import InputError, printable
from graphrag.evaluation.verdicts import STATUSES, Status

if TYPE_CHECKING:
    from graphrag.labelling.llm import LLM


class FailOn(StrEnum):
    WARN = "warn"
    HARD_FAIL = "hard-fail"


DATASET_HELP = "A file or a folder of documents."
Dataset = Annotated[Path | None, Option(help=DATASET_HELP)]
OwnDataset = Annotated[Path | None, Option(help=f"{DATASET_HELP} By default, that of params.yaml.")]
Queries = Annotated[Path | None, Option(help="The questions.")]
Qrels = Annotated[Path | None, Option(help="Relevance labels, in TREC's or BEIR's format.")]
Baseline = Annotated[
    str | None, Option(help="By default configs/default.json, or else the built-in weights.")
]
TopK = Annotated[int, Option(min=1, max=10**9, help="How many hits count.")]
MaxTokens = Annotated[
    int | None, Option(min=1, help="Where a question's hits are cut off; a token is 4 characters.")
]
QueryColumns = Annotated[
    str | None, Option(help="The questions' columns, as query=input,relevant=id,evidence=context.")
]
DocumentColumns = Annotated[
    str | None, Option(help="The documents' columns, as id=sku,title=name,text=summary+steps.")
]
JudgeModel = Annotated[
    str | None, Option(metavar="MODEL", help="Have this model judge, at OPENAI_BASE_URL.")
]
Concurrency = Annotated[
    int | None, Option(min=1, help="Calls to the model at once; 16 by default.")
]
Budget = Annotated[int | None, Option(min=0, help="The most judgments to ask for.")]
Markdown = Annotated[bool, Option("--markdown", help="For a pull request.")]
Threshold = Annotated[
    FailOn | None, Option(case_sensitive=False, help="Exit with 1 at this status or worse.")
]


def say(lines: Iterable[str]) -> None:
    print("\n".join(map(printable, lines)), flush=True)


def named_model(name: str | None, concurrency: int | None) -> "LLM | None":
    if name is None:
        if concurrency:
            raise InputError("--concurrency is for a model's calls; give --llm MODEL too")
        return None
    from graphrag.labelling.llm import CONCURRENCY, LLM

    return LLM(name, concurrency or CONCURRENCY)


def exit_at(threshold: FailOn | None, status: Status) -> None:
    if threshold and STATUSES.index(status) >= STATUSES.index(threshold.upper()):
        raise typer.Exit(FAILED_GATE)
