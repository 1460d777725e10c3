"""Giving queries the labels of a qrels file, or of a folder of them."""

import re
from collections import defaultdict
from pathlib import Path
from unicodedata import normalize

from msgspec.structs import replace

from graphrag.errors import InputError
from graphrag.formats.qrels_file import read_qrels
from graphrag.formats.trec import resolve, unescape
from graphrag.model import Query, QuerySet

SPLITS = ("test", "dev", "validation", "valid", "val", "train")  # in order of preference

Grades = dict[str, dict[str, int]]


def qrels_files(path: Path) -> list[Path]:
    """The files that are read. Of a folder's train, dev and test splits, that is only one."""
    files = _candidates(path)
    chosen = min(filter(None, map(_split, files)), key=SPLITS.index, default=None)
    return [file for file in files if _split(file) in (None, chosen)]


def with_qrels(queries: list[Query], path: Path, holds_all_splits: bool) -> QuerySet:
    """If the queries are those of every split, as in BEIR, only the judged split's are kept."""
    files = qrels_files(path)
    notes: list[str] = []
    grades: Grades = defaultdict(dict)
    for file in files:
        for label, judged in _by_label(queries, file, notes).items():
            grades[label] |= judged
    queries = [_judged(q, grades[q.label]) if q.label in grades else q for q in queries]

    split = next((file.name for file in files if _split(file)), None)
    if others := [file.name for file in _candidates(path) if file not in files]:
        notes.append(f"read {split} and not {', '.join(others)}, since splits are never merged")
    if split and holds_all_splits and (outside := sum(not q.relevant for q in queries)):
        notes.append(f"left out {outside} of {len(queries)} queries, which are not in {split}")
        queries = [query for query in queries if query.relevant]
    return QuerySet(queries, notes)


def _candidates(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.iterdir()
        if not file.is_dir()
        and not file.name.lower().startswith((".", "~$", "readme", "license"))
        and file.suffix != ".dvc"
    )


def _split(file: Path) -> str | None:
    name = re.sub(r"^qrels[._-]", "", file.name.lower()).partition(".")[0]
    return name if name in SPLITS else None


def _judged(query: Query, grades: dict[str, int]) -> Query:
    relevant = query.relevant | grades
    groups = (tuple(id_ for id_ in group if relevant[id_] > 0) for group in query.alternatives)
    return replace(query, relevant=relevant, alternatives=tuple(g for g in groups if len(g) > 1))


def _by_label(queries: list[Query], file: Path, notes: list[str]) -> Grades:
    """The file's grades under the queries' own labels. What that took is added to `notes`."""
    written = read_qrels(file)
    labels = {query.label for query in queries}
    meant = {name: label for name in written if (label := resolve(name, labels)) in labels}
    near = _near_misses([name for name in written if name not in meant], queries, file)
    meant |= near
    unknown = [name for name in written if name not in meant]
    if not meant:
        raise InputError(
            f'{file} judges none of the queries: it has labels like "{unknown[0]}", '
            f'and they have "{queries[0].label}"; give the matching file'
        )
    if near:
        name, label = next(iter(near.items()))
        notes.append(
            f'{file.name} names {len(near)} of the queries in another way, such as "{name}" '
            f'for "{label}"'
        )
    if unknown:
        notes.append(
            f"left out the judgments in {file.name} for {len(unknown)} of its {len(written)} "
            f'queries, which the query set lacks, such as "{unknown[0]}"'
        )

    grades: Grades = defaultdict(dict)
    for name, label in meant.items():
        for id_, grade in written[name].items():
            if grades[label].setdefault(id_, grade) != grade:
                raise InputError(
                    f'{file}: "{id_}" has two grades for "{label}", one under "{name}"; keep one'
                )
    return grades


def _near_misses(names: list[str], queries: list[Query], file: Path) -> dict[str, str]:
    """The label that each name means, if it is one spelled otherwise, or is a query's text."""
    if not names:
        return {}
    by_label, by_text = defaultdict(list), defaultdict(list)
    for query in queries:
        by_label[_loosely(query.label)].append(query.label)
        by_text[_loosely(query.query)].append(query.label)
    found = {}
    for name in names:
        key = _loosely(unescape(name))
        # A bare number is some other query's label, even if one query is that very number.
        labels = by_label.get(key) or ([] if key.isdigit() else by_text.get(key, []))
        if len(labels) > 1:
            raise InputError(
                f'{file}: "{name}" could mean the query "{labels[0]}" or "{labels[1]}"; '
                "write the label as the query set does"
            )
        if labels:
            found[name] = labels[0]
    return found


def _loosely(label: str) -> str:
    """Without case, extra spaces, or the zeros that a spreadsheet drops or adds."""
    label = " ".join(normalize("NFKC", label).casefold().split())
    return re.sub(r"(?<![\d.])0+(?=\d)", "", re.sub(r"^(\d+)\.0$", r"\1", label))
