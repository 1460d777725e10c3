"""Progress where there is no terminal, as in CI or under DVC."""

from types import SimpleNamespace

import pytest

from graphrag import parallel


@pytest.mark.parametrize(
    ("seconds_each", "label", "expected"),
    [
        (4, "Embedding", "Embedding: 33% (3 of 9)\nEmbedding: 67% (6 of 9)\n"),
        (1, "Embedding", ""),
        (4, None, ""),
    ],
)
def test_only_long_work_prints_lines(seconds_each, label, expected, monkeypatch, capsys):
    finished = []
    clock = SimpleNamespace(monotonic=lambda: seconds_each * len(finished))
    monkeypatch.setattr(parallel, "time", clock)
    finished.extend(parallel.with_progress(range(9), 9, label))
    assert finished == list(range(9))
    assert capsys.readouterr() == ("", expected)
