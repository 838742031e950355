"""This module is the pgbench engine as the round loop sees it: its driver and its sessions."""

import math
from contextlib import ExitStack
from dataclasses import dataclass

from pgbenchctl.engines.pgbench.driver import warmup
from pgbenchctl.engines.pgbench.driver.invocation import Invocation, ParsedScript
from pgbenchctl.engines.pgbench.driver.passes import plans
from pgbenchctl.engines.pgbench.driver.passes.answers import answers
from pgbenchctl.engines.pgbench.driver.script import parse
from pgbenchctl.engines.pgbench.driver.traffic import measure_window
from pgbenchctl.engines.pgbench.driver.trial import CrowdTrial, SingleTrial
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.plan import Plan, PlannedArm
from pgbenchctl.model.sample import Answer, QueryPlan
from pgbenchctl.model.schedule import Quota
from pgbenchctl.model.suite.base import PROTOCOL, SnapshotName, Test
from pgbenchctl.model.suite.scripts import Script, ScriptSuite, ScriptTest
from pgbenchctl.psql.masking import with_plain_spaces
from pgbenchctl.runner.cluster import query_plans
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Analyzer, Measurement, Prepared, Session, SlicingDriver
from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host import cgroups
from pgbenchctl.runner.host.workspace import Workspace
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.lineup import Lineup
from pgbenchctl.runner.setups import tables
from pgbenchctl.runner.setups.loader import Loader
from pgbenchctl.runner.setups.tools import Tools

_FIRST_MAJOR_TO_SHOW_SCRIPTS, _FIRST_MAJOR_TO_RETRY = 13, 15
# The plans of a longer transaction are taken once, and not in each round.
_QUICK_TRANSACTION_SECONDS = 0.1
# A sample must draw the rarest script often enough, since it may take most of the time.
_DRAWS_OF_THE_RAREST_SCRIPT = 6
# The answers are taken in so many rounds. Each pass has a limit of seconds and of transactions.
_ANSWERING_PASSES, _ANSWERING_SECONDS, _MOST_ANSWERED = 3, 0.2, 100


def _is_built_in(test: Test) -> bool:
    return narrowed(test, ScriptTest).scripts[0].text is None


@dataclass
class PgbenchSession(Session):
    driver: "PgbenchDriver"

    def __post_init__(self) -> None:
        self._started = self._dirtied = self._measured = False
        self._explained: set[tuple[str, str]] = set()

    def _start(self) -> None:
        self._started = True
        if self.cached:
            self.on_all(tables.fill_buffers)
        if self.driver.plan.loads > 1:
            self.on_all(tables.analyze)

    def warm(self, test: Test) -> None:
        if not self._started:
            self._start()
        if _is_built_in(test) and test.writes and self.cached and not self._dirtied:
            self._dirtied = True
            for server in self.shuffled_servers():
                warmup.dirty_accounts(server)

    def _add_plans(self, test: Test, measured: dict[str, Measurement], clients: int) -> None:
        """Explain the script on all arms or on none, since doing so may change the data."""
        driver = self.driver
        slowest = max((arm.seconds or 0) / (arm.work or 1) for arm in measured.values()) * clients
        quick = slowest < _QUICK_TRANSACTION_SECONDS
        for server in self.shuffled_servers():
            key = server.arm.id, test.name
            if key not in driver.known_plans or (quick and key not in self._explained):
                self._explained.add(key)
                explained = plans.explain(driver.jobs[test.name], server)
                driver.known_plans[key] = query_plans.keep(driver.journal, *key, explained)
            measurement = measured[server.arm.id]
            measurement.plans = driver.known_plans[key]
            for label in measurement.plans.keys() & measurement.statements.keys():
                measurement.statements[label].plans = {label: measurement.plans[label]}

    def take_answers(self, test: Test, quota: Quota) -> bool:
        driver, job = self.driver, self.driver.jobs[test.name]
        # `explain` compares no answers, and perf would lose a server that restarted after a pass.
        wanted = driver.plan.options.check_results and not driver.plan.explain
        # Every pass must run as many transactions, and so they wait for the pilot's pace.
        if not (wanted and quota.seconds_per_event) or self._measured:
            return False
        affordable = int(min(_MOST_ANSWERED, _ANSWERING_SECONDS / quota.seconds_per_event))
        transactions = max(affordable, job.settling_transactions, 1)
        ran = False
        for server in self.shuffled_servers():
            passes = driver.known_answers.setdefault((server.arm.id, test.name), [])
            if len(passes) < _ANSWERING_PASSES:
                passes.append(answers(job, server, transactions))
                ran = True
        return ran and test.writes

    def _add_answers(self, test: Test, measured: dict[str, Measurement]) -> None:
        for arm, measurement in measured.items():
            passes = self.driver.known_answers.get((arm, test.name), [])
            for label, statement in measurement.statements.items():
                statement.answers = [found[label] for found in passes if label in found] or None

    def measure(self, test: Test, clients: int, quota: Quota, seed: str) -> dict[str, Measurement]:
        job, lineup = self.driver.jobs[test.name], Lineup(self)
        # The test of one of several protocols only reads, or else a fresh start follows it.
        self._measured |= PROTOCOL not in test.point
        if window := quota.window:
            measured = lineup.on_each(
                lambda arm: measure_window(job, lineup.servers[arm], clients, window, seed)
            )
            measured |= lineup.failures()
        elif clients == 1:
            measured = SingleTrial(lineup, quota, job).run(seed, self.cached)
        else:
            measured = CrowdTrial(lineup, quota, job, clients).run(seed, self.cached)
        self._add_answers(test, measured)
        if not any(measurement.invalid for measurement in measured.values()):
            self._add_plans(test, measured, clients)
        return measured

    def is_spoilt_by(self, test: Test, measured: dict[str, Measurement]) -> bool:
        # The tests of several protocols share their data, and each must find it as it was loaded.
        return super().is_spoilt_by(test, measured) or (PROTOCOL in test.point and test.writes)

    def analyzer(self, server: Server, test: Test, quota: Quota, held: ExitStack) -> Analyzer:
        job = self.driver.jobs[test.name]
        quick = quota.seconds_per_event < _QUICK_TRANSACTION_SECONDS
        transactions = query_plans.EXECUTIONS_TO_SETTLE if quick else job.settling_transactions + 1
        return plans.analyzer(job, server, transactions)


class PgbenchDriver(SlicingDriver):
    session_type = PgbenchSession

    def __init__(self, plan: Plan, workspace: Workspace, journal: Journal) -> None:
        super().__init__(plan, workspace, journal)
        self._suite = narrowed(plan.suite, ScriptSuite)
        self._tools = Tools(plan, workspace)
        self.client = f"pgbench {self._tools.version}"
        if self._suite.max_tries > 1:
            self._require("--max-tries", _FIRST_MAJOR_TO_RETRY)
        self._loader = Loader(plan, self._suite, self._tools)
        self.jobs = {test.name: self._invocation(test) for test in self._suite.tests}
        # These are the latest plans by arm id and test, for rounds that do not take their own.
        self.known_plans: dict[tuple[str, str], dict[str, QueryPlan]] = {}
        # By arm id and test, each pass has its answers by label.
        self.known_answers: dict[tuple[str, str], list[dict[str, Answer]]] = {}

    def _require(self, feature: str, major: int) -> None:
        if self._tools.major < major:
            raise RefusedError(
                f"{feature} needs pgbench {major} or later, and the newest arm has {self.client}",
                "add a newer arm, whose pgbench is then used for all arms",
            )

    def _text(self, script: Script) -> str:
        """Return the script's text. A user's script is checked, and its needs are noted."""
        if script.text is None:
            self._require("--suite pgbench", _FIRST_MAJOR_TO_SHOW_SCRIPTS)
            return self._tools.run("pgbench", f"--show-script={script.name}")[1]
        text = with_plain_spaces(script.text)
        file = self._tools.write("check.sql", text)
        # pgbench reads its script before it looks for a server, and there is none in our directory.
        nowhere = f"--host={self.workspace.sockets}"
        _, printed = self._tools.run("pgbench", "-n", nowhere, f"--file={file}@1")
        if str(file) in printed:
            raise RefusedError(
                f"{self.client} cannot read {script.name}:\n"
                + printed.replace(str(file), script.name).removeprefix("pgbench: error: ")
            )
        self._loader.needs.scan(script.name, text.encode().splitlines(keepends=True))
        return text

    def _invocation(self, test: ScriptTest) -> Invocation:
        scripts = []
        for script in test.scripts:
            prefix = f"{script.name} " if len(test.scripts) > 1 else ""
            scripts.append(ParsedScript(parse(self._text(script)), script.weight, prefix))
        return Invocation(self.plan, self._suite, test, self._tools, scripts)

    def check(self, server: Server) -> None:
        self._loader.needs.check(server)

    def prepare(self, server: Server, snapshot: SnapshotName) -> Prepared:
        return self._loader.load(server, self._suite.variant(snapshot))

    def recipe(self, arm: PlannedArm, snapshot: SnapshotName) -> object:
        return self._loader.recipe(arm, self._suite.variant(snapshot))

    def shortest_slice_seconds(self, clients: int) -> float:
        # A slice must be long beside the shell that each client starts at each gate.
        return max(0.1, 0.025 * clients / cgroups.usable_cpus())

    def may_suspend(self, test: Test) -> bool:
        return True

    def fewest_events(self, test: Test, clients: int) -> int:
        weights = [script.weight for script in self.jobs[test.name].scripts]
        needed = _DRAWS_OF_THE_RAREST_SCRIPT * sum(weights) / min(weights)
        return math.ceil(needed / clients) if len(weights) > 1 else 1

    def warm_up_wal_bytes(self) -> int:
        return self.plan.data_bytes if any(map(_is_built_in, self._suite.tests)) else 0
