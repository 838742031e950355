"""This module turns --build, --cflags and their like into the builds that compile the arms."""

import itertools
import os
from dataclasses import dataclass, field, replace

from pgbenchctl.ansible_files import preset_names
from pgbenchctl.model.errors import InputError, suggest
from pgbenchctl.model.options import BuildOptions
from pgbenchctl.model.options.request import Request


@dataclass(frozen=True)
class Build:
    """A Build has a name, and the keys of a build in the pg_build role."""

    name: str = field(compare=False)
    preset: str = ""
    cflags: str = ""
    ldflags: str = ""
    cc: str = ""
    configure_args: str = ""


DEFAULT_BUILD = Build("def", preset="def")


def _joined(*texts: str | None) -> str:
    return " ".join(filter(None, texts))


def _compiler(request: Request, text: str | None, key: str) -> str:
    """Return the compiler's command, with an absolute path if it was given as a path."""
    program, _, arguments = (text or "").strip().partition(" ")
    if "/" in program:
        # Path.resolve would follow links, and a compiler acts on the name that it is called by.
        program = os.path.abspath(request.path(program, key))  # noqa: PTH100
    return _joined(program, arguments)


def _build(request: Request, given: BuildOptions, key: str) -> Build:
    preset, presets = (given.preset or "").lower(), preset_names("pg_build")
    if preset and preset not in presets:
        raise InputError(
            f"{request.origin(key)}: unknown build {given.preset}",
            "flags go in --cflags" if preset.startswith("-") else suggest(preset, presets),
        )
    description = _joined(preset, given.cc, given.cflags, given.ldflags, given.configure_args)
    return Build(
        name=given.name or description or DEFAULT_BUILD.name,
        preset=preset or DEFAULT_BUILD.preset,
        cflags=given.cflags or "",
        ldflags=_joined(request.options.ldflags, given.ldflags),
        cc=_compiler(request, given.cc, key),
        configure_args=_joined(request.options.configure_args, given.configure_args),
    )


def asked_builds(request: Request, arm_build: BuildOptions | None) -> list[Build]:
    """Return the builds of one server, or none if nothing asks for it to be compiled."""
    options = request.options
    if arm_build:
        given, key = [arm_build], "arms"
    else:
        given, key = options.build + [BuildOptions(cflags=text) for text in options.cflags], "build"
    if not (given or options.cc or options.ldflags or options.configure_args):
        return []
    builds = [_build(request, build, key) for build in given or [BuildOptions()]]
    if not options.cc:
        return builds
    if any(build.cc for build in builds):
        raise InputError(f"{request.origin('cc')}: a build names its own compiler", "give one")
    return [
        replace(build, cc=_compiler(request, cc, "cc"), name=f"{build.name} {cc}" if given else cc)
        for build, cc in itertools.product(builds, options.cc)
    ]
