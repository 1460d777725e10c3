"""What goes into report.html, and the sentences that it shares with the terminal."""

import random
import re
import shlex

import numpy as np
from markdown_it import MarkdownIt
from support import ROOT, random_corpus, run_profiles

from graphrag import Document, Index, Profile, evaluate
from graphrag.loop.exclusion import Skipped
from graphrag.loop.history import build_history
from graphrag.loop.ledger import read_ledger
from graphrag.report import page_hits, page_packing
from graphrag.report.layout import markdown_list, p_text
from graphrag.report.skipping import advise
from graphrag.search.terms import asked_terms, best_passages


def page_of(documents, queries):
    profiles = {"base": {}, "other": {"weights": {"path": 3}}, "f": lambda text, k: ["d1"]}
    return evaluate(queries, profiles, documents=documents)._repr_html_()


def test_the_same_inputs_give_the_same_page():
    documents, queries = random_corpus(1)
    assert page_of(documents, queries) == page_of(documents[::-1], queries)


def test_the_data_keeps_within_its_budget_whatever_fills_it(monkeypatch):
    monkeypatch.setattr(page_hits, "LAYER_HITS", 1)
    monkeypatch.setattr(page_hits, "LAYER_CHARACTERS", 5_000)
    documents, queries = random_corpus(1, size=200)

    def with_long_ids(text, k):
        return [random.Random(f"{text}{n}").randbytes(100).hex() for n in range(k)]

    for report in (
        evaluate(queries, {"base": {}, "other": {"weights": {"path": 3}}}, documents=documents),
        evaluate([query.query for query in queries], {"f": with_long_ids}),
    ):
        sizes = []
        for budget in 9_500_000, 30_000, 15_000:
            monkeypatch.setattr(page_packing, "MOST_BYTES", budget)
            blocks = re.findall(r"data-type=\S+?&gt;([\w+/=]+)", report._repr_html_())
            sizes.append(sum(map(len, blocks)))
        assert sizes[0] > 30_000 >= sizes[1] > sizes[2] and sizes[2] <= 15_000


def test_passages_chosen_in_bulk_are_those_that_a_search_starts_from():
    short, queries = random_corpus(2, size=300)
    draw = random.Random(0)
    parts = (draw.sample(short, draw.randint(1, 90)) for _ in range(12))
    documents = [
        Document(f"p{n:02}", text=" ".join(d.text for d in p)) for n, p in enumerate(parts)
    ]
    index, texts = Index.build(documents), [query.query.lower() for query in queries]
    terms = asked_terms(index.analyser, texts)
    pairs = draw.sample([(q, d) for q in range(len(texts)) for d in range(len(documents))], 150)
    best = best_passages(index.tables, terms, *np.array(pairs).T)
    found = [index.search(texts[q], where={"id": documents[d].id}) for q, d in pairs]
    wanted = [hits[0].text for hits in found if hits]
    best = best[list(map(bool, found))]
    assert index.tables.texts.join(best, best + 1) == wanted
    assert len(set(wanted)) > 2 * len(documents)


def test_ranks_past_top_k_are_those_of_a_deeper_search():
    documents, queries = random_corpus(3)
    index = Index.build(documents)
    sweep = run_profiles(index, queries, [Profile()], 2)
    for number, query in enumerate(queries):
        deeper = enumerate((hit.id for hit in index.search(query.query, 50)), 1)
        known = sweep.run.filter(query=number).select("rank", "document").rows()
        assert known == [(rank, id_) for rank, id_ in deeper if id_ in sweep.titles]


def test_a_skip_is_explained_from_a_ledger_that_has_no_ndcg():
    ledger = read_ledger(ROOT / "tests/stored/format-1")
    history = build_history([entry.iteration for entry in ledger], 3)
    assert not any(record.ndcg for record in history.profiles.values())
    [standing] = (s for s in ledger[-1].report.registry if s.profile_name == "path_bridge_focus")
    advice = advise(standing, history)
    assert "it failed 3 times running in cluster:" in advice.why
    assert [step.command for step in advice.steps if step.command] == [
        "graphloop diff path_bridge_focus",
        "graphloop label --profile path_bridge_focus",
        "dvc repro",
    ]

    name = "-a `b` $c's <i>"
    advice = advise(Skipped(name, None, None, "always-skip", ""), history)
    [inline] = (
        t for t in MarkdownIt().parse(markdown_list([advice.item()])) if "diff" in t.content
    )
    assert shlex.split(inline.children[-1].content) == ["graphloop", "diff", "--", name]


def test_p_is_never_given_as_zero():
    assert [p_text(p) for p in (0, 0.0004, 0.001, 0.5)] == ["<0.001", "<0.001", "0.001", "0.500"]


def test_terms_covered_is_the_same_however_many_hits_are_looked_up_at_once(monkeypatch):
    documents, queries = random_corpus(3)
    profiles = {"default": Profile(), "no path": Profile(weights={"path": 0})}

    def covered():
        report = evaluate(queries, profiles, documents=documents, top_k=2)
        return report.per_query["terms_covered@2"]

    at_once = covered()
    monkeypatch.setattr("graphrag.search.terms._BLOCK_HITS", 3)
    assert covered().equals(at_once)
    assert at_once.n_unique() > 1
