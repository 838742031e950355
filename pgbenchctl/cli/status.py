"""pgbenchctl status"""

import json
from typing import Any

from pgbenchctl.analysis.gate import UNCERTAIN, exit_status
from pgbenchctl.control import conclusion, follow, runs
from pgbenchctl.control.comparisons import report_of_run
from pgbenchctl.control.messages import say, show_error
from pgbenchctl.control.reports import print_report
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.hosts.fleet import Fleet
from pgbenchctl.model.errors import InputError, SweepError
from pgbenchctl.results.host_files import HostFiles
from pgbenchctl.results.reader import read_run
from pgbenchctl.results.writer import RunWriter
from pgbenchctl.wording import duration

# The run is in the first of these that any host is in.
_STATES = ("running", "waiting", "unreachable", "failed", "refused", "cancelled", "done")


def _describe(host: HostFiles) -> dict[str, Any]:
    status = host.status
    return {
        "name": host.name,
        "state": status.get("state", "running"),
        "step": follow.step_of(status),
        "rounds_done": host.rounds_done,
        "rounds": len(host.rounds),
        "remaining_seconds": follow.remaining_seconds(status),
        "message": status.get("message"),
    }


def _line(host: dict[str, Any]) -> str:
    line = f"{host['name']}: {host['state']}, {host['rounds_done']} of {host['rounds']} rounds done"
    if host["step"] != host["state"]:
        line += f"; {host['step']}"
    left = host["remaining_seconds"]
    return line + (f", about {duration(left)} left" if left else "")


def _fetch(writer: RunWriter, flags: dict[str, Any]) -> dict[str, SweepError]:
    with Ansible(runs.access_to(writer, flags)) as ansible:
        fleet = Fleet(ansible, writer)
        fleet.fetch()
        follow.clear(fleet, [h for h in fleet.hosts if h.status.get("state") == "done"])
        return fleet.errors


def run(flags: dict[str, Any]) -> int:
    writer, options = runs.open_run(flags)
    reporting = flags.get("report") or options.fail_below
    if not reporting and options.format not in ("text", "json"):
        raise InputError(f"--format: a status has no {options.format}", "add --report")
    # If another command follows the run, it is fetching already.
    claimed = writer.claim()
    runs.require_hosts(writer, claimed=claimed)
    errors = {}
    if claimed and writer.is_on_a_host:
        errors = _fetch(writer, flags)
        conclusion.write_reports(writer, options, printed=False)

    hosts = list(map(_describe, writer.hosts))
    state = min((host["state"] for host in hosts), key=_STATES.index)
    text, status = "\n".join(map(_line, hosts)), 0
    if reporting:
        say(text)
        if (stored := read_run(writer.path)).samples:
            report = report_of_run(stored, options)
            print_report(report, options)
            status = exit_status(report, options.fail_below)
        else:
            say("No round has finished.")
            status = UNCERTAIN if options.fail_below else 0
    elif options.format == "json":
        print(json.dumps({"run": writer.manifest.id, "state": state, "hosts": hosts}, indent=1))
    else:
        print(text, flush=True)
    failures = conclusion.failures_of(writer, errors)
    for error in failures:
        show_error(error)
    if failures or state == "cancelled":
        say(f"{runs.command('resume', writer)} goes on from there.")
    elif state == "done" and not reporting:
        say(f"{runs.command('report', writer)} prints the report.")
    return SweepError.exit_status if failures else status
