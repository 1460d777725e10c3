"""The fast code against plain versions of it."""

import math
from collections import Counter
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from support import random_corpus, run_profiles

from graphrag import Document, Index, Profile, Step
from graphrag.index.network import Network
from graphrag.search.signals import GROUPS, SIGNALS
from graphrag.search.tuning import Objective, examples
from graphrag.search.weights import signal_weights


@pytest.mark.parametrize("seed", range(4))
def test_each_document_gets_the_best_of_its_candidate_paths(seed):
    documents, queries = random_corpus(seed)
    index = Index.build(documents)
    profile = Profile(
        weights={"path": 1.7, "edge": 0.6}, relation_weights={"uses": 1.5, "shares": 0.3}
    )
    weights = signal_weights(profile)
    own = np.isin(SIGNALS, GROUPS["own"])
    ids = index.tables.ids.all()
    for query, case in zip(queries, examples(index, queries, profile), strict=True):
        tree = nx.DiGraph([(int(parent), step) for step, parent in enumerate(case.parents)])
        best = {}
        for _, *path in nx.single_source_shortest_path(tree, -1).values():
            total = sum(case.signals[step, ~own] @ weights[~own] for step in path)
            for step in path:
                id_ = ids[case.documents[step]]
                best[id_] = max(
                    best.get(id_, -math.inf), total + case.signals[step, own] @ weights[own]
                )
        hits = index.search(query.query, 10, profile)
        assert [hit.score for hit in hits] == pytest.approx(
            sorted(best.values())[:-11:-1], abs=1e-5
        )
        assert [hit.score for hit in hits] == pytest.approx(
            [best[hit.id] for hit in hits], abs=1e-5
        )


@pytest.mark.parametrize("seed", range(4))
def test_evidence_paths_and_neighbours_are_those_of_the_graph(seed):
    documents, _ = random_corpus(seed, size=30)
    plain = nx.Graph()
    for document in documents:
        held = [d.title for d in documents if d.title in document.text]
        plain.add_edges_from(
            (document.id, name)
            for name in [document.title, *held, *(r.target for r in document.relations)]
        )
    index = Index.build(documents)
    exported = Network(index.tables).to_networkx()
    assert {frozenset(n.partition(":")[2] for n in edge) for edge in exported.edges()} == set(
        map(frozenset, plain.edges)
    )

    titled = {document.title: document.id for document in documents}
    for document in documents:
        hits = index.search(document.title, 30)
        assert {titled[name] for name in plain[document.id]} <= {hit.id for hit in hits}
        for hit in hits:
            assert len({step.id for step in hit.evidence}) == len(hit.evidence) <= 4
            for before, step in pairwise(hit.evidence):
                assert step.via is None or nx.is_path(plain, [before.id, step.via, step.id])


def test_the_text_signal_is_bm25(monkeypatch):
    monkeypatch.setattr("graphrag.search.constants.BURSTINESS_EXPONENT", 0)
    draw = np.random.default_rng(0)
    texts = [
        draw.choice(["ka", "ko", "ku", "mi", "mo", "zu", "pa"], draw.integers(1, 9)).tolist()
        for _ in range(20)
    ]
    index = Index.build([Document(f"{n:02}", "", " ".join(text)) for n, text in enumerate(texts)])
    average = np.mean([len(text) for text in texts])

    def bm25(text):
        counts, score = Counter(text), 0
        for term in "ka", "zu":
            held = sum(term in other for other in texts)
            idf = math.log(1 + (20 - held + 0.5) / (held + 0.5))
            score += idf * counts[term] / (counts[term] + 1.5 * (0.25 + 0.75 * len(text) / average))
        return score

    hits = index.search("ka zu", 20, Profile(signals=dict.fromkeys(SIGNALS, 0) | {"document": 1}))
    expected = {
        f"{n:02}": bm25(text) / max(map(bm25, texts)) for n, text in enumerate(texts) if bm25(text)
    }
    assert {hit.id: hit.score / hits[0].score for hit in hits} == pytest.approx(expected, abs=1e-4)


def test_terms_covered_counts_words_in_any_hit():
    documents, queries = random_corpus(0)
    sweep = run_profiles(Index.build(documents), queries, [Profile()], 2)
    words = {d.id: set(f"{d.title} {d.text}".lower().replace(".", "").split()) for d in documents}
    for number, (query, covered) in enumerate(zip(queries, sweep.terms_covered[0], strict=True)):
        asked = set(query.query.lower().split())
        held = set().union(*(words[id_] for id_ in sweep.hits_of("default", number)["document"]))
        assert covered == pytest.approx(len(asked & held) / len(asked))


def test_the_gradient_is_that_of_the_loss():
    documents, queries = random_corpus(0)
    case = examples(Index.build(documents), queries, Profile())[0]
    shares = (case.documents == case.documents[5]).astype(float)
    objective = Objective(case.signals, case.parents, 0 * case.parents, case.documents, shares)
    weights = signal_weights(Profile())
    numeric = approx_fprime(weights, lambda w: objective.loss(w, np.ones(1))[0], 1e-3)
    assert objective.loss(weights, np.ones(1))[1] == pytest.approx(numeric, abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_a_profile_does_not_depend_on_its_neighbours(seed):
    documents, queries = random_corpus(seed)
    index, draw = Index.build(documents), np.random.default_rng(seed)
    profiles = [
        Profile(name=f"p{n}", weights={"path": draw.uniform(0, 3), "edge": draw.uniform(0, 3)})
        for n in range(6)
    ]
    sweep = run_profiles(index, queries, profiles, 5)
    for profile in profiles:
        for number, hits in enumerate(index.search_many([q.query for q in queries], 5, profile)):
            run = sweep.hits_of(profile.name, number)
            assert run.select("document", "score", "start", "end").rows() == [
                (hit.id, hit.score, hit.start, hit.end) for hit in hits
            ]
            assert [sweep.paths[at] for at in run["steps"]] == [
                tuple(Step(s.id, s.via, s.relation) for s in hit.evidence) for hit in hits
            ]
