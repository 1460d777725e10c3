"""A PDF's text, by PDFium. Headings are told by their size, and paragraphs by the gaps between."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2 as pdfium

from graphrag.io import limits
from graphrag.io.files import check_size, read_bytes
from graphrag.io.pages.light_markdown import as_paragraph
from graphrag.io.pages.page import Page, UnreadableError

HEADING_SIZE = 1.12  # times the body's
HEADING_CHARACTERS = 200
PARAGRAPH_STEP = 1.6  # from one line to the next, in font sizes
RUNNING_PAGES = 3  # a first or last line is a running head if this many pages, and half, have it

_SOFT_HYPHENS = re.compile("[\x02\ufffe]")  # PDFium's marks for a word split over two lines
_FILE_NAME = re.compile(r"(?i)untitled.*|\(?anonymous\)?|microsoft word.*|.*\.\w{2,4}")


class _Line(NamedTuple):
    text: str
    size: float
    baseline: float


def read_pdf(path: Path) -> Page:
    """The title is the one in its properties, or else a top-level heading that opens it."""
    check_size(path, limits.PAGE_BYTES)
    try:
        with pdfium.PdfDocument(read_bytes(path)) as pdf:
            title = " ".join(pdf.get_metadata_value("Title").split())
            pages = [list(_lines(page.get_textpage())) for page in pdf]
    except (pdfium.PdfiumError, UnicodeError) as error:
        raise UnreadableError("damaged, or locked by a password") from error
    if not any(pages):
        raise UnreadableError("no text in it, as in a scan; run OCR first")
    blocks = list(_blocks(_without_running_heads(pages)))
    if not title or _FILE_NAME.fullmatch(title):
        title = blocks[0].removeprefix("# ") if blocks[0].startswith("# ") else ""
    return Page(title, "\n\n".join(blocks))


def _lines(page: Any) -> Iterator[_Line]:
    raw, matrix, start = pdfium.raw, pdfium.raw.FS_MATRIX(), 0
    for line in page.get_text_range().split("\r\n"):
        if text := " ".join(_SOFT_HYPHENS.sub("", line).split()):
            indent = len(line) - len(line.lstrip())
            first = raw.FPDFText_GetCharIndexFromTextIndex(page, start + indent)
            raw.FPDFText_GetMatrix(page, first, matrix)
            size = raw.FPDFText_GetFontSize(page, first) * math.hypot(matrix.c, matrix.d)
            yield _Line(text, round(size, 1), matrix.f)
        start += len(line.encode("utf-16-le")) // 2 + len("\r\n")


def _without_running_heads(pages: list[list[_Line]]) -> list[_Line]:
    def edges(lines: list[_Line]) -> dict[_Line, tuple[str, int]]:
        """The first and last lines, each with what it would share with those of other pages."""
        return {e: (re.sub(r"\d+", "", e.text), round(e.baseline)) for e in lines[:1] + lines[-1:]}

    counts = Counter(key for lines in pages for key in edges(lines).values())
    least, body = max(RUNNING_PAGES, len(pages) / 2), _body_size(list(chain(*pages)))
    kept = []
    for lines in pages:
        running = {e for e, key in edges(lines).items() if counts[key] >= least and e.size <= body}
        kept += [line for line in lines if line not in running or len(lines) <= 2]
    return kept


def _body_size(lines: list[_Line]) -> float:
    sizes = Counter[float]()
    for line in lines:
        sizes[line.size] += len(line.text)
    return sizes.most_common(1)[0][0]


def _blocks(lines: list[_Line]) -> Iterator[str]:
    groups: list[list[_Line]] = []
    for line in lines:
        if groups and _continues(groups[-1][-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    blocks = [(" ".join(line.text for line in group), group[0].size) for group in groups]
    least = HEADING_SIZE * _body_size(lines)
    headings = {b for b in blocks if b[1] >= least and 1 < len(b[0]) <= HEADING_CHARACTERS}
    sizes = sorted({size for _, size in headings}, reverse=True)
    for text, size in blocks:
        is_heading = (text, size) in headings
        yield f"{'#' * min(sizes.index(size) + 1, 6)} {text}" if is_heading else as_paragraph(text)


def _continues(above: _Line, line: _Line) -> bool:
    """A sentence goes on over a wide gap, or onto the next page, if it goes on in lower case."""
    if max(above.size, line.size) >= HEADING_SIZE * min(above.size, line.size):
        return False
    is_close = 0 <= above.baseline - line.baseline <= PARAGRAPH_STEP * line.size
    return is_close or (line.text[0].islower() and above.text[-1] not in ".!?:")
