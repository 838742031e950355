"""This module finds the plans of a script's statements, in an untimed pass with auto_explain."""

import itertools
import json
import re

from pgbenchctl.engines.pgbench.driver.invocation import Invocation, ParsedScript
from pgbenchctl.model.diagnostics.explain import ExplainOutput
from pgbenchctl.runner.cluster import query_plans
from pgbenchctl.runner.cluster.query_plans import FoundPlan
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Analyzer
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.setups.tools import without_timeouts

_MARK = "pgbenchctl-statement"
_EVENT = re.compile(rf"^{_MARK} (\d+)$|^NOTICE:  duration: \S+ ms  plan:\n", re.MULTILINE)
_AUTO_EXPLAIN = {
    "auto_explain.log_min_duration": "0",
    "auto_explain.log_format": "json",
    "auto_explain.log_level": "notice",
    "auto_explain.log_verbose": "on",
    # Only a plan that was run says how many workers it launched.
    "auto_explain.log_analyze": "on",
    "auto_explain.log_timing": "off",
    "auto_explain.log_nested_statements": "off",
    "auto_explain.sample_rate": "1",
    "client_min_messages": "notice",
}
_WITH_ANALYZE = {"auto_explain.log_buffers": "on", "auto_explain.log_timing": "on"}
_ERROR = re.compile(r"\b(ERROR|FATAL):  .*")


def _marked(script: ParsedScript) -> str:
    """Return the script with a mark before each statement, which tells whose plan follows."""
    lines = []
    for command in script.commands:
        if command.label:
            lines.append(f"\\shell echo {_MARK} {command.position} >&2")
        lines.append(command.text)
    return "\n".join([*lines, ""])


def _logged(
    job: Invocation, server: Server, transactions: int, seed: str, *, analyze: bool
) -> tuple[dict[str, ExplainOutput], str | None]:
    """Run the scripts. Return each statement's last plan by label, and pgbench's error if any."""
    ((preloaded,),) = server.query("SHOW session_preload_libraries")
    settings = {
        **without_timeouts(server, running_too=True),
        "session_preload_libraries": ",".join(filter(None, [preloaded, "auto_explain"])),
        **_AUTO_EXPLAIN,
        **(_WITH_ANALYZE if analyze else {}),
    }
    plans, error = {}, None
    for script in job.scripts:
        file = job.tools.write("explain.sql", _marked(script))
        arguments = ["-n", f"--transactions={transactions}", f"--file={file}@1"]
        succeeded, output = job.tools.run(
            "pgbench", *arguments, *job.arguments(server, seed), settings=settings
        )
        if not succeeded:
            error = found[0] if (found := _ERROR.search(output)) else "pgbench failed"
        label = None
        for event in _EVENT.finditer(output):
            if event[1]:
                label = script.commands[int(event[1]) - 1].label
            elif label:
                plan = json.JSONDecoder().raw_decode(output, event.end())[0]
                plans[script.prefix + label] = plan
    return plans, error


def explain(job: Invocation, server: Server) -> dict[str, FoundPlan]:
    """Return the plans for values that are always the same, or none without auto_explain."""
    plans, _ = _logged(job, server, job.settling_transactions + 1, "explain", analyze=False)
    prepared = job.protocol == "prepared"
    return {label: (query_plans.summary(plan, prepared), plan) for label, plan in plans.items()}


def analyzer(job: Invocation, server: Server, transactions: int) -> Analyzer:
    """Run the script for real, each time in a new session that earlier transactions warm up."""
    numbers = itertools.count(1)

    def next_event() -> dict[str, ExplainOutput]:
        seed = job.plan.stream("analyze", next(numbers))
        plans, error = _logged(job, server, transactions, seed, analyze=True)
        if error:
            raise RunError(error)
        return plans

    return next_event
