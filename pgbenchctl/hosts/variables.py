"""An experiment as the playbooks' variables, and the files that those name."""

import os
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pgbenchctl.experiment.arms import Arm
from pgbenchctl.experiment.resolve import Experiment


def host_variables(work_dir: Path | None) -> dict[str, Any]:
    cache = os.environ.get("PGBENCHCTL_CACHE_DIR")
    return {
        "bench_host_cache_dir": str(Path(cache).absolute()) if cache else "",
        "bench_host_work_dir": str(work_dir or ""),
    }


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


def sweep_variables(experiment: Experiment, staging: Path) -> dict[str, Any]:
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
    return {
        **host_variables(experiment.work_dir),
        "pg_server_servers": [arm.server.location for arm in distinct.values() if not arm.build],
        "sweep_builds": [
            _build(arm, name, staging / f"patches-{n}")
            for n, (name, arm) in enumerate(distinct.items())
            if arm.build
        ],
        "sweep_configs": configs,
        **({"pg_build_mirror": mirror} if mirror else {}),
    }


def stage_inputs(experiment: Experiment, staging: Path) -> str:
    """The directory of setup and data files, under plain names; or nothing."""
    directory = staging / "inputs"
    directory.mkdir()
    for each in experiment.inputs:
        source, staged = each.path.resolve(), directory / each.input.file
        if each.text is not None:
            staged.write_text(each.text, encoding="utf-8")
        elif "$" not in str(source):
            staged.symlink_to(source)
        # Ansible follows the link, and would then take the $ for a variable.
        elif source.is_dir():
            shutil.copytree(source, staged)
        else:
            shutil.copyfile(source, staged)
    return str(directory) if experiment.inputs else ""
