"""Gets the hosts ready for a sweep, and deals out its rounds among them."""

import itertools
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pgbenchctl.control.variables import sweep_variables
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.hosts.failures import UnreachableError
from pgbenchctl.model.codec import decode
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.plan import Plan, PreparedHost


@dataclass(frozen=True)
class Share:
    # What prepare_sweep.yml tells of the host.
    host: dict[str, Any]
    rounds: list[int]
    # How many hosts have a share.
    hosts: int

    def plan(self, experiment: Experiment) -> Plan:
        return experiment.plan(decode(PreparedHost, self.host), self.rounds, self.hosts)


def deal(rounds: int, hosts: int) -> list[list[int]]:
    """Consecutive rounds, so that on each host the arms still take turns at going first."""
    ends = [-(-rounds * index // hosts) for index in range(hosts + 1)]
    return [list(range(first + 1, last + 1)) for first, last in itertools.pairwise(ends)]


def _what_runs(host: dict[str, Any]) -> dict[str, str]:
    """By server or build, what it turned out to be."""
    return {name: each["version"] for name, each in host["servers"].items()} | {
        name: f"{each['version']} compiled from the tree {each['source']['tree'][:10]}"
        for name, each in host["builds"].items()
    }


def _check_alike(ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    names = f"{ours['name']} and {theirs['name']}"
    if ours["machine"] == theirs["machine"]:
        raise InputError(f"{names} are the same host", "leave one out, with --limit")
    for name, found in _what_runs(ours).items():
        if (other := _what_runs(theirs).get(name)) != found:
            raise InputError(
                f"{name} is not the same on {names}: it is {found} and {other}",
                "name an exact release or commit, or choose hosts with --limit",
            )


def prepare(
    ansible: Ansible,
    experiment: Experiment,
    *,
    dry_run: bool,
    on_task: Callable[[str], None],
    cancelled: Callable[[], bool],
) -> tuple[list[Share], list[str]]:
    """Also returns a sentence for each host that is left out."""
    with tempfile.TemporaryDirectory(prefix="pgbenchctl-patches-") as directory:
        variables = sweep_variables(experiment, ansible.access, Path(directory))
        outcome = ansible.play(
            "prepare_sweep", variables, check=dry_run, on_task=on_task, cancelled=cancelled
        )
    errors = sorted(outcome.errors.items(), key=lambda each: isinstance(each[1], UnreachableError))
    if errors and not (outcome.told and isinstance(errors[0][1], UnreachableError)):
        raise ansible.named(*errors[0])
    hosts = [told["host"] for told in outcome.told.values()]
    for pair in itertools.combinations(hosts, 2):
        _check_alike(*pair)
    rounds = experiment.most_rounds
    left_out = [f"{name} is left out: {error.message.rstrip('.')}." for name, error in errors]
    left_out += [f"{host['name']} is left out: no round is left for it." for host in hosts[rounds:]]
    hosts = hosts[:rounds]
    dealt = zip(hosts, deal(rounds, len(hosts)), strict=True)
    return [Share(host, own, len(hosts)) for host, own in dealt], left_out
