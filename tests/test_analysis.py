"""Languages, typos, symbols, copies and names: the text that users really have."""

from contextlib import suppress

import pytest
from Stemmer import Stemmer, algorithms
from support import ROOT, run

from graphrag import Document, Index, Profile, read_documents, read_queries
from graphrag.index.network import Network

FILLER = [
    Document(f"filler{n}", f"Note {n}", f"This is an ordinary remark about the {topic}.")
    for n, topic in enumerate(["weather", "bread", "trains", "music", "gardens", "paint"] * 3)
]
# A sentence, and another form of one of its words.
LANGUAGES = {
    "ar": ("يقرأ الطلاب الكتب في المكتبة كل يوم بعد انتهاء الدروس", "بالمكتبة"),
    "de": ("Die Kinder spielen am Nachmittag gern vor den alten Häusern der Stadt.", "Haus"),
    "el": ("Οι άνθρωποι περπατούν κάθε πρωί στους δρόμους της παλιάς πόλης.", "δρόμος"),  # noqa: RUF001
    "es": ("Los niños cantaban canciones en la plaza del pueblo durante las fiestas.", "cantar"),
    "fi": ("Lapset leikkivät iltapäivisin vanhoissa taloissa järven rannalla.", "talo"),
    "fr": ("Les enfants regardent les chevaux qui courent dans la prairie le matin.", "cheval"),
    "it": ("I bambini mangiavano sempre la frutta nel giardino della scuola.", "mangiare"),
    "ru": ("Студенты каждый вечер работают с новыми книгами в библиотеке.", "книга"),  # noqa: RUF001
    "sv": ("Barnen tittar gärna på bilarna som kör förbi skolan på morgonen.", "bil"),
    "tr": ("Öğrenciler her sabah okullarından çıkıp parkta birlikte oynuyorlar.", "okul"),  # noqa: RUF001
}


def build(*texts):
    return Index.build([*FILLER, *(Document(str(n), "", text) for n, text in enumerate(texts))])


def ids(index, question, k=10):
    return [hit.id for hit in index.search(question, k)]


def winner(index, question):
    first, *others = index.search(question, 2)
    assert all(first.score > other.score for other in others)
    return first.id


def case(name):
    folder = ROOT / "tests/cases" / name
    documents = read_documents(folder / "documents.jsonl")
    return Index.build(documents), read_queries(folder / "queries.jsonl")


@pytest.mark.parametrize("name", ["symbols", "soft-hyphens", "german", "arabic", "typos"])
def test_the_relevant_document_comes_first(name):
    index, queries = case(name)
    assert [winner(index, q.query) for q in queries] == [min(q.relevant) for q in queries]


def test_the_path_tells_namesakes_apart():
    index, queries = case("namesakes")
    for query in queries:
        first, *others = (h for h in index.search(query.query, 20) if h.id.startswith("person"))
        assert first.id in query.relevant
        assert all(first.score > other.score for other in others)


@pytest.mark.parametrize("count", [0, 300])
def test_copies_do_not_crowd_out_the_second_hop(count):
    index, [query] = case("copies")
    page = index.document("svc-copy00")
    more = [Document(f"v{n}", page.title, f"{page.text} Edition {n}.") for n in range(count)]
    assert "team" in ids(Index.build([*index.documents(), *more]), query.query, 5)


def test_the_copy_that_matches_best_leads():
    text = "Install the agent on each build machine, then restart it and check that it reports in."
    index = Index.build(
        Document(v, "Install", f"{text} Version {v}.") for v in ["1.2", "1.3", "2.1"]
    )
    assert index.tables.passages["copies"].tolist() == [0, 0, 0]
    assert [winner(index, f"install {v}") for v in ["1.2", "1.3", "2.1"]] == ["1.2", "1.3", "2.1"]


def test_a_page_with_no_text_does_not_lead_on_its_neighbours_merits():
    stub = Document("stub", "Refund Policy", "", links=("real",))
    real = Document("real", "Returns", "Under the Refund Policy, money is paid back in ten days.")
    assert (
        winner(Index.build([*FILLER, stub, real]), "Refund Policy: when is money paid?") == "real"
    )


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language_of_a_mixed_corpus_has_its_own_stemmer(language):
    documents = [Document(code, "", text) for code, (text, _) in LANGUAGES.items()]
    [hit] = Index.build([*FILLER, *documents]).search(LANGUAGES[language][1])
    assert (hit.id, hit.corrections) == (language, ())


def test_every_snowball_language_can_be_detected():
    from py3langid import rank

    stemmed = set()
    for code, _ in rank("a"):
        with suppress(KeyError):
            Stemmer(code)
            stemmed.add(code)
    undetected = {"porter", "dutch_porter", "yiddish"}
    assert len(stemmed) == len(set(algorithms()) - undetected)


def test_an_english_corpus_does_not_wait_for_the_detector():
    program = (
        "import sys, graphrag; graphrag.Index.build(graphrag.read_documents(sys.argv[1])); "
        "assert 'py3langid' not in sys.modules"
    )
    run("python", "-c", program, str(ROOT / "data/sample_documents.json"))


def test_an_english_stop_word_is_a_word_in_another_language():
    index = Index.build(
        [
            Document(
                "or", "", "Le prix de l'or augmente chaque année dans tous les pays du monde."
            ),
            Document(
                "fer", "", "Le prix du fer augmente chaque année dans tous les pays du monde."
            ),
        ]
    )
    assert winner(index, "prix de l'or") == "or"


def test_tones_count_and_may_be_left_out():
    index = build(
        "Cửa hàng này bán nhiều loại trái cây tươi mỗi ngày.",
        "Cửa hàng này có cái bàn bằng gỗ cho khách ngồi.",
    )
    assert (winner(index, "cửa hàng bán"), winner(index, "cửa hàng bàn")) == ("0", "1")
    assert sorted(ids(index, "ban")) == ["0", "1"]
    assert winner(index, "cua hang trai cay") == "0"


def test_a_hit_says_which_word_stood_in_and_a_mistyped_name_still_starts_a_path():
    film = Document("film", "Winter Harbour", "It is a film by Ilse Brandt.")
    index = Index.build(
        [*FILLER, film, Document("person", "Ilse Brandt", "She grew up near Kiel.")]
    )
    first, second = index.search("Whcih person made Winter Habrour?", 2)
    assert (first.id, first.corrections) == ("film", (("Habrour", "harbour"),))
    assert (second.id, second.corrections, second.evidence[0].via) == (
        "person",
        (),
        "Winter Harbour",
    )


def test_an_unknown_compound_reaches_its_parts():
    index = build("Der Antrag auf Urlaub geht immer an die Leitung der Abteilung.")
    [hit] = index.search("Urlaubsantrag")
    assert [typed for typed, _ in hit.corrections] == ["Urlaubsantrag"] * 2


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("48213", "48214"),
        ("ENOENT", "ENOEND"),
        ("getUsers", "setUsert"),
        ("sha256sum", "sah255sun"),
    ],
)
def test_an_identifier_or_number_is_never_corrected(written, asked):
    assert ids(build(f"See {written} here."), asked) == []


@pytest.mark.parametrize(
    "rivals",
    [
        ["10.0.1.2", "10.0.2.1", "10.1.0.2"],
        ["1.10", "11.0", "1.1.0", "10.1"],
        ["ann@north.example", "north@ann.example"],
        ["A+", "A#", "A++"],
        ["--force", "$force", "@force"],
        ["12-345", "123-45"],
        ["vitamin A", "vitamin D"],
        ["The Who", "The The"],
    ],
)
def test_symbols_numbers_and_stop_words_are_searchable_as_typed(rivals):
    index = build(*(f"We spoke of {rival} at length." for rival in rivals))
    for question in "{}", "tell me about {}?":
        assert [int(winner(index, question.format(r))) for r in rivals] == list(range(len(rivals)))


def test_a_title_of_stop_words_is_found():
    pages = [Document(t, t, "This is a work of fiction.") for t in ["It", "To Be or Not to Be"]]
    index = Index.build([*FILLER, *pages])
    assert winner(index, "it") == winner(index, "Who wrote It?") == "It"
    assert winner(index, "to be or not to be") == "To Be or Not to Be"


@pytest.mark.parametrize("invisible", "\u00ad\u200b\u200c\u200d\u2060\ufeff\u200e")
def test_an_invisible_character_splits_no_word(invisible):
    for written, asked in [
        (f"pro{invisible}curement", "procurement"),
        ("procurement", f"procure{invisible}ment"),
    ]:
        [hit] = build(f"On {written}.").search(asked)
        assert hit.corrections == ()


def test_template_headings_versions_and_contractions_are_no_entities():
    text = "## Impact\n\nDon't use v3 of Kafka.\n\n## Root Cause\n\nNote the root cause. Ask Don."
    pages = [Document(f"{n}", "", f"{text[: -9 if n else None]} Item {n}.") for n in range(20)]
    pages.append(Document("odd", "", "See under Impact for more, and a Note below."))
    hubs = Network(Index.build(pages).tables).hubs(20)
    assert [name for name, documents in hubs.items() if documents > 2] == ["Kafka"]


def test_phrases_are_terms_side_by_side():
    words = [f"w{chr(97 + n)}{chr(97 + m)}x" for n in range(20) for m in range(20)]
    index = Index.build(
        [Document("near", "", "alpha omega")]
        + [Document(w, "", f"alpha {w} {w}y {w}z {w}q {w}k omega. Alpha. Omega.") for w in words]
    )
    scores = [
        {
            hit.id: hit.score
            for hit in index.search("alpha omega", 500, Profile(signals={"phrases": n}))
        }
        for n in (0, 1)
    ]
    assert [id_ for id_ in scores[0] if scores[0][id_] != scores[1][id_]] == ["near"]


PAGES = {
    "audit": "Every change is appended to the audit log and kept for a year.",
    "books": "An outside audit of the books is held each spring.",
    "logs": "Stack each log by the stove.",
    "rollback": "Run a rollback to return to the last release.",
    "dough": "Roll the dough thin, then fold it.",
    "door": "Deliveries use the back door.",
    "wifi": "Join the guest Wi-Fi with the code on your badge.",
    "setup": "The setup takes an hour.",
    "table": "Set the table.",
    "login": "Your login is your address.",
    "sign": "You sign in with a key.",
}


@pytest.mark.parametrize(
    ("question", "page"),
    [
        ("auditlog", "audit"),
        ("where are auditlogs", "audit"),
        ("roll back", "rollback"),
        ("roll the dough", "dough"),
        ("backdoor", "door"),
        ("wifi", "wifi"),
        ("wi fi", "wifi"),
        ("set up", "setup"),
        ("log in", "login"),
        ("signin", "sign"),
    ],
)
def test_words_match_whether_they_are_joined_or_apart(question, page):
    index = Index.build([*FILLER, *(Document(id_, "", text) for id_, text in PAGES.items())])
    assert winner(index, question) == page


@pytest.mark.parametrize(
    ("question", "page"),
    [
        ("for loop", "for"),
        ("How does a while loop work?", "while"),
        ("What is the with statement?", "with"),
        ("What does with do?", "with"),
        ("python if", "if"),
        ("what does `in` mean?", "in"),
        ("a loop with a counter", "for"),
    ],
)
def test_a_keyword_counts_where_it_is_the_subject(question, page):
    pages = [
        Document("for", "For loops", "A loop in Python takes each item, or a counter, in turn."),
        Document("while", "While loops", "A loop in Python runs for as long as a test holds."),
        Document("with", "The with statement", "This Python statement closes a file for you."),
        Document("if", "The if statement", "This Python statement picks a branch."),
        Document("in", "Membership", "In Python, `in` tells whether a list has an item."),
    ]
    assert winner(Index.build([*FILLER, *pages]), question) == page
