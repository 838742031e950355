"""This module makes link kits.

A kit has all that it takes to link a server or a module again, with padding between its objects.
"""

import os
import re
import shlex
import shutil
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from ..bench_common import programs
from ..bench_common.errors import TaskError
from . import parts
from .worktree import MAKE

DIRECTORY = "relink"
_MODULES_DIRECTORY = "relink-modules"
_PADDING_BYTES = range(16, 257, 16)
_SLOWEST_LINK_SECONDS = 20
_DROPS_DEAD_CODE = "-Wl,--gc-sections"
_OBSTACLES = {
    r"-flto.*": "with LTO, a link takes as long as a compile",
    r".*--gc-sections.*": "--gc-sections would drop the padding",
}


def _link_command(make: Sequence[str], product: Path, renewed: list[str]) -> list[str]:
    """Return the command that would link the product if these files were new, less its -o."""
    options = [f"--assume-new={name}" for name in renewed]
    dry_run = programs.run(*make, "-n", *options, product.name, cwd=product.parent)
    pattern = rf"^(.*) -o {re.escape(product.name)}( .*)?$"
    found = re.search(pattern, programs.text(dry_run), re.MULTILINE)
    if not found:
        raise TaskError("its makefile did not show how it is linked")
    return shlex.split(found[1] + (found[2] or ""))


def _is_object(word: str) -> bool:
    return word.endswith((".o", ".a")) and not word.startswith(("-", "/"))


def _copy_objects(command: list[str], source: Path, kit: Path) -> dict[str, Any]:
    """Copy the command's objects into the kit, and return the command as it runs there."""
    for pattern, reason in _OBSTACLES.items():
        if any(re.fullmatch(pattern, word) for word in command):
            raise TaskError(reason)
    kit.mkdir(parents=True, exist_ok=True)
    objects = []
    for index, word in enumerate(command):
        if _is_object(word):
            command[index] = f"{index}-{Path(word).name}"
            objects.append(command[index])
            shutil.copyfile(source / word, kit / command[index])
    # Symbols stay. Debug information would only slow each link.
    programs.run("strip", "--strip-debug", *objects, cwd=kit)
    # The libraries of the tree are among the objects.
    command = [word for word in command if not word.startswith("-L../")]
    command = [word for word in command if word not in ("-lpgcommon", "-lpgport")]
    return {"command": command, "objects": objects}


def _make_paddings(command: list[str], directory: Path) -> list[str]:
    first_object = next(index for index, word in enumerate(command) if word.endswith(".o"))
    compiler = command[:first_object]
    paddings = [f"padding-{size}.o" for size in _PADDING_BYTES]
    for size, name in zip(_PADDING_BYTES, paddings, strict=True):
        # The compiler makes it, so that it has the same notes on stack and branch protection.
        code = f'__asm__(".text\\n.skip {size}\\n");\n'.encode()
        programs.run(*compiler, "-g0", "-c", "-x", "c", "-", "-o", name, cwd=directory, stdin=code)
    return paddings


def _try_link(command: list[str], kit: Path) -> None:
    started = time.monotonic()
    programs.run(*command, "-o", "trial", cwd=kit)
    seconds = time.monotonic() - started
    (kit / "trial").unlink()
    if seconds > _SLOWEST_LINK_SECONDS:
        raise TaskError(f"a link takes {seconds:.0f} s")


def _discard_kit(directory: Path, error: TaskError) -> dict[str, Any]:
    shutil.rmtree(directory, ignore_errors=True)
    return {"obstacle": error.message.splitlines()[0]}


def renew_server_kit(kit: dict[str, Any], source: Path, prefix: Path, objects: list[Path]) -> None:
    """Put these objects of the tree into a kit, whose files may be links to another build's."""
    for name, origin in kit["origins"].items():
        if source / origin in objects:
            target = prefix / DIRECTORY / name
            target.unlink()
            programs.run("strip", "--strip-debug", "-o", target, source / origin)


def server_kit(source: Path, prefix: Path) -> dict[str, Any]:
    """Return the link command and its inputs, or else the `obstacle` to relinking."""
    backend, directory = source / "src/backend", prefix / DIRECTORY
    try:
        command = _link_command(MAKE, backend / "postgres", ["main/objfiles.txt"])
        files = [os.path.relpath(backend / word, source) for word in filter(_is_object, command)]
        kit = _copy_objects(command, backend, directory)
        paddings = _make_paddings(kit["command"], directory)
        _try_link(kit["command"], directory)
    except TaskError as error:
        return _discard_kit(directory, error)
    origins = dict(zip(kit["objects"], files, strict=True))
    return kit | {"directory": DIRECTORY, "paddings": paddings, "origins": origins}


def _module_kit(built: Path, directory: Path, make: Sequence[str]) -> dict[str, Any]:
    objects = [str(path.relative_to(built.parent)) for path in built.parent.rglob("*.o")]
    try:
        # Packages link with this flag, and a library works the same without it.
        command = [word for word in _link_command(make, built, objects) if word != _DROPS_DEAD_CODE]
        kit = _copy_objects(command, built.parent, directory)
        # A link also reads such files as its list of exports.
        for name in re.findall(r"--version-script=([\w.]+)", " ".join(kit["command"])):
            shutil.copyfile(built.parent / name, directory / name)
        _try_link(kit["command"], directory)
    except TaskError as error:
        return _discard_kit(directory, error)
    return kit


def module_kits(
    source: Path, prefix: Path, libraries: list[Path], make: Sequence[str]
) -> dict[str, dict[str, Any]]:
    """Return a kit for each of the installed libraries, by its path from the prefix."""
    # The regression tests keep copies of some modules, without their objects.
    made = (path for path in source.rglob("*.so") if source / "src/test" not in path.parents)
    built = {path.name: path for path in made}
    libraries = [library for library in libraries if library.name in built]
    directories = [prefix / _MODULES_DIRECTORY / library.stem for library in libraries]
    with ThreadPoolExecutor() as pool:
        products = [built[library.name] for library in libraries]
        kits = list(pool.map(partial(_module_kit, make=make), products, directories))
    commands = (kit["command"] for kit in kits if "command" in kit)
    first_command = next(commands, None)
    paddings = _make_paddings(first_command, prefix / _MODULES_DIRECTORY) if first_command else []
    hashes = parts.code_hashes(libraries, source.parent) if libraries else {}
    return {
        str(library.relative_to(prefix)): kit
        | {
            "directory": f"{_MODULES_DIRECTORY}/{library.stem}",
            "paddings": [f"../{name}" for name in paddings],
            "code": hashes[library.name],
            "source": built[library.name].parent.name,
        }
        for library, kit in zip(libraries, kits, strict=True)
    }
