"""This module reads a run directory of any released format."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.host import HostFacts
from pgbenchctl.model.manifest import FORMAT, ArmLabel, Manifest
from pgbenchctl.model.run import Arm, Host, Run, Start
from pgbenchctl.model.schedule import ScheduleRecord
from pgbenchctl.model.server import ProbedServer, ServerFacts
from pgbenchctl.model.status import State
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.results.files import damaged, read_if_present, read_record
from pgbenchctl.results.host_files import HostFiles, read_conditions

# This folder of a run has copies of the runs that it extends.
EARLIER = "earlier"


@dataclass(frozen=True)
class _Versioned:
    format: int


def check_format(path: Path) -> None:
    """Refuse a file of a later format, before its other keys are mistaken for damage."""
    found = read_record(path, _Versioned).format
    if found > FORMAT:
        problem = f"{path.parent} has format {found}, and this release reads up to {FORMAT}"
        raise InputError(problem, "upgrade pgbenchctl")


@contextmanager
def _refusing_unreadable_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None


@_refusing_unreadable_files()
def read_manifest(path: Path) -> Manifest:
    if not (path / "run.json").is_file():
        problem = "has no run.json" if path.exists() else "does not exist"
        hint = "give the directory that `pgbenchctl sweep` printed"
        if any(path.glob("sweep-*/run.json")):
            hint = "give one of its sweeps; `pgbenchctl resume` finishes and prints a bisection"
        raise InputError(f"{path} is not a run directory: it {problem}", hint)
    check_format(path / "run.json")
    return read_record(path / "run.json", Manifest)


def _arm(label: ArmLabel, server: ServerFacts, requested: dict[str, str]) -> Arm:
    facts = {member.name: getattr(server, member.name) for member in fields(ServerFacts)}
    return Arm(
        label.name,
        label.server,
        label.config,
        label.build_name,
        requested,
        label.setup,
        label.extension,
        label.alone,
        **facts,
    )


def _read_host(files: HostFiles, labels: list[ArmLabel]) -> Host:
    directory = files.sized or files.latest
    measured = sorted({file.parents[1] for file in files.sample_files})
    # The runner describes the host and arms before it measures, and the warnings depend on that.
    read = read_record if measured else read_if_present
    requested = {
        config.name: {line.name: line.value for line in config.settings}
        for config in files.first_plan.host.configs
    }
    arms = []
    for label in labels:
        server = read(directory / "arms" / f"{label.id}.json", ProbedServer) or ServerFacts()
        arms.append(_arm(label, server, requested.get(f"{label.id}.conf", {})))
    return Host(
        name=files.name,
        rounds=files.rounds,
        arms=arms,
        facts=read(directory / "facts.json", HostFacts),
        schedule=read_if_present(directory / "schedule.json", ScheduleRecord),
        status=files.status,
        starts=[
            Start(read_record(path / "facts.json", HostFacts), read_conditions(path))
            for path in measured
        ],
    )


def earlier_runs(path: Path) -> list[Path]:
    """Return the copies of the runs that this one extends, the oldest first."""
    return sorted((path / EARLIER).glob("[0-9]*"))


def _read_earlier(path: Path) -> Run:
    # The copies lie side by side, and hold none of their own.
    return _read(path, replace(read_manifest(path), extends=None))


def _read(path: Path, manifest: Manifest) -> Run:
    if manifest.extends and not earlier_runs(path):
        raise damaged(path, f"{EARLIER}/ is missing")
    folders = HostFiles.all_of(path)
    hosts = [_read_host(files, manifest.arms) for files in folders]
    no_host = Host("", [], [_arm(label, ServerFacts(), {}) for label in manifest.arms])
    first = min(hosts, key=lambda host: not host.starts, default=no_host)
    unfinished = min(hosts, key=lambda host: host.status.state is State.DONE, default=no_host)

    # The runner finds out how large a user's data is, and whether a user's script writes.
    data_bytes = first.schedule.data_bytes if first.schedule else None
    writing = first.schedule.writing_tests if first.schedule else []
    tests = [replace(test, writes=test.writes or test.name in writing) for test in manifest.tests]

    messages = (message for files in folders for message in files.first_plan.host.shrunk_presets)
    shrunk = [RunWarning(WarningCode.PRESET_SHRUNK, message) for message in dict.fromkeys(messages)]
    return Run(
        id=manifest.id,
        options=manifest.options,
        data_bytes=manifest.data_bytes if data_bytes is None else data_bytes,
        arms=first.arms,
        groups=manifest.groups,
        tests=tests,
        samples=[sample for files in folders for sample in files.samples()],
        warnings=manifest.warnings + shrunk,
        facts=first.facts,
        schedule=first.schedule,
        status=unfinished.status,
        hosts=hosts,
        suite=folders[0].first_plan.suite if folders else None,
        inputs=manifest.inputs,
        reach=manifest.reach,
        created=manifest.created,
        earlier=list(map(_read_earlier, earlier_runs(path))) if manifest.extends else [],
    )


@_refusing_unreadable_files()
def read_run(path: Path) -> Run:
    return _read(path, read_manifest(path))


def finished_run(path: Path) -> Run:
    """Read a run, and refuse it unless it has samples to report."""
    run = read_run(path)
    if not run.samples:
        hint = run.status.message or "`pgbenchctl status` fetches what its hosts have"
        raise InputError(f"{path} has no finished round", hint)
    return run
