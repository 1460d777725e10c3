"""`graphloop label` in a terminal: one key for each judgment, and where the comparisons stand."""

import sys
from functools import partial

import typer

from graphrag.cli.common import say
from graphrag.errors import counted
from graphrag.labelling.pool import Comparison
from graphrag.loop.label import Session
from graphrag.loop.params import Params
from graphrag.model import Query
from graphrag.profiles.user_code import UserFunction
from graphrag.report.hits import passage_lines
from graphrag.report.layout import WIDTH, fold
from graphrag.report.verdict import gap_text

SHEET_INSTRUCTIONS = (
    "Under grade, write 0 (not relevant), 1 (partly), 2 (relevant) or ? (can't tell).",
    "Then run `graphloop label --import FILE`.",
)
_GRADES: dict[str, int | None] = {"0": 0, "1": 1, "2": 2, "3": 3, "s": None}
_UNDO, _QUIT = "u", "q"
_PROMPT = "0 not relevant, 1 partly, 2 relevant, 3 the very answer, s skip, u undo, q quit: "
_PASSAGE_CHARACTERS = 1_200
_REPORT_EVERY = 10  # questions
_OUTCOMES = {
    "better": "settled: better than {baseline}",
    "worse": "settled: worse than {baseline}",
    "level": "settled: level with {baseline}",
    "identical": "settled: the same hits as {baseline}",
    "unclear": "no clear difference from {baseline}, and nothing is left to judge",
    "open": "open against {baseline}, with {amount} to go",
}


def grade_by_keys(session: Session, budget: int | None) -> None:
    """Nothing that is shown tells which profile found a document, or at what rank."""
    while session.made != budget and (item := session.next()):
        _show(session, *item)
        key = _read_key()
        if key == _QUIT:
            return
        if key == _UNDO:
            session.undo()
        elif session.answer(*item, _GRADES[key]):
            say(["", _tally(session)])


def grade_by_function(session: Session, judge: UserFunction, budget: int | None) -> None:
    for finished, _ in enumerate(session.ask(judge, budget), 1):
        if finished % _REPORT_EVERY == 0:
            print(_tally(session), file=sys.stderr)


def progress_lines(session: Session, params: Params) -> list[str]:
    notes = [f"note: {note}" for note in session.notes]
    lines = [_described(found, params.top_k) for found in session.comparisons()]
    if session.made:
        saved = f"Saved {counted(session.made, 'judgment')} in {params.judgments}"
        lines.append(f"{saved}; `dvc repro` brings the report up to date.")
    lines = lines or ["There is no profile to compare with the baseline; add one."]
    return [line for sentence in notes + lines for line in fold(sentence)]


def _described(found: Comparison, top_k: int) -> str:
    outcome = _OUTCOMES[found.outcome].format(baseline=found.baseline, amount=_amount(found))
    if found.versus and found.outcome != "identical":
        outcome += f"; {gap_text(found.versus, 'nDCG', top_k)}"
    return f"{found.profile}: {outcome}"


def _amount(found: Comparison) -> str:
    return f"{'about' if found.is_estimate else 'at most'} {counted(found.remaining, 'judgment')}"


def _tally(session: Session) -> str:
    found = session.comparisons()
    left = [comparison for comparison in found if comparison.outcome == "open"]
    more = f", the nearest {_amount(min(left, key=lambda c: c.remaining))} away" if left else ""
    return f"{session.made:,} judged; {len(left)} of {counted(len(found), 'comparison')} open{more}"


def _show(session: Session, query: Query, id_: str) -> None:
    index = session.index
    passage = index.passage(query.query, id_, _PASSAGE_CHARACTERS)
    marker = partial(index.matches, query.query) if sys.stdout.isatty() else None
    lines = ["", "-" * WIDTH, *fold(f"Question: {query.query}"), ""]
    lines += [*fold(index.document(id_).title or id_), *passage_lines(passage, WIDTH, marker)]
    print("\n".join([*lines, "", _PROMPT]), end="", flush=True)


def _read_key() -> str:
    """The end of the input quits."""
    while True:
        try:
            key = (typer.getchar() if sys.stdin.isatty() else sys.stdin.read(1) or _QUIT).lower()
        except (EOFError, KeyboardInterrupt):
            key = _QUIT
        if key in (*_GRADES, _UNDO, _QUIT):
            print(key)
            return key
