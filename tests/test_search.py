"""What the retriever finds, through the Python API."""

import random
import unicodedata

import pytest
from support import ROOT, random_corpus, run

from graphrag import Document, Index, InputError, Profile, Relation, read_queries

FILLER = [
    Document(f"filler{n}", f"Note {n}", f"An ordinary remark about {topic}.")
    for n, topic in enumerate(["weather", "bread", "trains", "music", "gardens", "paint"] * 4)
]


def build(*rows):
    return Index.build(
        [*FILLER, *(row if isinstance(row, Document) else Document(*row) for row in rows)]
    )


def ids(index, question, k=5, **profile):
    return [hit.id for hit in index.search(question, k, Profile(**profile))]


def hit(index, question, id_, **profile):
    return next(h for h in index.search(question, 30, Profile(**profile)) if h.id == id_)


def test_a_second_hop_needs_no_word_of_the_question():
    index = build(
        ("film", "Winter Harbour", "Winter Harbour is a film directed by Ilse Brandt."),
        ("person", "Ilse Brandt", "She grew up near Kiel."),
        ("decoy", "Casting", "A director is born to direct, people say."),
    )
    found = index.search("Where was the director of Winter Harbour born?", 2)
    assert [h.id for h in found] == ["film", "person"]
    assert [(s.id, s.via, s.relation) for s in found[1].evidence] == [
        ("film", "Winter Harbour", "mentions"),
        ("person", "Ilse Brandt", "mentions"),
    ]


def test_a_path_can_hold_four_documents():
    index = build(
        ("a", "Amber Mill", "Amber Mill was built by Bruno Falk."),
        ("b", "Bruno Falk", "Bruno Falk studied at Corvin College."),
        ("c", "Corvin College", "Corvin College stands in Dornfeld Town."),
        ("d", "Dornfeld Town", "Its mayor is elected yearly."),
    )
    question = "Who is mayor of the place where the builder of Amber Mill studied?"
    assert set(ids(index, question, 4)) == set("abcd")
    assert max(len(h.evidence) for h in index.search(question)) == 4


@pytest.mark.parametrize(
    ("title", "written"),
    [
        ("Payment Service", "payment-service"),
        ("Payment Service", "PaymentService"),
        ("payment-service", "PAYMENT_SERVICE"),
        ("José Núñez", "Jose Nunez"),
        ("Łódź Fabryczna", "LODZ FABRYCZNA"),
        ("Mercury (planet)", "Mercury"),
        ("Domain Name System (DNS)", "DNS"),
        ("서울특별시", "서울특별시에서는"),
        ("경기도", "경기도는"),
        ("清华大学", "他毕业于清华大学计算机系"),
        ("東京タワー", "彼は東京タワーに行った"),
    ],
)
def test_a_name_links_however_it_is_written(title, written):
    index = build(
        ("from", "Quarterly Review", f"This concerns {written} today."),
        ("to", title, "Details follow."),
    )
    assert [step.id for step in hit(index, "Quarterly Review", "to").evidence] == ["from", "to"]


@pytest.mark.parametrize(
    ("title", "written"),
    [
        ("Annaba", "Ann Aba"),
        ("Java", "Javanese"),
        ("Ada Berg", "Berg Ada"),
        ("WHO", "those who"),
        ("서울", "서울대학교는"),
    ],
)
def test_unrelated_names_stay_apart(title, written):
    index = build(
        ("from", "Quarterly Review", f"This concerns {written} today."),
        ("to", title, "Details follow."),
    )
    assert "to" not in ids(index, "Quarterly Review")


def test_korean_matches_across_particles_normal_forms_and_scripts():
    index = build(
        ("seoul", "", unicodedata.normalize("NFD", "서울은 대한민국의 수도이다.")),
        ("busan", "", "부산에는 큰 항구가 있다."),
        ("mixed", "", "Kafka를 재시작하면 물이 빠진다."),
    )
    assert ids(index, "서울") == ids(index, unicodedata.normalize("NFD", "서울의")) == ["seoul"]
    assert ids(index, "kafka") == ids(index, "재시작") == ids(index, "물은") == ["mixed"]


def test_chinese_and_japanese_need_no_spaces():
    index = build(("zh", "", "北京是中国的首都。"), ("ja", "", "富士山は日本で一番高い山です。"))
    assert ids(index, "中国的首都是哪里", 1) == ["zh"]
    assert ids(index, "日本で一番高い山は", 1) == ["ja"]


def test_a_passage_deep_in_a_long_document_is_found_and_reported_once():
    padding = "The committee met and adjourned without a decision. " * 3000
    index = build(
        ("book", "Minutes", f"{padding}The zeppelin hangar needs a copper roof. {padding}"),
        (
            "scattered",
            "Ledger",
            f"A zeppelin. {padding}A hangar. {padding}Copper. {padding}A roof.",
        ),
        ("short", "Roofs", "A roof keeps the rain out."),
    )
    assert ids(index, "copper roof of the zeppelin hangar", 1) == ["book"]
    assert sorted(ids(index, "committee adjourned", 10)) == ["book", "scattered"]


def test_an_entity_in_every_document_does_not_dominate():
    documents, queries = random_corpus(1, size=700)
    hub = Document("hub", "Acme Corporation", "Acme Corporation is the company.")
    index = Index.build(
        [hub, *(Document(d.id, d.title, f"{d.text} By Acme Corporation.") for d in documents)]
    )
    for query in queries:
        assert ids(index, f"{query.query}, Acme Corporation") == ids(index, query.query)
        assert "hub" not in ids(index, query.query)
    assert ids(index, "Acme Corporation", 1) == ["hub"]


def test_relation_weights_choose_between_typed_links():
    relations = (
        Relation("Front Door", "DEPENDS_ON", "Lock Box"),
        Relation("Front Door", "owned_by", "Night Crew"),
    )
    index = build(
        Document("door", "Front Door", relations=relations),
        ("lock", "Lock Box"),
        ("crew", "Night Crew"),
    )
    assert ids(index, "Front Door", 2, relation_weights={"depends on": 2}) == ["door", "lock"]
    assert ids(index, "Front Door", 2, relation_weights={"owned_by": 2}) == ["door", "crew"]


def test_a_relation_stated_elsewhere_links_its_two_ends():
    stated = Document("map", "Overview", relations=(Relation("Front Door", "uses", "Lock Box"),))
    index = build(stated, ("door", "Front Door"), ("lock", "Lock Box"))
    steps = hit(index, "Front Door", "lock", relation_weights={"uses": 2}).evidence
    assert steps[-1].relation == "uses"


def test_empty_things_and_large_k():
    index = Index.build([Document("empty"), Document("one", "", "a lone sentence")])
    assert ids(index, "sentence", 10**9) == ["one"]
    assert index.search_many(["", "the", "???", "absent"]) == [[], [], [], []]
    assert index.search_many([]) == []
    assert Index.build([]).search("anything") == Index.build([Document("x")]).search("x") == []


def test_ties_break_by_id_descending():
    index = Index.build([Document(id_, "", "same words") for id_ in ["b", "10", "a", "9"]])
    assert ids(index, "words") == ["b", "a", "9", "10"]


def test_bad_arguments_are_named(sample):
    with pytest.raises(InputError, match='"a"'):
        Index.build([Document("a"), Document("a")])
    with pytest.raises(InputError, match="top-k is 0"):
        sample.search("x", 0)
    with pytest.raises(InputError, match='"rarre"; use rare'):
        sample.search("x", 1, Profile(signals={"rarre": 2}))


@pytest.mark.parametrize("weight", [float("nan"), float("inf"), -1, 1e39, "2", None])
@pytest.mark.parametrize(
    ("field", "key"), [("weights", "path"), ("signals", "rare"), ("relation_weights", "uses")]
)
def test_a_weight_that_is_no_multiplier_is_refused(sample, field, key, weight):
    with pytest.raises(InputError, match=f'"{field}" gives "{key}" the weight'):
        sample.search("payment", 1, Profile(**{field: {key: weight}}))


def test_checking_a_profile_needs_no_array_library():
    program = "import sys, graphrag.search.signals; print(*sys.modules)"
    assert not {"numpy", "numba", "polars"} & set(run("python", "-c", program).stdout.split())


def test_the_operational_questions_are_answered(sample):
    queries = read_queries(ROOT / "data/operational_queries.json")
    found = sample.search_many([query.query for query in queries], 5)
    recall = [
        len(q.relevant.keys() & {h.id for h in hits}) / len(q.relevant)
        for q, hits in zip(queries, found, strict=True)
    ]
    assert len(queries) >= 40
    assert sum(recall) / len(recall) > 0.9


@pytest.mark.parametrize("seed", range(5))
def test_results_depend_on_nothing_but_the_question_and_the_corpus(seed, monkeypatch):
    documents, queries = random_corpus(seed, questions=300)
    texts = [query.query for query in queries]
    index = Index.build(documents)
    expected = index.search_many(texts)
    assert [index.search(text) for text in texts[::30]] == expected[::30]
    assert [hits[:3] for hits in expected] == index.search_many(texts, 3)

    random.Random(seed).shuffle(documents)
    monkeypatch.setenv("GRAPHLOOP_WORKERS", str(1 + 2 * seed))
    monkeypatch.setattr("graphrag.index.batches._BATCH_CHARACTERS", 1000)
    assert Index.build(documents).search_many(texts) == expected


@pytest.mark.parametrize("seed", range(5))
def test_a_score_is_the_sum_of_its_parts_and_rescaling_moves_nothing(seed):
    documents, queries = random_corpus(seed)
    index = Index.build(documents)
    for query in queries:
        hits = index.search(query.query)
        for found in hits:
            assert found.score == pytest.approx(found.edge + found.path + found.coverage, abs=1e-5)
            assert found.id in [step.id for step in found.evidence]
        assert ids(index, query.query, 10, weights={"edge": 4, "path": 4, "coverage": 4}) == [
            h.id for h in hits
        ]


def test_a_profile_that_names_retired_signals_loads_with_one_note(sample, tmp_path, caplog):
    path = tmp_path / "tuned.json"
    path.write_text('{"signals": {"lead": 2, "phrases": 3, "own_words": 0}}')
    expected = sample.search("payment outage", 5, Profile(signals={"phrases": 3}))
    assert sample.search("payment outage", 5, path) == expected
    assert sample.search("payment outage", 5, path) == expected
    [note] = caplog.messages
    assert "tuned.json" in note
    assert "lead, own_words" in note
