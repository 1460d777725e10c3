"""Word documents, which mammoth turns into HTML by their styles."""

from pathlib import Path

import mammoth
from selectolax.lexbor import LexborHTMLParser

from graphrag.errors import InputError
from graphrag.io import limits
from graphrag.io.files import read_zip
from graphrag.io.pages.light_markdown import page_of
from graphrag.io.pages.page import Page, UnreadableError

_STYLES = """
p[style-name='Title'] => h1.title:fresh
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
p[style-name='Code'] => pre:separator('\\n')
"""


def read_docx(path: Path) -> Page:
    """The title is the paragraph in the Title style, or else the only top-level heading."""
    try:
        html = mammoth.convert_to_html(
            read_zip(path, limits.PAGE_BYTES),
            style_map=_STYLES,
            include_embedded_style_map=False,
            convert_image=mammoth.images.img_element(lambda _: {}),
        ).value
    except InputError:
        raise
    except Exception as error:  # mammoth lets through whatever a damaged archive raises
        raise UnreadableError("damaged, or locked by a password") from error
    tree = LexborHTMLParser(f"<body>{html}")
    titles = tree.css("h1.title")[:1] or tree.css("h1")
    title = " ".join(titles[0].text().split()) if len(titles) == 1 else ""
    page = page_of(tree.body) if tree.body else Page("", "")
    page.title = title
    return page
