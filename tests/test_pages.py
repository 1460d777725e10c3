"""Markup of each kind to light Markdown, and links between pages."""

import gzip
import random
import re
import zipfile
from html.parser import HTMLParser
from io import BytesIO
from itertools import count
from pathlib import Path

import pytest
from docutils.core import publish_doctree
from markdown_it import MarkdownIt
from support import write

from graphrag import Index, InputError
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
        ("a.html", "<header><h1>Site</h1></header><div><h1>Real</h1><p>Some text</div>"),
        ("a.html", "<div><h1>Site</h1></div><main><h1>Real</h1><p>Some text</main>"),
        ("a.html", "<header><h1>Real</h1><nav><a href=/>Home</a></nav></header><main>Some text"),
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
    assert notes == (["included files were not read in 1 file: a.rst"] if name == "a.rst" else [])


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
        "<meta charset=windows-1252><aside>Welcome</aside><main><nav>Back</nav><p>Café<br># 1"
        "<table><tr><th colspan=2>A<th>B<tr><td rowspan=2>x<td>1<td>2<tr><td>3<td>4</table></main>"
    )
    assert page("a.html", html.encode("cp1252")).text == (
        "Café\n\\# 1\n\n| A |  | B |\n| --- | --- | --- |\n| x | 1 | 2 |\n| x | 3 | 4 |"
    )
    assert page("a.html", "<div>" * 3000 + "deep").text == "deep"
    assert page("a.html", "<table><tr><td><h2>A</h2>b<td>c</table>").text == "## A\n\nb\n\nc"


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def paragraph(text, style="Normal", properties=""):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{properties}</w:pPr>{run(text)}</w:p>'


def docx(body, **parts):
    """Each further part is named by its kind of relation, which is that relation's id too."""
    spaces = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("w", "m", "mc", "a", "r", "x"))
    relations = "".join(f'<R Id="{kind}" Type="urn/{kind}" Target="{kind}.xml"/>' for kind in parts)
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/_rels/document.xml.rels", f"<Rs>{relations}</Rs>")
        for name, xml in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {spaces}>{xml}</w:{name}>")
    return packed.getvalue()


PICTURE = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q\n"


def text_at(*lines):
    return "".join(f"BT /F {size} Tf 72 {y} Td ({line}) Tj ET\n" for size, y, line in lines)


def lines_of(*texts):
    return text_at(*((10, 700 - 12 * number, text) for number, text in enumerate(texts)))


def pdf(*pages, annotations=""):
    """Each page is given as its content stream."""
    numbers = range(3, 3 + 2 * len(pages), 2)
    objects = "".join(
        f"{n} 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {n + 1} 0 R"
        f"/Annots[{annotations}]"
        "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
        f"{n + 1} 0 obj<</Length {len(content)}>>stream\n{content}endstream endobj\n"
        for n, content in zip(numbers, pages, strict=True)
    )
    kids = " ".join(f"{n} 0 R" for n in numbers)
    return (
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        f"2 0 obj<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>endobj\n"
        f"{objects}trailer<</Root 1 0 R>>\n"
    )


def test_pdf_and_word():
    table = "".join(f"<w:tr><w:tc>{paragraph(text)}</w:tc></w:tr>" for text in ("Part", "Bolt"))
    body = paragraph("Manual", "Heading1") + paragraph("Read it.") + f"<w:tbl>{table}</w:tbl>"
    write("docs/a.docx", docx(body))
    lines = (
        (20, 700, "Manual"),
        (10, 670, "Read it,"),
        (10, 658, "All of it."),
        (10, 630, "Then go."),
    )
    files = {"b.pdf": pdf(text_at(*lines)), "scan.pdf": pdf(PICTURE), "c.pdf": "", "d.docx": "x"}
    documents, notes = site(files)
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
    assert "2 files (2 .pdf): to read PDF" in site({"c.md": ""})[1][0]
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


def keep_words(text):
    return sorted(re.findall(r"\bkeep\d+\b", text))


def numbered(source):
    """Each KEEP becomes a word of its own."""
    numbers = count()
    return re.sub("KEEP", lambda _: f"keep{next(numbers)}", source)


def nested(draw, leaves, wrappers, depth=3):
    """A few of the leaves, at random depths within the wrappers."""
    return "".join(
        draw.choice(wrappers).format(nested(draw, leaves, wrappers, depth - 1))
        if depth and draw.random() < 0.6
        else draw.choice(leaves)
        for _ in range(draw.randint(1, 4))
    )


HTML_LEAVES = [
    *("<p>KEEP</p>", " KEEP ", "<h2><button aria-expanded=false>KEEP</button></h2>"),
    *("<p>KEEP<button>KEEP</button></p>", "<select><option>KEEP<option>KEEP</select>"),
    *("<svg><text>KEEP</text><text>KEEP</text></svg>", "<ul>KEEP<li>KEEP</li><h3>KEEP</h3></ul>"),
    *("<dl><dt>KEEP<dd>KEEP</dl>", "<pre>KEEP</pre>", "<p><a href=x>KEEP</a> KEEP KEEP KEEP</p>"),
    "<table><caption>KEEP</caption><tr><th>KEEP<tr><td><p>KEEP<p>KEEP</table>",
]
HTML_WRAPPERS = [
    *("<div hidden>{}</div>", "<div aria-hidden=true>{}</div>", "<dialog>{}</dialog>"),
    *("<details><summary>KEEP</summary>{}</details>", "<noscript>{}</noscript>"),
    *("<section id=menu>{}</section>", "<div class='card header'>{}</div>", "<aside>{}</aside>"),
    *("<div id=navigation>{}</div>", "<div><header>{}</header><footer>KEEP</footer></div>"),
]
SITE_NAVIGATION = (
    "<header>Drop</header><nav>Drop</nav><div role=search>Drop</div>"
    "<div class=sidebar>Drop <a href=a>Drop this link</a></div><script>Drop</script>"
)


@pytest.mark.parametrize("seed", range(40))
def test_html_keeps_each_word_that_another_parser_finds_outside_the_navigation(seed):
    draw = random.Random(seed)
    content = nested(draw, HTML_LEAVES, HTML_WRAPPERS)
    layouts = [
        "<div>{}</div><div class=related><article>KEEP</article></div>",
        "<div>KEEP</div><main>{}</main><div class=cookie-banner>Drop</div>",
        "<article>{}</article><div id=comments>KEEP</div>",
        "{}<div id=content>KEEP</div>",
    ]
    body = f"{SITE_NAVIGATION}<p>KEEP</p>{layouts[seed % 4].format(content)}"
    html = numbered(f"<!doctype html>{body}")
    oracle, found = HTMLParser(), []
    oracle.handle_data = found.append
    oracle.feed(html)
    text = page("a.html", html).text
    assert keep_words(text) == keep_words(" ".join(found)) != []
    assert "Drop" not in text


def test_html_that_cannot_be_decoded_is_named():
    documents, notes = site(
        {
            "latin.html": b"<p>caf\xe9",
            "wrong.html": b"<meta charset=utf-8><p>caf\xe9",
            "comment.html": b"<!-- caf\xe9 --><p>caf\xc3\xa9",
            "written.html": "<p>\ufffd",
        }
    )
    texts = {name: document.text for name, document in documents.items()}
    assert texts == {"comment.html": "café", "written.html": "\ufffd"}
    assert notes == [
        "left out 2 files (2 .html): not in UTF-8 or an encoding that it declares; save it as UTF-8"
    ]


def test_markdown_keeps_its_footnotes():
    assert page("a.md", "Cited[^1].\n\n[^1]: Smith").text == "Cited.\n\nSmith"


@pytest.mark.parametrize(
    "source",
    [
        ".. class:: KEEP",
        ".. class:: KEEP(KEEP=None)\n           KEEP()\n\n   KEEP\n\n   .. class:: KEEP\n",
        ".. note::\n\n   .. class:: KEEP\n\n      KEEP",
        ".. module:: KEEP\n   :synopsis: KEEP",
        ".. function:: KEEP()\n   :returns: KEEP\n\n   :param KEEP: KEEP",
        ".. versionadded:: KEEP\n   :func:`KEEP` KEEP",
        ".. code-block:: python\n   :caption: KEEP\n\n   KEEP",
        ".. figure:: a.png\n   :alt: KEEP\n\n   KEEP",
        ".. raw:: html\n\n   <b>KEEP</b><!--\n\nKEEP",
        ".. rubric:: KEEP\n\n.. [1] KEEP\n\n.. sidebar:: KEEP\n\n   KEEP",
    ],
)
def test_rst_keeps_the_words_of_directives(source):
    source = numbered(source)
    assert keep_words(page("a.rst", source).text) == keep_words(source)


def test_rst_leaves_docutils_as_it_was():
    page("a.rst", ".. class:: Name")
    assert publish_doctree(".. class:: red\n\nText")[0]["classes"] == ["red"]


BOX = f"<w:txbxContent>{paragraph('KEEP')}</w:txbxContent>"
WORD_RUNS = [
    run("KEEP"),
    f"<w:r><w:drawing><x:wsp>{BOX}</x:wsp></w:drawing></w:r>",
    f'<w:fldSimple w:instr="Drop">{run("KEEP")}</w:fldSimple>',
    f"<w:r><w:fldChar/><w:instrText>Drop</w:instrText></w:r>{run('KEEP')}",
    "<m:oMath><m:f><m:num><m:t>KEEP</m:t></m:num><m:den><m:t>KEEP</m:t></m:den></m:f></m:oMath>",
    "<m:oMath><m:eqArr><m:e><m:t>KEEP</m:t></m:e><m:e><m:t>KEEP</m:t></m:e></m:eqArr></m:oMath>",
    f"<w:ins>{run('KEEP')}</w:ins><w:del><w:r><w:delText>Drop</w:delText></w:r></w:del>",
    f"<w:moveTo>{run('KEEP')}</w:moveTo><w:moveFrom>{run('Drop')}</w:moveFrom>",
    f"<w:sdt><w:sdtContent><w:hyperlink>{run('KEEP')}</w:hyperlink></w:sdtContent></w:sdt>",
    f"<x:notYetInvented>{run('KEEP')}</x:notYetInvented>",
    "<w:r><w:t>KEEP</w:t><w:tab/><w:t>KEEP</w:t><w:br/><w:t>KEEP</w:t></w:r>",
]
WORD_WRAPPERS = [
    "<w:sdt><w:sdtContent>{}</w:sdtContent></w:sdt>",
    "<w:tbl><w:tr><w:tc>{}</w:tc></w:tr><w:sdt><w:tr><w:tc><w:p/></w:tc></w:tr></w:sdt></w:tbl>",
    "<w:p><w:r><w:pict><w:txbxContent>{}</w:txbxContent></w:pict></w:r></w:p>",
]


def test_word_keeps_each_word_once_wherever_it_stands():
    leaves = [f"<w:p>{run('KEEP ')}{runs}</w:p>" for runs in WORD_RUNS]
    leaves += paragraph("KEEP", "Heading2"), paragraph("KEEP", "Code")
    bodies = {
        f"{seed}.docx": numbered(nested(random.Random(seed), leaves, WORD_WRAPPERS))
        for seed in range(40)
    }
    documents, notes = site({name: docx(body) for name, body in bodies.items()})
    for name, body in bodies.items():
        assert keep_words(documents[name].text) == keep_words(body)
        assert "Drop" not in documents[name].text
    assert notes == []


def test_word_reads_its_other_parts_and_names_what_it_cannot():
    box = BOX.replace("KEEP", "Box")
    body = (
        f"<w:p>{run('Body')}<mc:AlternateContent><mc:Choice>{box}</mc:Choice>"
        f"<mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>"
        '<x:relIds r:dm="diagramData"/><x:chart r:id="chart"/></w:p><w:altChunk/>'
    )
    parts = {kind: paragraph(kind) for kind in ("footnotes", "endnotes", "comments", "header")}
    parts |= {"diagramData": "<a:p><a:t>Step</a:t></a:p>", "chart": "<x:v>Q1</x:v><x:v>12</x:v>"}
    documents, notes = site({"a.docx": docx(body, footer=parts["header"], **parts)})
    words = "Body Box Step Q1 12 footnotes endnotes comments header"
    assert " ".join(documents["a.docx"].text.split()) == words
    assert notes == ["embedded files were not read in 1 file: a.docx"]


def test_word_has_the_structure_of_its_styles_lists_and_merged_cells():
    def item(text, level):
        numbering = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="7"/></w:numPr>'
        return paragraph(text, properties=numbering)

    def cell(text, properties=""):
        return f"<w:tc><w:tcPr>{properties}</w:tcPr>{paragraph(text)}</w:tc>"

    wide, tall = cell("A", '<w:gridSpan w:val="2"/>'), cell("x", '<w:vMerge w:val="restart"/>')
    rows = wide, tall + cell("1"), cell("", "<w:vMerge/>") + cell("2")
    table = "".join(f"<w:tr>{row}</w:tr>" for row in rows)
    body = paragraph("Guide", "Titel") + paragraph("Steps", "Own")
    body += item("one", 0) + item("note", 1) + item("two", 0) + f"<w:tbl>{table}</w:tbl>"
    styles = (
        '<w:style w:styleId="Titel"><w:name w:val="Title"/></w:style>'
        '<w:style w:styleId="Own"><w:pPr><w:outlineLvl w:val="1"/></w:pPr></w:style>'
    )
    numbering = (
        '<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:numFmt w:val="decimal"/></w:lvl>'
        '<w:lvl w:ilvl="1"><w:numFmt w:val="bullet"/></w:lvl></w:abstractNum>'
        '<w:num w:numId="7"><w:abstractNumId w:val="0"/></w:num>'
    )
    document = page("a.docx", docx(body, styles=styles, numbering=numbering))
    assert document.title == "Guide"
    assert document.text == (
        "# Guide\n\n## Steps\n\n1. one\n  - note\n2. two\n\n"
        "| A |  |\n| --- | --- |\n| x | 1 |\n| x | 2 |"
    )


def test_a_pdf_keeps_a_hyphen_unless_it_spells_the_word_without():
    first = lines_of("The thermo-", "stat has a fire-", "resistant case, for cali-")
    second = lines_of("bration. Calibration takes 10-", "12 days, or 1012 for some.")
    others = {"b.md": "A fire blanket is resistant.", "c.md": "A stat."}
    documents, _ = site({"a.pdf": pdf(first, second)} | others)
    assert documents["a.pdf"].text == (
        "The thermo-stat has a fire-resistant case, for calibration. "
        "Calibration takes 10-12 days, or 1012 for some."
    )
    index = Index.build(documents.values())
    assert [index.search(q, 1)[0].id for q in ("thermostat", "fire-resistant")] == ["a.pdf"] * 2


def test_a_pdf_names_its_scanned_pages_and_keeps_what_was_typed_on_it():
    typed = "<</Subtype/FreeText/Contents(Urgent)>><</Subtype/Widget/FT/Tx/V(Ada)>>"
    scans = pdf(lines_of("Text"), PICTURE, "", PICTURE + lines_of("Stamp"))
    documents, notes = site({"a.pdf": scans, "b.pdf": pdf(lines_of("Name:"), annotations=typed)})
    assert documents["b.pdf"].text == "Name:\n\nUrgent\n\nAda"
    assert notes == ["pages with no text layer need OCR in 1 file: a.pdf (page 2, 4)"]


def test_a_pdf_drops_only_the_repeats_of_a_running_head():
    pages = (lines_of(f"Order {9000 + n}", "Body", f"Acme, page {n}") for n in range(1, 5))
    text = page("a.pdf", pdf(*pages)).text
    assert (text.count("Acme"), re.findall(r"900\d", text)) == (1, [f"900{n}" for n in "1234"])


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("a.md", lambda: "x" * (8 * 2**20 + 1), "8 MiB"),
        ("a.rst.gz", lambda: gzip.compress(b"x" * (2 * 2**20 + 1)), "2 MiB"),
        ("a.html", lambda: "x" * (16 * 2**20 + 1), "16 MiB"),
        ("a.html", lambda: "".join(f"<a href={n}></a>" for n in range(25_001)), "25,000 links"),
        ("a.docx", lambda: docx("", header=" " * 2**24, footer=" " * 2**24), "32 MiB"),
        ("a.pdf", lambda: pdf(*[""] * 2_501), "2,500"),
    ],
)
def test_a_page_over_a_limit_is_refused(name, content, limit):
    with pytest.raises(InputError, match=f"{name} .*limit of {limit}"):
        site({name: content()})


@pytest.mark.parametrize(("limit", "value"), [("MOST_SECONDS", 0.5), ("MOST_MEMORY", 1)])
def test_a_page_that_takes_too_much_to_parse_is_stopped(limit, value, monkeypatch):
    monkeypatch.setattr(parsing, limit, value)
    with pytest.raises(InputError, match=r"a\.html takes over the limit"):
        site({"a.html": "<div>" * 1_000_000, "b.html": "<p>text" * 5_000})


def test_an_error_among_many_large_pages_names_its_file():
    pages = {f"{number:02}.md": "text " * 5_000 for number in range(40)}
    assert len(site(pages)[0]) == 40
    with pytest.raises(InputError, match=r"13\.md is not UTF-8"):
        site({"13.md": b"caf\xe9 " * 5_000})
