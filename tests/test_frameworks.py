"""The LangChain and LlamaIndex retrievers, in the real packages and with no network."""

import asyncio
import importlib
import re
import socket
import sys

import pytest
from langchain_core.documents import Document as LangChainDocument
from langchain_core.runnables import ConfigurableField
from langchain_core.tools import create_retriever_tool
from llama_index.core.llms import MockLLM
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.retrievers import QueryFusionRetriever
from support import ROOT

from graphrag import Document, Index, InputError, Profile
from graphrag.adapters import langchain, llamaindex

QUESTION = "How long does a refund take?"
GUIDE = (
    "# Shipping\n\n" + "Parcels leave the warehouse daily. " * 80
    + "\n\n# Refunds\n\nA refund takes five days. It goes to the card that paid."
)  # fmt: skip
DOCUMENTS = [
    Document("guide", "Shop guide", GUIDE, metadata={"team": "payments", "score": "A", "to": [1]}),
    Document("tax", "Tax", "A tax refund is paid in spring.", metadata={"team": "finance"}),
    Document("fee", "Fees", "There is no fee for a refund.", metadata={"team": "payments"}),
    Document("vpn", "VPN", "Restart the router."),
]


@pytest.fixture(scope="module")
def index():
    return Index.build(DOCUMENTS)


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection was opened"))


def from_langchain(index, **options):
    retriever = langchain.GraphloopRetriever(index=index, **options)
    found = retriever.invoke(QUESTION)
    assert asyncio.run(retriever.ainvoke(QUESTION)) == found
    return [(d.id, d.page_content, d.metadata["score"], d.metadata) for d in found]


def from_llamaindex(index, **options):
    retriever = llamaindex.GraphloopRetriever(index, **options)
    found = retriever.retrieve(QUESTION)
    assert asyncio.run(retriever.aretrieve(QUESTION)) == found
    return [(n.node_id, n.text, n.score, n.metadata) for n in found]


either = pytest.mark.parametrize("retrieve", [from_langchain, from_llamaindex])


@either
@pytest.mark.parametrize(
    "options",
    [
        {"k": 1, "max_tokens": 20},
        {"k": 4, "where": {"team": "payments"}, "length": 2000},
        {"k": 4, "profile": Profile(weights={"coverage": 3.0}), "length": 200},
    ],
)
def test_results_are_those_of_the_search(retrieve, options, index):
    expected = [(hit.id, hit.text, hit.score) for hit in index.search(QUESTION, **options)]
    assert [found[:3] for found in retrieve(index, **options)] == expected != []


@either
def test_by_default_there_is_a_budget_and_each_stretch_has_its_own_id(retrieve):
    filler = "Parcels leave the warehouse daily. " * 400
    text = f"A refund is free. {filler}A refund may take long. {filler}"
    index = Index.build([Document("terms", "", text)])
    hits = index.search(QUESTION, max_tokens=1000)
    ids, texts, _, metadata = zip(*retrieve(index), strict=True)
    assert list(texts) == [hit.text for hit in hits]
    assert ids[0] == "terms"
    assert len(set(ids)) == len(ids) > 1
    assert {own["id"] for own in metadata} == {"terms"}


@either
def test_a_profile_may_be_a_file(retrieve, index, tmp_path):
    (tmp_path / "p.json").write_text('{"weights": {"coverage": 3}}')
    expected = retrieve(index, profile=Profile(weights={"coverage": 3.0}))
    assert retrieve(index, profile=str(tmp_path / "p.json")) == expected != retrieve(index)


@either
def test_metadata_says_where_the_passage_is(retrieve, index):
    [(_, text, _, metadata)] = retrieve(index, k=1, length=100)
    assert "five days" in text
    assert GUIDE[metadata["start"] : metadata["end"]] == text
    wanted = {"id": "guide", "title": "Shop guide", "heading": "Refunds", "team": "payments"}
    assert metadata.items() >= wanted.items()
    assert "A" in (metadata.get("score"), metadata.get("document_score"))
    metadata["to"].append(2)
    assert retrieve(index, k=1)[0][3]["to"] == [1]


@either
def test_bad_options_get_the_searchs_message(retrieve, index):
    with pytest.raises(InputError, match="1 or more"):
        retrieve(index, k=0)


def test_langchain_takes_options_with_a_call_and_refuses_unknown_ones(index):
    retriever = langchain.GraphloopRetriever(index=index, where={"team": "payments"})
    assert [[d.id for d in found] for found in retriever.batch(["tax", "fee"])] == [[], ["fee"]]
    assert len(asyncio.run(retriever.ainvoke(QUESTION, k=1))) == 1
    assert [d.id for d in retriever.invoke("tax refund", where={"score": "A"})] == ["guide"]
    configurable = retriever.configurable_fields(k=ConfigurableField(id="k"))
    assert len(configurable.invoke(QUESTION, {"configurable": {"k": 1}})) == 1
    with pytest.raises(ValueError, match="filter"):
        langchain.GraphloopRetriever(index=index, filter={"team": "payments"})


def test_langchains_documents_go_in_and_an_agents_tool_comes_out():
    pages = [LangChainDocument(d.text, metadata={"team": "all"}) for d in DOCUMENTS]
    index = Index.build(page.model_dump() for page in pages)
    retriever = langchain.GraphloopRetriever(index=index, where={"team": "all"})
    tool = create_retriever_tool(retriever, "search", "Search the handbook.")
    assert tool.invoke({"query": "router"}) == "Restart the router."


def test_a_llamaindex_prompt_has_the_passage_and_its_place_but_no_other_metadata(index):
    retriever = llamaindex.GraphloopRetriever(index, k=1, length=100)
    response = RetrieverQueryEngine.from_args(retriever, llm=MockLLM()).query(QUESTION)
    prompt = str(response)  # which that model echoes
    assert all(part in prompt for part in ["Shop guide", "heading: Refunds", "five days"])
    assert "payments" not in prompt
    assert response.source_nodes[0].node.ref_doc_id == "guide"


def test_llamaindex_fuses_one_passage_from_two_profiles(index):
    profiles = [Profile(), Profile(weights={"coverage": 3.0})]
    retrievers = [llamaindex.GraphloopRetriever(index, 3, profile) for profile in profiles]
    fusion = QueryFusionRetriever(
        retrievers, MockLLM(), similarity_top_k=9, num_queries=1, use_async=False
    )
    assert sorted(node.node_id for node in fusion.retrieve(QUESTION)) == ["fee", "guide", "tax"]


@pytest.mark.parametrize(
    ("extra", "package"), [("langchain", "langchain_core"), ("llamaindex", "llama_index")]
)
def test_a_missing_extra_is_named(extra, package, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(package)]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"graphrag.adapters.{extra}")
    with pytest.raises(ImportError, match=rf"install graphloop with \[{extra}\]"):
        importlib.import_module(f"graphrag.adapters.{extra}")


def test_the_manuals_examples_run(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/frameworks.md").read_text(), re.S)
    assert len(examples) == 2
    for example in examples:
        exec(example, {})
        assert "Payments Team" in capsys.readouterr().out
