"""Spreading work over a Dask cluster, which gives a lost worker's share to another."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any

from graphrag.errors import InputError
from graphrag.workers import Item, Result

_WAIT_SECONDS = 10


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._await_workers()
        self.threads = max(sum(client.nthreads().values()), 1)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """The results, in order."""
        futures = [self._client.submit(function, item, pure=False) for item in items]
        return map(self._result, futures)

    def _result(self, future: Any) -> Any:
        """Dask would wait for ever if every worker left."""
        while True:
            with suppress(TimeoutError):
                return future.result(timeout=_WAIT_SECONDS)
            self._await_workers()

    def _await_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"the Dask scheduler at {self._address} has had no worker for {_WAIT_SECONDS} "
                "seconds; start one with `dask worker`, or leave out the scheduler"
            ) from error


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    if not find_spec("distributed"):
        raise InputError("a scheduler needs the dask extra: install graphloop with [dask]")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address}; start one, or check the address"
        ) from error
    with client:
        try:
            yield Cluster(client, address)
        except KilledWorker as error:
            raise InputError(f"the workers at {address} keep dying; see their logs") from error
