"""This module gathers what the untimed passes show of one test, and stops one that runs away."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from pgbenchctl.engines.queries.driver.inspection import Inspection, inspect
from pgbenchctl.engines.queries.driver.job import QueryJob
from pgbenchctl.engines.queries.driver.rehearsal import Rehearsed, rehearse
from pgbenchctl.model.sample import QueryPlan
from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Measurement

# A statement has run away once it takes this long, and so many times as long as on another arm.
# The seconds are fewer than those after which a spent budget ends the whole run.
_LEAST_LIMIT_SECONDS, _TIMES_AS_LONG = 20, 20
# While no arm has finished within the limit, it grows by this factor.
_GROWTH = 4
_CANCELLED = "57014"


@dataclass
class Knowledge:
    """Knowledge lasts for the whole run. Its dicts are by the id of the arm."""

    rehearsed: Rehearsed | None = None
    inspections: dict[str, list[Inspection]] = field(default_factory=lambda: defaultdict(list))
    # An arm that failed in an untimed pass is not tried again. That could cost a crash or a wait.
    errors: dict[str, str] = field(default_factory=dict)
    limit_seconds: float = _LEAST_LIMIT_SECONDS
    # These are each arm's plans by label, from when they were last run to see spills and workers.
    run_plans: dict[str, dict[str, QueryPlan]] = field(default_factory=dict)

    def _allow_for(self, seconds: float) -> None:
        """Note that an arm has finished in this time."""
        self.limit_seconds = max(self.limit_seconds, _TIMES_AS_LONG * seconds)

    def rehearse(self, servers: list[Server], job: QueryJob) -> None:
        """Rehearse the test on one arm after another, until one of them can run it."""
        late = []
        for server in servers:
            try:
                self.rehearsed = rehearse(server, replace(job, limit_seconds=self.limit_seconds))
            except sql.SqlError as error:
                self.errors[server.arm.id] = error.message
                continue
            if self.rehearsed.succeeded:
                self._allow_for(self.rehearsed.seconds)
                return
            if self.rehearsed.seconds >= self.limit_seconds:
                late.append(server)
            # The query for the values runs only once.
            test = replace(job.test, calls=self.rehearsed.job.test.calls, values_query=None)
            job = replace(job, test=test)
        if late:
            self.limit_seconds *= _GROWTH
            self.rehearse(late, job)

    def inspect(self, servers: list[Server], compares: bool) -> None:
        """Give each of these arms one more inspection, or else an error."""
        assert self.rehearsed
        limit, late = self.limit_seconds, []
        job, calls = replace(self.rehearsed.job, limit_seconds=limit), self.rehearsed.answered_calls
        for server in servers:
            began = time.monotonic()
            try:
                self.inspections[server.arm.id].append(inspect(server, job, calls, compares))
                self._allow_for(time.monotonic() - began)
            except sql.SqlError as error:
                if error.code == _CANCELLED and time.monotonic() - began >= limit:
                    late.append(server)
                else:
                    self.errors[server.arm.id] = error.message
        if late and not any(self.inspections.values()):
            self.limit_seconds *= _GROWTH
        if late and self.limit_seconds > limit:
            self.inspect(late, compares)
            return
        for server in late:
            self.errors[server.arm.id] = (
                f"it was stopped after {limit:.0f} s, which is at least {_TIMES_AS_LONG} times "
                "what another server takes"
            )

    def needs_to_run_plans(self, arms: Iterable[str]) -> bool:
        """Tell if some arm's plans are new, or may launch another number of workers each time."""
        return any(
            arm not in self.run_plans or any(plan.workers for plan in self.run_plans[arm].values())
            for arm in arms
        )

    def _complete_plans(self, measurement: Measurement, arm: str, were_run: bool) -> None:
        if were_run:
            self.run_plans[arm] = measurement.plans
        elif measurement.plans == self.run_plans.get(arm):
            measurement.plans = self.run_plans[arm]
        else:
            self.run_plans.pop(arm, None)

    def add_to(self, measurement: Measurement, arm: str, plans_were_run: bool) -> None:
        """Give an arm's measurement the findings of the untimed passes."""
        assert self.rehearsed
        self._complete_plans(measurement, arm, plans_were_run)
        counters = measurement.counters
        if inspections := self.inspections[arm]:
            measurement.answers = [own.answer for own in inspections if own.answer] or None
            counters["peak_memory_bytes"] = inspections[-1].peak_memory_bytes
        counters["rejected_calls"] = self.rehearsed.rejected_calls
        if self.rehearsed.job.test.writes:
            # The pilot goes by this, and the timed values may all have written nothing.
            counters["writing_transactions"] = max(1, counters["writing_transactions"])
