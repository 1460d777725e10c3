"""reStructuredText, by docutils, with the roles and directives that Sphinx adds to it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from html import escape
from pathlib import Path
from textwrap import dedent
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Directive, Parser, directives, roles

from graphrag.io.pages.from_markdown import read_source
from graphrag.io.pages.light_markdown import page_of_fragment
from graphrag.io.pages.page import Addressing, Page, UnreadableError

_TAGS = {
    **dict.fromkeys(("literal_block", "doctest_block", "math_block"), "pre"),
    "bullet_list": "ul",
    "enumerated_list": "ol",
    "list_item": "li",
    "table": "table",
    "row": "tr",
    "entry": "td",
}
_TRANSPARENT = (nodes.Inline, nodes.tgroup, nodes.thead, nodes.tbody)
_UNSEEN = (nodes.comment, nodes.substitution_definition, nodes.colspec, nodes.pending, nodes.raw)
_ROLE = re.compile(r"(?s):([\w:.+-]+):`[~!]?(.*?)(?:\s*<([^<>]+)>)?`")
_LINK_ROLES = {"doc": Addressing.URL, "ref": Addressing.LABEL, "any": Addressing.NAME}
_DIRECTIVE = re.compile(r"(?s)\.\. +([\w:.+-]+?) ?::(?=\s|\Z)([^\n]*)(.*)")
_OPTIONS = re.compile(r"(?:\n[ \t]+:[\w-]+:(?: .*)?(?=\n|\Z))*")
_OPTION = re.compile(r":([\w-]+): (.+)")
_LAYOUT_OPTIONS = {
    *("align", "class", "dedent", "emphasize-lines", "header-rows", "height", "language"),
    *("lineno-start", "maxdepth", "name", "numbered", "options", "scale", "width", "widths"),
}
_CODE_DIRECTIVES = {"code", "code-block", "sourcecode", "doctest", "testcode", "testoutput", "math"}
_UNSEEN_DIRECTIVES = {
    *("include", "literalinclude", "index", "highlight", "currentmodule", "contents", "meta"),
    *("testsetup", "testcleanup"),
}
_INCLUDING = re.compile(r"(?m)^[ \t]*\.\. +(?:(?:literal)?include ?:: +\S|raw::.*\n\s+:file:)")


def read_rst(path: Path) -> Page:
    source = read_source(path)
    try:
        with _as_in_sphinx():
            tree = _parse(source.body)
            fields = source.fields | _take_fields(tree)
            page = page_of_fragment(_html(tree, 0))
    except RecursionError:
        raise UnreadableError("nested too deeply") from None
    page.title = page.title or tree.get("title", "")
    page.fields, page.flaws = fields, source.flaws
    if _INCLUDING.search(source.body):
        page.flaws["included files were not read"] = ""
    targets = (target for target in tree.findall(nodes.target) if "refuri" not in target)
    page.labels = [name for target in targets for name in target["names"]]
    return page


class _Unknown(Directive):
    """Fails as an unknown directive does, which leaves its source in the tree."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        raise self.error("left unparsed")


@contextmanager
def _as_in_sphinx() -> Iterator[None]:
    """To docutils, `.. class:: Name` sets a style and shows nothing. To Sphinx, it is an API entry.

    Directives and roles are registered for the whole process, so they are put back afterwards.
    """
    registries = directives._directives, roles._roles  # type: ignore[attr-defined]
    saved = [dict(registry) for registry in registries]
    directives.register_directive("class", _Unknown)
    try:
        yield
    finally:
        for registry, entries in zip(registries, saved, strict=True):
            registry.clear()
            registry.update(entries)


@cache
def _settings() -> Any:
    """Quiet, and never reading another file or an address."""
    settings = frontend.get_default_settings(Parser)
    settings.report_level = settings.halt_level = utils.Reporter.SEVERE_LEVEL + 1
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.syntax_highlight = "none"
    return settings


def _parse(source: str) -> nodes.document:
    tree, settings = utils.new_document("", _settings()), _settings()
    if max(map(len, source.split("\n"))) > settings.line_length_limit:
        tree += nodes.paragraph(text=source)  # which docutils would refuse whole
        return tree
    Parser().parse(source, tree)
    _substitute(tree)
    return tree


def _substitute(tree: nodes.document) -> None:
    """One level deep, and never with today's date. What only Sphinx defines stays as its name."""
    defined = {
        name: [child.deepcopy() for child in definition.children]
        for name, definition in tree.substitution_defs.items()
        if "date::" not in definition.rawsource
    }
    for reference in list(tree.findall(nodes.substitution_reference)):
        if (children := defined.get(reference["refname"])) is not None:
            reference.children = children


def _take_fields(tree: nodes.document) -> dict[str, Any]:
    """A field list at the very top is the page's front matter."""
    first = next((node for node in tree.children if not isinstance(node, nodes.Invisible)), None)
    if not isinstance(first, nodes.field_list):
        return {}
    tree.remove(first)
    return {field.children[0].astext(): field.children[1].astext() for field in first.children}


def _html(node: nodes.Node, level: int) -> str:
    """`level` is how many sections are around it."""
    if not isinstance(node, nodes.Element):
        return escape(node.astext())
    if isinstance(node, _UNSEEN):
        return ""
    if isinstance(node, nodes.system_message):  # it holds whatever docutils could not parse
        return "".join(_unparsed(b.astext(), level) for b in node.findall(nodes.literal_block))
    if isinstance(node, nodes.problematic):
        return _role(node.astext())
    if isinstance(node, nodes.image):
        return f'<img alt="{escape(node.get("alt", ""))}">'

    level += isinstance(node, nodes.section)
    inner = "".join(_html(child, level) for child in node.children)
    if isinstance(node, nodes.reference) and "refuri" in node:
        return _link(node["refuri"], inner, Addressing.URL)
    if isinstance(node, nodes.reference) and "refname" in node:
        target = node.document and node.document.ids.get(nodes.make_id(node["refname"]))
        return (
            _link(target.get("refuri", ""), inner, Addressing.URL) if target is not None else inner
        )
    if isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
        tag = f"h{min(level, 6)}"
    elif isinstance(node, _TRANSPARENT):
        return inner
    else:
        tag = _TAGS.get(node.tagname, "div")
    spans = f" colspan={node.get('morecols', 0) + 1} rowspan={node.get('morerows', 0) + 1}"
    return f"<{tag}{spans if tag == 'td' else ''}>{inner}</{tag}>"


def _link(address: str, html: str, addressing: Addressing) -> str:
    return f'<a href="{escape(address)}" data-addressing="{addressing.name}">{html}</a>'


def _role(source: str) -> str:
    """Such as :doc:`install` or :ref:`the guide <label>`."""
    if not (role := _ROLE.fullmatch(source)):
        return escape(source)
    name, text, target = role.groups()
    addressing = _LINK_ROLES.get(name.removeprefix("std:"))
    shown = escape(text or target or "")
    return _link(target or text, shown, addressing) if addressing else shown


def _unparsed(source: str, level: int) -> str:
    if not (directive := _DIRECTIVE.match(source)):
        return f"<pre>{escape(source)}</pre>"
    name, argument = directive[1].lower(), directive[2].strip()
    if name in _UNSEEN_DIRECTIVES:
        return ""
    options = found[0] if (found := _OPTIONS.match(directive[3])) else ""
    content = dedent(directive[3].removeprefix(options))
    values = [value for key, value in _OPTION.findall(options) if key not in _LAYOUT_OPTIONS]
    if name == "raw":
        return f"<p>{escape(page_of_fragment(content).text)}</p>" if argument == "html" else ""
    captions = "".join(_phrase(value, level) for value in values)
    if name in _CODE_DIRECTIVES:
        return f"{captions}<pre>{escape(content)}</pre>"
    if name == "toctree":
        entries = (_role(f":doc:`{line.strip()}`") for line in content.split("\n") if line.strip())
        return f"{captions}<ul><li>{'<li>'.join(entries)}</ul>"
    # An argument is a signature, or the first words of the content.
    return _phrase(argument, level) + captions + _html(_parse(content), level + 1)


def _phrase(source: str, level: int) -> str:
    """An argument or an option's value, which is parsed only if it may hold a role or a link."""
    return _html(_parse(source), level) if "`" in source else f"<p>{escape(source)}</p>"
