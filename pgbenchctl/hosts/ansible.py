"""This module runs playbooks, and keeps their SSH connections open until the command ends."""

import json
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Self

import ansible_runner

from pgbenchctl import ansible_files
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.compiles import CompileProgress, CompileWatch
from pgbenchctl.hosts.events import Listener, Outcome, hint_for
from pgbenchctl.hosts.playbooks import CleanVariables, Connection, PrepareVariables, RunVariables
from pgbenchctl.hosts.records import ALPHABET
from pgbenchctl.hosts.stopping import kill_ansible
from pgbenchctl.model.codec import encode
from pgbenchctl.model.errors import InputError, SweepError

_PLAYBOOKS = ansible_files.ROOT / "playbooks"
# This runs ansible-playbook with little garbage collection, which would take a fifth of a short
# playbook's time. It restores argv[0], which ssh runs when it wants a password.
_LAUNCHER = """\
import atexit, gc, runpy, shutil, sys
gc.set_threshold(200_000)
atexit.register(gc.freeze)
sys.argv[0] = shutil.which("ansible-playbook") or "ansible-playbook"
runpy.run_module("ansible.cli.playbook", run_name="__main__")
"""


class CancelledError(KeyboardInterrupt):
    """The playbook was stopped on request."""


def _as_data(value: object) -> object:
    """Mark every string as not a template. YAML's !unsafe would also retype '17.10' and 'off'."""
    if isinstance(value, str):
        return {"__ansible_unsafe": value}
    if isinstance(value, dict):
        return {key: _as_data(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_data(item) for item in value]
    return value


def _environment(private: Path, has_inventory: bool) -> dict[str, str]:
    """Return Ansible's environment. A user's inventory may need their own config and plugins."""
    # By default, Ansible wakes a thousand times a second while a task runs.
    (private / "ansible.cfg").write_text("[defaults]\ninternal_poll_interval = 0.01\n")
    isolated = {
        "ANSIBLE_CONFIG": str(private / "ansible.cfg"),
        "ANSIBLE_HOME": str(private / "home"),
        "ANSIBLE_REMOTE_TEMP": str(private / "tmp"),
    }
    return ({} if has_inventory else isolated) | {
        # ansible-playbook is found on PATH, which lacks a venv that is not activated.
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
        # ansible-runner turns the check off unless it is set here.
        "ANSIBLE_HOST_KEY_CHECKING": "True",
        "ANSIBLE_SSH_HOST_KEY_CHECKING": "True",
        "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "True",
        # Above this size, ansible-runner silently empties a task's result.
        "MAX_EVENT_RES": str(2**28),
    }


class Ansible:
    def __init__(self, access: Access) -> None:
        self.access = access
        # This is the time that all playbooks have taken so far.
        self.seconds = 0.0
        # By host, this is the socket of its open SSH connection, or None if it is this machine.
        self.sockets: dict[str, str | None] = {}
        self._passwords = access.ask_passwords()

    def __enter__(self) -> Self:
        # On a Mac, TMPDIR is too long for a socket's path.
        self._control = tempfile.TemporaryDirectory(prefix="pgbenchctl-ssh-", dir="/tmp")
        return self

    def __exit__(self, *_: object) -> None:
        with self._control as directory:
            for socket in Path(directory).iterdir():
                close = ["ssh", "-F", os.devnull, "-S", str(socket), "-O", "exit", "host"]
                subprocess.run(close, capture_output=True, check=False)

    def name_host(self, host: str, error: SweepError) -> SweepError:
        """Put the host's name before the error's message, unless the host is this machine."""
        if self.access.inventory:
            error.message = f"{host}: {error.message}"
        return error

    def play(
        self,
        playbook: str | None,
        variables: PrepareVariables | RunVariables | CleanVariables | None = None,
        *,
        hosts: Collection[str] = (),
        check: bool = False,
        tags: Collection[str] = (),
        on_task: Callable[[str], None] = lambda _: None,
        on_warning: Callable[[str, str], None] = lambda *_: None,
        on_compile: Callable[[str, CompileProgress], None] = lambda *_: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Outcome:
        """Connect, and run the playbook if one is named.

        It runs on the given hosts, or else on all that the user's --limit allows.
        """
        playbooks = ["connect"] if self.access.inventory else []
        if playbook:
            playbooks.append(playbook)
        if not playbooks:
            return Outcome()
        values = encode(variables) or {}
        values["pgbenchctl_control_dir"] = self._control.name
        values["pgbenchctl_alphabet"] = ALPHABET
        words = ["--check"] if check else []
        words += [f"--tags={tag}" for tag in tags]
        if hosts:
            # With --limit, Ansible would fail as a whole if they had all left the inventory.
            values["pgbenchctl_hosts"] = ",".join(hosts)
        elif limit := self.access.options.get("limit"):
            words.append(f"--limit={limit[0]}")

        listener = Listener(on_task, on_warning, echo=self.access.verbosity > 0)
        started = time.monotonic()
        watch = CompileWatch(listener, on_compile)

        def should_cancel() -> bool:
            """ansible-runner asks this several times a second, whatever Ansible is doing."""
            listener.look()
            watch.look()
            if not cancelled():
                return False
            if not listener.is_installing and kill_ansible():
                return True
            on_task("waiting for apt, which must not be stopped in mid-install")
            return False

        self._run(playbooks, values, words, listener, should_cancel)
        self.seconds += time.monotonic() - started
        if cancelled():
            raise CancelledError
        if not listener.reached_the_end:
            reason = listener.why_it_stopped()
            kind = InputError if self.access.options else SweepError
            raise kind(f"Ansible could not run:\n{reason}", hint_for(reason))

        outcome = listener.outcome
        self._check_hosts(outcome, hosts)
        if self.access.inventory:
            for host, connection in outcome.records(Connection).items():
                self.sockets[host] = connection.control_path
        return outcome

    def _run(
        self,
        playbooks: list[str],
        variables: dict[str, object],
        words: list[str],
        listener: Listener,
        should_cancel: Callable[[], bool],
    ) -> None:
        has_inventory = bool(self.access.inventory)
        if not has_inventory:
            words = [*words, f"--inventory={ansible_files.ROOT / 'inventory/local.yml'}"]
        # ansible-runner writes the whole environment here, so it is private and short-lived.
        with tempfile.TemporaryDirectory(prefix="pgbenchctl-ansible-") as directory:
            private = Path(directory)
            variables_file, playbook_file = private / "variables.json", private / "playbook.yml"
            variables_file.write_text(json.dumps(_as_data(variables)))
            plays = [{"import_playbook": str(_PLAYBOOKS / f"{name}.yml")} for name in playbooks]
            playbook_file.write_text(json.dumps(plays))
            words = [*self.access.arguments(private), f"--extra-vars=@{variables_file}", *words]
            # Without this file, ansible-runner drops all settings and sees a cancel up to 5 s late.
            (private / "env").mkdir()
            (private / "env/settings").write_text(json.dumps({"pexpect_timeout": 0.1}))
            ansible_runner.run(
                private_data_dir=directory,
                binary=sys.executable,
                cmdline=shlex.join(["-P", "-c", _LAUNCHER, *words, str(playbook_file)]),
                project_dir=str(self.access.directory) if has_inventory else directory,
                envvars=_environment(private, has_inventory),
                passwords=self._passwords,
                suppress_env_files=True,
                event_handler=listener,
                cancel_callback=should_cancel,
                quiet=True,
            )

    def _check_hosts(self, outcome: Outcome, expected: Collection[str]) -> None:
        """Give an error to each expected host that Ansible did not find. Refuse an empty group."""
        for host in set(expected) - outcome.finished.keys() - outcome.errors.keys():
            hint = "give the inventory that has it with -i"
            outcome.errors[host] = InputError("it is not in the group pgbench_hosts", hint)
        if not outcome.finished and not outcome.errors:
            problem = f"{', '.join(self.access.inventory)} has no host in the group pgbench_hosts"
            if "limit" in self.access.options:
                problem += " within the limit"
            hint = "put the bench hosts in that group; no others are ever touched"
            raise InputError(problem, hint)
