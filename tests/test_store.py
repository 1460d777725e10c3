"""Searching a saved index from the workers of a Dask cluster."""

import os
import signal
from contextlib import suppress

import pytest
from support import contents, random_corpus, run_profiles

from graphrag import Index, InputError, Profile
from graphrag.io.sweeps import save_sweep
from graphrag.search.batch import search_profiles


def test_a_cluster_with_no_workers_is_refused(sample, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("graphrag.parallel._WAIT_SECONDS", 1)
    sample.save(tmp_path)
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        with pytest.raises(InputError, match="has had no worker"):
            search_profiles(Index.open(tmp_path), ["x"], [Profile()], Profile(), 1, address)


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(tmp_path):
    distributed = pytest.importorskip("distributed")
    documents, queries = random_corpus(0, size=300, questions=600)
    Index.build(documents).save(tmp_path / "index")
    index, profiles = (
        Index.open(tmp_path / "index"),
        [Profile(), Profile(name="p", weights={"path": 2})],
    )
    save_sweep(run_profiles(index, queries, profiles, 5), tmp_path / "local")

    class FirstToWorkDies(distributed.WorkerPlugin):
        def transition(self, key, start, finish, **details):
            if finish == "executing":
                with suppress(FileExistsError):
                    (tmp_path / "died").mkdir()
                    os.kill(os.getpid(), signal.SIGKILL)

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, **options) as cluster:
        with cluster.get_client() as client:
            client.register_plugin(FirstToWorkDies())
        found = run_profiles(index, queries, profiles, 5, cluster.scheduler_address)
    save_sweep(found, tmp_path / "cluster")
    assert (tmp_path / "died").exists()
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")
