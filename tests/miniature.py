"""A source tree that is just enough like PostgreSQL's to plan a build of."""

import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import yaml

VARIABLES = Path(__file__).parents[1] / "roles/pg_build/vars/main.yml"
PRESETS = yaml.safe_load(VARIABLES.read_text())["__pg_build_presets"]
CODE = "".join(f"int line_{n};\n" for n in range(1, 31))
needs_build_tools = pytest.mark.skipif(
    not all(map(shutil.which, ("git", "patch", "gcc", "bzip2"))), reason="a build tool is missing"
)


def git(directory, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", *identity, *words], cwd=directory, text=True).strip()


def write_tree(directory, version="18.4"):
    configure = f"PACKAGE_NAME='PostgreSQL'\nPACKAGE_VERSION='{version}'\n"
    files = {
        "configure": configure
        + "ac_user_opts='\nenable_cassert\nwith_icu\n'\n: $CPPFLAGS $LZ4_CFLAGS\n",
        "src/backend/x.c": CODE,
        "src/backend/parser/.gitignore": "/gram.c\n",
        "src/backend/parser/gram.y": "rules\n",
        "src/backend/parser/gram.c": "generated\n",
        "doc/manual": "words\n",
    }
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory


def pack(tree, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(target, "w:bz2") as tar:
        tar.add(tree, "postgresql", filter=lambda m: None if m.name.endswith("/.git") else m)
    return str(target)


def write_repository(directory):
    write_tree(directory)
    git(directory, "init", "-q", "-b", "master")
    git(directory, "add", "-A")
    git(directory, "commit", "-qm", "first")
    return directory


def state_of(directory):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in directory.rglob("*")}
