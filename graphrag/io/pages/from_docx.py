"""A Word document's text, from its XML (ECMA-376), by way of HTML.

Every element is entered unless it is known to hold no text of the document. So text boxes, fields,
equations, content controls and tracked insertions are read without a rule for each.
"""

import posixpath
import re
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from html import escape
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from graphrag.errors import InputError
from graphrag.io.files import read_bytes
from graphrag.io.limits import MIB
from graphrag.io.pages.light_markdown import page_of_fragment
from graphrag.io.pages.page import Page, UnreadableError

_MOST_XML_BYTES = 32 * MIB

_PARTS_AFTER_THE_BODY = ("footnotes", "endnotes", "comments", "header", "footer")
_EMBEDDED_PARTS = {"relIds": "dm", "chart": "id"}
"""SmartArt and charts, each with the attribute that refers to the part that has its text."""
_TEXT = {"t", "v"}  # the second is a value in a chart
_NOT_TEXT = {"pPr", "rPr", "del", "moveFrom", "rt"}  # properties, deletions and phonetic guides
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "<br>", "cr": "<br>", "noBreakHyphen": "-"}
_UNREAD = {"altChunk", "OLEObject", "objectEmbed", "subDoc"}
_EQUATION_SIGNS = {"num": "", "den": "/", "sup": "^", "sub": "_", "rad": "√"}
"""An equation is written on one line, where each of these parts follows its sign."""
_CODE_STYLES = {"source code", "html preformatted", "code"}
_HEADING_STYLE = re.compile(r"heading ?([1-9])")
_DAMAGE = (BadZipFile, ParseError, zlib.error, EOFError, LookupError, RuntimeError, ValueError)


class _Relation(NamedTuple):
    """A reference from one part of the archive to another, or to an address."""

    kind: str
    target: str


class _Block(NamedTuple):
    tag: str
    html: str
    list_level: int = 0


def read_docx(path: Path) -> Page:
    """The title is the paragraph in the Title style, or else the only top-level heading."""
    try:
        package = _Package(path)
        main = next(iter(package.related("", "officeDocument")), "word/document.xml")
        writer = _Writer(package, main)
        others = (part for kind in _PARTS_AFTER_THE_BODY for part in package.related(main, kind))
        # Sections often have the same header, which is kept once.
        parts = dict.fromkeys(map(writer.part, [main, *others]))
    except _DAMAGE as error:
        raise UnreadableError("damaged, or locked by a password") from error
    page = page_of_fragment("".join(parts))
    if not page.text and package.related(main, "image"):
        raise UnreadableError("no text in it, as in a scan; run OCR first")
    titles = writer.titles[:1] or writer.top_headings
    page.title = page_of_fragment(f"<h1>{titles[0]}</h1>").title if len(titles) == 1 else ""
    if writer.has_unread_parts:
        page.flaws["embedded files were not read"] = ""
    return page


class _Package:
    """The zip archive. Only the parts that hold text are unpacked, and they count to the limit."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._archive = ZipFile(BytesIO(read_bytes(path)))
        self._names = {name.lower(): name for name in self._archive.namelist()}
        self._unpacked = 0
        self.relations = cache(self._relations)

    def xml(self, part: str) -> Element:
        with self._archive.open(self._names[part.lower()]) as member:
            data = member.read(_MOST_XML_BYTES + 1 - self._unpacked)
        self._unpacked += len(data)
        if self._unpacked > _MOST_XML_BYTES:
            raise InputError(
                f"{self._path} unpacks to over the limit of {_MOST_XML_BYTES // MIB} MiB of text "
                "and markup; split it"
            )
        return fromstring(data)

    def related(self, part: str, kind: str) -> list[str]:
        """The parts of that kind, such as `footnotes`, that this part refers to."""
        found = (self.locate(part, r) for r in self.relations(part).values() if r.kind == kind)
        return [name for name in found if name.lower() in self._names]

    def locate(self, part: str, relation: _Relation) -> str:
        folder = posixpath.dirname(part)
        return posixpath.normpath(posixpath.join("/", folder, relation.target)).lstrip("/")

    def _relations(self, part: str) -> dict[str, _Relation]:
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        return {
            r.get("Id", ""): _Relation(r.get("Type", "").rpartition("/")[2], r.get("Target", ""))
            for r in (self.xml(listing) if listing.lower() in self._names else [])
        }


class _Writer:
    """Writes parts as HTML, and notes on the way what may be the title."""

    def __init__(self, package: _Package, main: str) -> None:
        self.titles: list[str] = []
        self.top_headings: list[str] = []
        self.has_unread_parts = False
        self._package, self._part = package, main
        self._styles = {
            _attribute(style, "styleId"): style
            for part in package.related(main, "styles")
            for style in package.xml(part)
        }
        self._numbered = {
            level
            for part in package.related(main, "numbering")
            for level in _numbered_levels(package.xml(part))
        }

    def part(self, name: str) -> str:
        outer, self._part = self._part, name
        html = self._blocks(self._package.xml(name))
        self._part = outer
        return html

    def _blocks(self, parent: Element) -> str:
        """Neighbouring list items are one list, and neighbouring lines of code are one block."""
        html = []
        for tag, blocks in groupby(self._blocks_in(parent), key=_kind_of_block):
            if tag == "list":
                html.append(_list(blocks))
            elif tag == "pre":
                html.append(f"<pre>{'<br>'.join(block.html for block in blocks)}</pre>")
            else:
                html += (f"<{tag}>{block.html}</{tag}>" for block in blocks)
        return "".join(html)

    def _blocks_in(self, parent: Element) -> Iterator[_Block]:
        for element in _children(parent):
            name = _name(element.tag)
            if name == "p":
                boxes: list[str] = []
                if html := self._inline(element, boxes):
                    yield self._paragraph(element, html)
                yield from (_Block("div", box) for box in boxes)
            elif name == "tbl":
                yield _Block("table", self._rows(element))
            elif name in _TEXT or name in ("oMath", "oMathPara"):
                yield _Block("div", escape(element.text or "") + self._inline(element, []))
            elif name in _UNREAD:
                self.has_unread_parts = True
            elif name not in _NOT_TEXT:
                yield from self._blocks_in(element)

    def _paragraph(self, paragraph: Element, html: str) -> _Block:
        """Its style says what it is. A property of its own overrides that of its style."""
        own = _properties(paragraph)
        style = self._styles.get(own.get("pStyle", ""))
        properties = own if style is None else _properties(style) | own
        name = (_value(style, "name") or own.get("pStyle", "")).lower()
        heading, outline = _HEADING_STYLE.fullmatch(name), properties.get("outlineLvl", "")
        level = int(heading[1]) if heading else int(outline) + 1 if outline.isdecimal() else 10
        if name == "title":
            self.titles.append(html)
            return _Block("h1", html)
        if level < 10:  # Word has nine levels of heading, and the tenth is body text
            self.top_headings += [html] if level == 1 else []
            return _Block(f"h{min(level, 6)}", html)
        if (list_id := properties.get("numId", "0")) != "0":
            depth = properties.get("ilvl", "0")
            return _Block("ol" if (list_id, depth) in self._numbered else "ul", html, int(depth))
        return _Block("pre" if name in _CODE_STYLES else "div", html)

    def _inline(self, parent: Element, boxes: list[str]) -> str:
        """The text of a paragraph or a part of one. What floats beside it is added to `boxes`."""
        html: list[str] = []
        for element in _children(parent):
            name = _name(element.tag)
            if name in _TEXT:
                html.append(escape(element.text or "", quote=False))
            elif name in _NOT_TEXT:
                continue
            elif name in _CHARACTERS:
                html.append(_CHARACTERS[name])
            elif name in ("txbxContent", "txBody"):
                boxes.append(self._blocks(element))
            elif name in _EMBEDDED_PARTS:
                relation = self._relation(element, _EMBEDDED_PARTS[name])
                boxes += [self.part(self._package.locate(self._part, relation))] if relation else []
            elif name in ("docPr", "textpath"):  # a picture's description, and WordArt
                boxes.append(escape(element.get("descr") or element.get("string", "")))
            elif name in _UNREAD:
                self.has_unread_parts = True
            elif name == "e" and any(html):  # the next operand, or the next cell of a matrix
                html += " ", self._inline(element, boxes)
            else:
                html.append(self._marked_up(element, name, self._inline(element, boxes)))
        return "".join(html)

    def _marked_up(self, element: Element, name: str, html: str) -> str:
        if name == "hyperlink" and (relation := self._relation(element, "id")):
            return f'<a href="{escape(relation.target)}">{html}</a>'
        if name in _EQUATION_SIGNS and html:
            return _EQUATION_SIGNS[name] + (html if html.isalnum() else f"({html})") + " "
        if name == "chr":  # an operator, such as a sum's
            return escape(_attribute(element, "val"))
        if name == "d":  # brackets
            return f"({html})"
        return f" {html} " if name in ("oMath", "mr") else html

    def _relation(self, element: Element, attribute: str) -> _Relation | None:
        return self._package.relations(self._part).get(_attribute(element, attribute))

    def _rows(self, table: Element) -> str:
        """A cell that is merged with the one above repeats it, so that each row reads alone."""
        html = []
        above: dict[int, str] = {}
        for row in _nearest(table, "tr"):
            html.append("<tr>")
            column = 0
            for cell in _nearest(row, "tc"):
                properties, content = _properties(cell, "tcPr"), self._blocks(cell)
                if properties.get("vMerge") in ("", "continue"):
                    content = content or above.get(column, "")
                width = int(properties.get("gridSpan", 1))
                html.append(f"<td colspan={width}>{content}</td>")
                above[column] = content
                column += width
        return "".join(html)


def _kind_of_block(block: _Block) -> str:
    return "list" if block.tag in ("ul", "ol") else block.tag


def _list(items: Iterable[_Block]) -> str:
    """Light Markdown has two levels, so every deeper item goes on the second."""
    html, outer = [], ""
    for (tag, is_nested), run in groupby(items, key=lambda item: (item.tag, item.list_level > 0)):
        written = "".join(f"<li>{item.html}" for item in run)
        if is_nested and outer:
            html.append(f"<{tag}>{written}</{tag}>")
            continue
        if tag != outer:
            html.append(f"</{outer}><{tag}>" if outer else f"<{tag}>")
        html.append(written)
        outer = tag
    return f"{''.join(html)}</{outer}>"


def _numbered_levels(numbering: Element) -> Iterator[tuple[str, str]]:
    """The id and level of each list that has numbers rather than bullets."""
    definitions = {_attribute(d, "abstractNumId"): d for d in _nearest(numbering, "abstractNum")}
    for instance in _nearest(numbering, "num"):
        for level in _nearest(definitions.get(_value(instance, "abstractNumId"), instance), "lvl"):
            if _value(level, "numFmt") != "bullet":
                yield _attribute(instance, "numId"), _attribute(level, "ilvl")


def _children(parent: Element) -> Iterable[Element]:
    """Alternate content is one thing written in several ways, of which the fullest is read."""
    if _name(parent.tag) == "AlternateContent" and len(parent):
        return [max(parent, key=_text_length)]
    return parent


def _text_length(element: Element) -> int:
    return sum(len(each.text or "") for each in element.iter() if _name(each.tag) in _TEXT)


def _nearest(parent: Element, name: str) -> Iterator[Element]:
    """The elements of that name below the parent, through wrappers such as content controls."""
    for element in _children(parent):
        if _name(element.tag) == name:
            yield element
        else:
            yield from _nearest(element, name)


def _properties(element: Element, holder: str = "pPr") -> dict[str, str]:
    """Each property's value by its name. Those from before a tracked change are left out."""
    listed = [each for child in element if _name(child.tag) == holder for each in child]
    listed += [each for group in listed if _name(group.tag) == "numPr" for each in group]
    return {_name(each.tag): _attribute(each, "val") for each in listed}


def _value(parent: Element | None, name: str) -> str:
    children: Iterable[Element] = [] if parent is None else parent
    return next((_attribute(child, "val") for child in children if _name(child.tag) == name), "")


def _attribute(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if _name(key) == name), "")


@cache
def _name(qualified: str) -> str:
    """Without its namespace, which differs between the strict and the transitional format."""
    return qualified.rpartition("}")[2]
