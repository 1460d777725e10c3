"""A web page's text, without the site's navigation around it.

When in doubt, text is kept. A block is dropped only if the page declares it to be navigation, or
if two of three signs agree: it is named like navigation, it lies outside the main content, and it
is mostly links. What is merely hidden stays, since a click shows it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode

from graphrag.io.files import read_bytes
from graphrag.io.pages.light_markdown import page_of
from graphrag.io.pages.page import Page, UnreadableError

_META_FIELDS = ("description", "author", "keywords")
_WRITTEN_REPLACEMENT = re.compile(rb"(?i)\xef\xbf\xbd|&#xfffd|&#65533")
_DECORATIONS = (  # icons, a heading's permalink, and the button that copies code
    ":is(a, i)[aria-hidden=true], .hash-link, .doc-anchor, pre button, "
    ":is(h1, h2, h3, h4, h5, h6) :is(.sr-only, [aria-hidden=true])"
)
_NAVIGATION = "nav, [role=navigation], [role=search]"
_SITE_FRAME = "body > header, body > footer, [role=banner], [role=contentinfo]"
_MAIN = "main, [role=main]"
_LIKELY_MAIN = ("article", "#main-content", "#content", "#main")  # by preference
_NAMED_BLOCKS = "aside, header, footer, :is(div, section, ul, table, td):is([id], [class], [role])"
_NAVIGATION_NAME = re.compile(
    r"(?i)((site|page|main|top|left|right|side|global)[-_]?)?"
    r"(nav(bar|igation|header|footer)?|menu(bar)?|sidebar|aside|complementary|header|footer"
    r"|breadcrumbs?([-_]section)?|toc|table-of-contents|masthead|pagination"
    r"|cookie[-_]?(banner|notice|consent)|skip[-_]?link)"
)
_MOSTLY_LINKS = 2 / 3  # of a block's characters
_WITH_HEADING, _WITHOUT_HEADING = 0.5, 0.9  # the share of a page's prose that makes it content


def read_html(path: Path) -> Page:
    """The title is the content's top heading, or else the page's `<title>`."""
    data = read_bytes(path)
    tree = LexborHTMLParser(data, encoding=True)
    title_element = tree.css_first("head > title")
    head_title = " ".join(title_element.text().split()) if title_element else ""
    fields = {
        name: meta.attrs.sget("content")
        for meta in tree.css("meta[name]")
        if (name := meta.attrs.sget("name").lower()) in _META_FIELDS
    }
    if not (body := tree.body):
        return Page(head_title, "", fields=fields)

    tree.strip_tags(["script", "style"])
    _remove(body.css(_DECORATIONS))
    _remove_navigation(body, body.css(_NAVIGATION))
    _remove_navigation(body, body.css(_SITE_FRAME))
    main = _main_content(body)
    _remove_navigation(body, _likely_navigation(body, main))
    page = page_of(body, title_within=main)
    page.title, page.fields = page.title or head_title, fields

    if "\ufffd" in page.title + page.text and not _WRITTEN_REPLACEMENT.search(data):
        raise UnreadableError("not in UTF-8 or an encoding that it declares; save it as UTF-8")
    return page


def _main_content(body: LexborNode) -> LexborNode | None:
    """The one `<main>`. A sole `<article>` or the like may be a teaser, so its size must tell."""
    if len(found := body.css(_MAIN)) == 1 and found[0].text().strip():
        return found[0]
    sole = (found[0] for name in _LIKELY_MAIN if len(found := body.css(name)) == 1)
    return next((node for node in sole if 2 * _prose_length(node) > _prose_length(body)), None)


def _likely_navigation(body: LexborNode, main: LexborNode | None) -> list[LexborNode]:
    """The blocks that show two signs of it."""
    wrappers = list(_ancestors(main, body)) if main else []
    around_main = {node.mem_id for node in wrappers}
    outside = [node for wrapper in wrappers[1:] for node in wrapper.iter()]
    outside = [node for node in outside if node.is_element_node and node.mem_id not in around_main]
    named = [node for node in body.css(_NAMED_BLOCKS) if _is_named_like_navigation(node)]
    named = [node for node in named if node.mem_id not in around_main]

    within_outside = [node for block in outside for node in block.css(_NAMED_BLOCKS)]
    signs = Counter({node.mem_id: 1 for node in outside + within_outside})
    signs.update(node.mem_id for node in named)
    return [node for node in outside + named if signs[node.mem_id] == 2 or _is_mostly_links(node)]


def _ancestors(node: LexborNode, body: LexborNode) -> Iterator[LexborNode]:
    """From the node itself up to the body."""
    yield node
    while node.mem_id != body.mem_id and node.parent:
        node = node.parent
        yield node


def _is_named_like_navigation(node: LexborNode) -> bool:
    names = [node.tag, node.id, node.attrs.get("role"), *node.attrs.sget("class").split()]
    return any(_NAVIGATION_NAME.fullmatch(name) for name in names if name)


def _is_mostly_links(node: LexborNode) -> bool:
    return _prose_length(node) < (1 - _MOSTLY_LINKS) * len(node.text(strip=True))


def _remove_navigation(body: LexborNode, blocks: list[LexborNode]) -> None:
    """Markup can mislead: a header may hold the title, and a "sidebar" may wrap the whole page."""
    if not blocks:
        return
    prose, titles = _prose_length(body), len(body.css("h1"))

    def is_content(block: LexborNode) -> bool:
        has_title = 0 < titles == len(block.css("h1")) and not _is_mostly_links(block)
        share = _WITH_HEADING if block.css_first("h1, h2") else _WITHOUT_HEADING
        return has_title or _prose_length(block) > share * prose

    _remove([block for block in blocks if not is_content(block)])


def _prose_length(node: LexborNode) -> int:
    """Its characters outside links."""
    return len(node.text(strip=True)) - sum(len(a.text(strip=True)) for a in node.css("a[href]"))


def _remove(nodes: list[LexborNode]) -> None:
    for node in nodes:
        node.decompose(recursive=False)
