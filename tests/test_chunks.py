"""What reaches the prompt: chunks, their place, quoted evidence, budgets and filters."""

import json
import random
import re

import pytest
from support import ROOT, graphloop, hits, load, long_documents, prose, write

from graphrag import Document, Index, InputError, Profile, Query, Quote, evaluate
from graphrag.text.spans import Locator

pytestmark = pytest.mark.usefixtures("here")


def windows(documents, text, size, overlap=0):
    """The chunks of the document that holds the question, the nearest to it first."""
    document = next(d for d in documents if text in d.text)
    focus, starts = document.text.index(text), range(0, len(document.text), size - overlap)
    return [(document, at) for at in sorted(starts, key=lambda at: abs(at + size // 2 - focus))]


def build(documents, size, overlap=0, copies=1):
    def search(text, k):
        found = windows(documents, text, size, overlap)
        chunks = [{"id": f"{d.id}#{at}", "text": d.text[at : at + size]} for d, at in found]
        return [chunk for chunk in chunks for _ in range(copies)][:k]

    return search


def chunked(size, **options):
    return {"retriever": build, "options": {"size": size, **options}}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("max_tokens", [None, 130])
def test_evidence_recall_precision_and_tokens_equal_a_count_of_characters(seed, max_tokens):
    documents, queries = long_documents(seed)
    points = {f"s{size}o{overlap}": (size, overlap) for size in (90, 400) for overlap in (0, 40)}
    profiles = {name: chunked(size, overlap=overlap) for name, (size, overlap) in points.items()}
    report = evaluate(queries, profiles, documents=documents, top_k=4, max_tokens=max_tokens)
    for row in report.per_query.iter_rows(named=True):
        query, (size, overlap) = queries[int(row["label"][1:])], points[row["profile"]]
        wanted = {q.start + at for q in query.evidence for at in range(len(q.text))}
        for k in range(1, 5):
            found = windows(documents, query.query, size, overlap)[:k]
            prompt = [
                at for d, start in found for at in range(start, min(start + size, len(d.text)))
            ]
            prompt = prompt[: max_tokens and 4 * max_tokens]
            held = len(wanted.intersection(prompt))
            assert row[f"evidence_recall@{k}"] == pytest.approx(held / len(wanted))
            assert row[f"evidence_precision@{k}"] == pytest.approx(held / len(prompt))
            assert row[f"tokens@{k}"] == len(prompt) / 4


def test_the_gate_goes_by_evidence_so_short_chunks_and_copies_fail():
    documents, queries = long_documents(0)
    profiles = {"base": chunked(200), "short": chunked(25), "copies": chunked(200, copies=5)}
    found = evaluate(queries, profiles, documents=documents, top_k=5).summary["profiles"]
    for name in "short", "copies":
        assert (found[name]["status"], found[name]["outcome"]) == ("HARD-FAIL", "worse")
        assert found[name]["quality"]["recall@5"] == 1
        assert found[name]["score"] == found[name]["quality"]["evidence_recall@5"]


def test_labels_that_name_only_pages_never_pass_much_shorter_chunks():
    documents, queries = long_documents(0)
    paged = [Query(q.label, q.query, relevant={q.evidence[0].document: 1}) for q in queries]
    profiles = {"base": chunked(400), "near": chunked(350), "short": chunked(50)}
    report = evaluate(paged, profiles, documents=documents, top_k=3)
    found = report.summary["profiles"]
    assert [found[name]["status"] for name in profiles] == ["PASS", "PASS", "WARN"]
    assert (found["short"]["outcome"], found["short"]["quality_known"]) == ("open", False)
    assert 'quote the answers under "evidence"' in " ".join(repr(report).split())


def test_a_gain_says_what_it_costs_and_a_limit_on_tokens_fails_it():
    documents, queries = long_documents(0)
    profiles = {"base": chunked(100), "large": chunked(600)}
    said = " ".join(repr(evaluate(queries, profiles, documents=documents, top_k=2)).split())
    assert re.search(r"large.*It takes \d\.\d times the tokens: \d+ against 50\.", said)
    limited = evaluate(queries, profiles, documents=documents, top_k=2, gate={"max_tokens": 200})
    base, large = limited.summary["profiles"].values()
    assert (base["status"], base["cost"]["tokens"]) == ("PASS", 50)
    assert (large["status"], large["gate"], large["better"]) == ("HARD-FAIL", "tokens", False)


@pytest.mark.parametrize("limit", [{"max_tokens": 9}, {"gate": {"max_tokens": 9}}])
def test_chunks_of_unknown_length_pass_no_budget(limit):
    with pytest.raises(InputError, match="has hits with no text"):
        repr(evaluate(["why"], {"m": lambda t, k: ["a#1"]}, documents=[Document("a")], **limit))


def test_chunk_ids_with_no_text_are_scored_by_their_pages_and_get_no_evidence_recall():
    documents, queries = long_documents(0, 3)
    profiles = {"ids": lambda text, k: [f"{d.id}#0" for d in documents]}
    summary = evaluate(queries, profiles, documents=documents, top_k=3).summary
    found = summary["profiles"]["ids"]
    assert (found["measure"], found["cost"]) == ("nDCG", {})
    assert "evidence_recall@3" not in found["quality"]
    assert "tokens and evidence are unknown" in summary["notes"][0]


@pytest.mark.parametrize("seed", range(10))
def test_a_chunk_is_found_though_spacing_case_or_markup_differ(seed):
    draw = random.Random(seed)
    sentences = [prose(draw, 1) for _ in range(40)]
    text, at = "\n\n".join(sentences), draw.randrange(30)
    own = sentences[at : at + 5]
    start = text.index(own[0])
    span = start, start + len("\n\n".join(own))
    first, second, rest = own[2].split(" ", 2)
    linked = [*own[:2], f"{first} [{second}](https://example.invalid/a/b) **{rest}**", *own[3:]]
    for chunk in " ".join(own), "\r\n".join(own).upper(), " ".join(linked):
        assert Locator(text).find(chunk) == [span]
    [titled] = Locator(text).find(f"The Title 9: {' '.join(own)}")
    assert titled == span
    assert Locator(text).find(prose(draw, 5)) == []


def test_a_short_chunk_is_found_behind_its_documents_title():
    document = Document("a", "Everything about refunds and returns", "Ask us. It takes five days.")
    query = Query("q", "How long?", evidence=(Quote("five days"),))
    profiles = {"mine": lambda text, k: [{"id": "a", "text": f"{document.title} five days."}]}
    assert evaluate([query], profiles, documents=[document]).per_query["score"].to_list() == [1]


@pytest.mark.parametrize(("place", "score"), [({}, 1), ({"start": 0}, 0), ({"start": 24}, 1)])
def test_text_that_recurs_is_the_quoted_copy_unless_its_start_says_otherwise(place, score):
    document = Document("a", "Refunds", "Five days. And by post? Five days.")
    query = Query("q", "How long by post?", evidence=(Quote("Five days.", start=24),))
    profiles = {"mine": lambda text, k: [{"id": "a", "text": "Five days.", **place}]}
    scores = evaluate([query], profiles, documents=[document]).per_query["score"]
    assert scores.to_list() == [score]


def test_a_chunk_gets_no_credit_for_what_it_leaves_out():
    sentences = [prose(random.Random(n), 1) for n in range(20)]
    text = " ".join(sentences)
    [(start, end)] = Locator(text).find(" ".join([*sentences[2:5], sentences[8]]))
    assert sentences[3] in text[start:end]
    assert sentences[6] not in text[start:end]


def test_evidence_survives_edits_elsewhere_and_a_quote_that_is_nowhere_is_reported():
    documents, queries = long_documents(1, 5)
    edited = [Document(f"new/{d.id}", d.title, f"A new preface. {d.text}") for d in documents]
    queries.append(Query("lost", queries[0].query, evidence=(Quote("Nobody ever wrote this."),)))
    summary = evaluate(queries, {"whole": chunked(10_000)}, documents=edited).summary
    found = summary["profiles"]["whole"]
    assert (found["quality"]["evidence_recall@10"], found["labelled"]) == (1, 5)
    assert '1 quote in no document: "Nobody ever wrote this." (lost)' in summary["notes"][0]
    with pytest.raises(InputError, match="1 quote in no document"):
        evaluate(queries[-1:], {"whole": chunked(10_000)}, documents=edited)


def test_the_right_page_with_the_wrong_passage_holds_no_evidence():
    parts = ["Refunds reach the card within five working days.", "Gift cards never expire."]
    write("docs/manual.md", "# Manual\n\n" + "\n\n".join(parts))
    write("q.jsonl", {"user_input": "Refund?", "reference_contexts": ["within five working days"]})
    write(
        "mine.py",
        "def build(d, text):\n    return lambda t, k: [{'id': 'manual.md#1', 'text': text}]",
    )
    for name, text in zip(("right", "wrong"), parts, strict=True):
        write(f"{name}.json", {"retriever": "mine.py:build", "options": {"text": text}})
    given = "--dataset", "docs", "--queries-file", "q.jsonl", "--baseline", "right.json"
    graphloop("eval", *given, "--profile", "wrong.json", "--trace-dir", "out")
    found = load("out/summary.json")["profiles"]
    assert [found[name]["quality"]["evidence_recall@10"] for name in found] == [1, 0]
    with open("out/traces/wrong.jsonl") as trace:  # noqa: PTH123
        assert json.load(trace)["text"] == parts[1]
    explained = graphloop("explain", "Refund", *given, "--profile", "wrong.json")
    assert "Gift cards never expire." in explained
    assert "evidence: 100% in right, 0% in wrong" in explained


def test_a_fusion_keeps_chunks_apart_and_gives_a_documents_vote_to_its_best():
    documents = [Document("a", "", "one two three"), Document("b", "", "four"), Document("c")]
    profiles = {
        "x": lambda t, k: [
            {"id": "b", "text": "fo"},
            {"id": "a#1", "text": "one"},
            {"id": "a", "text": "two"},
        ],
        "y": lambda t, k: [{"id": "a#9", "text": "two"}],
        "pages": lambda t, k: ["c", "b"],
        "f": {"fuse": ["x", "y", "pages"]},
    }
    evaluate(["why"], profiles, documents=documents).save("out")
    with open("out/traces/f.jsonl") as trace:  # noqa: PTH123
        fused = [(hit["id"], hit["text"], hit["score"]) for hit in map(json.loads, trace)]
    assert fused == [
        ("b", "fo", pytest.approx(1 / 61 + 1 / 62)),
        ("a", "two", pytest.approx(1 / 61 + 1 / 63)),
        ("c", None, pytest.approx(1 / 61)),
        ("a", "one", pytest.approx(1 / 62)),
    ]
    with open("out/runs/f.trec") as run:  # noqa: PTH123
        assert [line.split()[2] for line in run] == ["b", "a", "c", "a#4"]


def test_langchains_and_llamaindexs_retrievers_work_as_they_are():
    from langchain_core.documents import Document as Chunk
    from langchain_core.embeddings import DeterministicFakeEmbedding
    from langchain_core.vectorstores import InMemoryVectorStore
    from llama_index.core import Document as Source
    from llama_index.core import MockEmbedding, VectorStoreIndex
    from llama_index.core.node_parser import SentenceSplitter

    documents, queries = long_documents(0, 4)
    store = InMemoryVectorStore(DeterministicFakeEmbedding(size=4))
    store.add_documents(
        [
            Chunk(d.text[at : at + 2_000], metadata={"source": f"/srv/docs/{d.id}"})
            for d in documents
            for at in range(0, len(d.text), 2_000)
        ]
    )
    index = VectorStoreIndex.from_documents(
        [Source(text=d.text, id_=d.id) for d in documents],
        transformations=[SentenceSplitter(chunk_size=300, tokenizer=str.split)],
        embed_model=MockEmbedding(embed_dim=4),
    )
    profiles = {
        "retriever": store.as_retriever(search_kwargs={"k": 50}),
        "pairs": lambda text, k: store.similarity_search_with_score(text, k),
        "built": {"retriever": lambda documents: index.as_retriever(similarity_top_k=50)},
    }
    report = evaluate(queries, profiles, documents=documents, top_k=50)
    assert {id_ for found in hits(report).values() for id_ in found} == {d.id for d in documents}
    assert report.per_query["evidence_recall@50"].to_list() == pytest.approx([1] * 12)


def tenants():
    documents = [
        Document(f"{team}.md", "Refunds", "How refunds work.", metadata={"product": team})
        for team in ("billing", "shop")
    ]
    queries = [
        Query(team, "refunds", relevant={f"{team}.md": 1}, where={"product": team}, history=("Hi",))
        for team in ("billing", "shop")
    ]
    return documents, queries


def test_filters_reach_every_retriever_and_a_hit_that_breaks_one_fails_the_profile():
    (documents, queries), seen = tenants(), []

    def obedient(text, k, query):
        seen.append((query.history, query.relevant))
        return [f"{query.where['product']}.md"]

    def leaky(text, k, query):
        return [f"{query.where['product']}.md", "shop.md"]

    profiles = {"graph": Profile(), "obedient": obedient, "leaky": leaky}
    report = evaluate(queries, profiles, documents=documents)
    assert report.per_query["hits"].to_list()[:4] == [["billing.md"], ["shop.md"]] * 2
    assert seen == [(("Hi",), {})] * 2
    found = report.summary["profiles"]
    assert [found[name]["hits_outside_filter"] for name in profiles] == [0, 0, 1]
    assert (found["leaky"]["status"], found["leaky"]["gate"]) == ("HARD-FAIL", "filter")
    assert "1 hit outside the question's filter" in repr(report)


def test_a_filter_that_only_the_users_store_knows_is_noted_and_the_graph_refuses_it():
    documents, queries = tenants()[0], [Query("q", "refunds", where={"tenant": 7})]
    summary = evaluate(queries, {"mine": lambda t, k: ["shop.md"]}, documents=documents).summary
    assert any("not checked against their filters" in note for note in summary["notes"])
    with pytest.raises(InputError, match='query q, where: no document has the field "tenant"'):
        evaluate(queries, {"graph": Profile()}, documents=documents)


def test_a_graph_profile_fills_the_budget_as_a_search_does():
    documents, queries = long_documents(0, 8)
    profiles = {"graph": Profile(), "mine": chunked(200), "both": {"fuse": ["graph", "mine"]}}
    report = evaluate(queries, profiles, documents=documents, max_tokens=100)
    assert report.per_query["tokens@10"].max() <= 100
    found = Index.build(documents).search_many([query.query for query in queries], max_tokens=100)
    tokens = [sum(len(hit.text) for hit in own) / 4 for own in found]
    assert report.per_query.filter(profile="graph")["tokens@10"].to_list() == tokens
    assert report.summary["profiles"]["graph"]["quality"]["evidence_recall@10"] > 0.2
    report.save("out")


def test_the_example_of_a_real_store_filters_through_an_async_client():
    documents, queries = tenants()
    profile = {"retriever": f"{ROOT}/docs/examples/qdrant_store.py:build", "concurrency": 2}
    report = evaluate(queries, {"qdrant": profile | {"options": {"size": 12}}}, documents=documents)
    assert report.per_query["hits"].to_list() == [["billing.md"] * 2, ["shop.md"] * 2]
    assert report.per_query["tokens@10"].to_list() == [len("How refunds work.") / 4] * 2
