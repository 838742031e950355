"""One sweep on the bench host: preview it, start it, watch it, collect it."""

import fcntl
import json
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
from pgbenchctl.hosts.variables import host_variables, stage_inputs, sweep_variables
from pgbenchctl.results.writer import RunWriter


def require_linux() -> None:
    if sys.platform != "linux":
        raise InputError(
            "a sweep cannot run on this machine: the bench host must run Linux",
            "run the sweep on a Linux host, copy its run directory, and use `report` here",
        )


def preview(experiment: Experiment, cancelled: Callable[[], bool]) -> dict[str, Any]:
    """The `host` part of the plan, as it would be."""
    with tempfile.TemporaryDirectory(prefix="pgbenchctl-bundle-") as directory:
        variables = sweep_variables(experiment, Path(directory))
        return dict(run_playbook("preview_sweep", variables, cancelled=cancelled)["host"])


def clean(entries: list[str], dry_run: bool) -> dict[str, Any]:
    """The cache's directory and its entries, each with whether it was removed."""
    variables = {**host_variables(None), "clean_entries": entries, "clean_dry_run": dry_run}
    return dict(run_playbook("clean_cache", variables)["cache"])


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
            variables = sweep_variables(self._experiment, Path(directory))
            variables["bench_run_bundle"] = str(bundle)
            variables["bench_run_inputs"] = stage_inputs(self._experiment, Path(directory))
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
            variables = host_variables(self._experiment.work_dir)
            variables["bench_run_fetch_dir"] = directory
            self._play("collect_sweep", variables)
            for archive in Path(directory).glob("*.tar.gz"):
                self._run.add_host(archive.name.removesuffix(".tar.gz"), archive)
