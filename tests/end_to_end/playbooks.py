"""Hands a sweep's plan straight to the runner, since Ansible is most of a small sweep's cost.

The command, the bundle, the runner, the servers and the run directory are the real ones. Only the
three playbooks of a sweep are replaced, by calls to the functions of their roles' modules. A sweep
that has more to prepare than its configs still gets that from Ansible.
"""

import json
import os
import pwd
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import ansible_runner
import jinja2
import yaml

from pgbenchctl.cli import main
from plugins.module_utils.bench_common import cgroups
from plugins.modules import bench_host_locate, bench_runner, pg_config_resolve
from plugins.modules.pg_server_install import Releases
from tests.paths import CHECKOUT

HOST = "localhost"
ACCOUNT = "pgbenchctl"
PG_CONFIG = CHECKOUT / "roles/pg_config"


def releases_in(cache):
    return Releases(cache, "conda-forge", cache / "index")


def create_account():
    """Create the account that root's servers run as, if this machine has not had a sweep yet."""
    if os.geteuid() == 0 and ACCOUNT not in (account.pw_name for account in pwd.getpwall()):
        options = ["--system", "--home-dir=/nonexistent", "--shell=/usr/sbin/nologin"]
        subprocess.run(["useradd", *options, ACCOUNT], check=True)


def _presets():
    """Return the role's presets. Each is a list of references to the role's other variables."""
    variables = yaml.safe_load((PG_CONFIG / "vars/main.yml").read_text())

    def expanded(layer):
        return variables[layer.strip("{ }")] if isinstance(layer, str) else layer

    presets = variables["__pg_config_presets"]
    return {name: [expanded(layer) for layer in layers] for name, layers in presets.items()}


def _needs_ansible(variables, releases):
    """Tell whether anything may have to be installed, compiled or refused."""
    sysbench = variables.get("sweep_engine", {}).get("sysbench")
    return (
        variables["sweep_builds"]
        or variables["pg_build_extensions"]
        or variables["sweep_perf"]
        or "bench_host_work_dir" in variables
        or (sysbench and not shutil.which(sysbench))
        or not releases.installed().issuperset(variables["pg_server_servers"])
    )


def _describe_host(variables, cache, releases):
    """Return what prepare_sweep.yml tells the controller."""
    memory_bytes = cgroups.usable_memory()
    disk_bytes, free_disk_bytes = pg_config_resolve.measure_disk(cache)
    room = pg_config_resolve.Room(
        variables.get("pg_config_memory_bytes", memory_bytes),
        disk_bytes,
        free_disk_bytes,
        variables["pg_config_wal_bytes"],
        variables["pg_config_concurrent"],
    )
    configs, notices = pg_config_resolve.resolve(variables["sweep_configs"], _presets(), room)
    source = (PG_CONFIG / "templates/postgresql.conf.j2").read_text()
    template = jinja2.Template(source, trim_blocks=True)
    servers = {
        version: {"prefix": str(releases.prefix(version)), "version": version, "source": "prebuilt"}
        for version in variables["pg_server_servers"]
    }
    host = {
        "name": HOST,
        "user": ACCOUNT if os.geteuid() == 0 else None,
        "python": os.environ["PGBENCHCTL_TEST_HOST_PYTHON"],
        "work_dir": str(cache / "work"),
        "cache_dir": str(cache),
        "timings": bench_host_locate.earlier_timings(cache),
        "mount_point": "",
        "memory_bytes": memory_bytes,
        "free_disk_bytes": free_disk_bytes,
        "servers": servers,
        "builds": {},
        "packages": [],
        "configs": configs,
        "notices": notices,
    }
    return {
        "host": host,
        "machine": bench_host_locate.machine(),
        "rendered": {config["name"]: template.render(item=config) for config in configs},
        "uncommitted": {},
    }


def _prepare(variables):
    cache = Path(variables["bench_host_cache_dir"])
    releases = releases_in(cache)
    if _needs_ansible(variables, releases):
        return None
    return _describe_host(variables, cache, releases)


def _start(variables):
    run = variables["sweep_runs"][HOST]
    directory = Path(run["directory"])
    if variables["bench_run_inputs"]:
        shutil.copytree(variables["bench_run_inputs"], directory / "inputs")
        # As the role ships them: the servers' account can read only what the runner hands it.
        for path in (directory / "inputs", *directory.glob("inputs/**/*")):
            path.chmod(0o700 if path.is_dir() else 0o600)
    bench_runner.start(directory, run | {"reader": None}, [])
    return {}


def _end(variables):
    actions = {"stopped": bench_runner.stop, "absent": bench_runner.remove}
    actions[variables["bench_run_state"]](Path(variables["sweep_runs"][HOST]["directory"]))
    return {}


# Each returns what its playbook tells the controller, or None if Ansible must run it after all.
_PLAYBOOKS = {"prepare_sweep": _prepare, "start_sweep": _start, "end_sweep": _end}


def _read_request(command_line):
    """Return the name of the first playbook that ansible-playbook would run, and its variables."""
    *words, playbook = shlex.split(command_line)
    first_play, *_ = json.loads(Path(playbook).read_text())
    *_, file = (word.partition("@")[2] for word in words if word.startswith("--extra-vars=@"))
    variables = json.loads(
        Path(file).read_text(), object_hook=lambda found: found.get("__ansible_unsafe", found)
    )
    return Path(first_play["import_playbook"]).stem, variables


@contextmanager
def playbooks_replaced():
    run_ansible = ansible_runner.run

    def run(**options):
        name, variables = _read_request(options["cmdline"])
        told = _PLAYBOOKS[name](variables) if name in _PLAYBOOKS else None
        if told is None:
            return run_ansible(**options)
        result = {
            "host": HOST,
            "task": name,
            "task_action": "ansible.builtin.set_stats",
            "res": {"record": json.dumps(told).translate(variables["pgbenchctl_alphabet"])},
        }
        options["event_handler"]({"event": "runner_on_ok", "event_data": result})
        options["event_handler"]({"event": "playbook_on_stats", "event_data": {}})
        return None

    with mock.patch.object(ansible_runner, "run", run):
        yield


if __name__ == "__main__":
    with playbooks_replaced():
        sys.exit(main())
