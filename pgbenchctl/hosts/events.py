"""This module turns the events of one ansible-runner call into results and errors for each host."""

import errno
import os
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pgbenchctl.hosts.records import record_in
from pgbenchctl.model.codec import decode
from pgbenchctl.model.errors import InputError, SweepError

T = TypeVar("T")
# An event, its data and a task's result are JSON, as ansible-runner parsed it.
_Event = dict[str, Any]

_FAILURES = ("runner_on_failed", "runner_item_on_failed", "runner_on_unreachable")
_SUCCESSES = ("runner_on_ok", "runner_item_on_ok")
_VALIDATION = "ansible.builtin.validate_argument_spec"
_ASSERTION = "ansible.builtin.assert"
_MESSAGE = "ansible.builtin.debug"
_RETURN = "ansible.builtin.set_stats"
_APT = "ansible.builtin.apt"
_COMPILE = "pg_build_compile"
# Tasks with these actions end at once and change nothing, so they are not shown as progress.
_BOOKKEEPING = (
    _VALIDATION,
    _ASSERTION,
    _MESSAGE,
    "ansible.builtin.include_role",
    "ansible.builtin.include_tasks",
    "ansible.builtin.set_fact",
    _RETURN,
)
# A task that ends sooner had nothing to do that anyone waits for.
_NOTABLE_SECONDS = 1.0
# A compiler passes on these words of the system when the host lacks disk or memory.
_SHORTAGES = (os.strerror(errno.ENOSPC), "Killed")

# The keys are patterns for what ssh, sudo or Ansible says.
_HINTS = {
    r"IDENTIFICATION HAS CHANGED": "if the host was reinstalled, `ssh-keygen -R HOST` forgets its "
    "old key",
    r"Host key verification failed": "log in once with ssh, and check and accept the host's key",
    r"Permission denied \(": "check -u and --private-key; a locked key must be in ssh-agent",
    r"(Missing|Incorrect) (sudo|become) password|password is required": "add -K, or allow sudo "
    "without a password",
    r"privilege escalation prompt": "allow sudo without a password; with sudo-rs, set "
    "ansible_become_exe: sudo.ws",
    r"sudo: (command )?not found|not in the sudoers": "give the user sudo, or log in as root",
    r"interpreter .* was not found": "install python3, or set ansible_python_interpreter",
    r"vault secrets|[Dd]ecryption failed": "add --ask-vault-pass or --vault-password-file",
}


class UnreachableError(InputError):
    """We could not log in to the host, or lost it."""


class BuildError(SweepError):
    """The pg_build role could not make a server, and the host did not run out of room for it."""


@dataclass
class Outcome:
    """An Outcome is what a playbook did. All its keys are the names of hosts."""

    # Each host that finished without an error has here the records that the playbook returned.
    finished: dict[str, dict[str, object]] = field(default_factory=dict)
    errors: dict[str, SweepError] = field(default_factory=dict)
    changes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def records(self, kind: type[T]) -> dict[str, T]:
        return {host: decode(kind, self.finished[host]) for host in sorted(self.finished)}

    @property
    def exit_status(self) -> int:
        return max((error.exit_status for error in self.errors.values()), default=0)


def hint_for(output: str) -> str | None:
    return next((hint for pattern, hint in _HINTS.items() if re.search(pattern, output)), None)


def _error_of(event: _Event) -> SweepError:
    data = event["event_data"]
    result = data.get("res", {})
    action = data.get("task_action", "")
    # An assertion of the roles gives a message and a hint.
    if action == _ASSERTION and isinstance(result.get("msg"), list):
        return InputError(*map(str.strip, result["msg"]))
    # Our modules mark the errors that they have put into words as `explained`.
    if result.get("explained"):
        kind = InputError if result.get("refused") else SweepError
        if action.startswith("pg_build_") and not any(own in result["msg"] for own in _SHORTAGES):
            error = BuildError(result["msg"], result.get("hint"))
            error.exit_status = kind.exit_status
            return error
        return kind(result["msg"], result.get("hint"))

    reason = str(result.get("msg") or "no reason was given").removeprefix("Task failed: ").strip()
    details = str(result.get("module_stderr") or result.get("stderr") or "").strip()
    hint = hint_for(f"{reason}\n{details}")
    if event["event"] == "runner_on_unreachable":
        lines = reason.removeprefix("Failed to connect to the host via ssh:").strip().splitlines()
        cause = lines[-1].strip() if lines else "the connection was lost"
        return UnreachableError(f"cannot reach it: {cause}", hint or "check that `ssh` reaches it")
    if details not in reason:
        reason += f"\n{details[-500:]}"
    if hint or action == _VALIDATION:
        return InputError(reason, hint or "correct that variable in the inventory")
    return SweepError(f"{data['task']}: {reason}", result.get("hint"))


def _task_name(data: _Event) -> str:
    """Return the task's name with a small first letter, so that it can stand within a line."""
    name: str = data["task"]
    return name[0].lower() + name[1:]


def _changes_of(data: _Event) -> list[str]:
    """Return phrases for what a task, or one turn of its loop, has changed."""
    result = data["res"]
    # A loop has reported its turns, and the task after apt's names the packages.
    if "results" in result or data["task_action"] == _APT:
        return []
    if data["task_action"] == _MESSAGE:
        return [result["msg"]]
    if "item" in result:
        return [f"{_task_name(data)}: {result['item']}"]
    return list(result.get("changes") or [_task_name(data)])


class Listener:
    """A Listener is ansible-runner's event handler. It fills an Outcome."""

    def __init__(
        self, on_task: Callable[[str], None], on_warning: Callable[[str, str], None], echo: bool
    ) -> None:
        """`on_warning` gets a host's name and a message, once each, as soon as a task gives it."""
        self._on_task, self._on_warning = on_task, on_warning
        self._warned: set[tuple[str, str]] = set()
        self._echo = echo
        self._printed: list[str] = []
        self.outcome = Outcome()
        # This stays False if Ansible stopped before or within the playbook, with no host to blame.
        self.reached_the_end = False
        self.task = ""
        # This is set while a task is at work, and has not been shown.
        self._task_began: float | None = None
        self._action = ""

    @property
    def is_compiling(self) -> bool:
        return self._action == _COMPILE

    @property
    def is_installing(self) -> bool:
        return self._action == _APT

    def __call__(self, event: _Event) -> bool:
        kind, data = event.get("event"), event.get("event_data", {})
        if self._echo and event.get("stdout"):
            print(event["stdout"], file=sys.stderr)
        if kind == "playbook_on_task_start":
            self._action = data.get("task_action", "")
            if self._action not in _BOOKKEEPING:
                self.task, self._task_began = _task_name(data), time.monotonic()
        elif kind == "runner_on_skipped":
            self._task_began = None
        elif kind in _FAILURES and not data.get("ignore_errors"):
            self.outcome.errors.setdefault(data["host"], _error_of(event))
            self.outcome.finished.pop(data["host"], None)
        elif kind in _SUCCESSES:
            self._record_success(data)
        elif kind == "playbook_on_stats":
            self.reached_the_end = True
        elif kind in ("verbose", "error"):
            self._printed.append(event.get("stdout", ""))
        # False tells ansible-runner not to write the event to disk.
        return False

    def _show_task(self) -> None:
        if self._task_began is not None:
            self._task_began = None
            self._on_task(self.task)

    def look(self) -> None:
        """Show the task as progress, once it has taken long enough to be waited for."""
        if self._task_began and time.monotonic() - self._task_began > _NOTABLE_SECONDS:
            self._show_task()

    def _record_success(self, data: _Event) -> None:
        host, result, outcome = data["host"], data["res"], self.outcome
        notices = result.get("notices", [])
        if result.get("changed"):
            self._show_task()
            outcome.changes[host] += _changes_of(data)
        elif data["task_action"] == _MESSAGE and "msg" in result:
            notices = [result["msg"]]
        for notice in notices:
            if (host, notice) not in self._warned:
                self._warned.add((host, notice))
                self._on_warning(host, notice)
        if host not in outcome.errors:
            # Other tasks can echo a user's text, which might look like a record.
            record = record_in(result) if data["task_action"] == _RETURN else {}
            outcome.finished.setdefault(host, {}).update(record)

    def path_of(self, host: str, key: str) -> str | None:
        """Return a path in the records that the host has returned so far, if it has one."""
        path = self.outcome.finished.get(host, {}).get(key)
        return str(path) if path else None

    def why_it_stopped(self) -> str:
        """Return the part of Ansible's output that says why it could not run the playbook."""
        output = "\n".join(line for line in self._printed if "Deprecat" not in line)
        # Every inventory parser complains. The one that matters is `auto`'s choice, which it makes
        # only for a .yml file, or else `ini`, which comes last.
        pattern = r"Failed to parse inventory with '.*?(?=\n\[[A-Z]+]|\Z)"
        if complaints := re.findall(pattern, output, re.DOTALL):
            tried = [text for text in complaints if "no root 'plugin' key" not in text]
            chosen = (tried or complaints)[0 if "'auto'" in complaints[0] else -1]
            output = chosen.rpartition("<<< caused by >>>")[2]
        return output[max(0, output.find("[WARNING]")) :][-1500:].strip()
