"""Proposing clusters and tags for bare questions."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from graphrag import Document, Index, Query, read_queries
from graphrag.io.queries import write_queries
from graphrag.labelling.clustering import name_topics
from graphrag.labelling.grouping import group, tags_by_wording
from graphrag.model import Quote

TOPICS = {
    "billing": "invoice refund payment receipt coupon subscription discount currency",
    "garden": "tomato compost seedling pruning mulch greenhouse orchid fertiliser",
    "network": "router firewall packet subnet gateway latency ethernet bandwidth",
}
SECRET = "confidential"


@pytest.fixture(scope="module")
def index():
    rng = random.Random(0)
    pages = [
        Document(f"{topic}{n}", "", " ".join([*rng.choices(words.split(), k=12), SECRET + topic]))
        for topic, words in TOPICS.items()
        for n in range(15)
    ]
    people = [
        Document(name, name, f"{name} wrote notes.") for name in ["Ada Lovelace", "Alan Turing"]
    ]
    return Index.build(pages + people)


def questions(sizes, seed=0):
    """Different questions, each labelled with its topic and a number."""
    rng, made = random.Random(seed), {}
    for (topic, words), size in zip(TOPICS.items(), sizes, strict=False):
        wanted = len(made) + size
        while len(made) < wanted:
            text = "How do I use the {} with a {} {}?".format(*rng.sample(words.split(), 3))
            made.setdefault(text, Query(f"{topic} {len(made)}", text))
    return list(made.values())


def topic_of(query):
    return query.label.split()[0]


@pytest.mark.parametrize("sizes", [(20, 20, 20), (60, 25, 12), (40, 15), (9, 9), (300, 300, 300)])
def test_clusters_are_the_topics_and_are_named_by_the_questions_words(sizes, index):
    pairs = {(topic_of(query), query.cluster) for query in group(questions(sizes), index)}
    assert len(pairs) == len({cluster for _, cluster in pairs}) == len(sizes)
    for topic, cluster in pairs:
        assert set(cluster.split("-")) <= set(TOPICS[topic].split())


def test_questions_outside_the_sample_join_their_topics(index, monkeypatch):
    monkeypatch.setattr("graphrag.labelling.clustering.SAMPLE_SIZE", 60)
    monkeypatch.setattr("graphrag.labelling.clustering._BLOCK", 70)
    pairs = {(topic_of(query), query.cluster) for query in group(questions((100, 100, 50)), index)}
    assert len(pairs) == len({cluster for _, cluster in pairs} - {None}) == 3


@pytest.mark.parametrize("seed", range(8))
def test_no_group_is_too_small_and_order_changes_nothing(seed, index):
    rng = random.Random(seed)
    queries = questions([rng.randint(30, 50), rng.randint(6, 20), rng.randint(1, 11)], seed)
    grouped = group(queries, index)
    assert [query.label for query in grouped] == [query.label for query in queries]
    assert min(Counter(query.cluster for query in grouped).values()) >= 12
    order = rng.sample(range(len(queries)), len(queries))
    assert group([queries[at] for at in order], index) == [grouped[at] for at in order]
    assert group(grouped, index) == grouped


@pytest.mark.parametrize("sizes", [(), (1,), (4, 4, 4), (7, 8)])
def test_too_few_questions_get_no_cluster(sizes, index):
    assert group(questions(sizes), index) == questions(sizes)


def test_repeats_stay_together_and_count_once(index):
    few = [replace(q, label=f"{q.label} {n}") for q in questions((3, 3)) for n in range(20)]
    assert {query.cluster for query in group(few, index)} == {None}
    queries = questions((20, 20))
    grouped = group([*queries, replace(queries[0], label="again")], index)
    assert grouped[-1].cluster == grouped[0].cluster is not None


def test_what_the_user_wrote_stays(index):
    queries = questions((20, 20, 20))
    answers = {"relevant": {"a": 2, "b": 1}, "alternatives": (("a", "b"),)}
    queries[0] = replace(queries[0], cluster="Mine", tags=("vip", "Full-Question"), **answers)
    queries.append(Query("q61", "refund", numbered=True))
    grouped = group(queries, index)
    assert grouped[0] == queries[0]
    assert grouped[1].tags == ("full-question",)
    assert Counter(query.cluster for query in grouped)["Mine"] == 1
    assert (grouped[-1].label, grouped[-1].numbered) == ("q61", False)


def test_new_questions_join_the_users_cluster_for_their_topic(index):
    queries = questions((20, 20, 20))
    queries[:17] = [replace(query, cluster="Money") for query in queries[:17]]
    clusters = [query.cluster for query in group(queries, index)]
    assert clusters[:20] == ["Money"] * 20
    assert sorted(Counter(clusters).values()) == [20, 20, 20]


def test_tags_are_given_where_enough_questions_have_the_form(index):
    words = " ".join(TOPICS.values()).split()
    extra = [Query(f"keywords {word}", f"{word} setup") for word in words]
    extra += [Query(f"names {w}", f"Did Ada Lovelace show Alan Turing the {w}?") for w in words]
    extra += [Query("error", "refund raises KeyError"), Query("nothing", "zzxqj wvvkq")]
    grouped = group(questions((15, 15)) + extra, index)
    assert {(topic_of(query), query.tags) for query in grouped} == {
        ("billing", ("full-question",)),
        ("garden", ("full-question",)),
        ("keywords", ("keywords",)),
        ("names", ("full-question", "two-entities")),
        ("error", ()),
        ("nothing", ("keywords", "matches-nothing")),
    }
    assert grouped[-1].cluster is None


@pytest.mark.parametrize("documents", [[], [Document("d", "", "unrelated")]])
def test_a_corpus_that_answers_nothing_gives_only_that_tag(documents):
    grouped = group(questions((20, 20)), Index.build(documents))
    assert {(query.cluster, query.tags) for query in grouped} == {(None, ("matches-nothing",))}


@pytest.mark.parametrize(
    ("tags", "texts"),
    [
        (["keywords"], ["reset password", "vpn?", "iPhone battery", "COVID-19 leave", "重置密码"]),
        (["keywords"], ["comment syntax", "U.S. tax forms", "error handling", "and/or clause"]),
        (["full-question"], ["how to reset it", "Is it free? Thanks.", "wie geht das"]),
        (["full-question"], ["如何重置密码\uff1f", "أين يقع المكتب؟"]),
        (["identifier-or-error"], ["max_retries", "getUser", "os.path", "INC-2041", "--force"]),
        (["identifier-or-error"], ["ECONNRESET", "HTTP 503", "KeyError: 'a'", "error: no space"]),
        (["full-question", "identifier-or-error"], ["Why does close() hang?"]),
        ([], ["Aspirin thins blood.", "a long note about the things that we talked about"]),
    ],
)
def test_tags_by_wording(tags, texts):
    assert {text: tags_by_wording(text) for text in texts} == dict.fromkeys(texts, tags)


@pytest.mark.parametrize(
    ("topics", "taken", "names"),
    [
        ([["the refund", "refunds of a refund"], ["the VPN"]], [], ["refund", "vpn"]),
        ([["Wie ist die Rechnung?"], ["Wo ist der Drucker?"]], [], ["rechnung", "drucker"]),
        ([["退款", "退款"], ["パスワードは"]], [], ["退款", "パスワード"]),
        ([["=vpn()"], ["<vpn>"], ["?"]], ["VPN"], ["vpn-2", "vpn-3", "topic"]),
    ],
)
def test_names_are_plain_words_and_differ(topics, taken, names):
    assert name_topics(topics, [text for topic in topics for text in topic], taken) == names


def test_the_same_words_from_two_tenants_are_two_questions(index, tmp_path):
    asked = {"history": ("Hello",), "count": 3, "evidence": (Quote("a quote"),)}
    queries = [
        replace(query, label=f"{query.label} {tenant}", where={"tenant": tenant}, **asked)
        for query in questions((6, 6))
        for tenant in "ab"
    ]
    grouped = group(queries, index)
    assert [replace(query, cluster=None) for query in grouped] == queries
    assert list(Counter(query.cluster for query in grouped).values()) == [12, 12]
    write_queries(tmp_path / "grouped.csv", grouped)
    assert read_queries(tmp_path / "grouped.csv") == grouped

    queries[0] = replace(queries[0], cluster="Only mine")
    assert group(queries, index)[1].cluster != "Only mine"


def test_a_follow_up_has_the_topic_of_its_conversation(index):
    queries = questions((20, 20))
    follow_ups = [Query(f"f{n}", "And then?", history=(queries[n].query,)) for n in (0, -1)]
    grouped = group(queries + follow_ups, index)
    assert grouped[0].cluster == grouped[-2].cluster != grouped[-1].cluster == grouped[-3].cluster


@pytest.mark.filterwarnings("error")
def test_questions_that_differ_only_in_their_filter_are_one_topic(index):
    queries = [Query(f"q{n}", "refund", where={"tenant": n}) for n in range(40)]
    assert {query.cluster for query in group(queries, index)} == {None}
