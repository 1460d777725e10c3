"""Pages as documents. A page's path is its id, and its links become edges."""

import posixpath
from collections import defaultdict
from typing import Any

from graphrag.io import limits
from graphrag.io.files import suffix_of
from graphrag.io.pages.kinds import KINDS
from graphrag.io.pages.page import Page
from graphrag.io.pages.targets import FRONT_PAGES, Targets, local_address, without_suffix
from graphrag.io.records import field_key, metadata_of, whole_characters
from graphrag.model import Document

ANCHOR_CHARACTERS = 200  # a longer link is a whole teaser, and names nothing

_ALIAS_FIELDS = ("aliases", "alias")
_ADDRESS_FIELDS = ("permalink", "url", "slug")


def linked_documents(pages: dict[str, Page]) -> tuple[list[Document], list[str]]:
    """The documents, and the links to pages that are not there."""
    aliases = {id_: _aliases(page) for id_, page in pages.items()}
    targets = Targets(pages, aliases)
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
                if 0 < len(link.text) <= ANCHOR_CHARACTERS:
                    anchors[target][link.text] = None
    documents = [
        _document(id_, page, aliases[id_], tuple(links[id_]), tuple(anchors[id_]))
        for id_, page in pages.items()
    ]
    return documents, list(broken)


def _document(
    id_: str, page: Page, aliases: list[str], links: tuple[str, ...], anchors: tuple[str, ...]
) -> Document:
    folder, name = posixpath.split(without_suffix(id_))
    names = [posixpath.basename(folder), name] if folder and name.lower() in FRONT_PAGES else [name]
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
