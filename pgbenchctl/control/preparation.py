"""This module gets the hosts ready for a sweep, and deals out its rounds among them."""

import itertools
import math
import tempfile
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.control.interrupts import Interrupts
from pgbenchctl.control.messages import announce
from pgbenchctl.control.progress import Display
from pgbenchctl.control.variables import prepare_variables
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.hosts.events import UnreachableError
from pgbenchctl.hosts.playbooks import HostRecord
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.plan import Plan, PreparedHost


@dataclass(frozen=True)
class Share:
    """A Share is one host's part of a sweep."""

    record: HostRecord
    plan: Plan


def deal(rounds: int, hosts: int) -> list[list[int]]:
    """Give each host consecutive rounds, so that its arms still take turns at going first."""
    ends = [math.ceil(rounds * index / hosts) for index in range(hosts + 1)]
    return [list(range(first + 1, last + 1)) for first, last in itertools.pairwise(ends)]


def deal_shares(experiment: Experiment, records: list[HostRecord]) -> list[Share]:
    rounds = deal(experiment.most_rounds, len(records))
    return [
        Share(record, experiment.plan(record.host, numbers, len(records)))
        for record, numbers in zip(records, rounds, strict=True)
    ]


def _versions(host: PreparedHost) -> dict[str, str]:
    """Return what each server and build turned out to be on this host."""
    versions = {name: server.version for name, server in host.servers.items()}
    for name, build in host.builds.items():
        versions[name] = f"{build.version} compiled from the tree {build.source.tree[:10]}"
    return versions


def _check_alike(first: HostRecord, second: HostRecord) -> None:
    names = f"{first.host.name} and {second.host.name}"
    if first.machine == second.machine:
        raise InputError(f"{names} are the same host", "leave one out, with --limit")
    for name, version in _versions(first.host).items():
        if (other := _versions(second.host).get(name)) != version:
            raise InputError(
                f"{name} is not the same on {names}: it is {version} and {other}",
                "name an exact release or commit, or choose hosts with --limit",
            )


def prepare(
    ansible: Ansible,
    experiment: Experiment,
    interrupts: Interrupts,
    *,
    dry_run: bool = False,
    display: Display | None = None,
) -> tuple[list[Share], list[str]]:
    """Return each host's share, and a sentence about each host that is left out."""
    with tempfile.TemporaryDirectory(prefix="pgbenchctl-patches-") as directory:
        variables = prepare_variables(experiment, ansible.access, Path(directory))
        outcome = ansible.play(
            "prepare_sweep",
            variables,
            check=dry_run,
            on_task=display.show if display else lambda _: None,
            on_compile=display.show_compile if display else lambda *_: None,
            cancelled=interrupts.any,
        )
    # A sweep can do without a host that is out of reach, as long as another one is ready.
    for name, error in outcome.errors.items():
        if not isinstance(error, UnreachableError):
            raise ansible.name_host(name, error)
    if not outcome.finished:
        raise ansible.name_host(*next(iter(outcome.errors.items())))
    records = list(outcome.records(HostRecord).values())
    for first, second in itertools.combinations(records, 2):
        _check_alike(first, second)

    rounds = experiment.most_rounds
    reasons = {name: error.message.rstrip(".") for name, error in outcome.errors.items()}
    reasons |= {record.host.name: "no round is left for it" for record in records[rounds:]}
    left_out = [f"{name} is left out: {reason}." for name, reason in reasons.items()]
    records = records[:rounds]
    announce([*left_out, *(text for record in records for text in record.host.shrunk_presets)])
    return deal_shares(experiment, records), left_out
