"""This module applies a patch to a tree of the store, which gives another tree."""

import hashlib
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..bench_common import programs
from ..bench_common.errors import RefusedError
from . import diffs
from .store import Store

# Fuzz is off, since a hunk that lands in the wrong place would have us measure something else.
_OPTIONS = ("--force", "--verbose", "--fuzz=0", "--no-backup-if-mismatch", "--reject-file=-")


@dataclass(frozen=True)
class Patch:
    name: str
    content: bytes

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def _strip_count(step: diffs.Step, root: Path) -> int:
    """Return how many leading directories to strip from the step's paths.

    It is 1 for git's a/ and b/, 0 for a diff made in the tree, and more for absolute paths.
    """
    paths = [re.split("/+", path) for path in step.paths]
    if all(parts[0] in ("a", "b") for parts in paths):
        return 1

    def fit(count: int) -> tuple[int, int]:
        stripped = (parts[count:] for parts in paths)
        tails = [tail for tail in stripped if tail and tail[0] and ".." not in tail]
        # A name alone, such as Makefile, fits the top directory too easily.
        deep = [tail for tail in tails if len(tail) > 1 and (root / tail[0]).is_dir()]
        existing = sum(root.joinpath(*tail).is_file() for tail in tails)
        return bool(deep), existing

    return max(range(max(map(len, paths))), key=fit)


def _problems(output: str) -> list[str]:
    problems, file = [], ""
    for line in output.splitlines():
        if found := re.match(
            r"[Pp]atching file (.*?)(?: using Plan .*)?$|\|(?:\+\+\+|---) ([^\t]*/[^\t]*)", line
        ):
            file = found[1] or found[2]
        elif found := re.match(r"Hunk #(\d+) FAILED at (\d+)", line):
            problems.append(f"{file}: hunk {found[1]}, at line {found[2]}, does not match")
        elif line.startswith("No file to patch"):
            problems.append(f"{file}: there is no such file")
        elif re.search(r"\*\*\*\*|already exists|does not exist|not supported|Not deleting", line):
            problem = line.partition("**** ")[2] or line
            problems.append(f"{file}: {problem}" if file else problem)
    return problems or output.splitlines()[-3:]


def _apply_step(step: diffs.Step, root: Path, refusal: str) -> None:
    command = ("patch", f"--strip={_strip_count(step, root)}", *_OPTIONS)
    reversal = programs.attempt(*command, "-R", "--dry-run", cwd=root, stdin=step.text)
    is_applied = reversal.returncode == 0
    done = programs.attempt(*command, cwd=root, stdin=step.text)
    output = programs.text(done.stdout + done.stderr)
    applied = len(re.findall(r"^Hunk #\d+ succeeded", output, re.MULTILINE))
    # patch makes up a hunk for a diff that only renames a file or creates an empty one.
    if done.returncode or "already exists" in output or applied < step.hunks:
        message = "\n".join([refusal, *_problems(output)[:10]])
        if is_applied:
            raise RefusedError(message, "it is applied already: leave it out")
        raise RefusedError(message, "rebase it, or check the order of the series")


def apply(store: Store, tree: str, patch: Patch, onto: str) -> str:
    try:
        steps = diffs.steps(patch.content.removesuffix(b"\n") + b"\n")
    except diffs.DamagedError as error:
        hint = "make it again with git format-patch, or save the attachment and not the mail's text"
        raise RefusedError(f"{patch.name}, {error}", hint) from None
    key = f"patched-{tree}-{patch.sha256}"
    if known := store.recall(key):
        return known
    with tempfile.TemporaryDirectory(dir=store.scratch) as name:
        root = Path(name)
        store.check_out(tree, root)
        for step in steps:
            _apply_step(step, root, f"{patch.name} does not apply to {onto}:")
        patched = store.add(root, store.files_in(root, ["."], ignored_too=True))
    if patched == tree:
        raise RefusedError(f"{patch.name} changes nothing in {onto}", "leave it out")
    return store.remember(key, patched)
