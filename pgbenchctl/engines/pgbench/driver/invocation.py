"""What every pgbench of one test is given, whichever arm it is for."""

from __future__ import annotations

import random
from dataclasses import dataclass

from pgbenchctl.engines.pgbench.driver.script import Command
from pgbenchctl.engines.pgbench.driver.tools import Tools
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.plan import Plan


@dataclass(frozen=True)
class ParsedScript:
    commands: list[Command]
    weight: int
    # Before its labels, where scripts are mixed.
    prefix: str


@dataclass(frozen=True)
class Invocation:
    plan: Plan
    tools: Tools
    test: str
    scripts: list[ParsedScript]

    def arguments(self, server: Server, seed: str) -> list[str]:
        suite = self.plan.suite
        return [
            *(f"--define={name}={value}" for name, value in suite["variables"].items()),
            f"--protocol={'prepared' if self.plan.prepared else 'simple'}",
            f"--random-seed={random.Random(seed).getrandbits(31)}",
            *[f"--max-tries={suite['max_tries']}"] * (suite["max_tries"] > 1),
            server.conninfo,
        ]

    def mentions(self, word: str) -> bool:
        commands = (command for script in self.scripts for command in script.commands)
        return any(word in command.text.lower() for command in commands)


def without_timeouts(server: Server, *, running_too: bool) -> dict[str, str]:
    """Waiting for the other arms is our doing, not the script's."""
    names = ["idle_session_timeout"]
    if running_too:
        names += ["idle_in_transaction_session_timeout", "statement_timeout", "transaction_timeout"]
    known = server.query("SELECT name FROM pg_settings WHERE name LIKE '%timeout'")
    return {name: "0" for name in names if [name] in known}
