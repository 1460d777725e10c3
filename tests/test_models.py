"""Sentence encoders."""

import pytest
from support import random_corpus, run_profiles

from graphrag import Document, Index, InputError, Profile
from graphrag.index.encoder import Encoder

ENCODER = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def encoder():
    pytest.importorskip("onnxruntime")
    try:
        Encoder(ENCODER)
    except InputError as error:
        pytest.skip(str(error))
    return Profile(name="dense", encoder=ENCODER)


def test_an_encoder_finds_a_paraphrase_and_embeds_each_text_once(encoder, monkeypatch):
    texts = ["The physician prescribed medication.", "Stocks fell sharply.", "A recipe for bread."]
    documents = [Document(f"d{n}", "", text) for n, text in enumerate(texts)]
    index = Index.build(documents)
    assert index.search("doctor gave pills") == []
    assert index.search("doctor gave pills", 1, encoder)[0].id == "d0"

    embedded, embed = [], Encoder.embed
    monkeypatch.setattr(
        Encoder, "embed", lambda self, text: embedded.append(text.strip()) or embed(self, text)
    )
    Index.build([*documents[:2], Document("d2", "", "A recipe for soup.")]).search(
        "dinner", 1, encoder
    )
    assert embedded == ["A recipe for soup.", "dinner"]


def test_profiles_with_and_without_an_encoder_share_a_sweep(encoder):
    documents, queries = random_corpus(0, size=20, questions=5)
    index = Index.build(documents)
    sweep = run_profiles(index, queries, [Profile(), encoder], 3)
    for profile, run in zip([Profile(), encoder], sweep.runs, strict=True):
        alone = [[hit.score for hit in index.search(q.query, 3, profile)] for q in queries]
        assert run.scores.tolist() == alone


def test_an_encoder_that_cannot_load_says_why(sample, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"needs model\.onnx|dense extra"):
        sample.search("x", 1, Profile(encoder=str(tmp_path)))
    monkeypatch.setattr("graphrag.index.encoder.find_spec", lambda name: None)
    with pytest.raises(InputError, match="dense extra"):
        sample.search("x", 1, Profile(encoder="any"))
