"""Runs playbooks, and keeps the SSH connections that they open until the command ends."""

import json
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import ansible_runner
import psutil

from pgbenchctl import ansible_files
from pgbenchctl.hosts import failures
from pgbenchctl.hosts.access import Access
from pgbenchctl.model.errors import InputError, SweepError

_FAILURES = ("runner_on_failed", "runner_item_on_failed", "runner_on_unreachable")
_SUCCESSES = ("runner_on_ok", "runner_item_on_ok")
_PLAYBOOKS = ansible_files.ROOT / "playbooks"
# ansible-playbook, but seldom looking for garbage: that is a fifth of a short playbook's time.
# ssh runs argv[0] when it wants a password.
_LAUNCHER = """\
import atexit, gc, runpy, shutil, sys
gc.set_threshold(200_000)
atexit.register(gc.freeze)
sys.argv[0] = shutil.which("ansible-playbook") or "ansible-playbook"
runpy.run_module("ansible.cli.playbook", run_name="__main__")
"""


class CancelledError(Exception):
    """The playbook was stopped on request."""


@dataclass
class Outcome:
    # For each host that came through, what the playbook passed to set_stats.
    told: dict[str, dict[str, Any]] = field(default_factory=dict)
    errors: dict[str, SweepError] = field(default_factory=dict)
    # By host, each task that succeeded and its result.
    results: dict[str, list[tuple[str, dict[str, Any]]]] = field(
        default_factory=lambda: defaultdict(list)
    )


def _as_data(value: Any) -> Any:
    """Mark every string as no template. YAML's !unsafe would also retype '17.10' and 'off'."""
    if isinstance(value, str):
        return {"__ansible_unsafe": value}
    if isinstance(value, dict):
        return {key: _as_data(each) for key, each in value.items()}
    return [_as_data(each) for each in value] if isinstance(value, list) else value


def _environment(private: Path, own_hosts: bool) -> dict[str, str]:
    """`own_hosts`: the user's ansible.cfg, plugins and collections may be needed to reach them."""
    # By default it wakes a thousand times a second while a task runs.
    (private / "ansible.cfg").write_text("[defaults]\ninternal_poll_interval = 0.01\n")
    apart = {
        "ANSIBLE_CONFIG": str(private / "ansible.cfg"),
        "ANSIBLE_HOME": str(private / "home"),
        "ANSIBLE_REMOTE_TEMP": str(private / "tmp"),
    }
    return ({} if own_hosts else apart) | {
        # ansible-playbook is found on PATH, where an unactivated venv is not.
        "PATH": os.pathsep.join(
            [sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]
        ),
        "LC_ALL": "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8",
        "ANSIBLE_LOCAL_TEMP": str(private / "tmp"),
        "ANSIBLE_ROLES_PATH": str(ansible_files.ROOT / "roles"),
        "ANSIBLE_BECOME": "False",
        "ANSIBLE_PIPELINING": "True",
        "ANSIBLE_NOCOLOR": "True",
        "ANSIBLE_FORKS": os.environ.get("ANSIBLE_FORKS", "32"),
        "ANSIBLE_STDOUT_CALLBACK": "default",
        "ANSIBLE_STRATEGY": "linear",
        # One host's failure must not end the others' play.
        "ANSIBLE_ANY_ERRORS_FATAL": "False",
        # ansible-runner turns it off unless it is set.
        "ANSIBLE_HOST_KEY_CHECKING": "True",
        "ANSIBLE_SSH_HOST_KEY_CHECKING": "True",
        "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "True",
        # Above this, ansible-runner silently empties a task's result.
        "MAX_EVENT_RES": str(2**28),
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


class _Listener:
    def __init__(self, on_task: Callable[[str], None], echo: bool) -> None:
        self._on_task = on_task
        self._echo = echo
        self.outcome = Outcome()
        self.printed: list[str] = []
        self.stats: dict[str, Any] | None = None
        self._failed: dict[str, dict[str, Any]] = {}

    def __call__(self, event: dict[str, Any]) -> bool:
        kind, data = event.get("event"), event.get("event_data", {})
        if self._echo and event.get("stdout"):
            print(event["stdout"], file=sys.stderr)
        if kind == "playbook_on_task_start":
            if not data["task"].startswith(("Validating", "Tell the controller", "Choose how")):
                self._on_task(data["task"])
        elif kind in _FAILURES and not data.get("ignore_errors"):
            self._failed.setdefault(data["host"], event)
        elif kind in _SUCCESSES:
            self.outcome.results[data["host"]].append((data["task"], data["res"]))
        elif kind == "playbook_on_stats":
            self.stats = data
        elif kind in ("verbose", "error"):
            self.printed.append(event.get("stdout", ""))
        # Nothing is written to disk.
        return False

    def conclude(self) -> Outcome:
        outcome = self.outcome
        outcome.errors = {host: failures.error_of(event) for host, event in self._failed.items()}
        for host in outcome.results.keys() - outcome.errors.keys():
            told = (
                each.get("ansible_stats", {}).get("data", {}) for _, each in outcome.results[host]
            )
            outcome.told[host] = {key: value for each in told for key, value in each.items()}
        outcome.told = dict(sorted(outcome.told.items()))
        return outcome


class Ansible:
    def __init__(self, access: Access) -> None:
        self.access = access
        self.seconds = 0.0
        # By host: the socket of its open SSH connection, or nothing if it is local.
        self.sockets: dict[str, str | None] = {}
        self._passwords = access.ask_passwords()

    def __enter__(self) -> Self:
        # Not under TMPDIR: on a Mac, that is too long for a socket's path.
        self._control = tempfile.TemporaryDirectory(prefix="pgbenchctl-ssh-", dir="/tmp")
        return self

    def __exit__(self, *_: object) -> None:
        with self._control as directory:
            for socket in Path(directory).iterdir():
                close = ["ssh", "-F", os.devnull, "-S", str(socket), "-O", "exit", "host"]
                subprocess.run(close, capture_output=True, check=False)

    def named(self, host: str, error: SweepError) -> SweepError:
        return failures.on_host(host, error) if self.access.inventory else error

    def _arguments(self, private: Path, hosts: Collection[str] | None, check: bool) -> list[str]:
        words = [*self.access.arguments(private), f"--extra-vars=@{private / 'variables.json'}"]
        if not self.access.inventory:
            words.append(f"--inventory={ansible_files.ROOT / 'inventory/local.yml'}")
        if hosts is not None:
            (private / "limit").write_text("\n".join(hosts))
            words.append(f"--limit=@{private / 'limit'}")
        elif limit := self.access.options.get("limit"):
            words.append(f"--limit={limit[0]}")
        return words + ["--check"] * check

    def _check_ran(self, listener: _Listener) -> None:
        if listener.stats is None:
            said = failures.gist(listener.printed)
            kind = InputError if self.access.options else SweepError
            raise kind(f"Ansible could not run:\n{said}", failures.hint_for(said))

    def play(
        self,
        name: str | None,
        variables: dict[str, Any],
        *,
        hosts: Collection[str] | None = None,
        check: bool = False,
        on_task: Callable[[str], None] = lambda _: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Outcome:
        """With no name, it only connects. With no hosts, it takes all that the user allows."""

        def should_cancel() -> bool:
            if cancelled():
                _kill_ansible()
            return cancelled()

        own_hosts = bool(self.access.inventory)
        names = [each for each in ("connect" if own_hosts else None, name) if each]
        if not names:
            return Outcome({host: {} for host in hosts or ()})
        listener = _Listener(on_task, echo=self.access.verbosity > 0)
        started = time.monotonic()
        # ansible-runner writes the whole environment here, so it is private and short-lived.
        with tempfile.TemporaryDirectory(prefix="pgbenchctl-ansible-") as directory:
            private = Path(directory)
            variables = variables | {"pgbenchctl_control_dir": self._control.name}
            (private / "variables.json").write_text(json.dumps(_as_data(variables)))
            plays = [{"import_playbook": str(_PLAYBOOKS / f"{each}.yml")} for each in names]
            (private / "playbook.yml").write_text(json.dumps(plays))
            words = [*self._arguments(private, hosts, check), str(private / "playbook.yml")]
            ansible_runner.run(
                private_data_dir=directory,
                binary=sys.executable,
                cmdline=shlex.join(["-P", "-c", _LAUNCHER, *words]),
                project_dir=str(self.access.directory) if own_hosts else directory,
                envvars=_environment(private, own_hosts),
                passwords=self._passwords,
                suppress_env_files=True,
                settings={"pexpect_timeout": 0.1},
                event_handler=listener,
                cancel_callback=should_cancel,
                quiet=True,
            )
        self.seconds += time.monotonic() - started
        if cancelled():
            raise CancelledError
        # Those that have left the inventory get an error each, below.
        if not (hosts and "no hosts to target" in " ".join(listener.printed)):
            self._check_ran(listener)
        outcome = listener.conclude()
        if own_hosts:
            self.sockets |= {host: told["control_path"] for host, told in outcome.told.items()}
        for host in set(hosts or ()) - outcome.told.keys() - outcome.errors.keys():
            hint = "give the inventory that has it with -i"
            outcome.errors[host] = InputError("it is not in the group pgbench_hosts", hint)
        if not outcome.told and not outcome.errors:
            within = " within the limit" * ("limit" in self.access.options)
            files = ", ".join(self.access.inventory)
            raise InputError(
                f"{files} has no host in the group pgbench_hosts{within}",
                "put the bench hosts in that group; no others are ever touched",
            )
        return outcome
