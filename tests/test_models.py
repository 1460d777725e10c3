"""Real encoders and a reranker, against sentence-transformers itself. They need the dense extra."""

import json
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
from support import random_corpus, run_profiles

from graphrag import Document, Index, InputError, Profile
from graphrag.search import encoder as encoder_module
from graphrag.search.encoder import DenseIndex, Encoder
from graphrag.search.models import model_fingerprint
from graphrag.search.reranker import Reranker

pytestmark = pytest.mark.models

MINI = "sentence-transformers/all-MiniLM-L6-v2"
E5 = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CROSS = "cross-encoder/ms-marco-MiniLM-L6-v2"

TEXTS = ["The physician prescribed medication.", "Stocks fell sharply.", "A recipe for bread."]
ODD_TEXTS = ["", " ", "photo.png", "서울 🙂", "[SEP] <s>"]
FILLER = " ".join(f"Ledger entry {n} was reconciled by the accountants." for n in range(70))


def reference(name):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(name))


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def index_of(texts):
    return Index.build([Document(f"d{n}", "", text) for n, text in enumerate(texts)])


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHLOOP_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("GRAPHLOOP_PRECISION", raising=False)


@pytest.fixture
def folder(tmp_path):
    reference(MINI).save(str(tmp_path / "model"), create_model_card=False)
    return tmp_path / "model"


def assert_embeds_like(name, model, question_prompt="", passage_prompt=""):
    encoder, texts = Encoder(str(name)), TEXTS + ODD_TEXTS
    for ours, prompt in [
        (encoder.embed_questions(texts), question_prompt),
        (np.concatenate(encoder.embed_passages(texts)), passage_prompt),
    ]:
        expected = model.encode([prompt + text for text in texts], normalize_embeddings=True)
        np.testing.assert_allclose(ours, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "prompts"), [(MINI, ()), (E5, ("query: ", "passage: ")), (MULTILINGUAL, ())]
)
def test_vectors_equal_the_librarys(name, prompts):
    assert_embeds_like(name, reference(name), *prompts)


@pytest.mark.parametrize(
    ("name", "question"),
    [(MINI, "doctor gave pills"), (E5, "doctor gave pills"), (MULTILINGUAL, "врач дал таблетки")],
)
def test_a_search_finds_a_paraphrase(name, question):
    assert index_of(TEXTS).search(question, 1, Profile(encoder=name))[0].id == "d0"


@pytest.mark.parametrize("name", [MINI, E5, MULTILINGUAL])
def test_every_model_scores_unrelated_text_near_zero_and_a_paraphrase_well_above(name):
    [[paraphrase, *unrelated]] = DenseIndex(index_of(TEXTS).tables, name).similarities(
        ["doctor gave pills"]
    )
    assert paraphrase > 0.4
    assert unrelated == pytest.approx([0, 0], abs=0.2)


def test_a_folders_own_pooling_and_prompts_are_used(folder):
    edit_json(folder / "1_Pooling/config.json", pooling_mode="cls")
    prompts = {"query": "Ask: ", "passage": "Tell: "}
    edit_json(folder / "config_sentence_transformers.json", prompts=prompts)
    model = reference(folder)
    assert not np.allclose(model.encode(TEXTS), reference(MINI).encode(TEXTS), atol=1e-2)
    assert_embeds_like(folder, model, *prompts.values())


def test_a_default_prompt_for_questions_is_not_put_before_passages(folder):
    settings = {"prompts": {"query": "Ask: ", "document": ""}, "default_prompt_name": "query"}
    edit_json(folder / "config_sentence_transformers.json", **settings)
    model, encoder = reference(folder), Encoder(str(folder))
    passages = np.concatenate(encoder.embed_passages(TEXTS))
    np.testing.assert_allclose(passages, model.encode_document(TEXTS), atol=1e-5)
    np.testing.assert_allclose(encoder.embed_questions(TEXTS), model.encode_query(TEXTS), atol=1e-5)
    assert not np.allclose(passages, model.encode_query(TEXTS), atol=1e-2)


def test_windows_follow_a_shorter_document_length(folder):
    edit_json(folder / "sentence_bert_config.json", document_length=32)
    text = f"{FILLER[:600]} {TEXTS[0]}"
    dense = DenseIndex(index_of([text, FILLER[:600]]).tables, str(folder))
    [[found, missed]] = dense.similarities(["doctor gave pills"])
    assert found > missed + 0.1


def test_a_dot_product_model_ranks_as_the_library_does(tmp_path):
    from sentence_transformers import SentenceTransformer

    modules = list(reference(MINI))[:2]  # without the one that normalises
    model = SentenceTransformer(modules=modules, similarity_fn_name="dot")
    model.save(str(tmp_path / "dot"), create_model_card=False)
    texts, question = (
        [*TEXTS, "Pills.", FILLER[:300], "A doctor and his pills, at length."],
        "pills",
    )
    [ours] = DenseIndex(index_of(texts).tables, str(tmp_path / "dot")).similarities([question])
    [theirs] = model.similarity(model.encode_query([question]), model.encode_document(texts))
    assert np.corrcoef(ours, theirs)[0, 1] > 0.99999


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "SparseEncoder"}, "is a sparse model"),
        ({"model_type": "MultiVectorEncoder"}, "is a multi-vector model"),
        ({"model_type": "ColBERT"}, "is a multi-vector model"),
        ({"similarity_fn_name": "manhattan"}, "by manhattan distance"),
    ],
)
def test_a_model_that_gives_no_one_comparable_vector_is_refused(folder, settings, message):
    edit_json(folder / "config_sentence_transformers.json", **settings)
    with pytest.raises(InputError, match=message):
        Encoder(str(folder)).embed_questions(["a"])


def test_a_bare_masked_language_model_is_refused(folder):
    (folder / "modules.json").unlink()
    edit_json(folder / "config.json", architectures=["BertForMaskedLM"])
    with pytest.raises(InputError, match="masked language model"):
        Encoder(str(folder)).embed_questions(["a"])


def test_a_copy_of_e5_under_another_name_keeps_its_prefixes(tmp_path):
    model = reference(E5)
    model.save(str(tmp_path / "copy"))
    assert_embeds_like(tmp_path / "copy", model, "query: ", "passage: ")


def test_a_static_embedding_has_no_window(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    static = StaticEmbedding(reference(MINI).tokenizer, embedding_dim=8)
    model = SentenceTransformer(modules=[static])
    model.save(str(tmp_path / "static"), create_model_card=False)
    ours = np.concatenate(Encoder(str(tmp_path / "static")).embed_passages([FILLER, ""]))
    expected = model.encode([FILLER, ""], normalize_embeddings=True)
    np.testing.assert_allclose(ours, expected, atol=1e-5)


@pytest.mark.parametrize(("name", "prompt"), [(MINI, ""), (E5, "passage: "), (MULTILINGUAL, "")])
def test_windows_fill_the_models_own_and_lose_no_word(name, prompt, monkeypatch):
    windows, run = [], encoder_module.run_model
    monkeypatch.setattr(
        encoder_module,
        "run_model",
        lambda m, call, texts: windows.extend(texts) or run(m, call, texts),
    )
    text, model = f"{FILLER} {TEXTS[0]}", reference(name)
    [vectors] = Encoder(name).embed_passages([text])
    sizes = [len(model.tokenizer(prompt + window).input_ids) for window in windows]
    assert len(vectors) == len(windows) > 1
    assert all(model.max_seq_length - 8 <= size <= model.max_seq_length for size in sizes)
    assert "".join("".join(windows[:-1]).split()) in "".join(text.split())
    assert set(" ".join(windows).replace(".", " ").split()) == set(text.replace(".", " ").split())
    assert text.endswith(windows[-1])


def test_no_bit_depends_on_the_batch_or_the_workers(tmp_path, monkeypatch):
    texts = [*TEXTS, FILLER]
    pairs = [("pills", text) for text in texts]
    monkeypatch.setenv("GRAPHLOOP_WORKERS", "3")
    vectors, logits = Encoder(MINI).embed_passages(texts), Reranker(CROSS).score(pairs)
    monkeypatch.setenv("GRAPHLOOP_WORKERS", "1")
    monkeypatch.setenv("GRAPHLOOP_CACHE", str(tmp_path / "other"))
    encoder, reranker = Encoder(MINI), Reranker(CROSS)
    for at, text in enumerate(texts):
        assert encoder.embed_passages([text])[0].tobytes() == vectors[at].tobytes()
        assert reranker.score([pairs[at]])[0] == logits[at]


def test_profiles_with_and_without_an_encoder_share_a_sweep():
    documents, queries = random_corpus(0, size=20, questions=5)
    index, profiles = Index.build(documents), [Profile(), Profile(name="dense", encoder=MINI)]
    sweep = run_profiles(index, queries, profiles, 3)
    for profile, scores in zip(profiles, sweep.by_rank("score"), strict=True):
        alone = [[hit.score for hit in index.search(q.query, 3, profile)] for q in queries]
        assert scores.tolist() == alone


def test_half_of_a_surrogate_pair_is_no_obstacle():
    assert index_of(TEXTS).search("doctor \udcff pills", 1, Profile(encoder=MINI))[0].id == "d0"
    assert Reranker(CROSS).score([("doctor \udcff", TEXTS[0])]).shape == (1,)


def test_logits_equal_the_librarys():
    import torch
    from sentence_transformers import CrossEncoder

    pairs = [("doctor gave pills", text) for text in [*TEXTS, *ODD_TEXTS, FILLER]]
    expected = CrossEncoder(CROSS).predict(pairs, activation_fn=torch.nn.Identity())
    reranker = Reranker(CROSS)
    np.testing.assert_allclose(reranker.score(pairs), expected, atol=1e-4)
    assert reranker.score(pairs[:3]).argmax() == 0
    assert reranker.score([]).shape == (0,)


def test_a_reranker_that_ends_in_a_sigmoid_gives_logits_too(tmp_path):
    import torch
    from sentence_transformers import CrossEncoder

    CrossEncoder(CROSS, activation_fn=torch.nn.Sigmoid()).save(str(tmp_path / "cross"))
    pairs = [("doctor gave pills", text) for text in TEXTS]
    scores = Reranker(str(tmp_path / "cross")).score(pairs)
    np.testing.assert_allclose(scores, Reranker(CROSS).score(pairs), atol=1e-4)


def test_new_weights_in_a_folder_give_new_vectors(folder, tmp_path):
    before = Encoder(str(folder)).embed_passages(TEXTS)
    fingerprint, stale = model_fingerprint(str(folder)), Encoder(str(folder))
    model = reference(MINI)
    model.transformers_model.embeddings.word_embeddings.weight.data *= -1
    model.save(str(tmp_path / "changed"))
    shutil.move(tmp_path / "changed/model.safetensors", folder / "model.safetensors")
    assert model_fingerprint(str(folder)) != fingerprint
    assert not np.allclose(Encoder(str(folder)).embed_passages(TEXTS), before, atol=1e-2)
    assert_embeds_like(folder, model)
    with pytest.raises(InputError, match="changed while in use"):
        stale.embed_questions(["new"])


def test_cached_texts_need_no_torch():
    Encoder(MINI).embed_passages(TEXTS)
    program = (
        "import sys; from graphrag.search.encoder import Encoder; "
        f"Encoder({MINI!r}).embed_passages({TEXTS}); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_downloaded_model_loads_without_a_network(monkeypatch):
    from huggingface_hub import close_session

    model, fingerprint, tries = reference(MINI), model_fingerprint(MINI), []

    def no_network(*address, **options):
        tries.append(address)
        raise socket.gaierror("no network")

    close_session()
    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    assert model_fingerprint(MINI) == model_fingerprint("all-MiniLM-L6-v2") == fingerprint
    assert tries == []
    assert_embeds_like(MINI, model)
    assert len(tries) <= 2
    with pytest.raises(InputError, match="the hub does not answer"):
        Encoder("nobody/nothing")


def test_a_fingerprint_is_the_same_before_and_after_the_download(tmp_path, monkeypatch):
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path / "hub"))
    before = model_fingerprint(CROSS)
    assert not list(tmp_path.rglob("*.safetensors"))
    Reranker(CROSS).score([("a", "b")])
    assert list(tmp_path.rglob("*.safetensors"))
    assert model_fingerprint(CROSS) == before != model_fingerprint(MINI)


def test_half_precision_is_close_and_cached_apart(monkeypatch):
    exact = Encoder(MINI).embed_questions(TEXTS)
    monkeypatch.setenv("GRAPHLOOP_PRECISION", "bfloat16")
    assert 0 < np.abs(Encoder(MINI).embed_questions(TEXTS) - exact).max() < 0.01


def test_a_model_of_the_other_kind_is_refused():
    with pytest.raises(InputError, match='give it as "reranker"'):
        Encoder(CROSS).embed_questions(["a"])
    with pytest.raises(InputError, match="does not give one score"):
        Reranker(MINI).score([("a", "b")])


def test_a_models_own_code_is_never_run(folder, tmp_path):
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Last: ...")
    modules = json.loads((folder / "modules.json").read_text())
    modules[-1]["type"] = "custom.Last"
    (folder / "modules.json").write_text(json.dumps(modules))
    with pytest.raises(InputError, match="needs code of its own"):
        Encoder(str(folder)).embed_questions(["a"])
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json", "config.json"])
def test_a_damaged_folder_says_so(folder, file):
    (folder / file).write_bytes((folder / file).read_bytes()[:100])
    with pytest.raises(InputError, match="does not load"):
        Encoder(str(folder)).embed_questions(["a"])


def test_a_folder_without_its_vocabulary_is_refused(folder):
    for file in [*folder.glob("tokenizer*"), *folder.glob("vocab*")]:
        file.unlink()
    with pytest.raises(InputError, match="no vocabulary"):
        Encoder(str(folder)).embed_questions(["a"])
