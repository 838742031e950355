"""Turns --build, --cflags and their like into the builds that arms are compiled with."""

import itertools
import os
from dataclasses import dataclass, field, replace
from functools import cache

import yaml

from pgbenchctl import ansible_files
from pgbenchctl.model.errors import InputError, suggest
from pgbenchctl.model.options import BuildOptions
from pgbenchctl.model.options.request import Request


@dataclass(frozen=True)
class Build:
    """But for the name, the keys of a build in the pg_build role."""

    name: str = field(compare=False)
    preset: str = ""
    cflags: str = ""
    ldflags: str = ""
    cc: str = ""
    configure_args: str = ""


@cache
def named_builds() -> tuple[str, ...]:
    role_variables = (ansible_files.ROOT / "roles/pg_build/vars/main.yml").read_bytes()
    return tuple(yaml.safe_load(role_variables)["__pg_build_presets"])


def _joined(*texts: str | None) -> str:
    return " ".join(filter(None, texts))


def _compiler(request: Request, text: str | None, key: str) -> str:
    program, _, arguments = (text or "").strip().partition(" ")
    if "/" in program:
        program = os.path.abspath(request.path(program, key))  # noqa: PTH100
    return _joined(program, arguments)


def _build(request: Request, given: BuildOptions, key: str) -> Build:
    preset = (given.preset or "").lower()
    if preset and preset not in named_builds():
        raise InputError(
            f"{request.origin(key)}: unknown build {given.preset}",
            suggest(preset, named_builds()) if preset[0] != "-" else "flags go in --cflags",
        )
    own = _joined(preset, given.cc, given.cflags, given.ldflags, given.configure_args)
    options = request.options
    return Build(
        name=given.name or own or "def",
        preset=preset or "def",
        cflags=given.cflags or "",
        ldflags=_joined(options.ldflags, given.ldflags),
        cc=_compiler(request, given.cc, key),
        configure_args=_joined(options.configure_args, given.configure_args),
    )


def asked_builds(request: Request, own: BuildOptions | None) -> list[Build]:
    """The builds of one server, or none if nothing asks for it to be compiled."""
    options = request.options
    given = [own] if own else [*options.build, *(BuildOptions(cflags=f) for f in options.cflags)]
    if not (given or options.cc or options.ldflags or options.configure_args):
        return []
    builds = [
        _build(request, each, "arms" if own else "build") for each in given or [BuildOptions()]
    ]
    if options.cc and any(build.cc for build in builds):
        raise InputError(f"{request.origin('cc')}: a build names its own compiler", "give one")
    compilers = [(text, _compiler(request, text, "cc")) for text in options.cc]
    return [
        replace(build, cc=cc, name=_joined(build.name if given else None, text))
        for build, (text, cc) in itertools.product(builds, compilers)
    ] or builds


DEFAULT_BUILD = Build("def", "def")
