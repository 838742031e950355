"""This module reads what `explain`, `calibrate` and the pass for reach find."""

from pathlib import Path

from pgbenchctl.model.diagnostics.calibration import NoiseRecord
from pgbenchctl.model.diagnostics.explain import ArmFindings, findings_file
from pgbenchctl.model.host import Conditions
from pgbenchctl.model.reach import Reach
from pgbenchctl.results.files import read_if_present, read_record
from pgbenchctl.results.host_files import HostFiles, read_conditions
from pgbenchctl.results.reader import read_manifest


def read_findings(path: Path) -> list[ArmFindings]:
    """Return what `explain` found on each arm."""
    (host,) = HostFiles.all_of(path)
    files = (host.latest / findings_file(arm.id) for arm in read_manifest(path).arms)
    return [read_if_present(file, ArmFindings) or ArmFindings() for file in files]


def read_noise(path: Path) -> list[tuple[NoiseRecord, Conditions]]:
    """Return the noise that `calibrate` found on each host, and the conditions meanwhile."""
    return [
        (read_record(host.latest / "noise.json", NoiseRecord), read_conditions(host.latest))
        for host in HostFiles.all_of(path)
    ]


def read_reach(path: Path) -> list[Reach]:
    (host,) = HostFiles.all_of(path)
    return read_record(host.latest / "reach.json", list[Reach])
