"""This module reads the flags that several commands share: for the experiment and its hosts."""

import math
from pathlib import Path

from pgbenchctl.control.follow import FollowOptions
from pgbenchctl.control.messages import announce
from pgbenchctl.experiment.request import gather
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.hosts.access import KEYS, Access
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.request import Request
from pgbenchctl.results.writer import check_unused

# An experiment file can give these three of Ansible's options too.
_LOGIN_KEYS = set(KEYS) - {"inventory", "limit", "user"}
_COMMAND_KEYS = {"dry_run", "detach", "wait_for_host"}


def follow_options(flags: dict[str, object]) -> FollowOptions:
    detach = bool(flags.get("detach"))
    if "wait_for_host" not in flags:
        return FollowOptions(detach)
    text = str(flags["wait_for_host"])
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if math.isnan(seconds) or seconds < 0:
        raise InputError(f"--wait-for-host: cannot use {text!r}", "give seconds, such as 3600")
    return FollowOptions(detach, seconds)


def experiment_flags(flags: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in flags.items() if key not in _LOGIN_KEYS | _COMMAND_KEYS}


def request_of(flags: dict[str, object]) -> Request:
    given = experiment_flags(flags)
    file = given.pop("file", None)
    return gather(given, Path(str(file)) if file else None)


def access_for(experiment: Experiment, flags: dict[str, object]) -> Access:
    """Return the access to the hosts. This is the last check, so it also shows the warnings."""
    options = experiment.options
    hosts = {"inventory": experiment.inventories, "limit": options.limit, "user": options.user}
    access = Access.from_flags({**flags, **hosts})
    if experiment.out:
        check_unused(experiment.out)
    announce(warning.message for warning in experiment.warnings)
    return access


def refuse_sweep_options(request: Request, command: str, *more_keys: str) -> None:
    """Refuse the options of `sweep` that mean nothing to `calibrate` or `bisect`."""
    for key in (*more_keys, "precision", "budget", "fail_below", "base", "within"):
        if getattr(request.options, key):
            raise InputError(f"{request.named(key)} does not go with {command}", "leave it out")
    if request.options.format not in ("text", "json"):
        problem = f"{request.named('format')} does not go with {command}"
        raise InputError(problem, "choose text or json")
