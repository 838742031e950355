"""This module keeps the native clients at work without a pause, for a window."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.connection import wait
from typing import TypeVar

from pgbenchctl.model.schedule import Window
from pgbenchctl.runner.clients import process
from pgbenchctl.runner.cluster import query_plans
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.lineup import Lineup
from pgbenchctl.runner.native.client import Client
from pgbenchctl.runner.native.job import Job
from pgbenchctl.runner.native.tally import Tally, latencies_ns
from pgbenchctl.runner.windows.traffic import Batch, Traffic
from pgbenchctl.runner.windows.watch import watch

T = TypeVar("T")

# A client tells what it did after each stint, and always has so many more stints asked of it.
_STINT_SECONDS, _STINTS_AHEAD = 0.1, 3
# It makes the events for about so many seconds at a time, and notes only when the last one ended.
_STOCK_SECONDS = 0.005


class _EndlessClient(Client):
    _stock = 1

    def stint(self, arm: str) -> Batch:
        batch, due = Batch(), time.monotonic() + _STINT_SECONDS
        while (began := time.monotonic()) < due:
            tally, events = Tally(), self._sender.make(self._stock, False)
            stamps = self._sender.send(self._connections[arm], events, tally)
            now = time.time()
            batch.ends += [now] * len(events)
            batch.latencies_ns += latencies_ns(stamps, len(self._sender.labels))
            batch.rows += [tally.rows / len(events)] * len(events)
            batch.retries += [now] * tally.ignored_errors
            fitting = self._stock * _STOCK_SECONDS / (time.monotonic() - began)
            self._stock = max(1, min(2 * self._stock, int(fitting)))
        return batch


class NativeTraffic(Traffic):
    def __init__(self, arm: str, conninfo: str, job: Job) -> None:
        self.clients, self._arm = job.clients, arm
        self._processes = [
            process.ClientProcess(partial(_EndlessClient, index, {arm: conninfo}))
            for index in range(job.clients)
        ]

    def start(self, job: Job) -> None:
        process.call(self._processes, Client.assign, job)
        process.call(self._processes, Client.prepare, self._arm)
        for client in self._processes * _STINTS_AHEAD:
            client.begin(_EndlessClient.stint, self._arm)

    def take(self, seconds: float) -> list[Batch]:
        batches: list[Batch] = []
        due, by_pipe = time.monotonic() + seconds, {own.pipe: own for own in self._processes}
        while (left := due - time.monotonic()) > 0:
            ready = wait(list(by_pipe), left)
            for client in (own for pipe, own in by_pipe.items() if pipe in ready):
                batches += process.results([client])
                client.begin(_EndlessClient.stint, self._arm)
        return batches

    def stop(self) -> list[Batch]:
        return process.results(self._processes * _STINTS_AHEAD)

    def pids(self) -> list[int]:
        return [client.pid for client in self._processes]

    def ask_one(self, method: Callable[..., T]) -> T:
        return process.call(self._processes[:1], method, self._arm)[0]

    def close(self) -> None:
        for client in self._processes:
            client.close()


@dataclass
class WindowTrial:
    """A WindowTrial runs one test on the arm that is up, for a window."""

    lineup: Lineup
    window: Window
    job: Job
    journal: Journal
    # By arm, the clients connect with these.
    conninfos: dict[str, str]
    # A test that uses up its rows never gets a window.
    events_drawn: int = 0

    def _measurement(self, server: Server) -> Measurement:
        job, arm = self.job, server.arm.id
        with closing(NativeTraffic(arm, self.conninfos[arm], job)) as traffic:
            traffic.start(job)
            measured = watch(server, traffic, self.window)
            plans = traffic.ask_one(Client.plans)
        counters, events = measured.counters, int(measured.counters["events"])
        del counters["failed_transactions"]
        counters.setdefault("rows", 0)
        counters["ignored_errors"] = counters.pop("retries")
        return replace(
            measured,
            work=job.work(Tally(events, queries=events * len(job.sender(0).labels))),
            # As in any other schedule, the making of values and a test's untimed parts stay out.
            seconds=events * measured.latency_ms["mean"] / 1000 / job.clients,
            plans=query_plans.keep(self.journal, arm, job.test.name, plans),
        )

    def run(self) -> dict[str, Measurement]:
        lineup = self.lineup
        measured = lineup.on_each(lambda arm: self._measurement(lineup.servers[arm]))
        return measured | lineup.failures()
