"""Applies a patch to a tree of the store, giving another."""

import os
import re
import tempfile
from pathlib import Path

from . import programs
from .errors import RefusedError
from .store import Store

_HEADER = re.compile(rb"^(?:\+\+\+|---|\*\*\*|diff --git) \"?(\S*/\S*?)\"?(?:\s|$)", re.MULTILINE)
# No fuzz: a hunk that lands in the wrong place would have us measure something else.
_OPTIONS = ("--force", "--fuzz=0", "--no-backup-if-mismatch", "--reject-file=-")


def _strip_count(patch: bytes, root: Path) -> int:
    """1 for git's a/ and b/, 0 for a diff made in the tree, more for whole paths."""
    paths = [re.split("/+", os.fsdecode(each)) for each in _HEADER.findall(patch)]
    tails = [
        (count, parts[count:])
        for parts in paths
        for count in range(len(parts))
        if parts[count] and ".." not in parts[count:]
    ]
    existing = (count for count, tail in tails if root.joinpath(*tail).is_file())
    new = (count for count, tail in tails if len(tail) > 2 and root.joinpath(*tail[:2]).is_dir())
    return next(existing, next(new, 1))


def _problems(output: str) -> list[str]:
    problems, file = [], ""
    for line in output.splitlines():
        if found := re.match(
            r"(?:patching|checking) file (.*)|\|(?:\+\+\+|---) ([^\t]*/[^\t]*)", line
        ):
            file = found[1] or found[2]
        elif found := re.match(r"Hunk #(\d+) FAILED at (\d+)", line):
            problems.append(f"{file}: hunk {found[1]}, at line {found[2]}, does not match")
        elif line.startswith("No file to patch"):
            problems.append(f"{file}: there is no such file")
        elif re.search(r"\*\*\*\*|already exists|does not exist|not supported|Not deleting", line):
            problems.append(f"{file + ': ' if file else ''}{line.partition('**** ')[2] or line}")
    return problems or output.splitlines()[-3:]


def apply(store: Store, tree: str, path: Path, onto: str) -> str:
    try:
        patch = path.read_bytes()
    except OSError as error:
        raise RefusedError(f"cannot read {path}: {error.strerror}") from None
    key = f"patched-{tree}-{programs.sha256(path)}"
    if known := store.recall(key):
        return known
    with tempfile.TemporaryDirectory(dir=store.scratch) as name:
        root = Path(name)
        store.check_out(tree, root)
        command = ("patch", f"--strip={_strip_count(patch, root)}", *_OPTIONS)
        done = programs.attempt(*command, cwd=root, stdin=patch)
        output = programs.text(done.stdout + done.stderr)
        if done.returncode or "already exists" in output:
            problems = _problems(output)
            hint = "rebase it, or check the order of the series"
            store.check_out(tree, root)
            if not programs.attempt(*command, "-R", "--dry-run", cwd=root, stdin=patch).returncode:
                hint = "it is applied already: leave it out"
            raise RefusedError(
                "\n".join([f"{path.name} does not apply to {onto}:", *problems[:10]]), hint
            )
        patched = store.add(root, store.files_in(root, ["."], ignored_too=True))
    if patched == tree:
        raise RefusedError(f"{path.name} changes nothing in {onto}", "leave it out")
    return store.remember(key, patched)
