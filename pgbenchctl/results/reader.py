"""Reads a run directory of any released format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pgbenchctl.model.codec import DecodeError, decode
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.host import HostFacts
from pgbenchctl.model.manifest import FORMAT, TestInfo
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.run import Arm, Host, Run, Start
from pgbenchctl.model.sample import Sample, Timeline
from pgbenchctl.model.schedule import ScheduleRecord
from pgbenchctl.model.status import Status
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.results.files import damaged, read_object
from pgbenchctl.results.hostfiles import HostFiles


def _sample(values: object, plan: Path) -> Sample:
    sample = decode(Sample, values)
    if place := sample.series:
        if not (series := read_object(plan / "series" / Path(*Path(place).parts[-2:]))):
            raise damaged(plan / place)
        sample.timeline = decode(Timeline, series)
    return sample


def _samples(path: Path) -> list[Sample]:
    samples = []
    for number, line in enumerate(path.read_bytes().splitlines(), start=1):
        try:
            samples += [_sample(dict(json.loads(line)), path.parents[1])] if line.strip() else []
        except (ValueError, TypeError):
            raise damaged(f"{path}, line {number},") from None
    return samples


def _host(files: HostFiles, manifest: dict[str, Any]) -> Host:
    first = files.sized or files.plans[-1]
    requested = {
        config["name"]: {each["name"]: each["value"] for each in config["settings"]}
        for config in files.plan.get("host", {}).get("configs", [])
    }
    arms = [
        {
            **arm,
            **read_object(first / "arms" / f"{arm['id']}.json"),
            "requested": requested.get(f"{arm['id']}.conf", {}),
        }
        for arm in manifest["arms"]
    ]
    schedule = read_object(first / "schedule.json")
    facts = read_object(first / "facts.json")
    measuring = sorted({file.parents[1] for file in files.sample_files})
    # The runner writes these before it measures, and the report's cautions rest on them.
    if measuring and not (facts.get("storage") and all("settings" in arm for arm in arms)):
        raise damaged(first)
    return Host(
        name=files.name,
        rounds=files.rounds,
        arms=[decode(Arm, arm) for arm in arms],
        facts=decode(HostFacts, facts) if facts else None,
        schedule=decode(ScheduleRecord, schedule) if schedule else None,
        status=decode(Status, files.status),
        starts=[
            decode(
                Start,
                {name: read_object(plan / f"{name}.json") for name in ("facts", "conditions")},
            )
            for plan in measuring
        ],
    )


def _read(path: Path, manifest: dict[str, Any]) -> Run:
    folders = HostFiles.all_of(path)
    hosts = [_host(each, manifest) for each in folders]
    nobody = Host("", [], [decode(Arm, arm) for arm in manifest["arms"]])
    first = min(hosts, key=lambda host: not host.starts, default=nobody)
    unfinished = min(hosts, key=lambda host: host.status.get("state") == "done", default=nobody)
    # Of a user's script and data, the runner knows more than the manifest did.
    data_bytes = first.schedule and first.schedule.data_bytes
    writing = first.schedule.writing_tests if first.schedule else []
    tests = [{**t, "writes": t["writes"] or t["name"] in writing} for t in manifest["tests"]]
    shrunk = (text for each in folders for text in each.plan.get("host", {}).get("notices", []))
    files = [file for each in folders for file in each.sample_files]
    return Run(
        id=manifest["id"],
        options=decode(RunOptions, manifest["options"]),
        data_bytes=manifest["data_bytes"] if data_bytes is None else data_bytes,
        arms=first.arms,
        groups=manifest["groups"],
        tests=[decode(TestInfo, test) for test in tests],
        samples=[sample for file in files for sample in _samples(file)],
        warnings=[decode(RunWarning, each) for each in manifest["notices"]]
        + [RunWarning("preset-shrunk", message) for message in dict.fromkeys(shrunk)],
        facts=first.facts,
        schedule=first.schedule,
        status=unfinished.status,
        hosts=hosts,
    )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    except (KeyError, TypeError, DecodeError):
        raise damaged(path / "run.json") from None


def read_manifest(path: Path) -> dict[str, Any]:
    with _reading(path):
        if not (path / "run.json").is_file():
            problem = "has no run.json" if path.exists() else "does not exist"
            hint = "give the directory that `pgbenchctl sweep` printed"
            if any(path.glob("sweep-*/run.json")):
                hint = "give one of its sweeps; `pgbenchctl resume` finishes and prints a bisection"
            raise InputError(f"{path} is not a run directory: it {problem}", hint)
        manifest = read_object(path / "run.json")
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{path} has format {manifest['format']}, and this release reads up to {FORMAT}",
                "upgrade pgbenchctl",
            )
        return manifest


def read_run(path: Path) -> Run:
    with _reading(path):
        return _read(path, read_manifest(path))


def finished_run(path: Path) -> Run:
    """One that has something to report."""
    stored = read_run(path)
    if not stored.samples:
        hint = stored.status.get("message") or "`pgbenchctl status` fetches what its hosts have"
        raise InputError(f"{path} has no finished round", hint)
    return stored
