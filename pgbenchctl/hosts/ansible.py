"""Runs one playbook, and turns its failure into one of our errors."""

import json
import os
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import ansible_runner
import psutil

from pgbenchctl import ansible_files
from pgbenchctl.errors import InputError, SweepError

_FAILURES = ("runner_on_failed", "runner_item_on_failed", "runner_on_unreachable")


class CancelledError(Exception):
    """The playbook was stopped on request."""


def _as_data(value: Any) -> Any:
    """Mark every string as no template. YAML's !unsafe would also retype '17.10' and 'off'."""
    if isinstance(value, str):
        return {"__ansible_unsafe": value}
    if isinstance(value, dict):
        return {key: _as_data(each) for key, each in value.items()}
    return [_as_data(each) for each in value] if isinstance(value, list) else value


def _environment(private: Path) -> dict[str, str]:
    return {
        # ansible-playbook is found on PATH, where an unactivated venv is not.
        "PATH": os.pathsep.join(
            [sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]
        ),
        "LC_ALL": "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8",
        "ANSIBLE_CONFIG": str(private / "ansible.cfg"),
        "ANSIBLE_HOME": str(private / "home"),
        "ANSIBLE_LOCAL_TEMP": str(private / "tmp"),
        "ANSIBLE_REMOTE_TEMP": str(private / "tmp"),
        "ANSIBLE_ROLES_PATH": str(ansible_files.ROOT / "roles"),
        "ANSIBLE_BECOME": "False",
        "ANSIBLE_PIPELINING": "True",
        "ANSIBLE_NOCOLOR": "True",
        # ansible-runner turns it off unless it is set.
        "ANSIBLE_HOST_KEY_CHECKING": "True",
        "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "True",
    }


def _kill_ansible() -> None:
    """ansible-runner kills only ansible-playbook, and the running task would live on."""
    stopped: set[psutil.Process] = set()
    # All are stopped first, or make could start a compiler that we never see.
    while running := set(psutil.Process().children(recursive=True)) - stopped:
        stopped |= running
        for process in running:
            with suppress(psutil.Error):
                process.suspend()
    for process in stopped:
        with suppress(psutil.Error):
            process.kill()


def _error(event: dict[str, Any]) -> SweepError:
    data = event["event_data"]
    result = data.get("res", {})
    if result.get("refused"):
        return InputError(result["msg"], result.get("hint"))
    if result.get("explained"):
        return SweepError(result["msg"], result.get("hint"))
    reason = result.get("msg") or result.get("module_stderr") or "no reason was given"
    return SweepError(f"{data['host']}: {data['task']}: {reason}", result.get("hint"))


def run_playbook(
    name: str,
    variables: dict[str, Any],
    *,
    on_task: Callable[[str], None] = lambda _: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> dict[str, Any]:
    """Returns what the playbook passed to set_stats."""
    failures: list[dict[str, Any]] = []
    stats: dict[str, Any] = {}
    printed: list[str] = []

    def on_event(event: dict[str, Any]) -> bool:
        kind, data = event.get("event"), event.get("event_data", {})
        if kind == "playbook_on_task_start" and not data["task"].startswith("Validating"):
            on_task(data["task"])
        elif kind in _FAILURES:
            failures.append(event)
        elif kind == "playbook_on_stats":
            stats.update(data)
        elif kind in ("verbose", "error"):
            printed.append(event.get("stdout", ""))
        # Nothing is written to disk.
        return False

    def should_cancel() -> bool:
        if cancelled():
            _kill_ansible()
        return cancelled()

    # ansible-runner writes the whole environment here, so it is private and short-lived.
    with tempfile.TemporaryDirectory(prefix="pgbenchctl-ansible-") as directory:
        private = Path(directory)
        (private / "ansible.cfg").touch()
        (private / "variables.json").write_text(json.dumps(_as_data(variables)))
        result = ansible_runner.run(
            private_data_dir=directory,
            playbook=str(ansible_files.ROOT / "playbooks" / f"{name}.yml"),
            inventory=[str(ansible_files.ROOT / "inventory/local.yml")],
            cmdline="--extra-vars @variables.json",
            project_dir=directory,
            envvars=_environment(private),
            settings={"pexpect_timeout": 0.2},
            event_handler=on_event,
            cancel_callback=should_cancel,
            quiet=True,
        )
    if cancelled():
        raise CancelledError
    if failures:
        raise _error(failures[0])
    if result.rc != 0 or not stats.get("ok"):
        raise SweepError("Ansible could not run:\n" + "\n".join(printed[-10:]).strip())
    return dict(stats.get("artifact_data", {}))
