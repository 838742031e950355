"""An invocation is what every pgbench of one test is given, whichever arm it is for."""

import random
from dataclasses import dataclass

from pgbenchctl.engines.pgbench.driver.script import Command
from pgbenchctl.engines.pgbench.driver.tools import Tools
from pgbenchctl.model.plan import Plan
from pgbenchctl.model.suite.scripts import ScriptSuite
from pgbenchctl.runner.cluster.server import Server


@dataclass(frozen=True)
class ParsedScript:
    commands: list[Command]
    weight: int
    # Where scripts are mixed, this puts the script's name before its labels.
    prefix: str


@dataclass(frozen=True)
class Invocation:
    plan: Plan
    suite: ScriptSuite
    tools: Tools
    scripts: list[ParsedScript]

    def arguments(self, server: Server, seed: str) -> list[str]:
        options = [f"--define={name}={value}" for name, value in self.suite.variables.items()]
        options.append(f"--protocol={'prepared' if self.plan.options.prepared else 'simple'}")
        options.append(f"--random-seed={random.Random(seed).getrandbits(31)}")
        if self.suite.max_tries > 1:
            options.append(f"--max-tries={self.suite.max_tries}")
        return [*options, server.conninfo]

    def mentions(self, word: str) -> bool:
        commands = (command for script in self.scripts for command in script.commands)
        return any(word in command.text.lower() for command in commands)
