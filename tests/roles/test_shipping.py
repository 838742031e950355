"""pg_build with paths on the controller, and with a controller that goes away."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import psutil
import pytest

from plugins.module_utils.bench_common.errors import RefusedError, TaskError
from plugins.module_utils.pg_build import packages, parcels, receiving
from plugins.module_utils.pg_build.cache import Cache
from plugins.module_utils.pg_build.packing import Packer
from plugins.module_utils.pg_build.planning import Planner
from plugins.module_utils.pg_build.releases import Releases
from plugins.module_utils.pg_build.store import Store
from tests.miniature import (
    CODE,
    PRESETS,
    git,
    needs_build_tools,
    pack,
    write_repository,
    write_tree,
)
from tests.molecule import CHECKOUT
from tests.processes import alive, eventually

pytestmark = needs_build_tools
AWKWARD = "my $HOME {{ 6 * 7 }}"
PATCH = "--- a/doc/manual\n+++ b/doc/manual\n@@ -1 +1 @@\n-words\n+more\n"


class Host:
    def __init__(self, directory, can_install=True):
        self.directory = directory
        self.cache = Cache(directory)
        self.store = Store(self.cache.store, self.cache.scratch)
        self.can_install = can_install

    def parcel(self, builds):
        outbox = Path(tempfile.mkdtemp(dir=self.directory))
        packed = Packer(outbox, outbox).parcel(builds, receiving.held(self.store))
        inbox = parcels.private_directory(self.directory)
        packed.rename(inbox / parcels.FILE_NAME)
        return receiving.take_parcel(inbox)

    def plan(self, builds, parcel=None):
        installer = packages.Installer(allowed=False, pretend=True)
        installer.can_install = self.can_install
        paths = parcel and receiving.ShippedPaths(self.store, parcel)
        with self.cache.locked():
            planner = Planner(self.cache, self.store, Releases("", []), installer, paths)
            plan = planner.plan(builds, PRESETS)
        return json.loads(json.dumps(plan).replace(str(self.directory), "CACHE"))


@pytest.fixture
def home(tmp_path):
    return tmp_path / AWKWARD


@pytest.fixture
def repo(home):
    return write_repository(home / "postgres")


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "host")


def named(*builds):
    return [{"name": str(n), **build} for n, build in enumerate(builds)]


def objects_in(parcel):
    has_pack = parcels.PACK in parcel.namelist()
    return int.from_bytes(parcel.read(parcels.PACK)[8:12]) if has_pack else 0


def test_the_plan_is_that_of_the_same_paths_on_the_host(host, home, repo, tmp_path):
    (repo / "src/backend/x.c").write_text(CODE.replace("line_9", "edited"))
    (home / "v1.patch").write_text(PATCH)
    builds = named(
        {"tree": str(repo)},
        {"repository": str(repo), "ref": "master", "patches": [f"{home}//v1.patch"]},
        {"tree": str(write_tree(home / "no git", "17.2"))},
        {"tarball": pack(write_tree(tmp_path / "16", "16.1"), home / "pg.tar.bz2")},
        {"repository": write_repository(tmp_path / "fetched").as_uri()},
    )
    expected, parcel = Host(tmp_path / "local").plan(builds), host.parcel(builds)
    shutil.rmtree(home)
    assert host.plan(builds, parcel) == expected
    assert list(expected["uncommitted"]) == [str(repo)]


@pytest.mark.parametrize(
    "build",
    [
        {"tree": "absent"},
        {"tree": "postgres/src"},
        {"tarball": "absent.tar"},
        {"tarball": "postgres/configure"},
        {"repository": "postgres/src"},
        {"repository": "postgres", "ref": "mastr"},
        {"tree": "postgres", "patch": "absent.patch"},
        {"tree": "postgres", "patch": "postgres/configure"},
        {"tree": "postgres", "tarball": "absent.tar"},
    ],
    ids=lambda build: " ".join(build.values()),
)
def test_refusals_are_those_of_the_same_paths_on_the_host(host, home, repo, build):
    build = {key: value if key == "ref" else str(home / value) for key, value in build.items()}
    builds = named({**build, "patches": [build["patch"]] if "patch" in build else []})
    with pytest.raises(RefusedError) as local:
        host.plan(builds)
    with pytest.raises(RefusedError) as shipped:
        host.plan(builds, host.parcel(builds))
    assert vars(shipped.value) == vars(local.value)


def test_no_history_no_products_and_nothing_twice(host, home, repo):
    secret = repo / "src/secret"
    secret.write_text("in an earlier commit")
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "second")
    earlier = git(repo, "hash-object", secret)
    git(repo, "rm", "-q", secret)
    git(repo, "commit", "-qm", "third")
    builds = named({"tree": str(repo)})
    host.plan(builds, host.parcel(builds))
    assert host.store.has(git(repo, "hash-object", "src/backend/x.c"))
    assert not host.store.has(earlier)
    assert not host.store.has(git(repo, "hash-object", "src/backend/parser/gram.c"))
    assert objects_in(host.parcel(builds)) == 0

    (repo / "doc/manual").write_text("other words\n")
    git(repo, "commit", "-qam", "fourth")
    parcel = host.parcel(builds)
    # The file, its directory and the top.
    assert objects_in(parcel) == 3
    assert host.plan(builds, parcel)["builds"]["0"]["tree"] == git(repo, "rev-parse", "HEAD^{tree}")

    parcel = host.parcel(builds)
    shutil.rmtree(host.cache.store)
    with pytest.raises(TaskError, match="while it was being shipped"):
        Host(host.directory).plan(builds, parcel)


def test_a_tarball_is_sent_again_only_for_its_generated_files(home, tmp_path, monkeypatch):
    monkeypatch.setattr(packages, "is_present", lambda *_: True)
    host = Host(tmp_path / "host", can_install=False)
    builds = named({"tarball": pack(write_tree(tmp_path / "15", "15.1"), home / "pg.tar.bz2")})
    host.plan(builds, host.parcel(builds))
    assert host.parcel(builds).namelist() == [parcels.MANIFEST]
    monkeypatch.setattr(packages, "is_present", lambda name, *_: name != "bison")
    tree = host.plan(builds, host.parcel(builds))["builds"]["0"]["tree"]
    assert "src/backend/parser/gram.c" in host.store.entries(tree)
    assert host.parcel(builds).namelist() == [parcels.MANIFEST]


def test_a_path_is_read_once_for_all_hosts(repo, tmp_path):
    packer, builds = Packer(tmp_path, tmp_path), named({"tree": str(repo)})
    first = packer.parcel(builds, [])
    (repo / "doc/manual").write_text("saved in between\n")
    second = packer.parcel(builds, [git(repo, "hash-object", "configure")[: parcels.ID_DIGITS]])
    assert first != second
    assert (
        len({zipfile.ZipFile(archive).read(parcels.MANIFEST) for archive in (first, second)}) == 1
    )


def test_only_abandoned_directories_are_removed(tmp_path):
    old, recent = (parcels.private_directory(tmp_path) for _ in range(2))
    (tmp_path / "mine").mkdir()
    for path in (old, tmp_path / "mine"):
        os.utime(path, (0, 0))
    new = parcels.private_directory(tmp_path)
    assert set(tmp_path.iterdir()) == {recent, new, tmp_path / "mine"}


@pytest.mark.slow
def test_one_host_in_check_mode_gets_its_plan_while_others_fail(home, repo, tmp_path):
    # It runs the module that makes the inbox, and then the link is down.
    ssh = tmp_path / "ssh"
    ssh.write_text(
        '#!/bin/sh\n[ -e "$0.used" ] && exit 255\nfor last; do :; done\n'
        f'touch "$0.used"\nTMPDIR={tmp_path} exec sh -c "$last"\n'
    )
    ssh.chmod(0o755)
    hosts = {
        "lost": {"ansible_connection": "ssh", "ansible_ssh_executable": str(ssh)},
        "refused": {},
        "good": {},
    }
    variables = {
        "ansible_connection": "local",
        "ansible_python_interpreter": sys.executable,
        "pg_build_cache_dir": str(tmp_path / "cache"),
        "pg_build_from_controller": True,
    }
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": variables}}))
    trees = {"lost": repo, "refused": home / "absent", "good": repo}
    unsafe = {name: {"__ansible_unsafe": str(tree)} for name, tree in trees.items()}
    (tmp_path / "variables.json").write_text(json.dumps({"trees": unsafe}))
    play = {
        "hosts": "all",
        "gather_facts": False,
        "vars": {"pg_build_builds": [{"name": "a", "tree": "{{ trees[inventory_hostname] }}"}]},
        "roles": ["pg_build"],
        "tasks": [{"debug": {"msg": "read {{ pg_build_installed.builds.a.source.location }}"}}],
    }
    (tmp_path / "play.json").write_text(json.dumps([play]))
    (tmp_path / "tmp").mkdir()
    playbook = Path(sys.executable).with_name("ansible-playbook")
    said = subprocess.run(
        [playbook, "--check", "-i", "hosts.json", "-e", "@variables.json", "play.json"],
        cwd=tmp_path,
        env={
            **os.environ,
            "LC_ALL": "C.UTF-8",
            "TMPDIR": str(tmp_path / "tmp"),
            "ANSIBLE_HOME": str(tmp_path / "ansible"),
            "ANSIBLE_PIPELINING": "true",
            "ANSIBLE_ROLES_PATH": str(CHECKOUT / "roles"),
        },
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    ).stdout
    assert said.count(f'"msg": "read {repo}"') == 1, said
    assert f"{home}/absent is not a directory" in said
    assert "[lost]: UNREACHABLE" in said.partition("Send the sources")[2]
    assert not list((tmp_path / "tmp").glob("pgbenchctl-*"))
    assert not (tmp_path / "cache").exists()


@pytest.mark.slow
def test_a_module_ends_with_its_children_once_its_output_is_closed():
    code = (
        "from plugins.module_utils.bench_common import hangup, programs\n"
        "with hangup.watched(): programs.run('sh', '-c', 'sleep 60 & sleep 60 & wait')"
    )
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, cwd=CHECKOUT, stdout=subprocess.PIPE) as module:
        assert module.stdout.readline() == b"\n"
        process = psutil.Process(module.pid)
        assert eventually(lambda: len(process.children(recursive=True)) == 3)
        children = process.children(recursive=True)
        module.stdout.close()
        assert module.wait(timeout=20) == 129
    assert eventually(lambda: not alive(children))
