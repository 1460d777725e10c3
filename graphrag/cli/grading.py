"""`graphloop label` in a terminal: each way to judge, and where the comparisons then stand."""

import sys
from functools import partial
from pathlib import Path

import typer

from graphrag.cli.common import say
from graphrag.errors import counted
from graphrag.labelling.judges import GRADES, PROMPT, ModelJudge, write_default_prompt
from graphrag.labelling.llm import LLM
from graphrag.labelling.sampling import Item
from graphrag.loop.handouts import export_handout, is_page
from graphrag.loop.label import Session, person
from graphrag.loop.params import Params
from graphrag.profiles.user_code import UserFunction
from graphrag.report.layout import WIDTH, fold
from graphrag.report.terminal import passage_lines
from graphrag.report.verdict import agreement_text, outcome_text

_SCALE = ", ".join(f"{grade} {meaning}" for grade, meaning in GRADES.items())
_GRADES: dict[str, int | None] = {**{str(grade): grade for grade in GRADES}, "s": None}
_UNDO, _QUIT = "u", "q"
_KEYS = f"{_SCALE}, s skip, u undo, q quit: "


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
    for _ in session.ask_function(judge, budget):
        print(f"{session.made:,} judged", file=sys.stderr)


def grade_by_model(session: Session, llm: LLM, budget: int | None) -> None:
    if write_default_prompt():
        say([f"Wrote the judge's prompt to {PROMPT}, where you can edit it."])
    try:
        session.ask_model(ModelJudge(llm), budget, say)
    except Exception:
        if session.made:
            say(
                [f"Saved {counted(session.made, 'judgment')}; the same command goes on from there."]
            )
        raise
    finally:
        if llm.usage.calls:
            say([f"Used {llm.usage}."])


def hand_out(session: Session, path: Path, budget: int | None) -> None:
    count = export_handout(session, path, budget)
    lines = [f"Wrote {counted(count, 'passage' if is_page(path) else 'row')} to {path.name}."]
    if count and is_page(path):
        lines.append("Open it in a browser, and give the file that it saves to `label --import`.")
    elif count:
        lines.append(f"Under grade, write {_SCALE}, or ? if you can't tell.")
        lines.append("Go from the top, and then run `graphloop label --import FILE`.")
    say(lines)


def progress_lines(session: Session, params: Params) -> list[str]:
    found = session.progress()
    lines = [
        f"{profile}: {'' if verdict.outcome == 'open' else 'settled: '}"
        f"{outcome_text(verdict, baseline, params.top_k)}"
        for profile, baseline, verdict in found
    ] or ["There is no profile to compare with the baseline; add one."]
    if agreement := session.agreement():
        lines.append(agreement_text(agreement))
    if session.ungraded:
        hits = counted(session.ungraded, "hit")
        lines.append(f"The judge gave no grade for {hits}; the next run asks again.")
    if session.made and any(verdict.by_model_alone for *_, verdict in found):
        lines.append("To check the model, run `graphloop label`, or `label --export FILE.html`.")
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
    asked += [f"Reference answer: {query.answer}"] if query.answer else []
    [card] = session.cards([item])
    lines = ["", "-" * WIDTH, *(line for text in asked for line in fold(text)), ""]
    lines += fold(card.title or item.document)
    lines += passage_lines(card.passage, WIDTH, marker)
    print("\n".join([*lines, "", _KEYS]), end="", flush=True)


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
