"""A PDF's text, by PDFium. Headings are told by their size, and paragraphs by the gaps between."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2 as pdfium

from graphrag.errors import InputError, some
from graphrag.io.files import read_bytes
from graphrag.io.pages.light_markdown import as_paragraph
from graphrag.io.pages.page import Page, UnreadableError

_MOST_PAGES = 2_500
_HEADING_SIZE = 1.12  # times the body's
_HEADING_CHARACTERS = 200
_PARAGRAPH_STEP = 1.6  # from one line to the next, in font sizes
_RUNNING_PAGES = 3  # a first or last line is a running head if this many pages, and half, have it
_STAMP_CHARACTERS = 200  # a scan may bear this much real text, such as a page number or a date

_BREAK = "\ufffe"  # PDFium's mark for a hyphen at a line's end, which stands for the line end too
_LINE = re.compile(f"[^\r\n{_BREAK}]+{_BREAK}?")
_FINAL_HYPHEN = re.compile(r"(?<=\w)[-\u2010]$")
_BROKEN_WORD = re.compile(rf"\b(\w+){_BREAK}(?=(\w+))")
_WORD = re.compile(r"\w+")
_HYPHENATED = re.compile(r"\b(\w+)-(?=(\w+))")
_NUMBER = re.compile(r"\b\d{1,4}\b")
_FILE_NAME = re.compile(r"(?i)untitled.*|\(?anonymous\)?|microsoft word.*|.*\.\w{2,4}")


class _Line(NamedTuple):
    text: str
    size: float
    baseline: float


def read_pdf(path: Path) -> Page:
    """The title is the one in its properties, or else a top-level heading that opens it."""
    pages, scans = [], []
    annotations: list[str] = []
    try:
        with pdfium.PdfDocument(read_bytes(path)) as pdf:
            if len(pdf) > _MOST_PAGES:
                raise InputError(
                    f"{path} has {len(pdf):,} pages, over the limit of {_MOST_PAGES:,}; split it"
                )
            title = " ".join(pdf.get_metadata_value("Title").split())
            for number, page in enumerate(pdf, 1):
                pages.append(list(_lines(page.get_textpage())))
                annotations += _annotations(page)
                if _lacks_text_layer(page, pages[-1]):
                    scans.append(str(number))
                page.close()
    except (pdfium.PdfiumError, UnicodeError) as error:
        raise UnreadableError("damaged, or locked by a password") from error

    blocks = list(_blocks(_without_running_heads(pages))) if any(pages) else []
    blocks += map(as_paragraph, annotations)
    if not blocks:
        raise UnreadableError("no text in it, as in a scan; run OCR first")
    text = _with_whole_words("\n\n".join(blocks))
    if not title or _FILE_NAME.fullmatch(title):
        title = text.partition("\n")[0].removeprefix("# ") if text.startswith("# ") else ""
    flaws = {"pages with no text layer need OCR": f"page {some(scans)}"} if scans else {}
    return Page(title, text, flaws=flaws)


def _lines(text_page: Any) -> Iterator[_Line]:
    raw, matrix = pdfium.raw, pdfium.raw.FS_MATRIX()
    whole = text_page.get_text_range().replace("\x02", _BREAK)
    position = offset = 0  # the same place in the text, in characters and in PDFium's UTF-16 units
    for line in _LINE.finditer(whole):
        if text := " ".join(line[0].split()):
            start = line.end() - len(line[0].lstrip())
            offset += len(whole[position:start].encode("utf-16-le")) // 2
            position = start
            first = raw.FPDFText_GetCharIndexFromTextIndex(text_page, offset)
            raw.FPDFText_GetMatrix(text_page, first, matrix)
            size = raw.FPDFText_GetFontSize(text_page, first) * math.hypot(matrix.c, matrix.d)
            yield _Line(_FINAL_HYPHEN.sub(_BREAK, text), round(size, 1), matrix.f)


def _annotations(page: Any) -> Iterator[str]:
    """What was typed onto the page: the values of a form's fields, text boxes and comments."""
    raw = pdfium.raw
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            key = b"V" if kind == raw.FPDF_ANNOT_WIDGET else b"Contents"
            size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
            buffer = (ctypes.c_ushort * (size // 2))()
            raw.FPDFAnnot_GetStringValue(annotation, key, buffer, size)
            if words := bytes(buffer)[:-2].decode("utf-16-le", "replace").split():
                yield " ".join(words)
        raw.FPDFPage_CloseAnnot(annotation)


def _lacks_text_layer(page: Any, lines: list[_Line]) -> bool:
    """Whether it shows something but has no text, or is mostly a picture and has hardly any."""
    if not lines:
        return any(shown.type != pdfium.raw.FPDF_PAGEOBJ_TEXT for shown in page.get_objects())
    if sum(len(line.text) for line in lines) > _STAMP_CHARACTERS:
        return False
    pictures = page.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE])
    bounds = (picture.get_bounds() for picture in pictures)
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return area > page.get_width() * page.get_height() / 2


def _without_running_heads(pages: list[list[_Line]]) -> list[_Line]:
    """A first or last line that most pages repeat, but for the page number, is kept only once."""

    def mask_page_number(number: re.Match[str]) -> str:
        return "" if int(number[0]) <= len(pages) else number[0]

    def edges(lines: list[_Line]) -> dict[_Line, tuple[str, int]]:
        return {
            line: (_NUMBER.sub(mask_page_number, line.text), round(line.baseline))
            for line in lines[:1] + lines[-1:]
        }

    counts = Counter(key for lines in pages for key in edges(lines).values())
    least, body = max(_RUNNING_PAGES, len(pages) / 2), _body_size(list(chain(*pages)))
    seen = {key for key in counts if not key[0]}  # a bare page number is not worth keeping once
    kept = []
    for lines in pages:
        heads = {e: key for e, key in edges(lines).items() if counts[key] >= least}
        repeats = {e for e, key in heads.items() if key in seen and e.size <= body}
        kept += [line for line in lines if line not in repeats or len(lines) <= 2]
        seen.update(heads.values())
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
    least = _HEADING_SIZE * _body_size(lines)
    headings = {b for b in blocks if b[1] >= least and 1 < len(b[0]) <= _HEADING_CHARACTERS}
    sizes = sorted({size for _, size in headings}, reverse=True)
    for text, size in blocks:
        is_heading = (text, size) in headings
        yield f"{'#' * min(sizes.index(size) + 1, 6)} {text}" if is_heading else as_paragraph(text)


def _continues(above: _Line, line: _Line) -> bool:
    """A sentence goes on over a wide gap, or onto the next page, if it goes on in lower case."""
    if max(above.size, line.size) >= _HEADING_SIZE * min(above.size, line.size):
        return False
    is_close = 0 <= above.baseline - line.baseline <= _PARAGRAPH_STEP * line.size
    return is_close or (line.text[0].islower() and above.text[-1] not in ".!?:")


def _with_whole_words(text: str) -> str:
    """Rejoin the words that were broken at a line's end.

    Nothing in a PDF tells "thermo-stat" from "fire-resistant". So the hyphen stays, unless the
    document spells the word without one elsewhere, and never with one. Search finds a hyphenated
    word by its parts and as a whole.
    """
    if _BREAK not in text:
        return text
    text = text.replace(f"{_BREAK} ", _BREAK)
    folded = text.casefold()
    words, hyphenated = set(_WORD.findall(folded)), set(_HYPHENATED.findall(folded))

    def rejoin(broken: re.Match[str]) -> str:
        head, tail = broken[1].casefold(), broken[2].casefold()
        is_one_word = (head + tail).isalpha() and head + tail in words
        return broken[1] if is_one_word and (head, tail) not in hyphenated else broken[0]

    return _BROKEN_WORD.sub(rejoin, text).replace(_BREAK, "-")
