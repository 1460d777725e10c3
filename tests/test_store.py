"""Indexes on disk, and searching from other processes."""

import mmap
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import contents, random_corpus, run_profiles, write

from graphrag import Index, InputError, Profile
from graphrag.formats.sweeps import save_sweep


def test_a_saved_index_is_mapped_and_gives_the_same_hits(sample, tmp_path):
    sample.save(tmp_path)
    opened = Index.open(tmp_path)
    assert isinstance(opened.tables.postings.rows.base.obj, mmap.mmap)
    assert opened.search("payment outage") == sample.search("payment outage")
    (tmp_path / "graphloop.index").write_bytes(b"")
    with pytest.raises(InputError, match="not a whole index"):
        Index.open(tmp_path)


def test_the_cache_goes_by_content_not_by_time(tmp_path, monkeypatch):
    path = write(tmp_path / "d.json", [{"id": "a", "text": "apple"}])
    before = path.stat()
    folder = Index.from_dataset(path).folder
    with monkeypatch.context() as patch:
        patch.setattr("graphrag.index.store.build_tables", None)
        assert Index.from_dataset(path).search("apple")
    (folder / "graphloop.index").unlink()
    assert Index.from_dataset(path).search("apple")

    write(path, [{"id": "a", "text": "melon"}])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Index.from_dataset(path).search("melon")


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(tmp_path):
    distributed = pytest.importorskip("distributed")
    documents, queries = random_corpus(0, size=300, questions=6000)
    Index.build(documents).save(tmp_path / "index")
    index, profiles = (
        Index.open(tmp_path / "index"),
        [Profile(), Profile(name="p", weights={"path": 2})],
    )
    save_sweep(run_profiles(index, queries, profiles, 5), tmp_path / "local")

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, ThreadPoolExecutor() as pool:
        pids = {worker.worker_address: worker.pid for worker in cluster.workers.values()}
        running = pool.submit(run_profiles, index, queries, profiles, 5, cluster.scheduler_address)
        while not (busy := [a for a, w in list(cluster.scheduler.workers.items()) if w.processing]):
            assert not running.done(), running.result()
            time.sleep(0.001)
        os.kill(pids[busy[0]], signal.SIGKILL)
        save_sweep(running.result(timeout=120), tmp_path / "cluster")
        assert busy[0] not in cluster.scheduler.workers
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")
