"""The plans of a script's statements, from an untimed pass with auto_explain."""

from __future__ import annotations

import json
import re

from pgbenchctl.runner import planshapes
from pgbenchctl.runner.pgbench.invocation import Invocation, ParsedScript, without_timeouts
from pgbenchctl.runner.plan import Json
from pgbenchctl.runner.server import Server

_MARK = "pgbenchctl-statement"
_EVENT = re.compile(rf"^{_MARK} (\d+)$|^NOTICE:  duration: \S+ ms  plan:\n", re.MULTILINE)
_EXPLAINING = {
    "auto_explain.log_min_duration": "0",
    "auto_explain.log_format": "json",
    "auto_explain.log_level": "notice",
    "auto_explain.log_verbose": "on",
    "auto_explain.log_analyze": "off",
    "auto_explain.log_nested_statements": "off",
    "auto_explain.sample_rate": "1",
    "client_min_messages": "notice",
}


def _marked(script: ParsedScript) -> str:
    lines = []
    for command in script.commands:
        if command.label:
            lines.append(f"\\shell echo {_MARK} {command.position} >&2")
        lines.append(command.text)
    return "\n".join([*lines, ""])


def explain(job: Invocation, server: Server, transactions: int) -> dict[str, tuple[Json, Json]]:
    """By label, the last plan of each statement that has one. The values are always the same."""
    ((preloaded,),) = server.query("SHOW session_preload_libraries")
    settings = {
        **without_timeouts(server, running_too=True),
        "session_preload_libraries": ",".join(filter(None, [preloaded, "auto_explain"])),
        **_EXPLAINING,
    }
    plans = {}
    for script in job.scripts:
        file = job.tools.write("explain.sql", _marked(script))
        arguments = ["-n", f"--transactions={transactions}", f"--file={file}@1"]
        # A failure here, such as a server without auto_explain, only costs plans.
        _, output = job.tools.run(
            "pgbench", *arguments, *job.arguments(server, "explain"), settings=settings
        )
        label = None
        for event in _EVENT.finditer(output):
            if event[1]:
                label = script.commands[int(event[1]) - 1].label
            elif label:
                plan = json.JSONDecoder().raw_decode(output, event.end())[0]
                plans[script.prefix + label] = planshapes.summary(plan, job.plan.prepared), plan
    return plans
