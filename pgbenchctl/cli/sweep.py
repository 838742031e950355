"""`pgbenchctl sweep` measures servers, builds, patches and configs against each other."""

from dataclasses import replace
from pathlib import Path

from pgbenchctl.analysis.pairing import choose_bases
from pgbenchctl.cli import requests
from pgbenchctl.control import dry_run, launch
from pgbenchctl.experiment.resolve import Experiment, resolve
from pgbenchctl.experiment.sequel import sequel
from pgbenchctl.model.codec import decode
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import StoredAccess
from pgbenchctl.model.options import SweepOptions
from pgbenchctl.model.options.declaration import declared, words_of
from pgbenchctl.model.options.hosts import FollowOptions
from pgbenchctl.parsing.validation import parse_flags
from pgbenchctl.results.reader import finished_run, read_manifest
from pgbenchctl.results.writer import DEFAULT_PARENT
from pgbenchctl.wording import masked

# The servers come first, without a flag. A mirror's URL may hold a password.
_OF_NO_USE_TO_A_READER = {"servers", "mirror", "user", "out", "format"}


def _sequel(path: Path, flags: dict[str, object]) -> tuple[Experiment, StoredAccess | None]:
    """Return what extends the run. Unless the flags name hosts, it goes where the run went."""
    run, manifest = finished_run(path), read_manifest(path)
    given = requests.experiment_flags(flags)
    if Path(str(given.get("out", DEFAULT_PARENT))).resolve().is_relative_to(path.resolve()):
        raise InputError(f"--extend only reads {path}", "choose an --out that is outside it")
    stored = None if "inventory" in given else manifest.access
    if stored and stored.options.get("inventory"):
        given["inventory"] = stored.options["inventory"]
    if manifest.work_dir and "inventory" not in flags:
        given.setdefault("work_dir", manifest.work_dir)
    return sequel(path, run, given), stored


def _invocation(flags: dict[str, object]) -> list[str]:
    """Return the command with only the flags that shape the experiment. Others may be secret."""
    words = ["pgbenchctl", "sweep", *decode(list[str], flags.get("servers", []))]
    keys = {"file", "extend", *declared(SweepOptions)} - _OF_NO_USE_TO_A_READER
    words += words_of({key: value for key, value in flags.items() if key in keys})
    return list(map(masked, words))


def run(flags: dict[str, object]) -> int:
    follow_options = parse_flags(FollowOptions, flags)
    if "extend" in flags:
        experiment, stored = _sequel(Path(str(flags["extend"])), flags)
    else:
        experiment, stored = resolve(requests.request_of(flags)), None
    # A bad --base or --within is refused now, rather than when the measuring is over.
    choose_bases(experiment.arm_labels, experiment.options)
    access = requests.access_for(experiment, flags, stored)
    if flags.get("dry_run"):
        print(dry_run.describe(access, experiment))
        return 0
    return launch.sweep(access, replace(experiment, invocation=_invocation(flags)), follow_options)
