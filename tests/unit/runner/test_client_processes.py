"""Clients in processes of their own, and how their failures reach the runner."""

import os
from functools import partial

import pytest

from pgbenchctl.runner.clients import process
from pgbenchctl.runner.cluster.sql import SqlError
from pgbenchctl.runner.errors import RunError


class Counter:
    def __init__(self, number):
        if number < 0:
            raise SqlError("cannot connect")
        self.number = number

    def add(self, amount):
        self.number += amount
        return self.number

    def fail_if_zero(self):
        if self.number == 0:
            raise SqlError("it is zero")

    def die(self):
        os._exit(1)


@pytest.fixture
def start():
    started = []

    def start(*numbers):
        started.extend(process.ClientProcess(partial(Counter, number)) for number in numbers)
        return started

    yield start
    for client in started:
        client.close()


def test_an_error_of_one_client_leaves_no_stale_reply_of_another(start):
    clients = start(0, 10)
    with pytest.raises(SqlError, match="it is zero"):
        process.call(clients, Counter.fail_if_zero)
    assert process.call(clients, Counter.add, 1) == [1, 11]
    assert process.call(clients, Counter.add, 1) == [2, 12]


def test_a_client_that_cannot_be_made_fails_the_first_call(start):
    with pytest.raises(SqlError, match="cannot connect"):
        process.call(start(-1), Counter.add, 1)


def test_a_dead_client_fails_every_call(start):
    clients = start(0)
    for _ in range(2):
        with pytest.raises(RunError, match="a client process died"):
            process.call(clients, Counter.die)
