"""An experiment as the playbooks' variables, and the files that those name."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pgbenchctl.experiment.arms import Arm
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.hosts.access import Access

# Under a memory limit, the presets leave this much for backends, sorts and vacuums.
_BESIDE_THE_BUFFERS = 128 * 2**20


def host_variables(access: Access, work_dir: Path | None = None) -> dict[str, Any]:
    """Only those that were asked for, since they outrank the inventory's."""
    cache = None if access.inventory else os.environ.get("PGBENCHCTL_CACHE_DIR")
    asked = {"bench_host_cache_dir": cache, "bench_host_work_dir": work_dir}
    return {name: str(Path(path).absolute()) for name, path in asked.items() if path}


def _build(arm: Arm, name: str, staging: Path) -> dict[str, Any]:
    """An entry of pg_build_builds."""
    paths = [staging / str(n) / patch.file_name for n, patch in enumerate(arm.patches)]
    for path, patch in zip(paths, arm.patches, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(patch.content)
    return {
        **(asdict(arm.build) if arm.build else {}),
        "name": name,
        arm.server.kind: arm.server.location,
        **({"ref": arm.server.ref} if arm.server.ref else {}),
        "patches": list(map(str, paths)),
    }


def sweep_variables(experiment: Experiment, access: Access, staging: Path) -> dict[str, Any]:
    configs = [
        {
            "name": f"{arm_id}.conf",
            "preset": arm.config.preset or "",
            "settings": {name: each.value for name, each in arm.settings.items()},
            "origins": {name: each.origin for name, each in arm.settings.items()},
        }
        for arm_id, arm in zip(experiment.arm_ids, experiment.arms, strict=True)
    ]
    distinct = {experiment.build_name(arm): arm for arm in experiment.arms}
    mirror = experiment.options.mirror or os.environ.get("PGBENCHCTL_MIRROR")
    limit = experiment.options.memory_limit
    return {
        **host_variables(access, experiment.work_dir),
        "pg_server_servers": [arm.server.location for arm in distinct.values() if not arm.build],
        "sweep_builds": [
            _build(arm, name, staging / f"patches-{n}")
            for n, (name, arm) in enumerate(distinct.items())
            if arm.build
        ],
        "sweep_configs": configs,
        "sweep_sysbench": "",
        **experiment.spec.playbook_variables(experiment.options),
        "sweep_perf": bool(experiment.explain and experiment.explain.perf),
        **({"pg_config_memory_bytes": limit - _BESIDE_THE_BUFFERS} if limit else {}),
        **({"pg_build_mirror": mirror} if mirror else {}),
    }
