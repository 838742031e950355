"""One client in this process, or several in processes of their own, behind one interface."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, Protocol, TypeVar

from pgbenchctl.engines.native.driver.client import Client
from pgbenchctl.runner.cluster.sql import libpq_errors
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host.processes import die_with_parent

T = TypeVar("T")


class Team(Protocol):
    def call(self, clients: int, method: Callable[..., T], *arguments: object) -> list[T]:
        """Call a method of `Client` on that many clients at once."""

    def close(self) -> None: ...


def _call(client: Client, method: Callable[..., T], arguments: tuple[object, ...]) -> T:
    with libpq_errors():
        return method(client, *arguments)


class Solo:
    def __init__(self, conninfos: dict[str, str]) -> None:
        self._client = Client(0, conninfos)

    def call(self, clients: int, method: Callable[..., T], *arguments: object) -> list[T]:
        return [_call(self._client, method, arguments)]

    def close(self) -> None:
        self._client.close()


def _serve(index: int, conninfos: dict[str, str], pipe: Connection) -> None:
    die_with_parent()
    client = None
    while True:
        method, arguments = pipe.recv()
        try:
            client = client or Client(index, conninfos)
            pipe.send(_call(client, method, arguments))
        except RunError as error:
            pipe.send(error)


class Crowd:
    def __init__(self, conninfos: dict[str, str], size: int) -> None:
        context = multiprocessing.get_context("fork")
        self._pipes: list[Connection] = []
        self._processes = []
        for index in range(size):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(index, conninfos, theirs))
            process.start()
            theirs.close()
            self._pipes.append(ours)
            self._processes.append(process)

    def call(self, clients: int, method: Callable[..., T], *arguments: object) -> list[T]:
        try:
            for pipe in self._pipes[:clients]:
                pipe.send((method, arguments))
            replies: list[Any] = [pipe.recv() for pipe in self._pipes[:clients]]
        except (EOFError, OSError):
            raise RunError("a client process died") from None
        for reply in replies:
            if isinstance(reply, RunError):
                raise reply
        return replies

    def close(self) -> None:
        for process, pipe in zip(self._processes, self._pipes, strict=True):
            process.kill()
            process.join()
            pipe.close()
