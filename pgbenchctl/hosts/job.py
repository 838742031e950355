"""One sweep on the bench host: preview it, start it, watch it, collect it."""

import fcntl
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pgbenchctl.errors import InputError
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.hosts.ansible import run_playbook
from pgbenchctl.hosts.bundle import write_bundle
from pgbenchctl.results.writer import RunWriter


def require_linux() -> None:
    if sys.platform != "linux":
        raise InputError(
            "a sweep cannot run on this machine: the bench host must run Linux",
            "run the sweep on a Linux host, copy its run directory, and use `report` here",
        )


def _host_variables(experiment: Experiment) -> dict[str, Any]:
    cache = os.environ.get("PGBENCHCTL_CACHE_DIR")
    return {
        "bench_host_cache_dir": str(Path(cache).absolute()) if cache else "",
        "bench_host_work_dir": str(experiment.work_dir or ""),
    }


def _sweep_variables(experiment: Experiment) -> dict[str, Any]:
    configs = [
        {
            "name": f"{arm_id}.conf",
            "preset": arm.config.preset or "",
            "settings": {name: each.value for name, each in arm.settings.items()},
            "origins": {name: each.origin for name, each in arm.settings.items()},
        }
        for arm_id, arm in zip(experiment.arm_ids, experiment.arms, strict=True)
    ]
    return {
        **_host_variables(experiment),
        "pg_server_servers": list(dict.fromkeys(arm.server for arm in experiment.arms)),
        "sweep_configs": configs,
    }


def preview(experiment: Experiment, cancelled: Callable[[], bool]) -> dict[str, Any]:
    """The `host` part of the plan, as it would be."""
    found = run_playbook("preview_sweep", _sweep_variables(experiment), cancelled=cancelled)
    return dict(found["host"])


class Job:
    def __init__(self, experiment: Experiment, run: RunWriter) -> None:
        self._experiment = experiment
        self._run = run
        self._directory = Path()
        self.ansible_seconds = 0.0

    def _play(self, name: str, variables: dict[str, Any], **callbacks: Any) -> dict[str, Any]:
        started = time.monotonic()
        try:
            return run_playbook(name, {**variables, "bench_run_id": self._run.id}, **callbacks)
        finally:
            self.ansible_seconds += time.monotonic() - started

    def start(
        self, on_task: Callable[[str], None], cancelled: Callable[[], bool]
    ) -> dict[str, Any]:
        """Returns the `host` part of the plan."""
        with tempfile.TemporaryDirectory(prefix="pgbenchctl-bundle-") as directory:
            bundle = Path(directory, "runner.zip")
            write_bundle(bundle, self._experiment.plan())
            variables = {**_sweep_variables(self._experiment), "bench_run_bundle": str(bundle)}
            started = self._play("start_sweep", variables, on_task=on_task, cancelled=cancelled)
        self._directory = Path(started["directory"])
        return dict(started["host"])

    def progress(self) -> dict[str, Any] | None:
        """The runner's status, or None once it has ended.

        This reads two files in place. A playbook for each look would disturb the measurement.
        """
        try:
            with (self._directory / "runner.lock").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            status = self._directory / "plan-001/status.json"
            return dict(json.loads(status.read_bytes())) if status.exists() else {}
        except FileNotFoundError:
            pass
        return None

    def collect(self) -> None:
        """Stop the runner if it is still going, and move its results into the run directory."""
        with tempfile.TemporaryDirectory(prefix="pgbenchctl-fetch-") as directory:
            variables = _host_variables(self._experiment)
            variables["bench_run_fetch_dir"] = directory
            self._play("collect_sweep", variables)
            for archive in Path(directory).glob("*.tar.gz"):
                self._run.add_host(archive.name.removesuffix(".tar.gz"), archive)
