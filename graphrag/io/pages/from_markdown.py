"""Markdown, by a CommonMark parser, with what wikis and site generators add to it."""

import re
import tomllib
from html import escape
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pyromark

from graphrag.errors import InputError
from graphrag.io.files import Literal, parse_yaml, read_text, suffix_of
from graphrag.io.pages.light_markdown import page_of_fragment
from graphrag.io.pages.page import KINDS, Page

_PARSER = pyromark.Markdown(
    options=pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_GFM
    | pyromark.Options.ENABLE_FOOTNOTES
)
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?\n)??(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_FIELD = re.compile(r"[\w-]+ ?[:=]")
_TEXT_TITLE = re.compile(r"# .*\n\n|.+\n=+[ \t]*\n|# .*\Z")

# A template as a link's destination holds spaces, so CommonMark sees no link there.
_TEMPLATE = re.compile(r"(\]\(|\]: )(\{[{%][^{}\n]{1,500}[%}]\})")
_TEMPLATE_PAGE = re.compile(
    r"""(?x) \{ [{%] [-<%]? \s* (?:
        (?: (?:rel)?ref | link | post_url ) \s+ (?:path=)? ["']? ([^"'\s]+)  # Hugo, Jekyll
      | ["'] ([^"']+) ["']                                                  # "/a" | relative_url
    )"""
)
_PLACEHOLDER = "\ue000{}\ue001"
_PLACED = re.compile(r"\ue000(\d+)\ue001|%EE%80%80(\d+)%EE%80%81")

# These run on the parser's HTML, where code is marked, and pass over it.
_CODE = r"<code\b[^<]*</code>"
_SHORTCODE = r"\{\{(?:&lt;|%)[^{}\n]*(?:&gt;|%)\}\}"
_HEADING_ID = r"\{:? ?#[\w:.-]+ ?\}(?=</h)"
_MDX_COMMENT = r"\{/\*[^{}]*\*/\}"
_SITE_MARKUP = re.compile(f"({_CODE})|{_SHORTCODE}|{_HEADING_ID}|{_MDX_COMMENT}")
_MAY_HAVE_SITE_MARKUP = re.compile(r"\{(?:\{[<%]|:? ?#|/\*)")
_WIKI_LINK = re.compile(rf"{_CODE}|!?\[\[([^\s\[\]|<][^\[\]|<\n]*)(?:\|([^\[\]\n]*))?\]\]")
_FOOTNOTE_MARK = re.compile(r'<sup class="footnote-(?:reference|definition-label)">.*?</sup>')
_MDX_IMPORT = re.compile(r"<p>(?:import [^<]*? from ['\"&]|export (?:const|default) )[^<]*</p>")
_BARE_TAG = re.compile(r"<(?!(?:p|li|td|tr|th|code|em|strong|h\d|[bh]r|ul|ol)>)([A-Za-z][\w.:-]*)>")


class Source(NamedTuple):
    body: str
    fields: dict[str, Any]
    flaws: dict[str, str]


def read_source(path: Path) -> Source:
    """Split off the YAML or TOML front matter. Dashes around anything but a map are mere rules."""
    text = read_text(path, KINDS[suffix_of(path)].most_bytes)
    if not (front := _FRONT_MATTER.match(text)):
        return Source(text, {}, {})
    written = front[2] or ""
    try:
        is_toml = front[1] == "+++"
        fields = tomllib.loads(written) if is_toml else parse_yaml(written or "{}", "", Literal)
    except (InputError, tomllib.TOMLDecodeError, RecursionError):
        flaws = {"front matter that is not valid was read as text": ""}
        return Source(text, {}, flaws if _FIELD.match(written) else {})
    if not isinstance(fields, dict):
        return Source(text, {}, {})
    return Source(text[front.end() :], fields, {})


def read_markdown(path: Path) -> Page:
    body, fields, flaws = read_source(path)
    page = _parse(body, is_mdx=suffix_of(path) == ".mdx")
    page.fields, page.flaws = fields, flaws
    return page


def read_plain_text(path: Path) -> Page:
    """The text stays as it is. A heading is its title only if it stands alone at the top."""
    body, fields, _ = read_source(path)
    body = body.strip()
    has_title = _TEXT_TITLE.match(body)
    is_marked_up = has_title or "](" in body or "[[" in body
    marked_up = _parse(body[: KINDS[".md"].most_bytes]) if is_marked_up else Page("", "")
    return Page(marked_up.title if has_title else "", body, marked_up.links, fields)


def _parse(source: str, is_mdx: bool = False) -> Page:
    html = (
        _with_template_links(source) if "{{" in source or "{%" in source else _PARSER.html(source)
    )
    if "[[" in source:
        html = _WIKI_LINK.sub(_wiki_link, html)
    if _MAY_HAVE_SITE_MARKUP.search(source):
        html = _SITE_MARKUP.sub(r"\1", html)
    if "[^" in source:
        html = _FOOTNOTE_MARK.sub("", html)
    if is_mdx:
        html = _MDX_IMPORT.sub("", html)
    if "<" in source and _BARE_TAG.search(html):
        # In `List<String>` or `kubectl logs <pod>`, what never closes is text and no tag.
        closed = set(re.findall(r"</([\w.:-]+)", html))
        html = _BARE_TAG.sub(lambda tag: tag[0] if tag[1] in closed else escape(tag[0]), html)
    return page_of_fragment(html)


def _with_template_links(source: str) -> str:
    """Render with each such template hidden. A link gets its address, and code gets it back."""
    templates: list[str] = []

    def hide(found: re.Match[str]) -> str:
        templates.append(found[2])
        return found[1] + _PLACEHOLDER.format(len(templates) - 1)

    def restore(found: re.Match[str]) -> str:
        if (number := int(found[1] or found[2])) >= len(templates):
            return found[0]
        if found[1]:
            return escape(templates[number])
        page = _TEMPLATE_PAGE.match(templates[number])
        return quote(page[1] or page[2], safe="/#:") if page else ""

    return _PLACED.sub(restore, _PARSER.html(_TEMPLATE.sub(hide, source)))


def _wiki_link(found: re.Match[str]) -> str:
    if not found[1]:
        return found[0]
    address = found[1].replace('"', "&quot;")
    text = found[2] or found[1].replace("#", " ")
    return f'<a href="{address}" data-addressing="NAME">{text}</a>'
