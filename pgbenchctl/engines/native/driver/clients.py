"""A test's clients are called together, whether there is one or there are several."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from pgbenchctl.engines.native.driver.client import Client
from pgbenchctl.runner.clients import process
from pgbenchctl.runner.cluster.sql import libpq_errors

T = TypeVar("T")


class Clients:
    """A single client runs in this process. Several run in a process each."""

    def __init__(self, conninfos: dict[str, str], count: int) -> None:
        self._single = Client(0, conninfos) if count == 1 else None
        indexes = range(0 if self._single else count)
        self._processes = [process.ClientProcess(partial(Client, n, conninfos)) for n in indexes]

    def call(self, count: int, method: Callable[..., T], *arguments: object) -> list[T]:
        """Call a method of `Client` on the first `count` clients at once."""
        if not self._single:
            return process.call(self._processes[:count], method, *arguments)
        with libpq_errors():
            return [method(self._single, *arguments)]

    def close(self) -> None:
        if self._single:
            self._single.close()
        for client in self._processes:
            client.close()
