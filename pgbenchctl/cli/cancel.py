"""pgbenchctl cancel"""

from typing import Any

from pgbenchctl.control import conclusion, follow, runs
from pgbenchctl.control.messages import say, show_error
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.hosts.fleet import Fleet
from pgbenchctl.model.errors import SweepError

_SECONDS_BETWEEN_STOPS = 10


def run(flags: dict[str, Any]) -> int:
    writer, options = runs.open_run(flags)
    if runs.is_over(writer):
        say("The run has finished, so there is nothing to cancel.")
        return 0
    access = runs.access_to(writer, flags)
    runs.require_hosts(writer, claimed=writer.claim())
    with Ansible(access) as ansible:
        fleet = Fleet(ansible, writer)
        # A command that follows the run ends with the runners, but may have yet to start them.
        while True:
            claimed, errors = writer.claim(), fleet.stop()
            if claimed or errors:
                break
            runs.await_claim(writer, _SECONDS_BETWEEN_STOPS)
        if writer.claim():
            fleet.fetch()
            follow.clear(fleet, fleet.hosts)
            if conclusion.write_reports(writer, options, printed=True) is None:
                say("No round finished.")
        errors = fleet.errors | errors
        for name, error in errors.items():
            show_error(ansible.named(name, error))
    if errors:
        say(f"The run may still be going on {', '.join(errors)}. Cancel it again later.")
        return SweepError.exit_status
    say(f"Stopped. {runs.command('resume', writer)} would go on from there.")
    return 0
