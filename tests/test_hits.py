"""What a hit carries, filters, and the arguments of a search."""

import datetime
import pickle
import random
import re
from functools import partial
from itertools import product

import pytest
from msgspec.structs import replace
from support import random_corpus, write

from graphrag import Document, Hit, Index, InputError, Profile, Relation
from graphrag.report.terminal import hit_lines

PADDING = "The committee met and adjourned without a decision. "
MANUAL = Document(
    "manual",
    "Manual",
    f"# Manual\n\n## Meetings\n\n{PADDING * 70}\n\n```\n# no heading\n```\n\n## Hangars\n\n"
    f"{PADDING * 50}The zeppelin needs a copper roof. {PADDING * 50}",
    metadata={"team": "estates"},
)


def ids(hits):
    return [hit.id for hit in hits]


@pytest.mark.parametrize("length", [2000, 9, 40, 300, 3000, 10**12])
def test_a_hit_has_the_passage_that_earned_its_score(length):
    index = Index.build([MANUAL])
    [hit] = index.search("zeppelins", length=length)
    assert hit.text == MANUAL.text[hit.start : hit.end]
    assert "zeppelin" in hit.text
    assert min(length, len(MANUAL.text)) / 2 < len(hit.text) <= length
    assert (hit.heading, hit.metadata) == ("Hangars", {"team": "estates"})
    assert length < 40 or hit.text.strip().endswith(".")
    passage = index.passage("zeppelins", "manual", length)
    assert (passage.text, passage.start, passage.heading) == (hit.text, hit.start, "Hangars")


@pytest.mark.parametrize("seed", range(8))
def test_offsets_hold_in_any_text(seed):
    draw = random.Random(seed)
    bits = [
        "word",
        "Ünï",
        "ﬁn",
        "서울은",
        "北京",
        "ﾊﾟﾝ",
        "🙂",
        "a\u00adb",
        "C++",
        "1.2",
        "x" * 900,
        "é",
    ]
    bits += [" ", " ", " ", ". ", "\n", "\r\n", "\n\n# H\n", "\n| a |\n|---|\n", "\t", "\x00", "。"]
    texts = ["".join(draw.choices(bits, k=draw.randrange(150))) for _ in range(12)]
    documents = {
        str(n): Document(str(n), "Title", f"{text} needle {draw.choice(texts)}")
        for n, text in enumerate(texts)
    }
    index = Index.build(documents.values())
    assert {d.id: d for d in index.documents()} == documents
    for length in 1, 20, 500, 2000, 2001:
        hits = index.search("needle", 20, length=length)
        assert len(hits) == len(documents)
        for hit in hits:
            assert hit.text == documents[hit.id].text[hit.start : hit.end]
            assert 0 < len(hit.text) <= length
            assert length < 20 or "needle" in hit.text
    for document in documents.values():
        spans = index.matches("needle", document.text)
        assert [document.text[start:end] for start, end in spans] == ["needle"]
    assert index.search_many(texts, length=50)


def test_a_tables_header_stays_with_its_rows():
    parts = ["".join(letters).title() for letters in product("bkm", "aio", "lnr", "aio", "xzq")]
    rows = "".join(f"| {part} | {100 + n} |\n" for n, part in enumerate(parts))
    index = Index.build(
        Document(column, "Sheet", f"# Sheet\n\n| Part | {column} |\n| --- | --- |\n{rows}")
        for column in ["Price", "Torque", "Weight"]
    )
    for column in "Price", "Torque", "Weight":
        first, second, _ = index.search(f"{column} of {parts[-1]}")
        assert (first.id, first.table_header) == (column, f"| Part | {column} |")
        assert first.score > second.score
        assert re.fullmatch(r"(\| \w+ \| \d+ \|\n)+", first.text)


def test_a_heading_finds_passages_far_below_it():
    index = Index.build(
        Document(name, "", f"## {name}\n\n{PADDING * 90}The limit is nine.")
        for name in ["Refunds", "Uploads"]
    )
    hit = index.search("refund limit")[0]
    assert (hit.id, hit.heading) == ("Refunds", "Refunds")
    assert "The limit is nine." in hit.text


def test_a_files_name_and_the_text_of_links_to_it_are_searchable():
    page = Document(
        "a", "Guide", "Some steps.", aliases=("key-rotation",), anchor_texts=("rekeying",)
    )
    index = Index.build([page, Document("b", "Primer", "Other steps.")])
    assert ids(index.search("rotation")) == ids(index.search("rekeying")) == ["a"]


def test_each_link_shows_its_sentence():
    film = Document("film", "Winter Harbour", "It is long. Ilse\nbrandt made it in 1960. It won.")
    index = Index.build([film, Document("person", "Ilse Brandt", "She grew up near Kiel.")])
    step = index.search("Who made Winter Harbour?")[1].evidence[1]
    assert (step.sentence, step.sentence_in) == ("Ilse\nbrandt made it in 1960.", "film")


@pytest.mark.parametrize("seed", range(4))
def test_a_filter_comes_before_ranking_and_hides_all_else(seed):
    documents, queries = random_corpus(seed, size=400)
    documents = [replace(d, metadata={"part": n % 8}) for n, d in enumerate(documents)]
    allowed = {d.id for d in documents if d.metadata["part"] in (1, 2)}
    index = Index.build(documents)
    for query in queries:
        hits = index.search(query.query, 5, where={"part": [1, 2]})
        assert len(hits) == 5
        steps = [step for hit in hits for step in hit.evidence]
        assert {step.id for step in steps} | {step.sentence_in for step in steps} <= {
            *allowed,
            None,
        }
    assert index.search(queries[0].query, where={"part": range(8)}) == index.search(
        queries[0].query
    )


def test_a_relation_that_an_excluded_document_states_makes_no_link():
    secret = Document("s", "Memo", "x", relations=(Relation("Front Door", "uses", "Lock Box"),))
    others = [Document("door", "Front Door", "Oak."), Document("lock", "Lock Box", "Tin.")]
    index = Index.build([secret, *others])
    assert "lock" in ids(index.search("Front Door"))
    assert ids(index.search("Front Door", where={"id": ["door", "lock"]})) == ["door"]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"year": 2024}, "ab"),
        ({"year": "2024"}, "ab"),
        ({"year": 2024.0, "draft": True}, "a"),
        ({"draft": "false"}, "b"),
        ({"draft": None}, "c"),
        ({"year": {2023, 2025}}, "c"),
        ({"tags": "x"}, "ab"),
        ({"tags": ["y", "z"]}, "a"),
        ({"version": "1.1"}, "b"),
        ({"day": datetime.date(2024, 5, 1)}, "c"),
        ({"year": []}, ""),
        ({}, "abc"),
    ],
)
def test_filters_match_values_however_a_file_typed_them(where, expected):
    rows = [
        {"id": "a", "year": "2024", "draft": "TRUE", "tags": ["x", "y"], "version": "1.10"},
        {"id": "b", "year": 2024, "draft": False, "tags": "x", "version": "1.1"},
        {"id": "c", "year": 2023, "day": "2024-05-01"},
    ]
    index = Index.build([row | {"text": f"report {row['id']}x"} for row in rows])
    assert "".join(sorted(ids(index.search("report", where=where)))) == expected


@pytest.mark.parametrize("seed", range(3))
def test_a_smaller_k_gives_a_prefix_down_to_thirty(seed):
    documents, queries = random_corpus(seed, size=600, questions=60)
    index, texts = Index.build(documents), [query.query for query in queries]
    deepest = index.search_many(texts, 30)
    assert {len(hits) for hits in deepest} == {30}
    for k in 1, 5, 10:
        assert index.search_many(texts, k) == [hits[:k] for hits in deepest]


def test_a_profile_may_be_a_path_and_an_index_may_be_pickled(sample, tmp_path):
    expected = sample.search("payment outage", 3, Profile(weights={"path": 3}))
    path = write(tmp_path / "p.json", {"weights": {"path": 3}})
    assert (
        sample.search("payment outage", 3, path) == expected != sample.search("payment outage", 3)
    )
    assert pickle.loads(pickle.dumps(sample)).search("payment outage", 3, str(path)) == expected
    assert len(set(expected)) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": None}, "a question is None"),
        ({"text": ["x"]}, "give a string"),
        ({"k": 2.5}, "top-k is 2.5"),
        ({"profile": {"weights": {}}}, "give a Profile"),
        ({"profile": "absent.json"}, "absent.json"),
        ({"length": 0}, "length is 0"),
        ({"where": "team=x"}, "give a dict"),
        ({"where": {"taem": "x"}}, 'no document has the field "taem"; use team'),
        ({"where": {"team": {"$ne": "x"}}}, "give a string, a number"),
    ],
)
def test_a_wrong_argument_gets_a_plain_message(arguments, message):
    with pytest.raises(InputError, match=message):
        Index.build([MANUAL]).search(**{"text": "x"} | arguments)


def test_text_that_utf8_cannot_hold_is_refused():
    with pytest.raises(InputError, match="half of a surrogate pair"):
        Index.build([Document("a", "", "cut off \ud83d")])


def test_other_retrievers_hits_get_passages():
    index = Index.build([MANUAL])
    bare = [Hit(id_, "", 1.0, 0, 0, 0, ()) for id_ in ["elsewhere", "manual"]]
    stranger, known = index.with_passages("copper", bare)
    assert stranger == bare[0]
    assert "copper" in known.text
    assert known.metadata == MANUAL.metadata
    assert index.passage("nothing matches", "manual").start == 0


def test_a_terminal_gets_marked_words_and_none_of_the_users_escapes():
    index = Index.build(
        [Document("a", "T", "Red \x1b[31m roofs\rleak.\n\n2. forged " + "word " * 40)]
    )
    [hit] = index.search("roof lekas")
    plain = hit_lines(1, hit, 40)
    marked = hit_lines(1, hit, 40, marker=partial(index.matches, "roof forge"))
    assert re.findall("\x1b\\[1m(.*?)\x1b\\[0m", "\n".join(marked)) == ["roofs", "forged"]
    assert [re.sub("\x1b\\[[01]m", "", line) for line in marked] == plain
    assert all(line.isprintable() for line in plain)
    assert all(line.startswith("   │ ") and len(line) <= 40 for line in plain[-7:])


@pytest.mark.parametrize(
    "unit", ["a|", "a.", "a-", "`", "```\n", "# h\n", "|- ", " ", "=", "\n ", "n'"]
)
def test_long_repetitive_text_is_indexed(unit):
    """Each would take minutes under a pattern that backtracks."""
    document = Document("a", "", f"| x |\n{unit * 100_000}x\nneedle")
    [hit] = Index.build([document]).search("needle")
    assert hit.end == len(document.text)


def test_a_field_is_found_however_each_document_spells_it():
    fields = {"a": {"Owning Team": "x"}, "b": {"owning_team": "x"}, "c": {"Owning Team": "y"}}
    index = Index.build([Document(id_, "", "refund", metadata=own) for id_, own in fields.items()])
    assert {hit.id for hit in index.search("refund", where={"owning-team": "x"})} == {"a", "b"}
