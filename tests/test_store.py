"""Searching a saved index from the workers of a Dask cluster."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import contents, random_corpus, run_profiles

from graphrag import Index, InputError, Profile
from graphrag.formats.sweeps import save_sweep
from graphrag.retrieval.batch import search_profiles


def test_a_cluster_with_no_workers_is_refused(sample, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("graphrag.dask_cluster._WAIT_SECONDS", 1)
    sample.save(tmp_path)
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        with pytest.raises(InputError, match="has had no worker"):
            search_profiles(Index.open(tmp_path), ["x"], [Profile()], Profile(), 1, address)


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
