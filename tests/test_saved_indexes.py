"""An index on disk keeps its documents whole, survives upgrades, and harms no other file."""

import mmap
import multiprocessing
import os
import random
import shutil

import pytest
from msgspec.structs import replace
from support import ROOT, contents, random_corpus, run, write

from graphrag import Document, Index, InputError, Relation
from graphrag.hashing import hash_value
from graphrag.index import store

WHOLE = Document(
    "a/1.md",
    "Front Door",
    "# Hours\r\n\r\n" + "It opens at nine. 서울 🙂\x00 " * 300,
    entities=("Brass Key", "of"),
    relations=(Relation("Front Door", "Depends On", "Lock Box"),),
    links=("b",),
    metadata={"year": 2024, "tags": ["x", "y"], "owner": {"name": None}},
    aliases=("1",),
    anchor_texts=("the way in",),
)


def test_a_saved_index_is_mapped_and_gives_the_same_hits(sample, tmp_path):
    sample.save(tmp_path)
    opened = Index.open(tmp_path)
    assert isinstance(opened.tables.postings.passages.base.obj, mmap.mmap)
    assert opened.search("payment outage") == sample.search("payment outage")


def test_documents_come_back_whole(tmp_path):
    Index.build([Document("b"), WHOLE]).save(tmp_path)
    index = Index.open(tmp_path)
    assert index.documents() == [WHOLE, Document("b")]
    assert index.document("a/1.md") == WHOLE
    with pytest.raises(InputError, match='no document has the id "c"'):
        index.document("c")


def test_the_same_documents_save_to_the_same_bytes(tmp_path, monkeypatch):
    documents = [*random_corpus(0)[0], WHOLE, Document("de", "", "Die Kantine öffnet um elf Uhr.")]
    Index.build(documents).save(tmp_path / "one")
    monkeypatch.setattr("graphrag.index.batches._BATCH_CHARACTERS", 500)
    Index.build(documents[::-1]).save(tmp_path / "two")
    program = "from graphrag import Index; Index.build(Index.open('one').documents()).save('three')"
    run("python", "-c", program, cwd=tmp_path, env={"PYTHONHASHSEED": "7"})
    assert contents(tmp_path / "one") == contents(tmp_path / "two") == contents(tmp_path / "three")


def test_an_index_that_the_first_release_saved_opens_and_is_left_alone(tmp_path, caplog):
    """Release 0.1.0 made the stored folder from these documents, except that the door also had the
    relation (Night Crew, maintains, Lock Box). The same folder would come of the crew's page
    stating that, and the door maintaining both: so none of the three is recovered."""
    relations = (Relation("Front Door", "depends_on", "Lock Box"),)
    documents = [
        Document("crew", "Night Crew", "They work late.", ("Lock Box",)),
        Document(
            "door",
            "Front Door",
            "It opens at nine.",
            ("Brass Key", "Night Crew", "Lock Box"),
            relations,
            ("notes/hours.md",),
        ),
        Document("lock", "Lock Box", "Ilse Brandt keeps the spare. 서울"),
        Document("notes/hours.md", "", "A long day passes. " * 120 + "The zeppelin lands."),
    ]
    folder = shutil.copytree(ROOT / "tests/stored/index-1", tmp_path / "index")
    index = Index.open(folder)
    assert [replace(d, entities={*d.entities}) for d in index.documents()] == [
        replace(d, entities={*d.entities}) for d in documents
    ]
    assert "some relations of 2 documents (crew, door)" in caplog.text
    assert index.search("front door") == Index.build(documents).search("front door")
    assert contents(folder) == contents(ROOT / "tests/stored/index-1")


def test_an_index_that_the_second_release_saved_opens_whole():
    index = Index.open(ROOT / "tests/stored/index-5")
    assert index.documents() == [WHOLE, Document("b")]
    assert index.search("opening") == Index.build(index.documents()).search("opening") != []


@pytest.mark.parametrize("changed", ["format", "PyStemmer"])
def test_an_index_of_other_versions_is_rebuilt_and_left_alone(tmp_path, monkeypatch, changed):
    built = Index.build([Document("b"), WHOLE])
    with monkeypatch.context() as patch:
        versions = store._versions() | {changed: "99"}
        patch.setattr(store, "_versions", lambda: versions)
        postings = built.tables.postings._replace(terms=built.tables.postings.terms * 0)
        Index(built.tables._replace(postings=postings)).save(tmp_path)
    before = contents(tmp_path)
    opened = Index.open(tmp_path)
    assert opened.documents() == built.documents()
    assert opened.search("opening") == built.search("opening") != []
    assert contents(tmp_path) == before


def test_the_format_rises_with_the_tables():
    """If this fails, an index saved earlier would be misread: raise `FORMAT`, then update both."""
    text = (
        "C++ and .NET, in max_retries v1.2. Don't ask Ilse Brandt's 東京 office: it's élite.\n# Us"
    )
    tables = Index.build([*random_corpus(0)[0], WHOLE, Document("x", "The Who", text)]).tables
    arrays = dict(store._arrays(tables))
    columns = [a[f] if f else a for a in arrays.values() for f in a.dtype.names or [None]]
    described = [
        list(arrays),
        [(a.dtype.str, (a.round(3) if a.dtype.kind == "f" else a).tolist()) for a in columns],
    ]
    assert (store.FORMAT, hash_value(described)) == (6, "1b0efed85fec3aca")


def damaged(whole):
    draw = random.Random(0)
    for at in [*range(0, 64, 3), *draw.sample(range(len(whole)), 40), len(whole) - 1]:
        yield whole[:at] + bytes([whole[at] ^ 1 << draw.randrange(8)]) + whole[at + 1 :]
        yield whole[:at]


def test_a_damaged_index_is_refused_if_saved_and_rebuilt_if_cached(tmp_path):
    path = write(tmp_path / "d.json", [{"id": "a", "text": "apple"}])
    index = Index.from_dataset(path)
    expected, file = index.search("apple"), index.folder / store.FILE_NAME
    whole = file.read_bytes()
    for content in damaged(whole):
        file.unlink()
        file.write_bytes(content)
        with pytest.raises(InputError, match="not a whole index"):
            Index.open(file.parent)
        assert Index(*store.cached_tables(path)).search("apple") == expected
        assert file.read_bytes() == whole


def test_saving_replaces_only_an_index(sample, tmp_path):
    mine = {"notes.txt": b"mine", "ids.utf8.npy": b"mine too"}
    for name, content in mine.items():
        write(tmp_path / name, content)
    Index.build([WHOLE]).save(tmp_path)
    sample.save(tmp_path)
    assert len(Index.open(tmp_path)) == len(sample)
    assert contents(tmp_path).items() > mine.items()

    write(tmp_path / store.FILE_NAME, "also mine")
    for folder in tmp_path, tmp_path / "notes.txt":
        with pytest.raises(InputError):
            sample.save(folder)
    assert contents(tmp_path) == mine | {store.FILE_NAME: b"also mine"}


def test_the_cache_deletes_only_its_own_indexes(sample, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHLOOP_CACHE", str(tmp_path / "cache"))
    cache = tmp_path / "cache/indexes"
    sample.save(cache / "0123456789abcdef")
    write(cache / "thesis/draft.txt", "mine")
    first = Index.from_dataset(write(tmp_path / "d.json", [{"id": "a", "text": "x"}])).folder
    write(first / "note.txt", "mine")
    mine = contents(cache)
    del mine[f"{first.name}/{store.FILE_NAME}"]
    for number in range(store.KEPT_INDEXES + 2):
        store.cached_tables(write(tmp_path / "d.json", [{"id": "a", "text": str(number)}]))
    assert contents(cache).items() > mine.items()
    assert len(contents(cache)) == len(mine) + store.KEPT_INDEXES


def test_the_cache_goes_by_content_not_by_time(tmp_path, monkeypatch):
    path = write(tmp_path / "d.json", [{"id": "a", "text": "apple"}])
    before = path.stat()
    Index.from_dataset(path)
    with monkeypatch.context() as patch:
        patch.setattr(store, "build_tables", None)
        assert Index.from_dataset(path).search("apple")
    write(path, [{"id": "a", "text": "melon"}])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Index.from_dataset(path).search("melon")


def test_search_needs_no_writable_folder(tmp_path):
    """A file stands where each cache's folder would be, which stops even root."""
    shutil.copytree(ROOT / "graphrag", tmp_path / "graphrag", ignore=lambda *_: ["__pycache__"])
    for loops in "text", "search":
        write(tmp_path / "graphrag" / loops / "__pycache__", "")
    write(tmp_path / "d.json", [{"id": "a", "text": "apple"}])
    home = str(write(tmp_path / "home", ""))
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "GRAPHLOOP_CACHE", "NUMBA_CACHE_DIR"], home)
    program = (
        "from graphrag import Index; print(Index.from_dataset('d.json').search('apple')[0].id)"
    )
    assert run("python", "-c", program, cwd=tmp_path, env=places).stdout == "a\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_can_search():
    documents, queries = random_corpus(0, questions=200)
    index, texts = Index.build(documents), [query.query for query in queries]
    expected = index.search_many(texts)

    def check():
        assert index.search_many(texts) == expected == Index.build(documents).search_many(texts)

    worker = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0
