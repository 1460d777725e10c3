"""`graphloop label` in a terminal: one key for each judgment, and where the comparisons stand."""

import sys
from functools import partial

import typer

from graphrag.cli.common import say
from graphrag.errors import counted
from graphrag.labelling.sampling import Item
from graphrag.loop.label import Session, person
from graphrag.loop.params import Params
from graphrag.profiles.user_code import UserFunction
from graphrag.report.hits import passage_lines
from graphrag.report.layout import WIDTH, fold
from graphrag.report.verdict import agreement_text, outcome_text

SHEET_INSTRUCTIONS = (
    "Under grade, write 0 (not relevant), 1 (partly), 2 (relevant) or ? (can't tell).",
    "Go from the top, and then run `graphloop label --import FILE`.",
)
_GRADES: dict[str, int | None] = {"0": 0, "1": 1, "2": 2, "3": 3, "s": None}
_UNDO, _QUIT = "u", "q"
_PROMPT = "0 not relevant, 1 partly, 2 relevant, 3 the very answer, s skip, u undo, q quit: "


def grade_by_keys(session: Session, budget: int | None) -> None:
    """Nothing that is shown tells which profile found a document, or at what rank."""
    judge, done = person(), list[Item]()
    waiting = session.next_items(judge)
    while waiting and session.made != budget:
        _show(session, waiting[0])
        if (key := _read_key()) == _QUIT:
            return
        if key != _UNDO:
            session.answer(waiting[0], _GRADES[key], judge)
            done.append(waiting.pop(0))
        elif done:
            session.undo()
            waiting.insert(0, done.pop())
        if not waiting:
            say(["", _tally(session)])
            waiting = session.next_items(judge)


def grade_by_function(session: Session, judge: UserFunction, budget: int | None) -> None:
    for _ in session.ask(judge, budget):
        print(f"{session.made:,} judged", file=sys.stderr)


def progress_lines(session: Session, params: Params) -> list[str]:
    lines = [
        f"{profile}: {'' if verdict.outcome == 'open' else 'settled: '}"
        f"{outcome_text(verdict, baseline, params.top_k)}"
        for profile, baseline, verdict in session.progress()
    ] or ["There is no profile to compare with the baseline; add one."]
    if agreement := session.agreement():
        lines.append(agreement_text(agreement))
    if session.ungraded:
        lines.append(f"The judge gave no grade for {counted(session.ungraded, 'hit')}.")
    if session.made:
        saved = f"Saved {counted(session.made, 'judgment')} in {params.judgments}"
        lines.append(f"{saved}; `dvc repro` brings the report up to date.")
    notes = [f"note: {note}" for note in session.notes]
    return [line for sentence in notes + lines for line in fold(sentence)]


def _tally(session: Session) -> str:
    found = session.progress()
    left = [verdict.judgments_to_go for *_, verdict in found if verdict.judgments_to_go]
    more = f", the nearest about {counted(min(left), 'judgment')} away" if left else ""
    return f"{session.made:,} judged; {len(left)} of {counted(len(found), 'comparison')} open{more}"


def _show(session: Session, item: Item) -> None:
    query, index = item.query, session.collection.index
    marker = partial(index.matches, query.query) if sys.stdout.isatty() else None
    asked = [*(f"Earlier: {turn}" for turn in query.history), f"Question: {query.query}"]
    lines = ["", "-" * WIDTH, *(line for text in asked for line in fold(text)), ""]
    lines += fold(session.document(item).title or item.document)
    lines += passage_lines(session.passage(item), WIDTH, marker)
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
