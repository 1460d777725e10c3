"""Which page a link leads to, as a site or a wiki would resolve it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from unicodedata import normalize
from urllib.parse import unquote

from graphrag.io.files import suffix_of
from graphrag.io.pages.kinds import KINDS
from graphrag.io.pages.page import Addressing, Link, Page

FRONT_PAGES = ("index", "_index", "readme")

_EXTERNAL = re.compile(r"[a-zA-Z][\w+.-]*:|//")
_PREFIX_DEPTH = 6
_SITE_PAGES = 2  # that links must reach below a prefix for it to count as the site's own


def local_address(link: Link) -> str:
    """Without fragment or query. Empty if it leads to the web, or within its own page."""
    if link.addressing is not Addressing.URL:
        return normalize("NFC", link.address.partition("#")[0].strip())
    if _EXTERNAL.match(link.address):
        return ""
    return normalize("NFC", unquote(link.address.partition("#")[0].partition("?")[0]).strip())


def without_suffix(path: str) -> str:
    suffix = suffix_of(path)
    return path[: path.lower().rindex(suffix)] if suffix in KINDS else path


class Targets:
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
            if name in FRONT_PAGES:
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
        if addressing is Addressing.URL and ("/" in address or _key(address) in FRONT_PAGES):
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
                yield posixpath.join(without_suffix(source), address)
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
    return without_suffix(path).casefold()


def _loosely(name: str) -> str:
    """To a wiki, `Two Words` is the page two-words.md."""
    return _key(name).replace("-", " ").replace("_", " ")
