"""From the flags that `sweep`, `calibrate` and `bisect` share, to an experiment and its hosts."""

from pathlib import Path
from typing import Any

from pgbenchctl.control.messages import announce
from pgbenchctl.experiment.request import gather
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.hosts import access
from pgbenchctl.hosts.access import Access
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import SweepOptions
from pgbenchctl.model.options.declaration import declared
from pgbenchctl.model.options.request import Request
from pgbenchctl.results.writer import check_unused

_LOGGING_IN = set(access.KEYS) - declared(SweepOptions).keys()


def of_the_experiment(flags: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in flags.items() if key not in {*_LOGGING_IN, "dry_run"}}


def request_of(flags: dict[str, Any]) -> Request:
    own = of_the_experiment(flags)
    file = own.pop("file", None)
    return gather(own, Path(file) if file else None)


def access_for(experiment: Experiment, flags: dict[str, Any]) -> Access:
    """The last of the checks, so it also tells the experiment's notices."""
    options = experiment.options
    hosts = {"inventory": experiment.inventories, "limit": options.limit, "user": options.user}
    reach = Access.from_flags({key: flags[key] for key in flags.keys() & _LOGGING_IN} | hosts)
    if experiment.out:
        check_unused(experiment.out)
    announce(warning.message for warning in experiment.warnings)
    return reach


def refuse(request: Request, command: str, keys: tuple[str, ...]) -> None:
    """Options of `sweep` that mean nothing to another command, which has only two formats."""
    options = request.options
    clashes = [key for key in keys if getattr(options, key)]
    for key in clashes + ["format"] * (options.format not in ("text", "json")):
        hint = "choose text or json" if key == "format" else "leave it out"
        raise InputError(f"{request.named(key)} does not go with {command}", hint)
