"""This module runs a client in a process of its own, and calls its methods through a pipe."""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import TypeVar

from pgbenchctl.runner.cluster.sql import libpq_errors
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host.processes import die_with_parent

T = TypeVar("T")


def _serve(make_client: Callable[[], object], pipe: Connection, parent: int) -> None:
    die_with_parent(parent)
    client = None
    while True:
        method, arguments = pipe.recv()
        try:
            with libpq_errors():
                # It is made here so that a failure to connect becomes the reply to a call.
                client = client or make_client()
                pipe.send(method(client, *arguments))
        except RunError as error:
            pipe.send(error)


@contextmanager
def _death_as_error() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise RunError("a client process died") from None


class ClientProcess:
    def __init__(self, make_client: Callable[[], object]) -> None:
        context = multiprocessing.get_context("fork")
        self.pipe, child_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(make_client, child_end, os.getpid()))
        self._process.start()
        self.pid = self._process.pid or 0
        child_end.close()

    def begin(self, method: Callable[..., object], *arguments: object) -> None:
        """Have the client run one of its methods, and do not wait for the result."""
        with _death_as_error():
            self.pipe.send((method, arguments))

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def results(processes: list[ClientProcess]) -> list[T]:
    """Wait for the methods that the clients began. Return their results, or raise an error."""
    # All replies are read first, so that an error leaves none behind for the next call.
    with _death_as_error():
        replies = [process.pipe.recv() for process in processes]
    for reply in replies:
        if isinstance(reply, RunError):
            raise reply
    return replies


def call(processes: list[ClientProcess], method: Callable[..., T], *arguments: object) -> list[T]:
    """Run a method on all these clients at once."""
    for process in processes:
        process.begin(method, *arguments)
    return results(processes)
