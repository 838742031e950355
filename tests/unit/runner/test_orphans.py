"""A runner that is killed leaves no child, even one that it has only just forked."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

_RUNNER = """
import os, signal, sys, time
from pathlib import Path

from pgbenchctl.runner.clients.process import ClientProcess
from pgbenchctl.runner.host.workspace import Workspace

runner = os.getpid()
workspace = Workspace(Path(sys.argv[1], "plan-001"), None)
workspace.remove()

def kill_runner():
    os.kill(runner, signal.SIGKILL)
    while os.getppid() == runner:
        time.sleep(0.001)

os.register_at_fork(after_in_child=kill_runner)
{start}
time.sleep(600)
"""


@pytest.mark.parametrize(
    "start",
    [
        "workspace.spawn(['sleep', '600'], sys.stdout, ends_by=signal.SIGKILL)",
        "ClientProcess(object)",
    ],
    ids=["a program", "a client"],
)
def test_a_child_ends_if_the_runner_is_killed_just_after_the_fork(tmp_path, start):
    command = [sys.executable, "-c", _RUNNER.format(start=start), tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as runner:
        try:
            # The child has the pipe too, so this returns only when both have ended.
            runner.communicate(timeout=20)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(runner.pid, signal.SIGKILL)
    assert runner.returncode == -signal.SIGKILL
