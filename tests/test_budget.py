"""`max_tokens`: the stretches of text that best answer, within a budget."""

import json
import random

import numpy as np
import pytest
from msgspec.structs import replace
from support import graphloop, random_corpus, write

from graphrag import Document, Index, InputError, Profile

FILLER = [f"Ledger entry {n} was reconciled by the clerks. " for n in range(400)]
NOTES = [Document(f"note{n}", "", f"Memo number {n}.") for n in range(20)]


def long_text(**sentences):
    """Filler, with each of these sentences before the entry that its key numbers."""
    placed = {int(key[1:]): sentence + " " for key, sentence in sentences.items()}
    return "".join(placed.get(n, "") + entry for n, entry in enumerate(FILLER))


@pytest.mark.parametrize("seed", range(4))
def test_hits_are_disjoint_stretches_of_their_documents_that_fit(seed):
    draw, (pool, queries) = random.Random(seed), random_corpus(seed, size=80, questions=20)
    documents = [
        replace(d, text="\n\n".join(f"## {o.title} 서울\n{o.text}" for o in draw.sample(pool, 40)))
        if n % 9 == 0
        else replace(d, metadata={"n": n % 2})
        for n, d in enumerate(pool)
    ]
    index, texts = Index.build(documents), [*(query.query for query in queries), "", "zzzz"]
    for k, tokens, where in [(1, 1, None), (3, 30, None), (10, 300, {"n": 1}), (50, 10**9, None)]:
        found = index.search_many(texts, k, where=where, max_tokens=tokens)
        assert found == [index.search(text, k, where=where, max_tokens=tokens) for text in texts]
        assert any(found)
        for hits in found:
            assert len(hits) <= k
            assert sum(len(hit.text) for hit in hits) <= 4 * tokens
            shown = [(hit.id, at) for hit in hits for at in range(hit.start, hit.end)]
            assert len(shown) == len(set(shown))
            assert [hit.score for hit in hits] == sorted((h.score for h in hits), reverse=True)
            for hit in hits:
                assert hit.text == index.document(hit.id).text[hit.start : hit.end] != ""
                assert hit.score == pytest.approx(hit.edge + hit.path + hit.coverage)
                assert hit.id in [step.id for step in hit.evidence]
                assert not where or hit.metadata == where


def test_one_long_file_gives_each_place_that_answers_in_whole_sentences():
    answers = {"n20": "The zeppelin was built in Kiel.", "n300": "The zeppelin burned in June."}
    hits = Index.build([Document("pdf", "", long_text(**answers))]).search(
        "zeppelin", max_tokens=80
    )
    held = [[answer for answer in answers.values() if answer in hit.text] for hit in hits]
    assert sorted(held) == [[answer] for answer in sorted(answers.values())]
    assert all(hit.text.startswith(("The", "Ledger")) and hit.text[-1] == "." for hit in hits)


def test_a_sentence_that_is_wrapped_over_lines_stays_whole_and_a_list_does_not():
    sentence = (
        "After many long years of work in the shed, the brothers at last sent\n"
        "Zeppelin number four over the lake, to the wonder of all who saw it,\n"
        "and landed it safely."
    )
    items = [
        f"- An item of a list that is long enough to fill a whole line: Part{n}" for n in "ABC"
    ]
    index = Index.build([Document("a", "", "\n".join([long_text(n9=f"\n{sentence}"), *items]))])
    assert [hit.text for hit in index.search("zeppelin", max_tokens=41)] == [sentence]
    assert [hit.text for hit in index.search("PartB", max_tokens=18)] == [items[1]]


def test_a_stretch_has_its_heading_and_its_tables_header():
    rows = "".join(f"| Plan {n} | {n} seats |\n" for n in range(300))
    text = f"# Intro\n{long_text()}\n\n## Prices\n| Name | Size |\n| --- | --- |\n{rows}"
    [hit] = Index.build([Document("a", "", text)]).search("plan 217", 1, max_tokens=20)
    assert "| Plan 217 | 217 seats |" in hit.text
    assert (hit.heading, hit.table_header) == ("Prices", "| Name | Size |")


def test_a_short_page_is_taken_whole_or_else_where_it_matches():
    page = Document("reset", "Passwords", "Open Settings. Tap Account. Choose Reset. Wait a day.")
    index = Index.build([*NOTES, page])
    assert index.search("reset password", max_tokens=100)[0].text == page.text
    assert [hit.text for hit in index.search("reset", max_tokens=4)] == ["Choose Reset."]


def test_a_multi_hop_answer_keeps_its_bridging_sentence():
    bridge, answer = "It was directed by Ilse Brandt.", "She was born in Kiel."
    film = long_text(n0="Winter Harbour is a film.", n30=bridge)
    documents = [
        Document("film", "Winter Harbour", film),
        Document("person", "Ilse Brandt", long_text(n25=answer)),
    ]
    index = Index.build([*NOTES, *documents])
    hits = index.search("Where was the maker of the film Winter Harbour born?", max_tokens=60)
    assert all(any(sentence in hit.text for hit in hits) for sentence in (bridge, answer))


def test_a_sentence_longer_than_the_budget_is_cut_around_its_match():
    index = Index.build([Document("a", "", "word " * 50 + "zeppelin " + "word " * 20)])
    [hit] = index.search("zeppelin", max_tokens=5)
    assert "zeppelin" in hit.text
    assert len(hit.text) <= 20


def test_an_encoder_finds_the_place_that_shares_no_word(monkeypatch):
    class Likes:
        def __init__(self, tables, word):
            self.row = [0.9 if word in text else 0.6 for text in tables.passage_texts()]

        def similarities(self, texts):
            return np.array([self.row] * len(texts), np.float32)

    monkeypatch.setattr("graphrag.search.index.DenseIndex", Likes)
    index = Index.build(
        [Document("a", "", long_text(n300="The airship burned.") + long_text() * 3)]
    )
    hits = index.search("zeppelin", profile=Profile(encoder="airship"), max_tokens=500)
    assert "airship" in hits[0].text


@pytest.mark.parametrize("options", [{"max_tokens": 0}, {"max_tokens": 9, "length": 99}])
def test_a_bad_budget_is_refused(sample, options):
    with pytest.raises(InputError, match="max_tokens"):
        sample.search("payment", **options)


def test_the_command_takes_a_budget(tmp_path):
    path = write(tmp_path / "d.json", [{"id": "a", "text": long_text(n99="Zeppelins fly.")}])
    said = graphloop("search", "zeppelin", "--dataset", path, "--max-tokens", 5, "--json")
    assert [hit["text"] for hit in json.loads(said)] == ["Zeppelins fly."]
