"""This module gets real PostgreSQL source for tests and benchmarks, and makes patches for it."""

import difflib
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

_RELEASE = "https://ftp.postgresql.org/pub/source/v18.4/postgresql-18.4.tar.bz2"
_BTREE_SORT = "src/backend/access/nbtree/nbtsort.c"
_HASH_JOIN = "src/backend/executor/nodeHash.c"
# These files are early in the link order, so that most of the server's code moves.
_DEAD_CODE = {
    "src/backend/access/brin/brin.c": 1040,
    "src/backend/access/heap/heapam.c": 2000,
    "src/backend/access/nbtree/nbtsearch.c": 2990,
}


def _from_apt(directory: Path) -> Path | None:
    """Download the source package of this system's release, with an apt state of our own."""
    listing = ("apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)", "Component: main")
    targets = subprocess.run([*listing, "Identifier: Packages"], capture_output=True, text=True)
    # A fresh system has no package lists yet, and so no targets; but it has sources.
    if not targets.stdout:
        targets = subprocess.run([*listing, "--no-release-info"], capture_output=True, text=True)
    system = Path("/etc/os-release").read_text()
    lines = {
        f"deb-src {line} main\n"
        for line in targets.stdout.splitlines()
        if f"VERSION_CODENAME={line.split()[-1]}\n" in system
    }
    (directory / "lists/partial").mkdir(parents=True)
    (directory / "sources.list").write_text("".join(lines))
    private = {
        "Dir::Etc::sourcelist": directory / "sources.list",
        "Dir::Etc::sourceparts": "-",
        "Dir::State::lists": directory / "lists",
        "Dir::Cache": directory,
    }
    options = [f"-o{name}={value}" for name, value in private.items()]

    def apt(program: str, *words: str) -> str:
        command = [program, *options, *words]
        return subprocess.run(command, cwd=directory, capture_output=True, text=True).stdout

    apt("apt-get", "update")
    for name in (f"postgresql-{major}" for major in range(19, 12, -1)):
        # A listed version can be missing from a mirror.
        for version in re.findall(r"^Version: (.*)", apt("apt-cache", "showsrc", name), re.M):
            apt("apt-get", "source", "--download-only", "--tar-only", f"{name}={version}")
            if found := next(directory.glob("postgresql-*.orig.tar.bz2"), None):
                return found
    return None


def tarball(directory: Path) -> Path:
    """Return PGBENCHCTL_TEST_TARBALL, or else the system's source package, or else a release."""
    if given := os.environ.get("PGBENCHCTL_TEST_TARBALL"):
        return Path(given).absolute()
    if shutil.which("apt-get") and (found := _from_apt(directory)):
        return found
    return Path(urllib.request.urlretrieve(_RELEASE, directory / Path(_RELEASE).name)[0])


@contextmanager
def with_room_for_patches() -> Iterator[tuple[Path, Path]]:
    """Provide a tarball, and a directory for its patches."""
    with tempfile.TemporaryDirectory() as downloads, tempfile.TemporaryDirectory() as patches:
        yield tarball(Path(downloads)), Path(patches)


@cache
def _files(source: Path) -> dict[str, str]:
    with tarfile.open(source, "r|*") as tar:
        return {
            name: file.read().decode()
            for member in tar
            if (name := member.name.partition("/")[2]) in (_BTREE_SORT, _HASH_JOIN, *_DEAD_CODE)
            and (file := tar.extractfile(member))
        }


def _patch(source: Path, name: str, edit: Callable[[str], str], target: Path) -> Path:
    old = _files(source)[name]
    lines = old.splitlines(keepends=True), edit(old).splitlines(keepends=True)
    target.write_text("".join(difflib.unified_diff(*lines, f"a/{name}", f"b/{name}")))
    return target


def dead_code_patch(source: Path, number: int, directory: Path) -> Path:
    """Write a patch that adds a function of 1, 2 or 3 KB that nothing calls."""
    name, size = list(_DEAD_CODE.items())[number - 1]
    declaration = f"void never_called_{number}(void)"
    code = f'{declaration};\n{declaration} {{ __asm__(".skip {size}"); }}\n'
    target = directory / f"{number:04}-dead-code.patch"
    return _patch(source, name, lambda text: text + code, target)


def slow_btree_patch(source: Path, spins: int, target: Path) -> Path:
    """Write a patch that spins wherever a tuple is added to an index that is being built."""
    spin = f"\t{{ volatile int spin; for (spin = 0; spin < {spins}; spin++); }}\n"
    place = re.compile(r"^_bt_buildadd\(.*?\tCHECK_FOR_INTERRUPTS\(\);\n", re.M | re.DOTALL)
    return _patch(source, _BTREE_SORT, lambda text: place.sub(rf"\g<0>{spin}", text, 1), target)


def hash_join_patch(source: Path, target: Path) -> Path:
    """Write a patch that puts 16 rows in each bucket of a hash join, by way of a macro."""
    macro = re.compile(r"(?<=^#define NTUP_PER_BUCKET)\s+1$", re.MULTILINE)
    return _patch(source, _HASH_JOIN, lambda text: macro.sub(" 16", text), target)
