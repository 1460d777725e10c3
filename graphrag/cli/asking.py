"""`graphloop questions`: a question file from a production log, or from the documents alone."""

import shlex
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from graphrag.cli.common import DATASET_HELP, DocumentColumns, say
from graphrag.cli.running import new_app
from graphrag.errors import InputError, counted

if TYPE_CHECKING:
    from graphrag.profiles.collection import Collection

app = new_app()
_COUNT = 100
_MANY_QUESTIONS = 10_000
_MASKED = {
    "<email>": "email addresses",
    "<phone>": "phone numbers",
    "<card>": "card numbers",
    "<key>": "keys",
}


@app.command()
def questions(
    out: Annotated[Path, Option(help="The question file to make, or to add to.")],
    log: Annotated[Path | None, Option(help="A table, JSON Lines, a UBI export or spans.")] = None,
    sample: Annotated[
        int | None, Option(min=1, help="Take this many of the log's questions, by their traffic.")
    ] = None,
    columns: Annotated[
        str | None, Option(help="The log's columns, as query=request.text,hits=results.id.")
    ] = None,
    llm: Annotated[
        str | None, Option(metavar="MODEL", help="Have this model write questions instead.")
    ] = None,
    dataset: Annotated[Path | None, Option(help=DATASET_HELP)] = None,
    document_columns: DocumentColumns = None,
    count: Annotated[
        int | None, Option(min=1, help=f"How many model-written questions; by default {_COUNT}.")
    ] = None,
    examples: Annotated[
        Path | None, Option(help="A few real questions, whose style the model follows.")
    ] = None,
    concurrency: Annotated[
        int | None, Option(min=1, max=1000, help="How many calls are in flight at once.")
    ] = None,
) -> None:
    """Make a question file from a raw log or, with a language model, from the documents."""
    from graphrag.io.columns import parse_columns
    from graphrag.profiles.collection import Collection

    if (log is None) == (llm is None):
        raise InputError("give either --log FILE, or --llm MODEL with --dataset")
    others = (
        {"--count": count, "--examples": examples, "--concurrency": concurrency}
        if log
        else {"--sample": sample, "--columns": columns}
    )
    if misplaced := [option for option, value in others.items() if value]:
        raise InputError(f"{misplaced[0]} does not go with {'--log' if log else '--llm'}; drop it")
    collection = None
    if dataset:
        if dataset.is_dir() and out.resolve().is_relative_to(dataset.resolve()):
            raise InputError(f"{out} would count as a document of {dataset}; give another --out")
        if dataset.resolve() == out.resolve():
            raise InputError(f"{out} holds the documents; give another --out")
        collection = Collection(dataset, columns=parse_columns(document_columns))
        collection.is_searched = False

    is_new = not out.exists()
    if log:
        _say(_from_log(log, out, sample, columns, collection))
    elif collection is None:
        raise InputError("--llm writes questions about documents; give --dataset")
    else:
        _say(_from_documents(llm or "", concurrency, collection, out, count or _COUNT, examples))
    if is_new:
        command = ["graphloop", "init", "DIR", "--dataset", str(dataset or "DOCUMENTS")]
        command += ["--document-columns", document_columns] if document_columns else []
        say([f"Next: {shlex.join([*command, '--queries-file', str(out)])}"])


def _say(sentences: Iterator[str]) -> None:
    from graphrag.report.layout import fold

    for sentence in sentences:
        say(fold(sentence))


def _from_log(
    path: Path, out: Path, sample: int | None, columns: str | None, collection: "Collection | None"
) -> Iterator[str]:
    from graphrag.io.columns import listed, parse_columns
    from graphrag.io.logs import Log
    from graphrag.labelling.traffic import add_log

    log = Log(path, parse_columns(columns))
    intake = add_log(log, out, sample, _document_namer(collection) if collection else None)
    searches = f"{intake.searches:,} {'search' if intake.searches == 1 else 'searches'}"
    yield f"Read {searches} for {counted(intake.questions, 'different question')} in {path}."
    if log.dropped:
        yield f"Dropped {counted(log.dropped.total(), 'row')}: {log.account()}."
    if intake.seen_before:
        yield f"{intake.seen_before:,} of the searches were read before, and are not counted again."
    if unread := log.unread_columns():
        yield f"Left out these columns: {listed(unread)}."
    masked = ", ".join(f"{_MASKED[mark]} in {n:,}" for mark, n in sorted(intake.masked.items()))
    yield (
        f"{f'Masked {masked} of the new questions' if masked else 'Found nothing to mask'}. "
        "Names and street addresses are not detected: read the file before you share it."
    )
    total = intake.kept + intake.added
    yield (
        f"Added {counted(intake.added, 'question')} to the {intake.kept:,} in {out}."
        if intake.kept
        else f"Wrote {counted(intake.added, 'question')} to {out}."
    )
    if intake.with_hits:
        yield f"Wrote production's hits for {intake.with_hits:,} of them to {intake.run}."
    if 0 < intake.with_hits < total:
        yield f"note: that run scores 0 on the {total - intake.with_hits:,} with no logged hits."
    if not sample and intake.added > _MANY_QUESTIONS:
        yield "note: a comparison needs far fewer questions; --sample 1000 draws them by traffic."


def _document_namer(collection: "Collection") -> Callable[[str], str]:
    """A log has a file's path on the server, of which a document's id is the end."""
    from graphrag.profiles.labels import DocumentFinder

    finder = DocumentFinder([], collection)
    finder.knows("")  # so that documents which can't be read stop it before anything is written
    return cache(lambda name: finder.first_known([name]))


def _from_documents(
    model: str,
    concurrency: int | None,
    collection: "Collection",
    out: Path,
    count: int,
    examples: Path | None,
) -> Iterator[str]:
    from graphrag.io.editing import QuestionFile
    from graphrag.io.queries import read_query_set
    from graphrag.labelling.llm import CONCURRENCY, LLM
    from graphrag.labelling.synthesis import (
        CALLS_FOR_A_QUESTION,
        MOST_OVERLAP,
        TWO_DOCUMENTS,
        Writer,
    )

    llm, file = LLM(model, concurrency or CONCURRENCY), QuestionFile(out)
    real = read_query_set(examples).queries if examples else []
    writer = Writer(llm, collection.index, file, count, real)
    yield from (f"note: {note}" for note in collection.index.tables.notes.all())
    if not writer.has_passages_left:
        lack = "a question on every passage" if writer.wanted else f"{count:,} by a model or more"
        yield f"{out} has {lack} already, so nothing was asked."
        return
    yield (
        f"Asking {llm.model} at {llm.host}: {writer.estimate()}, "
        f"and up to {CALLS_FOR_A_QUESTION} times that if questions are turned down."
    )
    try:
        writer.write()
    except InputError as error:
        saved = f"\n{counted(len(writer.written), 'question')} went into {out}; a rerun goes on."
        raise InputError(f"{error}{saved if writer.written else ''}") from error
    yield f"Used {llm.usage}."
    rejected = ", ".join(f"{n:,} {reason}" for reason, n in writer.rejected.most_common())
    if not writer.written:
        raise InputError(f"{llm.model} wrote no usable question ({rejected}); try a stronger model")
    if rejected:
        yield f"Turned down {writer.rejected.total():,}: {rejected}."
    pairs = sum(TWO_DOCUMENTS in query.tags for query in writer.written)
    documents = {quote.document for query in writer.written for quote in query.evidence}
    yield (
        f"Wrote {counted(len(writer.written), 'question')} on {len(documents):,} of "
        f"{counted(len(collection.index), 'document')} to {out}, {pairs:,} of them tagged "
        f"{TWO_DOCUMENTS}. They are model-written and model-labelled."
    )
    yield (
        f"Word overlap: {writer.overlap:.0%} of a question's words are in its passages, and at "
        f"most {MOST_OVERLAP:.0%}. The higher it is, the more it flatters word search."
    )
    if len(writer.written) < writer.wanted:
        cause = "too many were turned down" if writer.has_passages_left else "the passages ran out"
        yield f"note: that is {writer.wanted - len(writer.written):,} short of --count: {cause}."
