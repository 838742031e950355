"""This runs a few tasks with the checkout's roles, as a user's own playbook would."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.paths import CHECKOUT


def ansible(program, *words, status=0, cwd=CHECKOUT, **environment):
    """Run one of Ansible's programs with none of the caller's settings, and return its output."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")}
    done = subprocess.run(
        [Path(sys.executable).with_name(f"ansible-{program}"), *map(str, words)],
        cwd=cwd,
        env={**inherited, "LC_ALL": "C.UTF-8", "ANSIBLE_PIPELINING": "true", **environment},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def play(tasks, variables, expression, check=False):
    """Run the tasks on this machine, and return the value that the expression then has."""
    with tempfile.TemporaryDirectory() as name:
        playbook, result = Path(name, "play.json"), Path(name, "result.json")
        save = {"dest": str(result), "content": f"{{{{ {expression} | to_json }}}}"}
        tasks = [*tasks, {"copy": save, "check_mode": False}]
        only_play = {"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": tasks}
        playbook.write_text(json.dumps([only_play]))
        ansible("playbook", playbook, *(["--check"] if check else []))
        return json.loads(result.read_text())
