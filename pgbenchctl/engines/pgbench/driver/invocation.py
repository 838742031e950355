"""This module says how pgbench is started for one test."""

import random
import re
from dataclasses import dataclass

from pgbenchctl.engines.pgbench.driver.script import Command
from pgbenchctl.model.plan import Plan
from pgbenchctl.model.suite.base import PROTOCOL
from pgbenchctl.model.suite.scripts import ScriptSuite, ScriptTest
from pgbenchctl.psql.masking import mask
from pgbenchctl.runner.cluster.query_plans import PLANNED_EXECUTIONS
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.setups.tools import Tools

# The runner ends pgbench, with the signal that pgbench's own timer would send.
NO_TIME_LIMIT = "--time=100000000"
_PARAMETER = re.compile(r"(?<!:):[^\W\d]")


def has_parameters(command: Command) -> bool:
    """Tell if the prepared protocol gives the command a choice of generic and custom plans."""
    return not command.meta and bool(_PARAMETER.search(mask(command.text)))


@dataclass(frozen=True)
class ParsedScript:
    commands: list[Command]
    weight: int
    # Where scripts are mixed, this puts the script's name before its labels.
    prefix: str

    def name_of(self, command: Command) -> str:
        return self.prefix + (command.label or f"#{command.position}")


@dataclass(frozen=True)
class Invocation:
    """An Invocation is what every pgbench of one test is given, whichever arm it is for."""

    plan: Plan
    suite: ScriptSuite
    test: ScriptTest
    tools: Tools
    scripts: list[ParsedScript]

    @property
    def protocol(self) -> str:
        # A run of format 1 that is resumed has only `prepared`.
        options = self.plan.options
        chosen = self.test.point.get(PROTOCOL) or options.protocol
        return chosen or ("prepared" if options.prepared else "simple")

    def arguments(self, server: Server, seed: str) -> list[str]:
        variables = self.suite.variant(self.test.snapshot).variables
        options = [f"--define={name}={value}" for name, value in variables.items()]
        options.append(f"--protocol={self.protocol}")
        options.append(f"--random-seed={random.Random(seed).getrandbits(31)}")
        if self.suite.max_tries > 1:
            options.append(f"--max-tries={self.suite.max_tries}")
        return [*options, server.conninfo]

    def _commands(self) -> list[Command]:
        return [command for script in self.scripts for command in script.commands]

    def mentions(self, word: str) -> bool:
        return any(word in command.text.lower() for command in self._commands())

    @property
    def settling_transactions(self) -> int:
        """A session must run each script so often before its prepared plans stay as they are."""
        if self.protocol != "prepared":
            return 0
        return PLANNED_EXECUTIONS if any(map(has_parameters, self._commands())) else 1
