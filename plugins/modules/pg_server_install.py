"""This module turns releases and prefixes into installed servers. It uses py-rattler, not conda."""

import asyncio
import fcntl
import importlib.util
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.respawn import has_respawned, respawn_module

from ..module_utils.bench_common import programs
from ..module_utils.bench_common.errors import RefusedError, TaskError, reporting_errors

DOCUMENTATION = """
module: pg_server_install
short_description: Install prebuilt PostgreSQL releases into a cache, or check installed ones
description:
  - It needs no root and no conda. To get a release, it needs the Python package C(py-rattler).
  - It refuses versions before 12.
author: pgbenchctl
options:
  servers:
    type: list
    elements: str
    required: true
    description: Releases such as C(17.10), major versions such as C(17), or absolute prefixes.
  cache_dir: {type: str, required: true, description: Packages and releases are kept there.}
  channel: {type: str, required: true, description: "The conda channel, or the URL of a mirror."}
  list_missing:
    type: bool
    required: true
    description: List releases that have no package in C(not_prebuilt), and do not refuse them.
  provisioned_python:
    type: str
    required: true
    description: The Python to restart in if the host's own lacks C(py-rattler).
"""
EXAMPLES = """
- name: Install a release, and check an installed server
  pgbenchctl.bench.pg_server_install:
    servers: ["17.10", /usr/lib/postgresql/18]
    cache_dir: /var/cache/pgbenchctl
    channel: conda-forge
    list_missing: false
    provisioned_python: /opt/pgbenchctl/venv/bin/python
"""
RETURN = """
servers:
  type: dict
  returned: success
  description: By the name that was given, each has its C(prefix), C(version) and C(source).
prebuilt:
  type: list
  returned: success
  description: The releases that have a package, as optional builds for the role pg_build.
not_prebuilt:
  type: list
  returned: success
  description: The releases that have no package, as builds for the role pg_build.
"""

OLDEST_MAJOR = 12
# This file is written last, so an interrupted install is never taken for a finished one.
MARKER = "pgbenchctl-installed"


class NotPrebuiltError(RefusedError):
    """The release has no prebuilt package, but it may be possible to compile it."""


def major_and_minor(version: str) -> tuple[int, int]:
    found = re.match(r"(\d+)(?:\.(\d+))?", version)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def choose_release(wanted: str, known: set[str]) -> str:
    supported = sorted(
        (each for each in known if major_and_minor(each)[0] >= OLDEST_MAJOR), key=major_and_minor
    )
    matching = [each for each in supported if wanted in (each, each.split(".")[0])]
    if matching:
        return matching[-1]
    major, minor = major_and_minor(wanted)

    def distance(version: str) -> tuple[int, int]:
        other_major, other_minor = major_and_minor(version)
        if other_major == major:
            return 0, abs(other_minor - minor)
        return abs(other_major - major), -other_minor

    near = sorted(sorted(supported, key=distance)[:5], key=major_and_minor)
    kind = NotPrebuiltError if major >= OLDEST_MAJOR else RefusedError
    raise kind(
        f"unknown version {wanted}: there is no prebuilt PostgreSQL {wanted} that we support",
        f"the nearest prebuilt ones are {', '.join(near)}; or give a source or a prefix",
    )


def check_prefix(prefix: Path) -> dict[str, str]:
    if prefix.name == "bin" and not (prefix / "bin").exists():
        prefix = prefix.parent
    for program in ("postgres", "initdb", "pg_controldata"):
        if not os.access(prefix / "bin" / program, os.X_OK):
            raise RefusedError(
                f"{prefix} is not an installed PostgreSQL: it has no bin/{program}",
                "give the directory that `make install` filled, such as /usr/lib/postgresql/17",
            )
    # An installed server may need the caller's LD_LIBRARY_PATH, which the runner keeps too.
    done = programs.attempt(prefix / "bin/postgres", "--version", env=os.environ)
    found = re.search(r"\(PostgreSQL\) (\S+)", programs.text(done.stdout))
    if not found:
        raise RefusedError(f"{prefix}/bin/postgres does not run: {programs.text(done.stderr)}")
    if major_and_minor(found[1])[0] < OLDEST_MAJOR:
        raise RefusedError(f"{prefix} is PostgreSQL {found[1]}", f"use {OLDEST_MAJOR} or later")
    return {"prefix": str(prefix), "version": found[1], "source": "prefix"}


class Releases:
    def __init__(self, cache: Path, channel: str, index_cache: Path) -> None:
        self._cache = cache
        self._channel = channel
        self._index_cache = index_cache

    def prefix(self, version: str) -> Path:
        # The name is padded, since a path's length moves the process's stack, and so the timings.
        return self._cache / "servers" / f"{version:_<8}"

    def installed(self) -> set[str]:
        return {path.parent.name.rstrip("_") for path in self._cache.glob(f"servers/*/{MARKER}")}

    def resolve(self, wanted: str) -> str:
        if wanted in self.installed():
            return wanted
        import rattler
        from rattler.exceptions import GatewayError

        gateway = rattler.Gateway(cache_dir=self._index_cache)
        platforms = [rattler.Platform.current()]
        try:
            found = asyncio.run(gateway.query([self._channel], platforms, ["postgresql"], False))
        except GatewayError:
            # Offline, the newest known release is the newest installed one.
            if any(each.split(".")[0] == wanted for each in self.installed()):
                return choose_release(wanted, self.installed())
            raise
        return choose_release(wanted, {str(each.version) for group in found for each in group})

    def install(self, version: str) -> None:
        import rattler

        async def solve_and_install() -> None:
            records = await rattler.solve(
                [self._channel],
                [f"postgresql=={version}"],
                gateway=rattler.Gateway(cache_dir=self._index_cache),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            await rattler.install(
                records, prefix, cache_dir=self._cache / "packages", show_progress=False
            )

        prefix = self.prefix(version)
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with (prefix.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if version not in self.installed():
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(solve_and_install())
                (prefix / MARKER).touch()


def ensure_rattler(module: AnsibleModule, release: str) -> None:
    """Return if this Python has py-rattler. Otherwise restart in the provisioned one, or refuse."""
    if importlib.util.find_spec("rattler"):
        return
    python = module.params["provisioned_python"]
    if os.access(python, os.X_OK) and not has_respawned():
        respawn_module(python)
    raise RefusedError(
        f"cannot get PostgreSQL {release}: this host's Python lacks py-rattler",
        "run `pgbenchctl provision`, or the role bench_packages, on this host; "
        "or give the prefix of an installed server",
    )


@contextmanager
def explaining_errors(server: str) -> Iterator[None]:
    """Explain an error of rattler in the block. Its errors share no base class."""
    try:
        yield
    except TaskError:
        raise
    except Exception as error:
        raise TaskError(
            f"cannot get PostgreSQL {server}: {error}",
            "check the network and the free space, or give the prefix of an installed server",
        ) from None


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "servers": {"type": "list", "elements": "str", "required": True},
            "cache_dir": {"type": "str", "required": True},
            "channel": {"type": "str", "required": True},
            "list_missing": {"type": "bool", "required": True},
            "provisioned_python": {"type": "str", "required": True},
        },
        supports_check_mode=True,
    )
    # The account that runs the servers must be able to read them.
    os.umask(0o022)
    cache = Path(module.params["cache_dir"])
    index_cache = (
        Path(tempfile.mkdtemp(dir=module.tmpdir)) if module.check_mode else cache / "index"
    )
    releases = Releases(cache, module.params["channel"], index_cache)
    servers, not_prebuilt = {}, []
    with reporting_errors(module):
        for server in module.params["servers"]:
            if server.startswith("/"):
                servers[server] = check_prefix(Path(server))
                continue
            if server not in releases.installed():
                ensure_rattler(module, server)
            try:
                with explaining_errors(server):
                    version = releases.resolve(server)
            except NotPrebuiltError as error:
                if not module.params["list_missing"]:
                    raise
                not_prebuilt.append({"name": server, "release": server, "hint": error.hint})
            else:
                prefix = str(releases.prefix(version))
                servers[server] = {"prefix": prefix, "version": version, "source": "prebuilt"}
        wanted = {each["version"] for each in servers.values() if each["source"] == "prebuilt"}
        missing = sorted(wanted - releases.installed())
        if not module.check_mode:
            for version in missing:
                with explaining_errors(version):
                    releases.install(version)
    prebuilt = [
        {"name": name, "release": each["version"], "optional": True}
        for name, each in servers.items()
        if each["source"] == "prebuilt"
    ]
    module.exit_json(
        changed=bool(missing), servers=servers, prebuilt=prebuilt, not_prebuilt=not_prebuilt
    )


if __name__ == "__main__":
    main()
