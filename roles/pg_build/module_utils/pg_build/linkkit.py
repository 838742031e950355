"""Keeps what it takes to link the server again, with padding between its object files."""

import re
import shlex
import shutil
import time
from pathlib import Path
from typing import Any

from . import programs
from .errors import BuildError
from .worktree import MAKE

DIRECTORY = "relink"
_PADDING_BYTES = range(16, 257, 16)
_SLOWEST_LINK_SECONDS = 20
_OBSTACLES = {
    r"-flto.*": "with LTO, a link takes as long as a compile",
    r".*--gc-sections.*": "--gc-sections would drop the padding",
}


def _link_command(backend: Path) -> list[str]:
    dry_run = programs.run(*MAKE, "-n", "-W", "main/objfiles.txt", "postgres", cwd=backend)
    found = re.search(r"^.* -o postgres$", programs.text(dry_run), re.MULTILINE)
    if not found:
        raise BuildError("its makefile did not show how the server is linked")
    return shlex.split(found[0])[:-2]


def _gather(backend: Path, kit: Path) -> dict[str, Any]:
    command = _link_command(backend)
    for pattern, reason in _OBSTACLES.items():
        if any(re.fullmatch(pattern, word) for word in command):
            raise BuildError(reason)
    flags = command[: next(n for n, word in enumerate(command) if word.endswith(".o"))]
    objects = []
    for place, word in enumerate(command):
        if word.endswith((".o", ".a")) and not word.startswith(("-", "/")):
            command[place] = f"{place}-{Path(word).name}"
            objects.append(command[place])
            shutil.copyfile(backend / word, kit / command[place])
    # Symbols stay. Debug information would only slow each link.
    programs.run("strip", "--strip-debug", *objects, cwd=kit)
    # The libraries of the tree are among the objects.
    command = [word for word in command if not word.startswith("-L../")]
    command = [word for word in command if word not in ("-lpgcommon", "-lpgport")]
    paddings = [f"padding-{size}.o" for size in _PADDING_BYTES]
    for size, name in zip(_PADDING_BYTES, paddings, strict=True):
        # By the compiler, so that it has the same notes on stack and branch protection.
        code = f'__asm__(".text\\n.skip {size}\\n");\n'.encode()
        programs.run(*flags, "-g0", "-c", "-x", "c", "-", "-o", name, cwd=kit, stdin=code)
    started = time.monotonic()
    programs.run(*command, "-o", "trial", cwd=kit)
    seconds = time.monotonic() - started
    (kit / "trial").unlink()
    if seconds > _SLOWEST_LINK_SECONDS:
        raise BuildError(f"a link takes {seconds:.0f} s")
    return {"directory": DIRECTORY, "command": command, "objects": objects, "paddings": paddings}


def make_kit(source: Path, prefix: Path) -> dict[str, Any]:
    """The link command and its inputs, or the `obstacle` to relinking."""
    kit = prefix / DIRECTORY
    kit.mkdir()
    try:
        return _gather(source / "src/backend", kit)
    except BuildError as error:
        shutil.rmtree(kit)
        return {"obstacle": error.message.splitlines()[0]}
