"""This module turns an experiment into the variables of prepare_sweep.yml."""

import base64
import os
from dataclasses import asdict
from pathlib import Path

from pgbenchctl.experiment.arms import Arm
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.experiment.windows import has_windows
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.playbooks import ConfigRequest, ExtensionRequest, PrepareVariables
from pgbenchctl.model.suite.base import SequenceSuite, Suite
from pgbenchctl.model.units import MB
from pgbenchctl.runner.strategies import WAL_BYTES_PER_SECOND

# Under a memory limit, the presets leave this much for backends, sorts and vacuums.
_RESERVED_BYTES = 128 * MB


def _build_request(experiment: Experiment, arm: Arm, staging: Path) -> dict[str, str | list[str]]:
    """Return an entry of `pg_build_builds`, and write the patches that it names."""
    paths = []
    for number, patch in enumerate(arm.patches):
        path = staging / str(number) / patch.file_name
        path.parent.mkdir(parents=True)
        path.write_bytes(patch.content)
        paths.append(str(path))
    request: dict[str, str | list[str]] = asdict(arm.build) if arm.build else {}
    request |= {"name": experiment.build_name(arm), arm.server.kind: arm.server.location}
    bases = (base for own, base in experiment.pairs_to_trace if own.binary == arm.binary)
    request |= {"patches": paths, "bases": list(map(experiment.build_name, bases))}
    if arm.server.ref:
        request["ref"] = arm.server.ref
    return request


def _extension_requests(experiment: Experiment) -> list[ExtensionRequest]:
    traced = {arm.name for pair in experiment.pairs_to_trace for arm in pair}
    return [
        ExtensionRequest(
            name=arm_id,
            label=arm.extension.label,
            archive=arm.extension.sha256,
            build=experiment.build_name(arm),
            server=str(arm.server),
            instrument=arm.name in traced,
        )
        for arm, arm_id in zip(experiment.arms, experiment.arm_ids, strict=True)
        if arm.extension
    ]


def _config_request(experiment: Experiment, arm: Arm) -> ConfigRequest:
    files = {own.name: f"{own.id}.conf" for own in experiment.arm_labels}
    alone = arm.alone
    borrowed = dict.fromkeys((alone.setting, *alone.along), files[alone.whole]) if alone else {}
    return ConfigRequest(
        name=files[arm.name],
        preset=arm.config.preset or "",
        settings={name: setting.value for name, setting in arm.settings.items()},
        origins={name: setting.origin for name, setting in arm.settings.items()},
        borrowed=borrowed,
    )


def _wal_bytes(experiment: Experiment) -> int:
    """Return a generous guess at the WAL that one arm writes in a round, or 0 for no limit."""
    if experiment.options.schedule == "steady":
        return 0
    suite: Suite = experiment.suite
    if isinstance(suite, SequenceSuite):
        return suite.forecast.wal_bytes
    # Only a run shows whether a script writes, so every test counts.
    options = experiment.options
    seconds = (options.write_seconds or 0) * len(suite.tests) * len(options.clients)
    return suite.dataset.bytes + int(seconds * WAL_BYTES_PER_SECOND)


def prepare_variables(experiment: Experiment, access: Access, staging: Path) -> PrepareVariables:
    """Return the variables. The files that they name are written into `staging`."""
    options, work_dir = experiment.options, experiment.work_dir
    binaries = {experiment.build_name(arm): arm for arm in experiment.arms}
    limit = options.memory_limit
    serial = experiment.spec.runs_in_sequence or options.schedule == "serial"
    serial |= has_windows(options, experiment.spec)
    return PrepareVariables(
        bench_host_cache_dir=access.cache_dir,
        bench_host_work_dir=str(work_dir.absolute()) if work_dir else None,
        pg_server_servers=[arm.server.location for arm in binaries.values() if not arm.build],
        pg_config_memory_bytes=limit - _RESERVED_BYTES if limit else None,
        pg_config_wal_bytes=_wal_bytes(experiment),
        pg_config_concurrent=not serial,
        pg_build_mirror=options.mirror or os.environ.get("PGBENCHCTL_MIRROR") or None,
        pg_build_extensions=_extension_requests(experiment),
        pg_build_extension_archives={
            arm.extension.sha256: base64.b64encode(arm.extension.archive).decode()
            for arm in experiment.arms
            if arm.extension
        },
        sweep_builds=[
            _build_request(experiment, arm, staging / f"patches-{number}")
            for number, arm in enumerate(binaries.values())
            if arm.build
        ],
        sweep_configs=[_config_request(experiment, arm) for arm in experiment.arms],
        sweep_engine=experiment.spec.playbook_variables(options),
        sweep_perf=bool(experiment.explain and experiment.explain.perf),
    )
