"""Reads what the runner found in place of rounds: for `explain`, or for `calibrate`."""

from pathlib import Path
from typing import Any

from pgbenchctl.results.files import read_if_present
from pgbenchctl.results.host_files import HostFiles
from pgbenchctl.results.reader import read_manifest


def read_object(path: Path) -> dict[str, Any]:
    return read_if_present(path, dict[str, Any]) or {}


def read_findings(path: Path) -> list[dict[str, Any]]:
    """For each arm: `statements`, and perhaps a `profile` or an `error`."""
    (host,) = HostFiles.all_of(path)
    arms = read_manifest(path).arms
    return [read_object(host.latest / f"drill-{arm.id}.json") for arm in arms]


def read_noise(path: Path) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """For each host, its noise and its conditions."""
    plans = (host.latest for host in HostFiles.all_of(path))
    return [(read_object(p / "noise.json"), read_object(p / "conditions.json")) for p in plans]
