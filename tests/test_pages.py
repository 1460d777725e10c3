"""Markup of each kind to light Markdown, and links between pages."""

import gzip
import random
import zipfile
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support import write

from graphrag import InputError
from graphrag.io.documents import corpus_files, read_corpus
from graphrag.io.pages import parsing
from graphrag.io.pages.page import KINDS

pytestmark = pytest.mark.usefixtures("here")


def site(pages):
    for name, content in pages.items():
        write(f"docs/{name}", content)
    documents, notes = read_corpus(Path("docs"))
    return {document.id: document for document in documents}, notes


def page(name, content):
    return site({name: content})[0][name]


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.md", '# Real<a name="real"></a>'),
        ("a.md", "  # Real #"),
        ("a.md", "# [*Real*](https://example.com/x) [![b](b.svg)](x) {#id}"),
        ("a.md", "````md\n```sh\n# comment\n```\n````\n# Real"),
        ("a.md", "[![b](b.svg)](x)\n\n`Real`\n====\n"),
        ("a.md", '<h1 align="center">Real</h1>'),
        ("a.md", "<!--\n# Old\n-->\n# Real"),
        ("a.md", '+++\ntitle = "Real"\n# comment\n+++\ntext'),
        ("a.md", "\ufeff---\r\nTitle: Real\r\n---\r\n# Other"),
        ("a.mdx", "import Tabs from '@theme/Tabs';\n\n# Real"),
        ("a.md.gz", gzip.compress(b"# Real", mtime=0)),
        ("a.rst", ".. _label:\n\nReal\n====\n"),
        ("a.rst", "====\nReal\n====\n\nPart\n----\n"),
        ("a.txt", "# Real\n\ntext"),
        ("Real.txt", "# a comment\n# and more\n"),
        ("Real/index.md", "text"),
        ("a.html", "<title>Site</title><h1>Real<a class=headerlink href=#r>¶</a></h1>"),
        ("a.html", "<title>Real</title><header><h1><a href=/>Site</a></h1></header><p>Some text"),
    ],
)
def test_titles(name, source):
    assert page(name, source).title == "Real"


LIGHT = """\
# Intro to C#

Call f[name](args) on a List<String>, as in the guide.

## Parts

| Part | Torque |
| --- | --- |
| a\\|b | 12 |

- one
  - two
- three

```
# no title
  x = [a](t.md)
```"""
SOURCES = {
    "a.md": """\
Intro to C#
===
Call `f[name](args)` on a List<String>,
as in [the **guide**][g].
## Parts
Part | Torque
--|--:
a\\|b | *12*

* one
    * two
* three

~~~py
# no title
  x = [a](t.md)
~~~
[g]: u.md
""",
    "a.rst": """\
Intro to C#
===========
.. a comment

Call :func:`f[name](args)` on a |list|,
as in :doc:`the guide <u>`.

.. |list| replace:: List<String>

Parts
-----
.. list-table::
   :header-rows: 1

   * - Part
     - Torque
   * - a|b
     - *12*

* one

  * two

* three

.. code-block:: python
   :linenos:

   # no title
     x = [a](t.md)

.. include:: t.md
""",
    "a.html": """\
<title>Site</title><script>let x</script>
<div id=header><a href=t.html>Home</a></div><ul class="menu wide"><li><a href=t.html>T</a></ul>
<div><h1>Intro to <span>C#</span></h1>Call <code>f[name](args)</code> on a List&lt;String>,
as in <a href="u.html#top">the <b>guide</b></a>.<h2>Parts</h2>
<table><tr><th>Part<th>Torque<tr><td><p>a|b<td>12</table>
<ul><li>one<ul><li>two</ul><li><p>three</ul>
<pre><span># no title</span><br>  x = [a](t.md)</pre></div><footer>© Us</footer>
""",
}


@pytest.mark.parametrize("name", SOURCES)
def test_every_markup_gives_the_same_text(name):
    documents, notes = site({name: SOURCES[name], "u.md": "", "t.md": "not to be included"})
    assert (documents[name].title, documents[name].text) == ("Intro to C#", LIGHT)
    assert (documents[name].links, documents["u.md"].anchor_texts) == (("u.md",), ("the guide",))
    assert notes == []


@pytest.mark.parametrize("seed", range(60))
def test_words_and_links_are_those_of_another_commonmark_parser(seed):
    draw = random.Random(seed)
    pieces = [
        *("w", " x", " *y*", " **z**", " `[c](t.md)`", " [l](u.md)", " [m](<t.md> 'n')", " &amp;"),
        *("\n", "\n\n", "\n# ", "\n> ", "\n- ", "\n\n    ", "\n```\n", "\n===\n", " \\[e](t.md)"),
    ]
    source = "".join(draw.choices(pieces, k=30))
    blocks = MarkdownIt().parse(source)
    tokens = [token for block in blocks for token in block.children or [block]]
    document = site({"a.md": source, "u.md": "", "t.md": ""})[0]["a.md"]
    assert set(document.links) == {t.attrs["href"] for t in tokens if t.type == "link_open"}
    assert list(filter(str.isalpha, document.text)) == [
        letter for token in tokens for letter in token.content if letter.isalpha()
    ]


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("[x](../a\\_b.md?plain=1)", "a_b.md"),
        ("[x](../u.html)", "u.md"),
        ("[x](../../u/)", "u.md"),
        ("[x](/guide/)", "guide/README.md"),
        ("[x](/old/address/)", "u.md"),
        ("[x]({% link u.md %})", "u.md"),
        ("[x]({{ site.baseurl }}/u.md)", "u.md"),
        ("[x]({{ '/u.html' | relative_url }})", "u.md"),
        ('[x]({{< relref "install" >}})', "x/install.md"),
        ("[[Two Words#Part]]", "Two-Words.md"),
        ("[[Nickname]]", "u.md"),
        ("| a |\n|---|\n| [[u\\|alias]] |", "u.md"),
        ('<a href="../u.md">x</a>', "u.md"),
        ("[x](../old/install.md)", None),
        ("[x](/blog/u)", None),
        ("[x](https://example.com/u.md)", None),
        ("[[twin]]", None),
        ("[[x/twin]]", "x/twin.md"),
        ("`[x](../u.md)` `a[[u]]` <!-- [x](../u.md) -->", None),
        ("    [x]({% link u.md %})", None),
    ],
)
def test_links_lead_where_a_site_or_a_wiki_would(link, target):
    others = "a_b", "Two-Words", "guide/README", "x/install", "x/twin", "y/twin"
    pages = {f"{name}.md": "" for name in others}
    pages["u.md"] = "---\naliases: [Nickname, /old/address/]\n---\n"
    source = site(pages | {"guide/a.md": link})[0]["guide/a.md"]
    assert source.links == ((target,) if target else ())
    assert "\ue000" not in source.text


def test_a_corpus_that_is_one_part_of_a_site():
    documents, _ = site({"a.md": "[b](/en/docs/b) [c](/en/docs/x/c/)", "b.md": "", "x/c.md": ""})
    assert documents["a.md"].links == ("b.md", "x/c.md")


def test_sphinx_labels_trees_and_unknown_directives():
    source = (
        ":team: ops\n\n.. toctree::\n   :hidden:\n\n   C <c>\n\n.. seealso::\n\n   :ref:`Far`\n"
    )
    documents, _ = site({"a.rst": source, "x/b.rst": ".. _far:\n\nB\n=\n", "c.rst": ""})
    assert documents["a.rst"].links == ("c.rst", "x/b.rst")
    assert documents["a.rst"].metadata == {"team": "ops"}


def test_front_matter_becomes_names_and_metadata():
    fields = (
        "aliases: [PTO]\ntags: [a, b]\ndraft: false\nweight: 3\nv: 1.10\nday: 2024-01-02\nq: '3'"
    )
    document = page("time-off.md", f"---\ntitle: Leave\n{fields}\n---\nText")
    assert (document.text, document.aliases) == ("Text", ("time-off", "PTO"))
    assert document.metadata == {
        **{"tags": ["a", "b"], "draft": False, "weight": 3},
        **{"v": "1.10", "day": "2024-01-02", "q": "3"},
    }
    assert "not valid" in site({"time-off.md": "---\ntitle: a: b\n---\n"})[1][0]


def test_html_is_its_main_content_in_its_own_encoding():
    html = (
        "<meta charset=windows-1252><p>Welcome<main><nav>Back</nav><p>Café<br># 1"
        "<table><tr><th colspan=2>A<th>B<tr><td rowspan=2>x<td>1<td>2<tr><td>3<td>4</table></main>"
    )
    assert page("a.html", html.encode("cp1252")).text == (
        "Café\n\\# 1\n\n| A |  | B |\n| --- | --- | --- |\n| x | 1 | 2 |\n| x | 3 | 4 |"
    )
    assert page("a.html", "<div>" * 3000 + "deep").text == "deep"
    assert page("a.html", "<table><tr><td><h2>A</h2>b<td>c</table>").text == "## A\n\nb\n\nc"


def write_docx(path):
    def paragraph(text, style="Normal"):
        return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'

    rows = "".join(f"<w:tr><w:tc>{paragraph(text)}</w:tc></w:tr>" for text in ("Part", "Bolt"))
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    body = paragraph("Manual", "Heading1") + paragraph("Read it.") + f"<w:tbl>{rows}</w:tbl>"
    with zipfile.ZipFile(write(path, ""), "w") as archive:
        archive.writestr(
            "word/document.xml", f"<w:document {space}><w:body>{body}</w:body></w:document>"
        )


def pdf(*lines):
    text = "".join(f"BT /F {size} Tf 72 {y} Td ({line}) Tj ET\n" for size, y, line in lines)
    return (
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        "2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources"
        "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
        f"4 0 obj<</Length {len(text)}>>stream\n{text}endstream endobj\ntrailer<</Root 1 0 R>>\n"
    )


def test_pdf_and_word():
    write_docx("docs/a.docx")
    lines = (
        (20, 700, "Manual"),
        (10, 670, "Read it,"),
        (10, 658, "All of it."),
        (10, 630, "Then go."),
    )
    documents, notes = site({"b.pdf": pdf(*lines), "scan.pdf": pdf(), "c.pdf": "", "d.docx": "x"})
    assert [(d.title, d.text) for d in documents.values()] == [
        ("Manual", "# Manual\n\nRead it.\n\n| Part |\n| --- |\n| Bolt |"),
        ("Manual", "# Manual\n\nRead it, All of it.\n\nThen go."),
    ]
    assert notes == [
        "left out 2 files (c.pdf, d.docx): damaged, or locked by a password",
        "left out 1 file (scan.pdf): no text in it, as in a scan; run OCR first",
    ]


def test_without_the_extra_they_are_counted(monkeypatch):
    monkeypatch.setitem(KINDS, ".pdf", KINDS[".pdf"]._replace(extra="not_installed"))
    with pytest.raises(InputError, match="`office` extra"):
        site({"a.pdf": pdf(), "b.pdf": pdf()})
    assert "2 files (2 .pdf): to read PDF and Word" in site({"c.md": ""})[1][0]
    assert corpus_files(Path("docs")) == [Path("docs/c.md")]


def test_a_file_can_be_left_out_as_if_it_were_not_there():
    site({"a.md": "", "questions.txt": "Why?"})
    documents, notes = read_corpus(Path("docs"), without=Path("docs/questions.txt").resolve())
    assert ([document.id for document in documents], notes) == (["a.md"], [])


def test_processes_read_the_same_as_one(monkeypatch):
    pages = SOURCES | {"u.md": "---\nweight: 1.10\nrank: 2\n---\n", "broken.pdf": ""}
    alone = site(pages)
    monkeypatch.setenv("GRAPHLOOP_WORKERS", "2")
    monkeypatch.setattr(parsing, "_SECONDS_WORTH_A_POOL", 0)
    monkeypatch.setattr(parsing, "import_module", None)  # so this process can't read any
    assert site(pages) == alone
    with pytest.raises(InputError, match=r"latin\.md is not UTF-8"):
        site({"latin.md": b"caf\xe9"})


def test_code_that_holds_a_fence_gets_a_longer_one():
    assert page("a.html", "<pre>`a`\n````\nb</pre>").text == "`````\n`a`\n````\nb\n`````"


def test_substitutions_never_bring_in_the_clock():
    source = ".. |d| date::\n.. |v| replace:: v\\ |release| of |v|\n\n|v|, |d|"
    assert page("a.rst", source).text == "vrelease of v, d"


def test_a_block_named_like_navigation_stays_if_it_is_the_page():
    assert page("a.html", "<div class=menu>Soup and bread</div><nav>Home</nav>").text == (
        "Soup and bread"
    )
