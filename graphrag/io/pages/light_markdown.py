"""An HTML tree as light Markdown: `#` headings, lists, pipe tables and fenced code, and no more.

Every kind of markup goes through here, so a document's text has one form.
"""

import re
from collections.abc import Iterable

from selectolax.lexbor import LexborHTMLParser, LexborNode

from graphrag.io.pages.page import Addressing, Link, Page

_UNSEEN = {"script", "style", "template", "iframe", "title", "desc", "metadata", "-comment"}
_UNSEEN_CLASS = {"td": "linenos", "a": "headerlink"}  # Sphinx's and MkDocs's decorations
_INLINE = {
    *("a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em"),
    *("font", "i", "ins", "kbd", "label", "mark", "nobr", "q", "s", "samp", "small", "span"),
    *("strike", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr"),
}
_ADDRESSING: dict[str | None, Addressing] = {kind.name: kind for kind in Addressing}
_HEADINGS = {f"h{level}": "#" * level for level in range(1, 7)}
_LOOKS_LIKE_A_BLOCK = re.compile(r"(?m)^(?=#{1,6}(?: |$)|```|~~~)")
_LINE_BREAK = "\0"  # which no parsed HTML holds
_DEPTH = 100  # what lies deeper is read as one paragraph
_MOST_COLUMNS = 200  # beyond these, no cell spans others
_REPEATED_CHARACTERS = 200  # a longer cell that spans rows stands only in the first


def page_of_fragment(html: str) -> Page:
    body = LexborHTMLParser(f"<body>{html}").body
    return page_of(body) if body else Page("", "")


def page_of(root: LexborNode, title_within: LexborNode | None = None) -> Page:
    """The title is the first top-level heading, by preference one within that element.

    The tree is used up.
    """
    preferred = title_within.css_first("h1") if title_within else None
    elements = _seen_elements(root)
    for tag, node in elements:
        if tag in ("br", "img"):
            node.replace_with(_LINE_BREAK if tag == "br" else _alt_text(node))
    links = [_link(node) for tag, node in elements if tag == "a" and "href" in node.attrs]
    for tag, node in elements:
        if tag in _INLINE:
            node.unwrap(delete_empty=True)
    root.merge_text_nodes()
    for tag, node in elements:
        if tag == "table" and node.parent and node.parent.tag == "p":  # in a page with no doctype
            node.parent.unwrap()
    writer = _Writer(preferred.mem_id if preferred else None)
    writer.write_children(root, _DEPTH)
    return Page(writer.title, "".join(writer.parts).lstrip("\n"), links)


def as_paragraph(text: str) -> str:
    """Escape what would otherwise open a heading or a fence."""
    may_open = "#" in text or "```" in text or "~~~" in text
    return _LOOKS_LIKE_A_BLOCK.sub(r"\\", text) if may_open else text


def _seen_elements(root: LexborNode) -> list[tuple[str | None, LexborNode]]:
    """Remove what a browser would not show. Return the other elements below the root, by tag.

    One walk of the tree costs less than a single CSS selector.
    """
    elements = [(node.tag, node) for node in root.traverse()][1:]
    unseen = [
        node
        for tag, node in elements
        if tag in _UNSEEN
        or (tag in _UNSEEN_CLASS and _UNSEEN_CLASS[tag] in node.attrs.sget("class").split())
    ]
    for node in unseen:
        node.decompose(recursive=False)  # what is below it stays in the list, but out of the tree
    removed = set(map(id, unseen))
    return [each for each in elements if id(each[1]) not in removed] if unseen else elements


def _link(anchor: LexborNode) -> Link:
    addressing = _ADDRESSING.get(anchor.attrs.get("data-addressing"), Addressing.URL)
    return Link(anchor.attrs.sget("href"), _one_line(anchor.text()), addressing)


def _alt_text(image: LexborNode) -> str:
    """An image in a heading is a logo or a badge, and no part of the title."""
    around = image.parent
    if around and around.tag == "a":
        around = around.parent
    return "" if around and around.tag in _HEADINGS else image.attrs.sget("alt")


def _one_line(text: str) -> str:
    return " ".join(text.replace(_LINE_BREAK, " ").split())


class _Writer:
    def __init__(self, title_id: int | None) -> None:
        self._title_id = title_id
        self.title = ""
        self.parts: list[str] = []
        self._marker = ""  # that of the list item whose first paragraph is still to come
        self._indent = ""
        self._after_item = False

    def write_children(self, parent: LexborNode, depth: int) -> None:
        self._write(parent.iter(include_text=True, skip_empty=True), depth)

    def _write(self, nodes: Iterable[LexborNode], depth: int) -> None:
        for node in nodes:
            tag = node.tag or ""
            if tag == "-text":
                self._paragraph(node.text())
            elif tag in ("p", "math", "svg") or not depth:
                self._paragraph(node.text(separator=" "))
            elif tag in _HEADINGS:
                self._heading(node, _HEADINGS[tag])
            elif tag == "pre":
                self._code(node.text().replace(_LINE_BREAK, "\n"))
            elif tag in ("ul", "ol"):
                self._list(node, depth - 1)
            elif tag == "table" and (rows := _data_rows(node)):
                self._table(node, rows)
            elif node.is_element_node:
                self.write_children(node, depth - 1)

    def _block(self, text: str, is_item: bool = False) -> None:
        self.parts += "\n" if is_item and self._after_item else "\n\n", text
        self._marker, self._after_item = "", is_item

    def _paragraph(self, text: str) -> None:
        if _LINE_BREAK in text:
            text = "\n".join(filter(None, map(_one_line, text.split(_LINE_BREAK))))
        else:
            text = " ".join(text.split())
        if text:
            self._block(self._marker + as_paragraph(text), is_item=bool(self._marker))

    def _heading(self, heading: LexborNode, marker: str) -> None:
        if text := _one_line(heading.text(separator=" ")):
            self._block(f"{marker} {text}")
            if marker == "#" and (not self.title or heading.mem_id == self._title_id):
                self.title = text

    def _code(self, text: str) -> None:
        if text := text.strip("\n").rstrip():
            fence = "```"
            if fence in text:
                fence = "`" + max(re.findall("`+", text), key=len)
            self._block(f"{fence}\n{text}\n{fence}")

    def _list(self, items: LexborNode, depth: int) -> None:
        indent, number = self._indent, _number(items, "start")
        self._indent = "  "  # a deeper one would read as code
        self._after_item &= bool(indent)
        for item in items.iter(include_text=True, skip_empty=True):
            self._marker = indent + (f"{number}. " if items.tag == "ol" else "- ")
            number += item.tag == "li"
            self._write([item], depth)
        self._marker, self._indent = "", indent

    def _table(self, table: LexborNode, rows: list[LexborNode]) -> None:
        if caption := table.css_first("caption"):
            self._paragraph(caption.text(separator=" "))
        if grid := [cells for cells in _grid(rows) if any(cells)]:
            width = max(map(len, grid))
            grid[0] += [""] * (width - len(grid[0]))
            grid.insert(1, ["---"] * width)
            self._block("\n".join(f"| {' | '.join(cells)} |" for cells in grid))


def _data_rows(table: LexborNode) -> list[LexborNode]:
    """Its rows, or none if it only lays out other blocks."""
    rows = table.css("tr")
    if (
        table.css_first("td table, th table, td h1, td h2, td h3")
        or table.attrs.get("role") == "presentation"
    ):
        return []
    return rows if len(rows) > 1 or table.css_first("th") else []


def _grid(rows: list[LexborNode]) -> list[list[str]]:
    """Each row's cells. One that spans rows stands in each of them, so that a row reads alone."""
    grid = []
    spanning: dict[int, tuple[str, int]] = {}  # by column, a cell and the row that it ends before
    for number, row in enumerate(rows):
        cells = {at: text for at, (text, end) in spanning.items() if number < end}
        column = 0
        for cell in row.iter():
            while column in cells:
                column += 1
            cells[column] = text = _one_line(cell.text(separator=" ")).replace("|", r"\|")
            width = 1
            if cell.attributes:
                width = max(1, min(_number(cell, "colspan"), _MOST_COLUMNS - column))
                if (height := _number(cell, "rowspan")) > 1 and column < _MOST_COLUMNS:
                    repeated = text if len(text) <= _REPEATED_CHARACTERS else ""
                    for at in range(column, column + width):
                        spanning[at] = repeated if at == column else "", number + height
            column += width
        grid.append([cells.get(at, "") for at in range(max(cells, default=-1) + 1)])
    return grid


def _number(node: LexborNode, attribute: str) -> int:
    written = node.attrs.sget(attribute)
    return int(written) if written.isdecimal() and len(written) < 10 else 1
