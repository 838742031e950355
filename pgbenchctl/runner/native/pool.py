"""This module holds the clients of a session, for all its numbers of clients."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from pgbenchctl.runner.clients import process
from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.native.client import Client
from pgbenchctl.runner.native.crowding import CrowdClient
from pgbenchctl.runner.native.phases import Phases

T = TypeVar("T")


class Clients:
    """A single client runs in this process. Several run in a process each."""

    def __init__(self, conninfos: dict[str, str], count: int) -> None:
        self.phases = Phases(count)
        self._single = Client(0, conninfos) if count == 1 else None
        self._processes = [
            process.ClientProcess(partial(CrowdClient, index, conninfos, self.phases))
            for index in range(0 if self._single else count)
        ]

    def call(self, count: int, method: Callable[..., T], *arguments: object) -> list[T]:
        """Call a method of the clients on the first `count` of them at once."""
        if not self._single:
            return process.call(self._processes[:count], method, *arguments)
        with sql.libpq_errors():
            return [method(self._single, *arguments)]

    def warm(self, count: int, statements: dict[str, list[str]], arm: str) -> None:
        self.call(count, Client.lift_timeouts, arm)
        for statement in statements[arm]:
            self.call(count, Client.execute, arm, statement)
        self.call(count, Client.flush_statistics, arm)

    def close(self) -> None:
        if self._single:
            self._single.close()
        for client in self._processes:
            client.close()


class ClientPool:
    def __init__(self) -> None:
        # The key is their number. The largest group also serves every smaller count but 1.
        self._groups: dict[int, Clients] = {}
        self.conninfos: dict[str, str] = {}

    @property
    def is_open(self) -> bool:
        return bool(self._groups)

    def connect(self, conninfos: dict[str, str], counts: list[int]) -> None:
        self.conninfos = conninfos
        if (most := max(counts)) > 1:
            self._groups[most] = Clients(conninfos, most)
        if 1 in counts:
            self._groups[1] = Clients(conninfos, 1)

    def serving(self, count: int) -> Clients:
        return self._groups[1 if count == 1 else max(self._groups)]

    def warm(self, statements: dict[str, list[str]]) -> None:
        """Have every client run each arm's statements, however long they take."""
        for count, clients in self._groups.items():
            warm = partial(clients.warm, count, statements)
            if count == 1:
                # A single client has no pipe to share, so it can wait for all arms at once.
                processes.in_threads(warm, list(statements))
            else:
                for arm in statements:
                    warm(arm)

    def is_connected(self, arm: str) -> bool:
        groups = self._groups.items()
        return all(all(own.call(count, Client.is_connected, arm)) for count, own in groups)

    def close(self) -> None:
        while self._groups:
            self._groups.popitem()[1].close()
