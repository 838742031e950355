"""A host's failure in a playbook, as one of our errors."""

import re
from typing import Any

from pgbenchctl.model.errors import InputError, SweepError


class UnreachableError(InputError):
    """We could not log in to the host, or lost it."""


# By what ssh, sudo or Ansible says.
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


def hint_for(said: str) -> str | None:
    return next((hint for pattern, hint in _HINTS.items() if re.search(pattern, said)), None)


def gist(printed: list[str]) -> str:
    """Of what Ansible printed when it could not start."""
    said = "\n".join(line for line in printed if "Deprecat" not in line)
    # Every inventory parser complains. `auto` tries only a .yml file, and `ini` is the last.
    if parsers := re.findall(r"Failed to parse inventory with '.*?(?=\n\[[A-Z]+]|\Z)", said, re.S):
        tried = [each for each in parsers if "no root 'plugin' key" not in each] or parsers
        said = tried[0 if "'auto'" in parsers[0] else -1].rpartition("<<< caused by >>>")[2]
    return said[max(0, said.find("[WARNING]")) :][-1500:].strip()


def error_of(event: dict[str, Any]) -> SweepError:
    data = event["event_data"]
    result = data.get("res", {})
    if result.get("refused"):
        return InputError(result["msg"], result.get("hint"))
    if result.get("explained"):
        return SweepError(result["msg"], result.get("hint"))
    reason = str(result.get("msg") or "no reason was given").removeprefix("Task failed: ").strip()
    details = str(result.get("module_stderr") or result.get("stderr") or "").strip()
    hint = hint_for(f"{reason}\n{details}")
    if event["event"] == "runner_on_unreachable":
        lines = reason.removeprefix("Failed to connect to the host via ssh:").strip().splitlines()
        said = lines[-1].strip() if lines else "the connection was lost"
        return UnreachableError(f"cannot reach it: {said}", hint or "check that `ssh` reaches it")
    reason += f"\n{details[-500:]}" if details and details not in reason else ""
    if hint or data["task"].startswith("Validating"):
        return InputError(reason, hint or "correct that variable in the inventory")
    return SweepError(f"{data['task']}: {reason}", result.get("hint"))


def on_host(host: str, error: SweepError) -> SweepError:
    return type(error)(f"{host}: {error.message}", error.hint)
