"""From a log's searches to questions: cleaned, merged, sampled by traffic, and added to a file.

Beside the question file lie the hits that production returned, as a run, and a record of the logs
that were read. The record has hashes and numbers only.
"""

import heapq
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.editing import Changes, QuestionFile
from graphrag.io.files import (
    convert,
    first_lines,
    read_data,
    read_lines,
    replace_json,
    replace_lines,
)
from graphrag.io.logs import HIT_SEPARATOR, Log, Search, record_beside
from graphrag.io.qrels import escape
from graphrag.io.records import parsed_cell
from graphrag.labelling.masking import MARKS, mask
from graphrag.model import Query, question_key
from graphrag.profiles.labels import CHUNK_MARK

LONGEST_QUESTION = 4_000  # characters; beyond this it is a pasted file or stack trace
_EARLIER_TURNS = 4  # that a question is given from its conversation
_NO_QUESTIONS = frozenset(
    (
        *("null", "none", "nil", "nan", "n/a", "undefined", "[object object]"),
        *("test", "testing", "asdf", "healthcheck", "health check", "health-check", "health_check"),
        *("hi", "hello", "hey", "ok", "okay", "thanks", "thank you"),
    )
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_SUBSTANCE = re.compile(r"[^\W_](?:.|(?<![\x00-\x7f]))|.[^\W_]")  # more than one Latin letter
TOO_LONG, JUNK = f"over {LONGEST_QUESTION:,} characters", "junk"
_RUN_NAME = "logged"
_SECONDS_IN_A_PART = 3600
_HASH_LENGTH = 12
_FORMAT = 1


class LogRecord(Struct):
    """What earlier logs left in a question file."""

    run: str
    """The name of the file, in the same folder, that has production's hits."""
    format: int = _FORMAT
    parts: list[str] = []
    """For each hour of each log: a hash of the hour, the number of searches, and their hash."""
    written: str = ""
    """The key of each question that was ever added, so that one that was deleted stays out."""
    unsampled: int = 0
    """The searches whose questions were left out of a sample."""


class Earlier(NamedTuple):
    """A record, where it lies, and its run."""

    record: LogRecord
    path: Path
    run: Path


@dataclass
class Intake:
    """What became of a log."""

    run: Path
    searches: int = 0
    seen_before: int = 0
    questions: int = 0
    masked: Counter[str] = field(default_factory=Counter)
    """For each kind of mark, the questions among those added that have it."""
    added: int = 0
    kept: int = 0
    """The questions that the file had already."""
    with_hits: int = 0
    """Of all the questions in the file."""


def add_log(
    log: Log, out: Path, sample: int | None = None, rename: Callable[[str], str] | None = None
) -> Intake:
    """Add the log's questions to the file, or `sample` of them. `rename` maps the ids of hits."""
    if out.exists() and log.path.exists() and out.samefile(log.path):
        raise InputError(f"{out} is the log itself; give another --out")
    file = QuestionFile(out)
    found = find_record(out, file.queries)
    record = found.record if found else LogRecord(run=f"{out.stem}_{_RUN_NAME}.trec")
    run = found.run if found else out.with_name(record.run)
    logged_before = _read_run(run)
    asked, counted_before = _questions_of(log, record)
    intake = Intake(
        run=run,
        searches=sum(search.count for search in asked.values()),
        seen_before=counted_before.total(),
        questions=len(asked),
        kept=len(file.queries),
    )

    keys = _keys_in_log(file.queries, set(record.written.split()))
    new_counts = {key: asked[key].count - counted_before[key] for key in keys if key in asked}
    drawn = _draw(asked, counted_before, keys, sample, record)
    if len(keys) + len(drawn) > limits.QUESTIONS:
        raise InputError(f"{out} would pass the limit of {limits.QUESTIONS:,} rows; give --sample")
    written = set(record.written.split()) if keys else set()
    counts = {
        at: query.count + new_counts.pop(key, 0)
        for at, (query, key) in enumerate(zip(file.queries, keys, strict=True))
        if key in written
    }
    least = least_weight([*counts.values(), *(asked[k].count for k in drawn)], record.unsampled)

    labels = chain((escape(query.label) for query in file.queries), map(_label, drawn))
    hits = [asked[key].hits if key in asked else None for key in chain(keys, drawn)]
    intake.with_hits = _write_run(run, zip(labels, hits, strict=True), logged_before, rename)
    del hits  # a million questions need the room
    new = [_query(asked.pop(key), _label(key), least) for key in drawn]
    del asked, drawn
    intake.added = len(new)
    intake.masked.update(mark for query in new for mark in _marks(query))
    file.save(new, _changes(file.queries, counts, least))
    replace_json(record_beside(out), record)
    return intake


def _questions_of(log: Log, record: LogRecord) -> tuple[dict[str, Search], Counter[str]]:
    """By key, each question of the log, and how many of its searches an earlier log had too."""
    searches = _one_for_each_request(log.searches())
    asked, counted_before = _merged(
        _cleaned(searches, _mark_as_read(searches, record), log.dropped)
    )
    if not asked:
        raise InputError(
            f"{log.path} has no question: {log.account() or 'no rows'}; "
            "if another column holds them, give --columns query=NAME"
        )
    return asked, counted_before


def _draw(
    asked: dict[str, Search],
    counted_before: Counter[str],
    in_file: list[str],
    size: int | None,
    record: LogRecord,
) -> list[str]:
    """The keys of the questions to add. The record takes note of them, and of the traffic left."""
    written = {*record.written.split(), *(key for key in in_file if key in asked)}
    drawn = [key for key in _sample(asked, size) if key not in written]
    others = (
        s.count - counted_before.get(key, 0) for key, s in asked.items() if key not in written
    )
    record.unsampled = max(record.unsampled + sum(others) - sum(asked[k].count for k in drawn), 0)
    record.written = " ".join(sorted(chain(written, drawn)))
    return drawn


def _changes(queries: Sequence[Query], counts: dict[int, int], least: int) -> Changes:
    changes = {}
    for at, count in counts.items():
        now = {"count": count, "stands_for": least if least > count else None}
        if changed := {name: v for name, v in now.items() if v != getattr(queries[at], name)}:
            changes[at] = changed
    return changes


def find_record(questions: Path, queries: Sequence[Query]) -> Earlier | None:
    """The file's own record, or else the one in its folder that knows the most of its labels.

    So a file that was renamed, or that `graphloop group` made, goes on from the one before it.
    The record of a question file that was deleted no longer holds.
    """
    own, found = record_beside(questions), []
    if os.path.lexists(own):
        earlier = _read_record(own)
        return earlier if queries else None
    for path in sorted(questions.parent.glob(f"*{own.suffix}")) if queries else ():
        with suppress(InputError):
            found.append(_read_record(path))
    labels = {query.label for query in queries}

    def fit(earlier: Earlier) -> tuple[int, int, int]:
        written = set(map(_label, earlier.record.written.split()))
        return len(written & labels), -len(written), len(earlier.record.parts)

    best = max(found, key=fit, default=None)
    return best if best and fit(best)[0] else None


def _read_record(path: Path) -> Earlier:
    remedy = "it should be the record of the logs that were read; move it away"
    record = convert(read_data(path, limits.TABLE_BYTES), LogRecord, path, remedy)
    if record.format != _FORMAT:
        raise InputError(f"{path} was written by a later release; upgrade graphloop")
    return Earlier(record, path, path.parent / Path(record.run).name)


def _one_for_each_request(searches: list[Search]) -> list[Search]:
    """In one trace, a retriever's parts and a reranker all record the question. The last to end
    has the hits that went into the prompt."""
    last: dict[tuple[str, str], Search] = {}
    for search in searches:
        if search.trace and (earlier := last.setdefault((search.trace, search.text), search)):
            earlier.hits = earlier.hits if search.hits is None else search.hits
            earlier.conversation = earlier.conversation or search.conversation
    return [s for s in searches if not s.trace or last[s.trace, s.text] is s]


def _mark_as_read(searches: list[Search], record: LogRecord) -> bytearray:
    """Add the searches to the record. Return, for each, whether the record lacked it.

    An hour's searches are known if they begin with all that an earlier log had for that hour. So
    a log that has grown, or that overlaps the last, adds only its new rows, while another server's
    log of the same hours adds all of its own. A log with no times is one long hour.
    """
    hours = defaultdict(list)
    for at, search in enumerate(searches):
        hours[int(search.time // _SECONDS_IN_A_PART)].append(at)
    earlier = defaultdict(list)
    for hour_hash, length, digest in map(str.split, record.parts):
        earlier[hour_hash].append((int(length), digest))

    is_new = bytearray([True]) * len(searches)
    for hour, places in hours.items():

        def digest_of(length: int, places: list[int] = places) -> str:
            rows = (searches[at] for at in places[:length])
            return _hash("".join(_hash(f"{s.time} {s.count} {s.text}") for s in rows))

        name = _hash(str(hour))
        known = max((n for n, digest in earlier[name] if digest_of(n) == digest), default=0)
        for at in places[:known]:
            is_new[at] = False
        if known < len(places):
            record.parts.append(f"{name} {len(places)} {digest_of(len(places))}")
    return is_new


def _hash(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())[:_HASH_LENGTH]


def _cleaned(
    searches: list[Search], is_new: bytearray, dropped: Counter[str]
) -> Iterator[tuple[Search, bool]]:
    """Those that are questions, masked, each with the turns before it in its conversation."""
    conversations: dict[str, tuple[str, ...]] = {}
    for search, is_unseen in zip(searches, is_new, strict=True):
        if not (text := _question_in(search.text)):
            dropped[TOO_LONG if len(search.text) > LONGEST_QUESTION else JUNK] += 1
            continue
        search.text = text
        if search.history:
            search.history = tuple(filter(None, map(_question_in, search.history)))
        elif search.conversation:
            search.history = conversations.get(search.conversation, ())
        if search.history and question_key(search.history[-1]) == question_key(text):
            search.history = search.history[:-1]  # it was sent again, or logged with its history
        if search.conversation:
            search.history = search.history[-_EARLIER_TURNS:]
            conversations[search.conversation] = (*search.history, text)
        if search.where:
            search.where = {key: _masked(value) for key, value in search.where.items()}
        yield search, bool(is_unseen)


@lru_cache(maxsize=2**16)
def _question_in(typed: str) -> str:
    """The text as it may be written to a file, or nothing if it is no question."""
    if len(typed) > LONGEST_QUESTION:
        return ""
    text = mask(" ".join((typed if typed.isprintable() else _CONTROL.sub("", typed)).split()))
    is_junk = (
        not _SUBSTANCE.search(MARKS.sub("", text).strip() if "<" in text else text)
        or text.lower().rstrip("?!.") in _NO_QUESTIONS
        or (text[0] == "{" and isinstance(parsed_cell(text), dict))  # a program's request
    )
    return "" if is_junk else typed if text == typed else text


def _masked(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_masked, value))
    return mask(value) if isinstance(value, str) else value


def _merged(searches: Iterable[tuple[Search, bool]]) -> tuple[dict[str, Search], Counter[str]]:
    """By key, each question with its count and its latest hits; and how much of that was known."""
    asked: dict[str, Search] = {}
    counted_before = Counter[str]()
    for search, is_new in searches:
        key = Query("", search.text, where=search.where or {}, history=search.history).key()
        if not is_new:
            counted_before[key] += search.count
        if (first := asked.setdefault(key, search)) is not search:
            first.count += search.count
            first.hits = first.hits if search.hits is None else search.hits
    return asked, counted_before


def _label(key: str) -> str:
    """It owes nothing to a position, and with its letter no spreadsheet takes it for a number."""
    return f"q{key}"


def _keys_in_log(queries: Sequence[Query], written: set[str]) -> list[str]:
    """A question that someone has reworded is still known by its label."""
    return [query.label[1:] if query.label[1:] in written else query.key() for query in queries]


def _sample(asked: dict[str, Search], size: int | None) -> list[str]:
    """The keys of a sample in which a question's chance follows its count, commonest first.

    This is priority sampling (Duffield, Lund and Thorup, 2007). A question's random number is its
    key, which is a hash, so the rows' order has no say, and a larger sample holds a smaller one.
    """
    keys: Iterable[str] = asked
    if size is not None and size < len(asked):
        keys = heapq.nsmallest(size, asked, key=lambda key: int(key, 16) / asked[key].count)
    return sorted(sorted(keys), key=lambda key: -asked[key].count)


def least_weight(counts: list[int], unsampled: int) -> int:
    """The number of searches that each rare question of a sample stands for.

    Means are weighted by count. A sample has already favoured the common questions, so that would
    favour them twice. The rare ones therefore share the traffic that was left out, up to a level
    at which the weights add up to all of it.
    """
    if not unsampled or not counts:
        return 0
    total = unsampled
    for sharing, count in enumerate(sorted(counts)):
        if sharing and count * sharing >= total:
            return round(total / sharing)
        total += count
    return round(total / len(counts))


def _query(search: Search, label: str, least: int) -> Query:
    return Query(
        label,
        search.text,
        search.cluster,
        search.tags,
        where=search.where or {},
        history=search.history,
        count=search.count,
        stands_for=least if least > search.count else None,
    )


def _marks(query: Query) -> set[str]:
    return {m for text in (query.query, *query.history) if "<" in text for m in MARKS.findall(text)}


def _read_run(path: Path) -> dict[str, str]:
    """The lines of the run that earlier logs gave, by label."""
    if not os.path.lexists(path):
        return {}
    if not path.is_file() or not "".join(first_lines(path, 1)).endswith(f" {_RUN_NAME}"):
        raise InputError(f"{path} exists, and no log gave it; move it, or give another --out")
    lines: dict[str, str] = defaultdict(str)
    for line in read_lines(path):
        lines[line.partition(" ")[0]] += line.rstrip("\n") + "\n"
    return lines


def _write_run(
    path: Path,
    hits: Iterable[tuple[str, str | None]],
    before: dict[str, str],
    rename: Callable[[str], str] | None,
) -> int:
    """A question that this log has no hits for keeps those it had. Return how many have some."""
    with_hits = 0

    def rankings() -> Iterator[str]:
        nonlocal with_hits
        for label, ids in hits:
            if lines := before.get(label) if ids is None else _run_lines(label, ids, rename):
                with_hits += 1
                yield lines

    if first := next(rest := rankings(), None):
        replace_lines(path, chain([first], rest))
    return with_hits


def _run_lines(label: str, hits: str, rename: Callable[[str], str] | None) -> str:
    """A document that came twice was two of its chunks, and each takes up a rank."""
    ids = hits.split(HIT_SEPARATOR) if hits else []
    if rename:
        ids = list(map(rename, ids))
    if not (together := "".join(ids)).isprintable() or any(sign in together for sign in " %#"):
        ids = list(map(escape, ids))
    if len(set(ids)) < len(ids):
        ids = [id_ + f"{CHUNK_MARK}{at + 1}" * (id_ in ids[:at]) for at, id_ in enumerate(ids)]
    return "".join([f"{label} Q0 {id_}{_line_end(rank)}" for rank, id_ in enumerate(ids, 1)])


@cache
def _line_end(rank: int) -> str:
    """The score is made from the rank, since logged scores may be distances or be missing."""
    return f" {rank} {-rank} {_RUN_NAME}\n"
