"""The reranker as a signal, with a stand-in for the model that likes one word."""

import numpy as np
import pytest
from support import random_corpus

from graphrag import Document, Index, Profile
from graphrag.search import constants
from graphrag.search.batch import search_profiles


@pytest.fixture
def read(monkeypatch):
    """The texts that the stand-in was given. Its name is the word that it counts."""
    texts = []

    class Counting:
        def __init__(self, word):
            self.word = word

        def score(self, pairs):
            texts.extend(text for _, text in pairs)
            return np.array([5 * text.count(self.word) - 3 for _, text in pairs], np.float32)

    monkeypatch.setattr("graphrag.search.index.Reranker", Counting)
    return texts


def test_it_lifts_a_hit_and_says_by_how_much(read):
    index = Index.build([Document("a", "", "red apple pie"), Document("b", "", "red apple")])
    plain, reranked = (index.search("apple", 2, Profile(reranker=r)) for r in (None, "pie"))
    assert [hit.id for hit in plain] == [hit.id for hit in reranked[::-1]] == ["b", "a"]
    assert reranked[0].reranker == pytest.approx(5 * constants.RERANKER_WEIGHT)
    assert reranked[0].coverage == pytest.approx(plain[1].coverage + reranked[0].reranker)
    assert index.search("apple", 2, Profile(reranker="pie", signals={"reranker": 0})) == plain


def test_it_reads_a_paths_passages_together(read):
    film = Document("film", "Winter Harbour", "A film by Ilse Brandt.")
    others = [Document(f"n{n}", "", f"Note {n}.") for n in range(20)]
    index = Index.build([film, Document("person", "Ilse Brandt", "Born in Kiel."), *others])
    index.search("Where was the maker of Winter Harbour born?", 2, Profile(reranker="Kiel"))
    assert "Ilse Brandt\nBorn in Kiel.\n\nWinter Harbour\nA film by Ilse Brandt." in read


def test_scores_stay_sorted_sums_and_prefixes_in_a_sweep_too(read):
    documents, queries = random_corpus(0)
    index, texts = Index.build(documents), [*(query.query for query in queries), ""]
    profiles = [Profile(), Profile(reranker="ka"), Profile(reranker="ka", weights={"path": 2})]
    swept, paths = search_profiles(index, texts, profiles, profiles[0], 3)
    for profile, rows in zip(profiles, swept, strict=True):
        deep = index.search_many(texts, 40, profile)
        assert index.search_many(texts, 3, profile) == [hits[:3] for hits in deep]
        for hits, row in zip(deep[:-1], rows, strict=False):
            scores = [hit.score for hit in hits]
            assert scores == sorted(scores, reverse=True)
            assert scores == pytest.approx([h.edge + h.path + h.coverage for h in hits], abs=1e-4)
            assert row["score"].tolist() == scores[:3]
            assert [paths[at][-1].id for at in row["path"]] == [h.evidence[-1].id for h in hits[:3]]
    beyond_baseline = (swept[1]["parts"] - swept[1]["baseline_parts"]).sum(axis=-1)
    assert beyond_baseline == pytest.approx(swept[1]["reranker"], abs=1e-4)
    assert beyond_baseline.any()
