"""What an index keeps between searches, to be quick, changes no result."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace
from support import random_corpus

from graphrag import Document, Index, Profile


@pytest.mark.parametrize("seed", range(3))
def test_a_call_is_as_on_a_new_index_whatever_came_before_or_runs_beside(seed, monkeypatch):
    draw, (documents, queries) = random.Random(seed), random_corpus(seed, size=300, questions=60)
    tables = Index.build(replace(d, metadata={"n": n % 3}) for n, d in enumerate(documents)).tables
    calls = [
        {
            "text": " ".join(q.query for q in draw.sample(queries, draw.choice([1, 1, 2, 20]))),
            "k": draw.choice([1, 10, 10, 150]),
            "where": draw.choice([None, None, {"n": 0}, {"n": [1, 2]}]),
            "profile": Profile(weights={"path": draw.choice([0, 1, 2])}),
        }
        for _ in range(60)
    ]
    expected = [Index(tables).search(**call) for call in calls]
    monkeypatch.setattr("graphrag.search.buffers._CACHED_BITMAPS", 3)
    monkeypatch.setattr("graphrag.search.hits.MOST_REMEMBERED", 5)
    index = Index(tables)
    assert [index.search(**call) for call in calls] == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda call: index.search(**call), calls)) == expected


def test_an_edit_to_a_profile_or_a_filter_counts_and_one_to_a_hit_does_not():
    index = Index.build(Document(n, "", "tides", metadata={"tags": [n]}) for n in "ab")
    profile, where = Profile(weights={"coverage": 1}), {"tags": ["a"]}
    [first] = index.search("tides", 5, profile, where=where)
    profile.weights["coverage"], where["tags"][0] = 2, "b"
    first.metadata["tags"].clear()
    [second] = index.search("tides", 5, profile, where=where)
    assert (second.id, second.score) == ("b", 2 * first.score)
    assert index.search("tides")[1].metadata == {"tags": ["a"]}


def test_a_huge_question_is_searched_by_its_rarest_terms():
    common = " ".join(f"x{n}x" for n in range(1500))
    index = Index.build([*(Document(n, "", common) for n in "abc"), Document("z", "", "zebra")])
    [terms] = index.analyser.read([f"{common} zebra"])[1]
    assert sum(term.idf > 0 for term in terms) == 1024
    assert len(index.search(f"{common} zebra")) == 4
