"""What becomes of an ordinary user's runner when the login that started it ends."""

import json
import sys
import time

from tests.barehosts import write_inventory
from tests.barehosts.programs import output
from tests.paths import CHECKOUT
from tests.plays import ansible
from tests.vm.guest import bare_guest


def test_a_runner_outlives_the_login_only_if_its_user_lingers(tmp_path):
    def start(number):
        """Start a runner that only waits, and return its notices."""
        arguments = {
            "directory": f"/var/tmp/20260101-000000-00000{number}",
            "state": "started",
            "python": "/usr/bin/python3",
            "bundle": output(sys.executable, CHECKOUT / "molecule/bench_run/bundle.py").strip(),
        }
        tasks = [
            {"bench_runner": arguments, "register": "started"},
            {"debug": "var=started.notices"},
        ]
        play = {"hosts": "all", "gather_facts": False, "roles": ["bench_common"], "tasks": tasks}
        (tmp_path / "play.json").write_text(json.dumps([play]))
        return ansible("playbook", "-i", inventory, tmp_path / "play.json")

    def runners():
        # Each look is a login, and systemd waits 10 s after the last one before it ends the user's.
        time.sleep(25)
        return guest.run("grep -l runner[.]zip /proc/*/cmdline; true")

    with bare_guest("guest") as guest:
        guest.boot()
        inventory = write_inventory(tmp_path / "hosts.yml", [guest], ansible_ssh_args="")
        assert "loginctl enable-linger" in start(1)
        assert not runners()

        guest.run("loginctl enable-linger admin")
        assert "The run will end" not in start(2)
        assert runners()
        assert "running" in guest.run(
            "systemctl --user -M admin@ list-units 'pgbenchctl-*001.scope'"
        )
