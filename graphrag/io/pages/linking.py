"""Pages as linked documents.

A page's path is its id. Each link is resolved as a site or a wiki would, and becomes an edge.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any
from unicodedata import normalize
from urllib.parse import unquote

from graphrag.io import limits
from graphrag.io.files import suffix_of
from graphrag.io.pages.page import KINDS, Addressing, Link, Page
from graphrag.io.records import field_key, metadata_of, whole_characters
from graphrag.model import Document

_ANCHOR_CHARACTERS = 200  # a longer link is a whole teaser, and names nothing

_ALIAS_FIELDS = ("aliases", "alias")
_ADDRESS_FIELDS = ("permalink", "url", "slug")
_FRONT_PAGES = ("index", "_index", "readme")
_EXTERNAL = re.compile(r"[a-zA-Z][\w+.-]*:|//")
_PREFIX_DEPTH = 6
_SITE_PAGES = 2  # that links must reach below a prefix for it to count as the site's own


def linked_documents(pages: dict[str, Page]) -> tuple[list[Document], list[str]]:
    """The documents, and the links to pages that are not there."""
    aliases = {id_: _aliases(page) for id_, page in pages.items()}
    targets = _Targets(pages, aliases)
    links: dict[str, dict[str, None]] = defaultdict(dict)
    anchors: dict[str, dict[str, None]] = defaultdict(dict)
    broken: dict[str, None] = {}
    for id_, page in pages.items():
        for link in dict.fromkeys(page.links):
            if not (address := local_address(link)):
                continue
            target = targets.find(address, link.addressing, id_)
            if target is None and suffix_of(address) in KINDS:
                broken[f"{address:.100} in {id_}"] = None
            elif target is not None and target != id_:
                links[id_][target] = None
                if 0 < len(link.text) <= _ANCHOR_CHARACTERS:
                    anchors[target][link.text] = None
    documents = [
        _document(id_, page, aliases[id_], tuple(links[id_]), tuple(anchors[id_]))
        for id_, page in pages.items()
    ]
    return documents, list(broken)


def _document(
    id_: str, page: Page, aliases: list[str], links: tuple[str, ...], anchors: tuple[str, ...]
) -> Document:
    folder, name = posixpath.split(_without_suffix(id_))
    names = (
        [posixpath.basename(folder), name] if folder and name.lower() in _FRONT_PAGES else [name]
    )
    title = next(filter(None, [*_texts(page, ("title",)), page.title, *names]), "")
    names += (alias for alias in aliases if not alias.startswith("/"))
    read = ("title", *_ALIAS_FIELDS)
    return Document(
        id_,
        title[: limits.NAME_CHARACTERS],
        page.text,
        links=links,
        metadata=metadata_of(
            item for item in page.fields.items() if field_key(item[0]) not in read
        ),
        aliases=tuple(dict.fromkeys(names)),
        anchor_texts=anchors,
    )


def _aliases(page: Page) -> list[str]:
    """Its other names, and its other addresses, which start with a slash."""
    addresses = (text for text in _texts(page, _ADDRESS_FIELDS) if text.startswith("/"))
    return [*_texts(page, _ALIAS_FIELDS), *addresses]


def _texts(page: Page, keys: tuple[str, ...]) -> list[str]:
    """Those under these keys of its front matter."""
    values: list[Any] = [value for key, value in page.fields.items() if field_key(key) in keys]
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    texts = (str(item).strip() for item in items if isinstance(item, (str, int)))
    return [whole_characters(text) for text in texts if text]


def local_address(link: Link) -> str:
    """Without fragment or query. Empty if it leads to the web, or within its own page."""
    if link.addressing is not Addressing.URL:
        return normalize("NFC", link.address.partition("#")[0].strip())
    if _EXTERNAL.match(link.address):
        return ""
    return normalize("NFC", unquote(link.address.partition("#")[0].partition("?")[0]).strip())


def _without_suffix(path: str) -> str:
    suffix = suffix_of(path)
    return path[: path.lower().rindex(suffix)] if suffix in KINDS else path


class _Targets:
    """Finds the page that an address leads to."""

    def __init__(self, pages: Mapping[str, Page], aliases: Mapping[str, list[str]]) -> None:
        """An alias that starts with a slash is another address of its page; any other, a name."""
        self._ids = set(pages)
        self._by_label = {label: id_ for id_, page in pages.items() for label in page.labels}
        self._by_path: dict[str, str] = {}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_alias: dict[str, list[str]] = defaultdict(list)
        for id_ in sorted(pages, key=lambda id_: list(KINDS).index(suffix_of(id_))):
            self._by_path.setdefault(_key(id_), id_)
            self._by_name[_loosely(posixpath.basename(id_))].append(id_)
        for id_ in pages:
            folder, name = posixpath.split(_key(id_))
            if name in _FRONT_PAGES:
                self._by_path.setdefault(folder or ".", id_)
            for alias in aliases[id_]:
                if alias.startswith("/"):
                    self._by_path.setdefault(_key(alias.strip("/")), id_)
                else:
                    self._by_alias[_loosely(alias)].append(id_)
        self._prefixes = self._site_prefixes(pages)

    def find(self, address: str, addressing: Addressing, source: str) -> str | None:
        if addressing is Addressing.LABEL:
            return self._by_label.get(" ".join(address.lower().split()))
        for path in self._paths(address, source):
            if found := self._at(path):
                return found
        if addressing is Addressing.URL and ("/" in address or _key(address) in _FRONT_PAGES):
            return None  # a path that leads nowhere is broken, whatever has that name elsewhere
        name = _loosely(address.strip("/"))
        namesakes = [
            id_
            for id_ in self._by_name.get(posixpath.basename(name), [])
            if f"/{_loosely(id_)}".endswith(f"/{name}")
        ] or self._by_alias.get(name, [])
        return namesakes[0] if len(namesakes) == 1 else None

    def _at(self, path: str) -> str | None:
        path = posixpath.normpath(path)
        return path if path in self._ids else self._by_path.get(_key(path))

    def _paths(self, address: str, source: str) -> Iterator[str]:
        folder = posixpath.dirname(source)
        if not address.startswith("/"):
            yield posixpath.join(folder, address)
            if suffix_of(address) not in KINDS:  # a site serves page.md as the folder page/
                yield posixpath.join(_without_suffix(source), address)
            if not address.startswith("."):
                yield address
            return
        # The site's root is the corpus's, or a folder in it, or else it lies above the corpus.
        parts = folder.split("/")
        for depth in range(len(parts) + 1):
            yield posixpath.join(*parts[:depth], address.lstrip("/"))
        for prefix in self._prefixes:
            if address.startswith(prefix):
                yield address.removeprefix(prefix)

    def _site_prefixes(self, pages: Mapping[str, Page]) -> list[str]:
        """Such as /docs/, if the corpus is that part of a site: most links below it lead here."""
        links = (link for page in pages.values() for link in page.links)
        addresses = {local_address(link) for link in links if link.address.startswith("/")}
        reached = defaultdict(list)
        for address in addresses:
            for slash in islice(re.finditer(r"(?<=.)/(?=.)", address), _PREFIX_DEPTH):
                reached[address[: slash.end()]].append(self._at(address[slash.end() :]))
        return sorted(
            prefix
            for prefix, ids in reached.items()
            if len(set(ids) - {None}) >= _SITE_PAGES and 2 * ids.count(None) < len(ids)
        )


def _key(path: str) -> str:
    return _without_suffix(path).casefold()


def _loosely(name: str) -> str:
    """To a wiki, `Two Words` is the page two-words.md."""
    return _key(name).replace("-", " ").replace("_", " ")
