"""What a judge is shown of a hit, and the two judges that are programs: a function and an LLM."""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import cycle, islice
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from graphrag.errors import InputError, counted
from graphrag.evaluation.judged import in_force
from graphrag.hashing import hash_value
from graphrag.io import limits
from graphrag.io.files import read_text, replace_text
from graphrag.labelling.llm import LLM, Prompt, Usage, estimate
from graphrag.labelling.sampling import Item, Judge
from graphrag.model import Document, Judgment, Judgments, Passage
from graphrag.profiles.collection import Collection
from graphrag.profiles.user_code import blamed_on

GRADES = {0: "not relevant", 1: "partly", 2: "relevant", 3: "the very answer"}
PROMPT = Path("judge.prompt")
"""In a workspace. No corpus takes a file with this suffix for a document."""
_DEFAULT_PROMPT = Path(__file__).with_name(PROMPT.name)
_HASH_LENGTH = 8
_REPLY_TOKENS, _ESTIMATED_FROM = 4, 300
_FEWEST_UNREADABLE, _UNREADABLE_FOR_A_GRADE = 20, 4
"""A model is given up on after so many answers with no grade, if it has so many for each grade."""
_DECORATION = re.compile(r"""```\w*|[*_`#"'{}\[\]]""")  # of Markdown and JSON
_GRADE_LINE = re.compile(r"(?i)(?:(?:final )?(?:grade|score|answer)\s*[:=]?\s*)?(\d+)\.?")


class Card(NamedTuple):
    """What is shown of a hit beside its question. People and models are shown the same."""

    item: Item
    title: str
    passage: Passage
    """The chunk as it was returned, or else the document's best passage for the question."""

    @property
    def full_title(self) -> str:
        return " § ".join(dict.fromkeys(filter(None, [self.title, self.passage.heading])))

    @property
    def full_text(self) -> str:
        return "\n".join(filter(None, [self.passage.table_header, self.passage.text]))


def cards(items: Sequence[Item], collection: Collection) -> list[Card]:
    index, whole = collection.index, defaultdict(list)
    held = collection.holds({item.document for item in items})
    titles = {id_: index.document(id_).title for id_ in held}
    for item in items:
        if item.text is None:
            whole[item.query.query].append(item.document)
    best = {
        question: dict(zip(ids, index.passages(question, ids), strict=True))
        for question, ids in whole.items()
    }
    return [
        Card(
            item,
            titles.get(item.document, ""),
            best[item.query.query][item.document] if item.text is None else Passage(item.text),
        )
        for item in items
    ]


def judgment_of(item: Item, grade: int | None, judge: Judge, collection: Collection) -> Judgment:
    """It names the text that was judged, so that it lapses if that changes."""
    question, document, chunk = item.key
    content = None if chunk else collection.content_hashes([document])[document]
    return Judgment(question, document, grade, judge.name, judge.is_model, chunk, content)


class FunctionJudge:
    """A user's `judge(question, document)`, which may also take `passage`, `history`, `answer`."""

    def __init__(self, name: str, function: Callable[..., object]) -> None:
        self._function, self._parameters = function, inspect.signature(function).parameters
        self.judge = Judge(name, is_model=True, sees_passages="passage" in self._parameters)

    def grades(
        self, items: Sequence[Item], collection: Collection
    ) -> Iterator[tuple[Item, int | None]]:
        for item, _, passage in cards(items, collection):
            query, id_ = item.query, item.document
            is_held = collection.holds([id_])  # a chunk may be of a document that the corpus lacks
            document = (
                collection.index.document(id_) if is_held else Document(id_, "", passage.text)
            )
            offered = {"passage": passage.text, "history": query.history, "answer": query.answer}
            extras = {name: value for name, value in offered.items() if name in self._parameters}
            place = f'the judge, on query {query.label} and the document "{id_}",'
            with blamed_on(place):
                grade = self._function(query.query, document, **extras)
            yield item, _checked_grade(grade, place)


def _checked_grade(grade: object, place: str) -> int | None:
    if grade is None:
        return None
    if not isinstance(grade, Integral) or abs(int(grade)) > limits.WEIGHT:
        raise InputError(f"{place} gave {grade!r:.40}; return 0, 1, 2 and so on, or None")
    return int(grade)


def write_default_prompt() -> bool:
    """Give the workspace a prompt to edit. Return whether it had none."""
    if is_missing := not (PROMPT.exists() or PROMPT.is_symlink()):
        replace_text(PROMPT, _DEFAULT_PROMPT.read_text(encoding="utf-8"))
    return is_missing


class ModelJudge:
    """A language model with the workspace's prompt. With another prompt it is another judge."""

    def __init__(self, llm: LLM) -> None:
        path = PROMPT if PROMPT.exists() else _DEFAULT_PROMPT
        self.llm, self._instructions = llm, read_text(path, limits.PROFILE_BYTES).strip()
        if not self._instructions:
            raise InputError(f"{PROMPT} is empty; delete it to get the default prompt back")
        version = hash_value(self._instructions.split())[:_HASH_LENGTH]
        self.judge = Judge(f"{llm.model}, prompt {version}", is_model=True)
        self.unreadable = 0
        """How many of its answers had no grade."""
        self._readable, self._last_unreadable = 0, ""

    def resume(self, judgments: Judgments) -> None:
        """Count the grades that it gave earlier. The hits that it left may all be hard ones."""
        self._readable += sum(judgment.by == self.judge.name for judgment in judgments)

    def without_other_models(self, judgments: Judgments) -> list[Judgment]:
        """Two judges differ in strictness, which would favour the side that the milder one saw."""
        return [j for j in in_force(judgments) if not j.by_model or j.by == self.judge.name]

    def estimate(self, items: Sequence[Item], collection: Collection) -> Usage:
        """What judging these will take, going by an even sample of their passages."""
        sample = items[:: len(items) // _ESTIMATED_FROM + 1]
        prompts = map(self._prompt, cards(sample, collection))
        return estimate(list(islice(cycle(prompts), len(items))), _REPLY_TOKENS)

    def grades(
        self, items: Sequence[Item], collection: Collection
    ) -> Iterator[tuple[Item, int | None]]:
        """As they come. A call that failed, or an answer that can't be read, gives None."""
        prompts = list(map(self._prompt, cards(items, collection)))
        for number, text in self.llm.replies(prompts, "Judging"):
            grade = None if text is None else read_grade(text)
            if grade is not None:
                self._readable += 1
            elif text is not None:
                self.unreadable, self._last_unreadable = self.unreadable + 1, text
            yield items[number], grade
            if self.unreadable >= max(_FEWEST_UNREADABLE, _UNREADABLE_FOR_A_GRADE * self._readable):
                raise self._gives_no_grades()
        if self.unreadable and not self._readable:
            raise self._gives_no_grades()

    def _prompt(self, card: Card) -> Prompt:
        """With `<` escaped, no text can close its tag, or spell a chat template's special token."""
        query = card.item.query
        parts = [
            *(("earlier", turn) for turn in query.history),
            ("question", query.query),
            ("reference_answer", query.answer),
            ("title", card.full_title),
            ("passage", card.full_text or " "),
        ]
        tagged = (f"<{tag}>\n{escape(text, quote=False)}\n</{tag}>" for tag, text in parts if text)
        return Prompt(self._instructions, "\n".join(tagged))

    def _gives_no_grades(self) -> InputError:
        return InputError(
            f'"{self.llm.model}" gave no grade in {counted(self.unreadable, "answer")}, such as '
            f'"{self.llm.quoted(self._last_unreadable)}"; name a stronger model, or have {PROMPT} '
            'ask for a last line from "Grade: 0" to "Grade: 3"'
        )


def read_grade(reply: str) -> int | None:
    """The grade that a reply states on a line of its own, if nothing in it leaves that in doubt.

    That line is the last, or else the first if no other number follows. What a reasoning model
    thinks aloud is no part of its reply.
    """
    answer = reply.rpartition("</think>")[2]
    lines = list(filter(None, map(str.strip, _DECORATION.sub("", answer).splitlines())))
    stated = [found and found[1] for found in map(_GRADE_LINE.fullmatch, lines)]
    if "<think>" in answer or not lines:
        return None
    grade = stated[-1] or stated[0]
    others = filter(None, stated) if stated[-1] else re.findall(r"\d+", answer)
    if set(others) != {grade}:
        return None
    return next((known for known in GRADES if str(known) == grade), None)
