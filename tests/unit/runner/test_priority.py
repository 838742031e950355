"""The client takes real-time priority only for a block, and only where that is allowed."""

import os
import subprocess
import sys

import pytest

from pgbenchctl.runner.host.processes import real_time_priority

WITHOUT_THE_RIGHT = """
import os, resource
from pgbenchctl.runner.host.processes import real_time_priority
resource.setrlimit(resource.RLIMIT_RTPRIO, (0, 0))
if os.geteuid() == 0:
    os.setuid(65534)
with real_time_priority():
    print(os.sched_getscheduler(0))
"""


def test_the_priority_is_given_back():
    if subprocess.run(["chrt", "--fifo", "1", "true"], capture_output=True, check=False).returncode:
        pytest.skip("real-time priority is not allowed here")
    usual = os.sched_getscheduler(0)
    with real_time_priority():
        assert os.sched_getscheduler(0) == os.SCHED_FIFO
    assert os.sched_getscheduler(0) == usual


def test_an_ordinary_user_goes_on_without_it():
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_THE_RIGHT])
    assert int(printed) == os.sched_getscheduler(0)
