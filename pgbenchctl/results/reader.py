"""Reads a run directory of any released format."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from pgbenchctl.errors import InputError
from pgbenchctl.results.model import FORMAT, Arm, Notice, Run, Sample, TestInfo

T = TypeVar("T", Arm, Notice, Sample, TestInfo)


def _build(kind: type[T], values: dict[str, Any]) -> T:
    """Keys that a later release added are passed over."""
    return kind(**{each.name: values[each.name] for each in fields(kind) if each.name in values})


def _damaged(place: object) -> InputError:
    return InputError(f"{place} is damaged", "copy the run directory again from where it was made")


def _object(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        raise _damaged(path) from None


def _samples(path: Path) -> list[Sample]:
    samples = []
    for number, line in enumerate(path.read_bytes().splitlines(), start=1):
        try:
            samples += [_build(Sample, json.loads(line))] if line.strip() else []
        except (ValueError, TypeError):
            raise _damaged(f"{path}, line {number},") from None
    return samples


def _read(path: Path, manifest: dict[str, Any]) -> Run:
    plans = sorted(path.glob("hosts/*/plan-*"))
    first = plans[0] if plans else path / "hosts"
    host = _object(first / "plan.json").get("host", {})
    requested = {
        config["name"]: {each["name"]: each["value"] for each in config["settings"]}
        for config in host.get("configs", [])
    }
    arms = [
        {
            **arm,
            **_object(first / "arms" / f"{arm['id']}.json"),
            "requested": requested.get(f"{arm['id']}.conf", {}),
        }
        for arm in manifest["arms"]
    ]
    files = [file for plan in plans for file in sorted(plan.glob("samples/round-*.jsonl"))]
    facts = _object(first / "facts.json")
    # The runner writes these before it measures, and the report's cautions rest on them.
    if files and not (facts.get("storage") and all("settings" in arm for arm in arms)):
        raise _damaged(first)
    # Of a user's script and data, the runner knows more than the manifest did.
    schedule = _object(first / "schedule.json")
    data_bytes = schedule.get("data_bytes", manifest["data_bytes"])
    writing = schedule.get("writing_tests", [])
    tests = [{**t, "writes": t["writes"] or t["name"] in writing} for t in manifest["tests"]]
    return Run(
        id=manifest["id"],
        options={**manifest["options"], "data_bytes": data_bytes},
        arms=[_build(Arm, arm) for arm in arms],
        groups=manifest["groups"],
        tests=[_build(TestInfo, test) for test in tests],
        samples=[sample for file in files for sample in _samples(file)],
        notices=[_build(Notice, each) for each in manifest["notices"]]
        + [Notice("preset-shrunk", message) for message in host.get("notices", [])],
        facts=facts,
        schedule=schedule,
        status=_object(first / "status.json"),
    )


def read_run(path: Path) -> Run:
    try:
        if not (path / "run.json").is_file():
            problem = "has no run.json" if path.exists() else "does not exist"
            raise InputError(
                f"{path} is not a run directory: it {problem}",
                "give the directory that `pgbenchctl sweep` printed at its end",
            )
        manifest = _object(path / "run.json")
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{path} has format {manifest['format']}, and this release reads up to {FORMAT}",
                "upgrade pgbenchctl",
            )
        return _read(path, manifest)
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    except (KeyError, TypeError):
        raise _damaged(path / "run.json") from None
