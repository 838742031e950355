"""One step: its clients, and the server's debt and the host's counters while they work."""

from __future__ import annotations

import json
import time
from contextlib import closing

from pgbenchctl.engines.insert.driver import debt, series
from pgbenchctl.engines.insert.driver.clients import Crew
from pgbenchctl.engines.insert.driver.job import Work
from pgbenchctl.engines.insert.driver.series import ROLES, tallies_of
from pgbenchctl.runner.cluster import counters, query_plans
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.host import processes
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.plan import Json

# Debt is sampled each second, or as published every 5 s in a step that is expected to be long.
_LONG_STEP_SECONDS = 600


def _of_clients(works: list[Work]) -> dict[str, float]:
    found: dict[str, float] = {
        "client_cpu_seconds": sum(work.cpu_seconds - work.idle_cpu_seconds for work in works),
        "untimed_cpu_seconds": sum(work.idle_cpu_seconds for work in works),
        "client_peak_bytes": max(work.peak_bytes for work in works),
        "backend_cpu_seconds": sum(
            t.backend_cpu_seconds for w in works for t in w.tallies.values()
        ),
    }
    if all(work.backend_read_bytes is not None for work in works):
        found["backend_read_bytes"] = sum(work.backend_read_bytes or 0 for work in works)
    for role in ROLES:
        tallies = tallies_of(works, role)
        found[f"{role}_operations"] = sum(each.operations for each in tallies)
        found[f"{role}_rows"] = sum(each.rows for each in tallies)
        found[f"{role}_cpu_seconds"] = sum(each.backend_cpu_seconds for each in tallies)
    return found


def _details(step: Json, works: list[Work], tables: int) -> Json:
    found: Json = {"histograms": {}}
    for role in (each for each in ROLES if tallies_of(works, each)):
        histograms = (tally.histogram for tally in tallies_of(works, role))
        found["histograms"][role] = [sum(each) for each in zip(*histograms, strict=True)]
    if step["queries"]:
        # Each client over its own time, since they start one after another.
        writers = (work for work in works if "insert" in work.tallies)
        rates = (work.tallies["insert"].operations / (work.ended - work.began) for work in writers)
        found |= {"background_rate": sum(rates), "target_rate": step["pace"] * tables}
    return found


class Trial:
    def __init__(self, server: Server, dataset: Json, step: Json, rows_before: int) -> None:
        self._server = server
        self._dataset = dataset
        self._step = step
        self._rows_before = rows_before
        self.debt: list[Json] = []
        self._origin = time.monotonic()
        self._autovacuum = debt.AutovacuumCpu(server)

    def _sample_debt(self) -> None:
        second = round(time.monotonic() - self._origin, 2)
        self.debt.append({"second": second, **debt.sample(self._server)})
        self._autovacuum.look()

    def _counters(self) -> dict[str, float]:
        autovacuum = {"autovacuum_cpu_seconds": self._autovacuum.seconds()}
        return counters.read(self._server, []) | autovacuum

    def _may_be_parallel(self) -> bool:
        """Such workers end as autovacuum's do, and their CPU cannot be told apart."""
        limits = ("max_parallel_workers", "max_parallel_maintenance_workers")
        allowed = all(self._server.query(f"SHOW {name}") != [["0"]] for name in limits)
        return bool(self._step["indexes"]) and allowed

    def _keep(self, journal: Journal, works: list[Work]) -> str:
        name = self._step["name"]
        for table in range(1, self._dataset["tables"] + 1):
            with journal.raw_output(f"{name}.client-{table}.tsv") as kept:
                lines = series.published_log(works, self._origin, table)
                kept.writelines(f"{line}\n".encode() for line in lines)
        with journal.raw_output(f"{name}.statistics.json") as kept:
            kept.write(json.dumps(debt.statistics(self._server)).encode())
        headline = "query" if self._step["queries"] else "insert"
        return journal.keep_series(name, series.of_step(works, self._origin, self.debt, headline))

    def run(self, seed: str, journal: Journal) -> Measurement:
        server, step, tables = self._server, self._step, self._dataset["tables"]
        self.debt = [{"second": 0, **debt.sample(server)}]
        before = self._counters()
        self._origin = time.monotonic()
        if not self._rows_before:
            for table in range(1, tables + 1):
                server.query("; ".join(self._dataset["create"]).format(n=table))
        with closing(Crew(server.conninfo, self._dataset, step, seed, self._origin)) as crew:
            interval = 5 if step["rows"] / step["pace"] >= _LONG_STEP_SECONDS else 1
            works = crew.await_work(interval, self._sample_debt)
            grown = counters.growth(before, self._counters()) | _of_clients(works)
            plans = crew.plans()
        processes.await_ends([pid for work in works for pid in work.backends])
        seconds = max(work.ended for work in works) - self._origin
        last = max(round(seconds, 2), self.debt[-1]["second"])
        self.debt.append({"second": last, **debt.settled(server)})
        if self._may_be_parallel():
            del grown["autovacuum_cpu_seconds"]
        work = grown["query_operations" if step["queries"] else "insert_operations"]
        return Measurement(
            work=work + self._rows_before * bool(step["indexes"]),
            seconds=seconds,
            counters=grown | debt.sizes(server),
            plans=query_plans.keep(journal, server.arm.id, step["name"], plans),
            details=_details(step, works, tables),
            series=self._keep(journal, works),
            window=(self._origin, self._origin + seconds),
        )
