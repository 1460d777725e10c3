"""A folder of pages: which files they are, and what is left out."""

import re
from collections import defaultdict
from pathlib import Path

from graphrag.errors import counted, some
from graphrag.io.files import ABOUT_THE_FOLDER, left_out, suffix_of
from graphrag.io.pages.linking import linked_documents
from graphrag.io.pages.page import KINDS, UnreadableError, is_installed
from graphrag.io.pages.parsing import read_pages
from graphrag.io.records import whole_characters
from graphrag.model import Corpus
from graphrag.parallel import with_progress

_PURPOSE = "(dev|tests?|docs?|ci|lint)"
_NOT_PROSE = re.compile(
    rf"(?i)(^|/)(({_PURPOSE}[-_])?(requirements|constraints)([-_]{_PURPOSE})?|cmakelists|robots)"
    r"\.txt$|(^|/)(_templates|_layouts|_includes)/.*\.html$"
)
_BUILT_SITE = re.compile(r"(.*/)(searchindex\.js|search/search_index\.json)")  # Sphinx, MkDocs
_SPHINX_EXTRAS = re.compile(r"(^|/)(_sources/|_static/|(genindex[\w-]*|py-modindex|search)\.html$)")


def page_files(files: dict[str, Path]) -> list[Path]:
    return [files[name] for name in _pages(files) if is_installed(KINDS[suffix_of(name)])]


def has_pages(files: dict[str, Path]) -> bool:
    """Even if none of them can be read without an extra."""
    return bool(_pages(files))


def read_page_folder(files: dict[str, Path]) -> Corpus:
    """Whatever could not be read, a whole file or a part of one, is named in a note."""
    names = _pages(files)
    paths = [files[name] for name in names]
    parsed = dict(with_progress(read_pages(paths), len(paths), "Reading pages"))
    pages, unread, flawed = {}, defaultdict(list), defaultdict(list)
    unread["not pages of a kind that is read"] = sorted(files.keys() - set(names))
    for name in names:
        page = parsed[files[name]]
        if isinstance(page, UnreadableError):
            unread[str(page)].append(name)
            continue
        pages[whole_characters(name)] = page
        for flaw, place in page.flaws.items():
            flawed[flaw].append(f"{name} ({place})" if place else name)
    documents, broken = linked_documents(pages)
    notes = [note for why, group in unread.items() for note in left_out(group, why)]
    notes += [f"{flaw} in {counted(len(at), 'file')}: {some(at)}" for flaw, at in flawed.items()]
    if broken:
        notes.append(f"found no page for {counted(len(broken), 'link')}, such as {broken[0]}")
    return Corpus(documents, list(map(whole_characters, notes)))


def _pages(files: dict[str, Path]) -> list[str]:
    """Where a site's sources are here, what was built from them would only repeat them."""
    names = [
        name
        for name, path in files.items()
        if suffix_of(name) in KINDS and not _NOT_PROSE.search(name) and path.is_file()
    ]
    if any(name.endswith("searchindex.js") for name in files):
        names = [name for name in names if not _SPHINX_EXTRAS.search(name)]
    built = tuple({m[1] for name in files if (m := _BUILT_SITE.fullmatch(name))})
    sources = [name for name in names if not name.startswith(built)]
    has_sources = not all(map(ABOUT_THE_FOLDER.fullmatch, sources))
    return sources if has_sources else names
