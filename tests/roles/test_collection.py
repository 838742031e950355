"""The repository as the Ansible collection pgbenchctl.bench."""

import json
import re
import sys

import pytest
import yaml

from pgbenchctl import __version__
from tests import plays
from tests.fake_sys import fake_tree
from tests.miniature import needs_build_tools, write_tree
from tests.molecule import CHECKOUT

pytestmark = pytest.mark.xdist_group("collection")
PLAYBOOK = """
- hosts: all
  gather_facts: false
  roles:
    - role: pgbenchctl.bench.pg_server
      pg_server_servers: ["18.4"]
      pg_server_cache_dir: "{{ playbook_dir }}/cache"
      check_mode: true
    - role: pgbenchctl.bench.pg_config
      pg_config_dir: "{{ playbook_dir }}/conf"
      pg_config_files: [{name: a.conf, preset: x10b}]
    - role: pgbenchctl.bench.pg_build
      pg_build_builds: [{name: a, tree: "{{ playbook_dir }}/source", preset: o2_nofp}]
      pg_build_cache_dir: "{{ playbook_dir }}/cache"
      pg_build_from_controller: true
      check_mode: true
    - role: pgbenchctl.bench.bench_tuning
      bench_tuning_root: "{{ playbook_dir }}/root"
      bench_tuning_state_dir: "{{ playbook_dir }}/state"
      bench_tuning_swappiness: 1
  tasks:
    - assert:
        that:
          - pg_server_installed.servers['18.4'].source == 'prebuilt'
          - pg_build_installed.builds.a.cflags == '-O2 -fno-omit-frame-pointer'
"""


def test_its_version_is_the_packages():
    assert yaml.safe_load((CHECKOUT / "galaxy.yml").read_text())["version"] == __version__


def ansible(program, *words, home):
    return plays.ansible(program, *words, cwd=home, ANSIBLE_HOME=str(home / "ansible"))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("elsewhere")
    ansible("galaxy", "collection", "build", CHECKOUT, home=home)
    artifact = f"pgbenchctl-bench-{__version__}.tar.gz"
    ansible("galaxy", "collection", "install", "--offline", artifact, home=home)
    host = {
        "ansible_connection": "local",
        "ansible_pipelining": True,
        "ansible_python_interpreter": sys.executable,
    }
    (home / "hosts.json").write_text(json.dumps({"pgbench_hosts": {"hosts": {"here": host}}}))
    return home


@pytest.mark.slow
def test_it_has_what_the_roles_need_and_no_more(home):
    installed = home / "ansible/collections/ansible_collections/pgbenchctl/bench"
    directories = {path.name for path in installed.iterdir() if path.is_dir()}
    assert directories == {"docs", "meta", "playbooks", "plugins", "roles"}
    assert {path.stem for path in installed.glob("playbooks/*")} == {
        "provision",
        "restore",
        "sweep",
    }
    for readme in installed.glob("roles/*/README.md"):
        for target in re.findall(r"\]\((\.[^)#]*)", readme.read_text()):
            assert (readme.parent / target).exists(), readme


@pytest.mark.slow
def test_its_playbooks_find_their_roles_and_modules(home):
    playbooks = [f"pgbenchctl.bench.{name}" for name in ("provision", "restore", "sweep")]
    said = ansible("playbook", "-i", "hosts.json", "--list-tasks", *playbooks, home=home)
    assert "pgbenchctl.bench.bench_storage : " in said
    words = ("--list-tasks", "--tags=tuning", playbooks[0])
    said = ansible("playbook", "-i", "hosts.json", *words, home=home)
    assert set(re.findall(r"bench\.(\w+) : (?!Validating)", said)) == {"bench_host", "bench_tuning"}


@pytest.mark.slow
@needs_build_tools
def test_a_playbook_elsewhere_uses_the_roles(home):
    write_tree(home / "source")
    fake_tree(home / "root")
    (home / "play.yml").write_text(PLAYBOOK)
    ansible("playbook", "-i", "hosts.json", "play.yml", home=home)
    assert "io_method = 'sync'" in (home / "conf/a.conf").read_text()
    assert (home / "root/proc/sys/vm/swappiness").read_text().strip() == "1"
