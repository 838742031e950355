"""This module turns a named build and the user's flags into configure's arguments.

It also identifies the compiler, for the cache keys.
"""

import difflib
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..bench_common import programs
from ..bench_common.errors import RefusedError
from . import hashes, packages

# make hands flags to a shell, so only what a shell takes literally is allowed.
LITERAL = re.compile(r"[\w@%+=:,./-]+", re.ASCII)
PREFIX = "/usr/local/pgsql"
_FIXED_OPTIONS = (f"--prefix={PREFIX}", "--enable-debug", "--enable-depend", "--without-readline")
_OPTION = re.compile(r"--(with|without|enable|disable)-([\w-]+)(=.*)?")
_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*=")
# Only the role sets these, since incremental builds and movable installs depend on them.
_RESERVED = re.compile(r"--\w+-(depend|rpath|option-checking)\b.*|(CC|CFLAGS|LDFLAGS)=.*")
_LAST_STANDARD_BEFORE_C23 = 201710
# These versions use ICU's TRUE, which ICU defines only on request since its version 68. PostgreSQL
# stopped using it in November 2020. A commit has the version of the release before it.
_NEEDS_TRUE_FROM_ICU = re.compile(r"(12\.[0-5]|13\.[01]|1[23](devel|beta\d+|rc\d+)|14devel)")
_TRUE_FROM_ICU = "-DU_DEFINE_FALSE_AND_TRUE=1"


def _words(what: str, text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise RefusedError(f"{what}: {str(error).lower()}") from None
    for word in words:
        if not all(LITERAL.fullmatch(part) for part in word.split()) or (
            " " in word and not _VARIABLE.match(word)
        ):
            raise RefusedError(
                f"{what}: cannot use {word!r}, because make would hand it to a shell",
                "use letters, digits and @%+=:,./_- only; put anything else in a patch",
            )
    return words


@dataclass(frozen=True)
class Recipe:
    """A Recipe has the compiler, the flags and the configure options that a build asks for."""

    cc: list[str]
    cflags: list[str]
    ldflags: list[str]
    options: list[str]

    def decides(self, feature: str) -> bool | None:
        """Tell if the user's options turn the feature on. Return None if they do not name it."""
        for option in reversed(self.options):
            found = _OPTION.fullmatch(option)
            if found and found[2] == feature:
                return found[1] == "with" and found[3] != "=no"
        return None


def read_recipe(build: dict[str, Any], presets: dict[str, dict[str, str]]) -> Recipe:
    name = build.get("preset") or "def"
    if name not in presets:
        raise RefusedError(f"unknown build {name}", f"choose from {', '.join(presets)}")

    def flags(key: str) -> list[str]:
        return _words(key, f"{presets[name].get(key, '')} {build.get(key) or ''}")

    options = _words("configure_args", build.get("configure_args") or "")
    for option in options:
        if _RESERVED.fullmatch(option) or not (
            _OPTION.fullmatch(option) or _VARIABLE.match(option)
        ):
            raise RefusedError(
                f"configure_args: {option} is not allowed",
                "it takes --with and --enable options, their opposites, and variables such as "
                "CPPFLAGS=-DX; the compiler and its flags have options of their own",
            )
    return Recipe(
        _words("cc", build.get("cc") or "") or ["gcc"], flags("cflags"), flags("ldflags"), options
    )


def check_options(recipe: Recipe, configure_script: str, name: str) -> None:
    """Refuse an unknown option. configure would only warn, and build the arm without it."""
    listed = re.search(r"^ac_user_opts='([^']*)'", configure_script, re.MULTILINE)
    known = listed[1].split() if listed else []
    for variable in (each.partition("=")[0] for each in recipe.options if each[0] != "-"):
        if not re.search(rf"\b{variable}\b", configure_script):
            raise RefusedError(
                f"the configure script of {name} does not read {variable}",
                "compiler flags go in --cflags",
            )
    for found in filter(None, map(_OPTION.fullmatch, recipe.options)):
        kind = "with" if found[1].startswith("with") else "enable"
        lacks_it_anyway = found[1] == "without" and found[2] in packages.FEATURES
        if f"{kind}_{found[2].replace('-', '_')}" not in known and not lacks_it_anyway:
            spelled = ["--" + each.replace("_", "-") for each in known]
            near = difflib.get_close_matches(found[0], spelled, n=1, cutoff=0.8)
            raise RefusedError(
                f"the configure script of {name} has no option {found[0]}",
                f"did you mean {near[0]}?" if near else "see its ./configure --help",
            )


@dataclass(frozen=True)
class Toolchain:
    cc: list[str]
    version: str
    # This is all else that shapes the code: the compiler's bytes, ld, libc, and the CPU if used.
    identity: list[str]


def _cpu() -> str:
    lines = Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines()
    wanted = re.compile(r"(model|cpu family|stepping|flags|Features|CPU \w+|cpu)\b[a-z ]*\s*:")
    return "\n".join(line for line in lines if wanted.match(line) and "MHz" not in line)


def probe(recipe: Recipe, scratch: Path) -> Toolchain:
    """Try the compiler with these flags, so that a bad one is refused before anything is built."""
    program = shutil.which(recipe.cc[0])
    if not program:
        raise RefusedError(f"there is no compiler {recipe.cc[0]}", "install it, or give its path")
    cc = [str(Path(program).absolute()), *recipe.cc[1:]]
    flags = [*recipe.cflags, *recipe.ldflags]
    (scratch / "probe.c").write_text("int main(void) { return 0; }\n")
    done = programs.attempt(*cc, *flags, "probe.c", "-o", "probe", cwd=scratch)
    if done.returncode:
        raise RefusedError(
            f"{shlex.join([*recipe.cc, *flags])} cannot build a program:\n"
            + programs.text(done.stderr)[:600],
            "check the compiler and its flags",
        )
    macros = programs.text(programs.run(*cc, *recipe.cflags, "-dM", "-E", "probe.c", cwd=scratch))
    standard = re.search(r"__STDC_VERSION__ (\d+)", macros)
    names_a_standard = any(word.startswith("-std=") for word in [*cc, *flags])
    if standard and int(standard[1]) > _LAST_STANDARD_BEFORE_C23 and not names_a_standard:
        # Sources from before 2025 break on C23's keywords. Newer ones get it too, to stay alike.
        cc.append("-std=gnu17")
    versions = [
        programs.text(programs.attempt(*command, "--version").stdout).partition("\n")[0]
        for command in (cc, ["ld"], ["ldd"])
    ]
    identity = [*versions, hashes.sha256(Path(program)), *sorted(macros.splitlines())]
    if any("native" in word for word in [*recipe.cc, *flags, *recipe.options]):
        identity.append(_cpu())
    return Toolchain(cc, versions[0], identity)


def _with_preprocessor_flag(options: list[str], flag: str) -> list[str]:
    """Add the flag to the last CPPFLAGS, since configure keeps only a variable's last value."""
    given = [option for option in options if option.startswith("CPPFLAGS=")]
    others = [option for option in options if option not in given]
    return [*others, f"{given[-1]} {flag}" if given else f"CPPFLAGS={flag}"]


def configure_arguments(
    recipe: Recipe, cc: list[str], features: dict[str, bool], version: str
) -> list[str]:
    options = recipe.options
    if features["icu"] and _NEEDS_TRUE_FROM_ICU.fullmatch(version):
        options = _with_preprocessor_flag(options, _TRUE_FROM_ICU)
    switches = [
        f"--{'with' if on else 'without'}-{name}"
        for name, on in features.items()
        if recipe.decides(name) is None
    ]
    variables = {"CC": cc, "CFLAGS": recipe.cflags, "LDFLAGS": recipe.ldflags}
    assignments = [f"{name}={' '.join(words)}" for name, words in variables.items() if words]
    return [*_FIXED_OPTIONS, *switches, *options, *assignments]
