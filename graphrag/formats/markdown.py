"""A folder of Markdown and text files. A file is a document, and its links become edges."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from graphrag.errors import InputError
from graphrag.formats import limits
from graphrag.formats.syntax import parse_yaml, read_text
from graphrag.model import Corpus, Document

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst")

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?\n)?(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_HEADING = re.compile(r"^#[ \t]+(.+)$|\A\s*(.+)\n=+[ \t]*$", re.M)
_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.S | re.M)
_LINK = re.compile(
    r"""\{\{[<%]\s*(?:rel)?ref\s+"([^"\n]{1,500})"          # Hugo
      | \]\(\s*(?:<([^>\n]{1,500})>|((?:[^\s(){]|\([^\s()]{0,99}\)){1,500}))  # inline
      | ^[ ]{0,3}\[[^\]\n]{1,500}\]:[ \t]*<?([^\s>]+)       # by reference
      | \[\[([^\]|\n]{1,500})                               # wiki
      | href="([^"\n]{1,500})"
    """,
    re.X | re.M,
)
_DESTINATION = re.compile(r"(?<=\])\([^()\n]{0,500}\)")


def text_files(folder: Path) -> list[Path]:
    """The folder's text files at any depth, bar hidden ones."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
    )


def read_folder(folder: Path) -> Corpus:
    """A document's id is its path below the folder."""
    files = {
        normalize("NFC", path.relative_to(folder).as_posix()): path for path in text_files(folder)
    }
    targets = _Targets(list(files))
    documents, broken = [], []
    for id_, path in files.items():
        title, body = _split(read_text(path, limits.DOCUMENT_CHARACTERS))
        prose = _CODE.sub("", body)
        heading = _HEADING.search(prose)
        title = title or (heading and (heading[1] or heading[2]).strip(" \t#")) or _stem(id_)
        links = []
        for address in _addresses(prose):
            if target := targets.find(address, id_):
                links.append(target)
            elif address.lower().endswith(SUFFIXES):
                broken.append(f"{address} in {id_}")
        others = tuple(target for target in dict.fromkeys(links) if target != id_)
        documents.append(Document(id_, title, _DESTINATION.sub("", body).strip(), links=others))
    notes = [f"{len(broken)} links lead to no file, such as {broken[0]}"] if broken else []
    return Corpus(documents, notes)


def _addresses(prose: str) -> Iterator[str]:
    """Where each link leads, bar those to the web or within the page."""
    for link in _LINK.finditer(prose):
        address = unquote(re.split("[#?]", link[link.lastindex or 0])[0]).strip()
        if address and not re.match(r"[a-zA-Z][\w+.-]*:|//", address):
            yield normalize("NFC", address)


class _Targets:
    """Finds the file that a link means: by path, or else by a name that only one file has."""

    def __init__(self, ids: list[str]) -> None:
        self._by_path = {_bare(id_): id_ for id_ in ids} | {id_: id_ for id_ in ids}
        self._by_name = defaultdict(list)
        for id_ in ids:
            self._by_name[posixpath.basename(_bare(id_))].append(id_)

    def find(self, address: str, source: str) -> str | None:
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(source), address))
        for path in beside, address.strip("/"):
            front_pages = (f"{_bare(path)}/{name}" for name in ("index", "_index", "readme"))
            for spelling in path, _bare(path), *front_pages:
                if spelling in self._by_path:
                    return self._by_path[spelling]
        namesakes = self._by_name.get(posixpath.basename(_bare(beside)), [])
        return namesakes[0] if len(namesakes) == 1 else None


def _bare(path: str) -> str:
    """In lower case, without a text file's suffix."""
    stem, suffix = posixpath.splitext(path.casefold())
    return stem if suffix in SUFFIXES else stem + suffix


def _stem(id_: str) -> str:
    return posixpath.splitext(posixpath.basename(id_))[0]


def _split(text: str) -> tuple[str, str]:
    """The front matter's title, and the rest. Dashes around anything but a map are mere rules."""
    if front := _FRONT_MATTER.match(text):
        with suppress(InputError):
            if isinstance(fields := parse_yaml(front[1] or "{}", "front matter"), dict):
                title = {str(key).lower(): value for key, value in fields.items()}.get("title")
                return title.strip() if isinstance(title, str) else "", text[front.end() :]
    return "", text
