"""What surrounds a model and needs no torch: its fingerprint, its cache and its windows."""

import random

import numpy as np
import pytest

from graphrag import InputError, Profile
from graphrag.search.encoder import window_ranges
from graphrag.search.models import ModelCache, model_fingerprint


@pytest.fixture(autouse=True)
def as_if_installed(tmp_path, monkeypatch):
    monkeypatch.setattr("graphrag.search.models.find_spec", lambda name: True)
    monkeypatch.setenv("GRAPHLOOP_CACHE", str(tmp_path / "cache"))


def make_folder(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return str(folder)


def vectors(items):
    return [np.full((len(item) + 1, 3), sum(repr(item).encode()), np.float32) for item in items]


def computed_for(inputs, name="model"):
    """Check what the cache gives, and return the inputs that it had to compute."""
    asked = []

    results = ModelCache(name).results(inputs, lambda new: asked.extend(new) or vectors(new), "")
    assert [r.tolist() for r in results] == [v.tolist() for v in vectors(inputs)]
    return asked


def test_a_folders_fingerprint_follows_its_content_alone(tmp_path):
    files = ["config.json", "model.safetensors", "1_Pooling/config.json"]
    folder = make_folder(tmp_path / "a", *files)
    seen = [model_fingerprint(folder)]
    assert model_fingerprint(make_folder(tmp_path / "b", *files, ".git/index")) == seen[0]
    for name in files:
        (tmp_path / "a" / name).write_text(name.upper())
        seen.append(model_fingerprint(folder))
    assert len(set(seen)) == 4


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["model.onnx", "tokenizer.json"], "only ONNX weights.*save it with"),
        (["onnx/model.onnx", "config.json"], "only ONNX weights.*save it with"),
        (["notes.txt"], "not a model's folder"),
    ],
)
def test_a_folder_without_weights_gets_the_remedy(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        model_fingerprint(make_folder(tmp_path, *files))


@pytest.mark.parametrize(
    ("name", "message"),
    [("Xenova/all-MiniLM-L6-v2", "graphloop upgrade"), ("./no/such/folder", "neither a folder")],
)
def test_a_wrong_name_gets_the_remedy(name, message):
    with pytest.raises(InputError, match=message):
        model_fingerprint(name)


def test_a_missing_extra_is_named(sample, monkeypatch):
    monkeypatch.setattr("graphrag.search.models.find_spec", lambda name: None)
    with pytest.raises(InputError, match="dense extra"):
        sample.search("x", 1, Profile(encoder="any"))


def test_each_input_is_computed_once_for_each_model():
    assert computed_for(["ab", "c", "ab", ""]) == ["ab", "c", ""]
    assert computed_for(["de", "c"]) == ["de"]
    assert computed_for(["c"], "another") == ["c"]
    assert computed_for([("a", "bc"), ("ab", "c")]) == [("a", "bc"), ("ab", "c")]


def test_an_interrupted_run_keeps_most_of_its_work():
    texts = [f"x{n}" for n in range(300)]

    def interrupted(new):
        if texts[-1] in new:
            raise KeyboardInterrupt
        return vectors(new)

    with pytest.raises(KeyboardInterrupt):
        ModelCache("model").results(texts, interrupted, "")
    assert 0 < len(computed_for(texts)) < 150


@pytest.mark.parametrize("seed", range(15))
def test_a_damaged_cache_gives_right_results(seed, tmp_path):
    rng, texts = random.Random(seed), [f"x{n}" for n in range(100)]
    computed_for(texts)
    [file] = (tmp_path / "cache").rglob("cache.db")
    content = bytearray(file.read_bytes())
    for _ in range(rng.choice([1, 30, 3000])):
        content[rng.randrange(rng.choice([4096, len(content)]))] = rng.randrange(256)
    file.write_bytes(content[: rng.choice([None, None, 50, 5000])])
    assert set(computed_for([*texts, "new"])) >= {"new"}


@pytest.mark.parametrize("kept", [10, 5000])
def test_a_cache_that_was_cut_short_is_rebuilt(kept, tmp_path):
    computed_for(["a"])
    [file] = (tmp_path / "cache").rglob("cache.db")
    file.write_bytes(file.read_bytes()[:kept])
    assert computed_for(["a"]) == ["a"]
    assert computed_for(["a"]) == []


def test_a_cache_that_cannot_be_written_costs_one_warning(tmp_path, caplog):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert computed_for(["ab", "c"]) == ["ab", "c"]
    assert ["GRAPHLOOP_CACHE" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize("seed", range(30))
def test_windows_cover_every_token_and_keep_short_words_whole(seed):
    rng = random.Random(seed)
    size, longest = rng.randint(8, 20), rng.choice([3, 50])
    words = [n for n in range(rng.randint(1, 40)) for _ in range(rng.randint(1, longest))]
    ranges = window_ranges(words, size)
    assert {at for start, stop in ranges for at in range(start, stop)} == set(range(len(words)))
    assert all(0 < stop - start <= size for start, stop in ranges)
    if longest == 3:
        assert all(start == 0 or words[start - 1] != words[start] for start, _ in ranges)
        assert all(stop - start > min(size, len(words)) - longest for start, stop in ranges)
