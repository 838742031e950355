"""What those meet who bring their own Ansible: its newest release, and a job in AWX."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.support import SMALLEST, conda_install
from tests.end_to_end.commands import pgbenchctl
from tests.paths import CHECKOUT
from tests.plays import ansible
from tests.remote.runs import MARKS, MOUNT
from tests.sharing import made_once

pytestmark = MARKS
UV = (Path(sys.executable).with_name("uv"), "--quiet")
# These occur in a path, in the key of Ansible's own result, and in most numbers.
SECRETS = ("ubuntu", "ansible", "1")


def install_with_the_newest_core(directory):
    python = conda_install("python 3.13.*", directory) / "bin/python"
    subprocess.run([*UV, "pip", "install", "--python", python, "--editable", CHECKOUT], check=True)


def test_the_newest_core_masks_passwords_but_not_our_data(host, inventory, tmp_path):
    programs = made_once("newest-core", install_with_the_newest_core) / "bin"
    for flag, secret in zip(("become", "vault"), SECRETS, strict=False):
        (tmp_path / flag).write_text(secret)
    vaulted = ("encrypt_string", "--vault-password-file=vault", "--name=secret", SECRETS[2])
    (tmp_path / "secrets.yml").write_text(ansible("vault", *vaulted, cwd=tmp_path))
    logins = ("--become-password-file=become", "--vault-password-file=vault", "-e@secrets.yml")
    words = ("-i", inventory, *logins, "-eansible_ssh_retries={{secret}}")

    def newest(*command):
        command = [programs / "pgbenchctl", *command, *words]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    assert newest("provision", "--tags=packages,storage").stdout == "one: nothing to change\n"
    done = newest("sweep", "18.4", *SMALLEST, "--work-dir=/var/tmp/ubuntu/w", "-vv", "--out=run")
    assert "/var/tmp/$REDACTED$/w" in done.stderr
    plan = json.loads((tmp_path / "run/hosts/one/plan-001/plan.json").read_text())
    assert plan["host"]["work_dir"] == "/var/tmp/ubuntu/w"
    files = (path for path in (tmp_path / "run").rglob("*") if path.is_file())
    assert not [path for path in files if b"REDACTED" in path.read_bytes()]


def test_the_playbook_installs_sweeps_and_fetches_the_run(host, inventory, tmp_path):
    def sweep(*arguments, status=0, **more):
        variables = {
            "bench_sweep_arguments": ["18.4", *arguments],
            "bench_sweep_destination": str(tmp_path / "runs"),
        }
        words = ("-i", inventory, "-e", json.dumps(variables | more), "playbooks/sweep.yml")
        return ansible("playbook", *words, status=status)

    assert "has no pgbenchctl" in sweep(status=2)
    subprocess.run([*UV, "build", "--wheel", "--out-dir", tmp_path, CHECKOUT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    (config := tmp_path / "my own.conf").write_text("work_mem = 7MB\n")
    arguments = (*SMALLEST, "--config=default", f"--config={config.name}", "--fail-below=0.9")
    # One round cannot pass the gate. The run is fetched all the same.
    said = sweep(
        *arguments, bench_sweep_package=str(wheel), bench_sweep_files=[str(config)], status=2
    )
    assert "pgbenchctl ended with status 4" in said
    (run,) = (tmp_path / "runs").iterdir()
    report = json.loads(pgbenchctl("report", run, "--format=json").stdout)
    assert report["arms"][1]["settings"]["work_mem"] == "7MB"
    assert (report["host"]["hostname"], report["host"]["storage"]["mount_point"]) == ("one", MOUNT)
    assert not list(host.path("/var/tmp").glob("pgbenchctl-sweep-*"))
    # A second host is copied from this one's files.
    host.run("rm -r /opt/pgbenchctl/controller")
