"""Readers: files as people save them, other tools' layouts, and what is refused."""

import csv
import io
import json
import random
from pathlib import Path

import networkx as nx
import polars as pl
import pytest
import yaml
from support import read_ranked, write

from graphrag import (
    Document,
    Index,
    InputError,
    Profile,
    Query,
    Relation,
    read_documents,
    read_profile,
    read_queries,
)
from graphrag.io.documents import read_corpus
from graphrag.io.profiles import fingerprint
from graphrag.io.qrels import escape, read_qrels, unescape
from graphrag.profiles.collection import Collection
from graphrag.profiles.labels import resolve_labels
from graphrag.profiles.registry import Registry

pytestmark = pytest.mark.usefixtures("here")
AWKWARD = [
    "a",
    "b c",
    "1.10",
    "001",
    "no",
    "null",
    "서울",
    'say "hi"',
    "x,y",
    "p;q",
    "a/b",
    "é",
    "%20",
    "#",
    "l\nm",
    "t\tu",
    "'",
]


def saved(rows, suffix, draw):
    """The rows in one container, with the marks that editors and spreadsheets leave."""
    if suffix == "parquet":
        pl.DataFrame(rows).write_parquet("f.parquet")
        return "f.parquet"
    if suffix in ("csv", "tsv"):
        out = io.StringIO()
        table = csv.writer(
            out, delimiter="\t" if suffix == "tsv" else draw.choice(",;|\t"), lineterminator="\n"
        )
        table.writerows([["Exported on Monday"], []] * draw.randrange(2))
        table.writerow(map(draw.choice([str.upper, str.title, " {} ".format]), rows[0]))
        for row in rows:
            table.writerows([row.values(), *[[""] * len(row)] * draw.randrange(2)])
        text = out.getvalue()
    else:
        text = {
            "json": json.dumps(rows, indent=1),
            "jsonl": "\n\n".join(map(json.dumps, rows)),
            "yaml": yaml.safe_dump(rows),
        }[suffix]
    name = f"f.{draw.choice([suffix, suffix.upper()])}"
    return write(
        name, draw.choice(["", "\ufeff"]) + text.replace("\n", draw.choice(["\n", "\r\n"]))
    )


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("suffix", ["json", "jsonl", "yaml", "csv", "tsv", "parquet"])
def test_any_container_gives_back_what_was_saved(suffix, seed):
    draw = random.Random(seed)
    triples = [
        (name, draw.choice(AWKWARD), " ".join(draw.sample(AWKWARD, 3)))
        for name in draw.sample(AWKWARD, 6)
    ]
    rows = [dict(zip(["id", "title", "text"], triple, strict=True)) for triple in triples]
    assert read_documents(saved(rows, suffix, draw)) == [Document(*triple) for triple in triples]
    rows = [{"label": a, "cluster": b, "query": c, "tags": "x, y"} for a, b, c in triples]
    assert read_queries(saved(rows, suffix, draw)) == [
        Query(a, c, b, ("x", "y")) for a, b, c in triples
    ]


@pytest.mark.parametrize("seed", range(150))
def test_a_mangled_file_is_read_or_refused_but_never_crashes(seed):
    draw = random.Random(seed)
    rows = [
        {"id": n, "text": "t", "query": "q", "relevant": "a", "relations": "[[a, b, c]]"}
        for n in "12"
    ]
    path = Path(saved(rows, draw.choice(["json", "jsonl", "yaml", "csv", "tsv", "parquet"]), draw))
    data = bytearray(path.read_bytes())
    for _ in range(draw.randint(1, 4)):
        at = draw.randrange(len(data))
        data[at : at + draw.randrange(4)] = draw.choice(
            [b"", b'"', b"[", b"{}", b"\0", b"\xff", b"null", b"\n", b":", b"*a"]
        )
    path.write_bytes(data)
    for read in read_documents, read_queries, read_profile, read_ranked, read_qrels:
        try:
            assert read(path)
        except InputError as error:
            assert str(path) in str(error)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("beir.jsonl", '{"_id": "1", "title": "T", "text": "x", "metadata": {}}'),
        ("autorag.json", [{"doc_id": 1, "contents": "x", "metadata": {"title": "T"}}]),
        ("hipporag.json", [{"idx": 1, "title": "T", "text": "x"}]),
        ("wrapped.json", {"documents": [{"id": 1, "title": "T", "text": "x"}]}),
        ("keyed.json", {"1": {"title": "T", "text": "x"}}),
    ],
)
def test_the_usual_field_names(name, content):
    assert read_documents(write(name, content)) == [Document("1", "T", "x")]


def test_numbers_and_yaml_words_stay_text():
    assert [
        d.id
        for d in read_documents(
            write("d.json", '[{"id": 1, "text": ""}, {"id": "001", "text": null}]')
        )
    ] == ["1", "001"]
    [query] = read_queries(
        write(
            "q.yaml", "- {label: no, query: 42, cluster: 1.10, tags: [off, 007], relevant: {1: 2}}"
        )
    )
    assert query == Query("no", "42", "1.10", ("off", "007"), {"1": 2})


def test_bare_questions_and_lists_in_cells():
    expected = [Query("q1", "Why, though?", numbered=True), Query("q2", "How?", numbered=True)]
    assert read_queries(write("q.txt", "Why, though?\r\n\r\nHow?")) == expected
    assert read_queries(write("q.json", ["Why, though?", "How?"])) == expected
    assert read_queries(write("q.csv", "Question\nWhy, though?\nHow?\n")) == expected
    [query] = read_queries(
        write("q.tsv", "query\trelevant\ttags\n\"Hi\" means?\t['a,b', 'c']\tx; y\n")
    )
    assert query == Query("q1", '"Hi" means?', None, ("x", "y"), {"a,b": 1, "c": 1}, numbered=True)


def test_scopes_that_differ_only_in_case_are_one():
    rows = [
        {"query": "?", "cluster": name, "tags": [name, "billing"]}
        for name in ("Billing", "BILLING", "Billing")
    ]
    assert {(q.cluster, q.tags) for q in read_queries(write("q.json", rows))} == {
        ("Billing", ("billing",))
    }


def test_autorag_questions():
    pl.DataFrame(
        {"qid": ["a"], "query": ["?"], "retrieval_gt": [[["x", "y"], ["z"]]]}
    ).write_parquet("qa.parquet")
    assert read_queries("qa.parquet") == [
        Query("a", "?", relevant=dict.fromkeys("xyz", 1), alternatives=(("x", "y"),))
    ]


def test_hipporag_questions_find_their_passages():
    corpus = [
        {"title": "A", "text": "One. Two."},
        {"title": "B", "text": "First."},
        {"title": "B", "text": "Second."},
    ]
    documents = read_documents(write("corpus.json", corpus))
    paragraphs = [
        {"title": "B", "paragraph_text": t, "is_supporting": t == "Second."}
        for t in ("First.", "Second.")
    ]
    questions = [
        {
            "_id": "h",
            "type": "bridge",
            "question": "?",
            "supporting_facts": [["A", 0], ["A", 1]],
            "context": [["A", ["One.", "Two."]]],
        },
        {"id": "2hop__1_2", "question": "?", "paragraphs": paragraphs},
    ]
    queries = resolve_labels(read_queries(write("q.json", questions)), Collection(documents))
    assert [(q.cluster, list(q.relevant)) for q in queries] == [
        ("bridge", ["A"]),
        ("2hop", [documents[2].id]),
    ]


def test_a_label_with_a_hash_sign_is_not_taken_for_a_title():
    queries = [Query("q", "?", relevant={"Guide#3": 1})]
    assert resolve_labels(queries, Collection([Document("d", "Guide", "x")])) == queries


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("qrels", "q1 0 a 2\n\nq1 0 b 0\nother 0 a 1\n"),
        ("test.tsv", "query-id\tcorpus-id\tscore\r\nq1\ta\t2\r\nq1\tb\t0\r\n"),
        ("bare.tsv", "q1\ta\t2\nq1\tb\t0\n"),
        ("sheet.csv", "Query ID;Doc ID;Grade\nq1;a;2,0\nq1;b;0\n"),
    ],
)
def test_qrels(name, text):
    assert read_queries(write("q.txt", "Why?"), write(name, text))[0].relevant == {"a": 2, "b": 0}


def test_openie_counts_malformed_triples():
    triples = [["A", "knows", "B"], ["A", "alone"], ["A", "x", "y", "z"], ["A", "", "B"], "text"]
    path = write(
        "openie.json",
        {"docs": [{"passage": "T\nx", "extracted_entities": ["A"], "extracted_triples": triples}]},
    )
    documents, [note] = read_corpus(path)
    assert documents == [Document("T", "T", "x", ("A",), (Relation("A", "knows", "B"),))]
    assert "4 malformed triples" in note


def test_markdown_links_become_edges():
    write(
        "docs/a.md",
        '---\ntitle: no\n---\nGo [on](sub/b%20c.md#top), [[D]], [up]({{< ref "./e.txt" >}}), [web](https://x.invalid/d.md).',
    )
    write("docs/sub/b c.md", "\ufeff# Bee\r\n[gone](missing.md)\n```\n# [code](../d.md)\n```\n")
    write("docs/d.MD", "")
    write("docs/e.txt", "plain")
    write("docs/.git/hidden.md", "x")
    documents, notes = read_corpus(Path("docs"))
    assert [(d.id, d.title, d.links) for d in documents] == [
        ("a.md", "no", ("sub/b c.md", "d.MD", "e.txt")),
        ("d.MD", "d", ()),
        ("e.txt", "e", ()),
        ("sub/b c.md", "Bee", ()),
    ]
    assert "missing.md" in notes[0]
    hits = {hit.id: hit for hit in Index.build(documents).search("go")}
    assert hits["sub/b c.md"].evidence[-1].relation == "links_to"


def write_microsoft():
    Path("rag").mkdir()
    pl.DataFrame({"id": ["u1", "u2"], "text": ["first", "second"]}).write_parquet(
        "rag/text_units.parquet"
    )
    pl.DataFrame({"title": ["ZED"], "text_unit_ids": [["u1", "u2"]]}).write_parquet(
        "rag/entities.parquet"
    )
    relations = {
        "source": ["ADA", "ADA"],
        "target": ["ZED", None],
        "text_unit_ids": [["u1"], ["u1"]],
    }
    pl.DataFrame(relations).write_parquet("rag/relationships.parquet")
    return "related_to"


def write_lightrag():
    write(
        "rag/kv_store_text_chunks.json", {"u1": {"content": "first"}, "u2": {"content": "second"}}
    )
    graph = nx.Graph()
    graph.add_node('"ADA"', source_id="u1")
    graph.add_node('"ZED"', source_id="u1<SEP>u2")
    graph.add_edge('"ADA"', '"ZED"', source_id="u1", keywords="works with, trust")
    graph.add_edge('"ADA"', '"ADA"', source_id="lost")
    nx.write_graphml(graph, "rag/graph_chunk_entity_relation.graphml")
    return "works_with"


@pytest.mark.parametrize("make", [write_microsoft, write_lightrag])
def test_an_imported_graph_shows_in_paths(make):
    relation = make()
    documents, notes = read_corpus(Path("rag"))
    assert "1 malformed triples" in notes[0]
    step = Index.build(documents).search("first")[1].evidence[-1]
    assert (step.id, step.via, step.relation) == ("u2", "ZED", relation)


def test_a_profile_means_the_same_in_any_layout():
    as_json = read_profile(
        write(
            "p.json", {"weights": {"edge": 1, "path": 2}, "relation_weights": {"depends_on": 0.5}}
        )
    )
    as_yaml = read_profile(
        write("p.yml", "Relation Weights:\n  Depends-On: 5e-1\nweights: {path: 2.0}\n")
    )
    assert fingerprint(as_json) == fingerprint(as_yaml) != fingerprint(Profile())
    with pytest.raises(InputError, match=r'named "p": p\.json and p\.yml'):
        Registry.of_files([Path("p.json"), Path("p.yml")]).all()


@pytest.mark.parametrize("name", [*AWKWARD, "a%41 b", "wide\u3000space"])
def test_any_name_survives_a_run_file(name):
    [(label, hits)] = read_ranked(
        write("r.trec", f"{escape(name)} Q0 {escape(name)} 1 1.0 r\n")
    ).items()
    assert [unescape(field) for field in (label, hits[0][0])] == [name, name]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("read", "name", "content", "problem"),
    [
        (
            read_documents,
            "d.json",
            [{"id": 1, "text": ""}, {"id": "1", "text": ""}],
            'entry 2: the id "1"',
        ),
        (read_documents, "d.json", '[\n{"id": 1,}]', "line 2: not valid JSON"),
        (read_documents, "d.json", [], "holds no documents"),
        (read_documents, "d.json", [{"txet": "x"}, {"text": "y"}], 'entry 1.*found: "txet"'),
        (
            read_documents,
            "d.json",
            [{"text": "", "relations": [{"source": "a", "type": "b"}]}],
            '"target"',
        ),
        (read_documents, "d.json", '{"a": "x", "a": "y"}', '"a" is there twice'),
        (read_documents, "d.json", "[" * 200_000, "nested too deeply"),
        (read_documents, "d.jsonl", '{"text": "a"}\n{"text"\n', "line 2"),
        (read_documents, "d.csv", "id,text\n1,a,b\n", "line 2: 3 cells"),
        (read_documents, "d.csv", 'id,text\n1,"a\n2,b\n', "line 2: a quote"),
        (read_documents, "d.csv", "id,text\n,a\n", '"id" is empty'),
        (read_documents, "d.csv", "1,a\n", "no column is named text"),
        (read_documents, "d.csv", "id,text\n1,é\n".encode("cp1252"), "save it as UTF-8"),
        (read_documents, "d.parquet", "PAR1", "not a whole Parquet"),
        (read_documents, "d.docx", "", "not a dataset"),
        (
            read_queries,
            "q.json",
            [{"label": 1, "query": "a"}, {"label": "1", "query": "b"}],
            'label "1"',
        ),
        (read_queries, "q.json", [{"query": "a", "relevent": ["d"]}], 'did you mean "relevant"'),
        (read_queries, "q.json", [{"query": "a", "relevant": {"d": "good"}}], "not a number"),
        (read_queries, "q.txt", "x" * 20_001, "over the limit"),
        (read_queries, "q.yaml", BOMB, "over the limit"),
        (read_queries, "q.yaml", "[" * 99 + "]" * 99, "over the limit"),
        (read_queries, "q.yaml", "&a [*a]", "over the limit"),
        (read_profile, "p.json", {"wieghts": {}}, "unknown key `wieghts`"),
        (read_profile, "p.json", {"weights": {"paths": 1}}, 'unknown key "paths"'),
        (read_profile, "p.json", {"weights": {"path": -1}}, ">= 0"),
        (read_profile, "p.json", '{"weights": {"path": NaN}}', '"path"'),
        (read_profile, "p.yaml", "weights: {path: nan}", '"path"'),
        (read_profile, "p.yaml", "", "is empty"),
        (read_documents, "d.csv", "id,title,text\n1,a,b\nTotal\n", "line 3: the row ends"),
        (read_qrels, "j.csv", "qid,docid,verdict\nq,d,0\n", "name the grades"),
        (read_profile, "p.json", " " * 2**21, "over the limit"),
        (read_ranked, "r.trec", "q Q0 d 1 high r\n", 'line 1: the score "high"'),
        (read_ranked, "r.trec", "q Q0 d 1 2 r\nq Q0 d 2 1 r\n", "line 2.*twice"),
        (read_ranked, "r.trec", "q Q0 d e 1 2 r\n", "7 fields"),
        (read_qrels, "qrels", "q 0 d 1\nq 0 d good\n", "line 2.*not a number"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_place(read, name, content, problem):
    with pytest.raises(InputError, match=f"^{name}.*{problem}"):
        read(write(name, content))
