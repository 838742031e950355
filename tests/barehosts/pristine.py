"""The root filesystem that every test host starts from, kept between test runs."""

import fcntl
import hashlib
import os
import platform
import shutil
import tempfile
from pathlib import Path

import pytest

from .programs import output


def _distribution():
    """This machine's release, its mirror, and the mirror's components."""
    release = platform.freedesktop_os_release().get("VERSION_CODENAME")
    fields = "$(RELEASE) $(REPO_URI) $(COMPONENT)"
    listed = output(
        "apt-get", "indextargets", "--no-release-info", "--format", fields, "Identifier: Packages"
    )
    rows = [line.split() for line in listed.splitlines()]
    sources = [row[1:] for row in rows if row[0] == release and row[1].startswith("http")]
    mirrors = [mirror for mirror, component in sources if component == "main"]
    if not mirrors:
        pytest.skip(f"apt has no HTTP mirror of {release} to make a test host from")
    components = {component for mirror, component in sources if mirror == mirrors[0]}
    return release, mirrors[0], ",".join(sorted(components))


def pristine_root(recipe):
    """Return the root that this script makes."""
    cache = Path(tempfile.gettempdir()) / "pgbenchctl-test-roots"
    cache.mkdir(mode=0o700, exist_ok=True)
    if cache.lstat().st_uid != os.geteuid():
        raise RuntimeError(f"{cache} belongs to another user")
    distribution = _distribution()
    key = hashlib.sha256(repr((recipe.read_text(), distribution)).encode()).hexdigest()[:16]
    root, unfinished = cache / key, cache / "unfinished"
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            apart = ("unshare", "--mount", "--uts", "--pid", "--kill-child", "--mount-proc")
            output(*apart, "sh", recipe, unfinished, *distribution, umask=0o022)
            (unfinished / "root").rename(root)
            shutil.rmtree(unfinished)
    return root
