"""A web page's main content, without the site's navigation around it."""

import re
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode

from graphrag.io import limits
from graphrag.io.files import check_size, read_bytes
from graphrag.io.pages.light_markdown import page_of
from graphrag.io.pages.page import Page

_MAIN = ("main, [role=main]", "article", "#main-content", "#content", "#main")  # by preference
_NEVER_CONTENT = (
    "nav, button, dialog, [hidden], [aria-hidden=true], [role=navigation], [role=search], "
    "[role=banner], [role=contentinfo], [role=complementary], .hash-link, .sr-only, .doc-anchor"
)
_AROUND_CONTENT = "header, footer, aside"  # inside an article or a section, these belong to it
_NAVIGATION_NAME = re.compile(
    r"(?i)((site|page|main|top|left|right|side|global)[-_]?)?"
    r"(nav(bar|igation|header|footer)?|menu(bar)?|sidebar|breadcrumbs?([-_]section)?|toc|table-of-contents|footer"
    r"|masthead|pagination|cookie[-_]?(banner|notice|consent)|skip[-_]?link)"
)
_WITH_HEADING, _WITHOUT_HEADING = 0.5, 0.9  # the share of a page's prose that makes it content
_META_FIELDS = ("description", "author", "keywords")


def read_html(path: Path) -> Page:
    """The title is the content's top heading, or else the page's `<title>`."""
    check_size(path, limits.PAGE_BYTES)
    tree = LexborHTMLParser(read_bytes(path), encoding=True)
    title = tree.css_first("head > title")
    fields = {
        name: meta.attrs.sget("content")
        for meta in tree.css("meta[name]")
        if (name := meta.attrs.sget("name").lower()) in _META_FIELDS
    }
    tree.strip_tags(["script", "style"])
    page = page_of(_main_content(tree.body)) if tree.body else Page("", "")
    page.title = page.title or (" ".join(title.text().split()) if title else "")
    page.fields = fields
    return page


def _main_content(body: LexborNode) -> LexborNode:
    """The one element that the page marks as its content, if any, less what leads elsewhere."""
    marked = (found[0] for name in _MAIN if len(found := body.css(name)) == 1)
    main = next((node for node in marked if node.text().strip()), body)
    _remove(main, main.css(_NEVER_CONTENT))

    around = main.css(_AROUND_CONTENT) + main.css("#header, .header") if main is body else []
    own = {
        node.mem_id
        for node in main.css(f":is(article, section, table) :is({_AROUND_CONTENT}, .header)")
    }
    named = [
        node
        for node in main.css(
            ":is(div, section, ul, table, td, aside, header, footer):is([id], [class])"
        )
        if any(map(_NAVIGATION_NAME.fullmatch, [node.id or "", *node.attrs.sget("class").split()]))
    ]
    suspects = [node for node in around if node.mem_id not in own] + named
    prose = _prose_length(main) if suspects else 0
    _remove(main, [node for node in suspects if not _is_content(node, prose)])
    return main


def _is_content(suspect: LexborNode, prose: int) -> bool:
    """A name can mislead: a header may hold just the title, and a "sidebar" wrap the whole page."""
    is_title = suspect.css_first("h1") and not suspect.css_first("a[href]")
    share = _WITH_HEADING if suspect.css_first("h1, h2") else _WITHOUT_HEADING
    return bool(is_title) or _prose_length(suspect) > share * prose


def _prose_length(node: LexborNode) -> int:
    return len(node.text(strip=True)) - sum(len(a.text(strip=True)) for a in node.css("a[href]"))


def _remove(main: LexborNode, nodes: list[LexborNode]) -> None:
    for node in nodes:
        if node.mem_id != main.mem_id:
            node.decompose(recursive=False)
