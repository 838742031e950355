"""This module finds the tools and libraries that a build needs, and installs or names the rest."""

import shutil
from collections.abc import Iterable

from ..bench_common import apt, programs
from ..bench_common.errors import RefusedError, TaskError

# These are the names of Debian and Ubuntu packages. A program's package has the program's name.
GENERATORS = ("bison", "flex", "perl")
# By package, these are a library's name for pkg-config and one of its headers.
LIBRARIES = {
    "libc6-dev": (None, "stdio.h"),
    "zlib1g-dev": ("zlib", "zlib.h"),
    "libicu-dev": ("icu-uc", "unicode/ucol.h"),
    "liblz4-dev": ("liblz4", "lz4.h"),
    "liburing-dev": ("liburing", "liburing.h"),
}
# By configure's name for a feature, these are its library and the first major version that has it.
FEATURES = {
    "zlib": ("zlib1g-dev", 0),
    "icu": ("libicu-dev", 0),
    "lz4": ("liblz4-dev", 14),
    "liburing": ("liburing-dev", 18),
}


def library_version(package: str) -> str:
    module = LIBRARIES[package][0]
    return programs.text(programs.attempt("pkg-config", "--modversion", module or "").stdout)


def is_present(package: str, compiler: str = "cc") -> bool:
    if package not in LIBRARIES:
        return shutil.which(package) is not None
    if library_version(package):
        return True
    include = f"#include <{LIBRARIES[package][1]}>\n".encode()
    return programs.attempt(compiler, "-E", "-x", "c", "-", stdin=include).returncode == 0


class Installer:
    def __init__(self, *, allowed: bool, pretend: bool) -> None:
        self.can_install = allowed and apt.can_install()
        self._pretend = pretend
        self.installed: list[str] = []

    def ensure(self, packages: Iterable[str], compiler: str = "cc") -> None:
        missing = [
            each
            for each in dict.fromkeys(packages)
            if each not in self.installed and not is_present(each, compiler)
        ]
        if not missing:
            return
        failure = ""
        if self.can_install:
            try:
                if not self._pretend:
                    apt.install(missing)
                self.installed += missing
                return
            except TaskError as error:
                failure = f", and {error.message}"
        optional = [f"--without-{name}" for name, (lib, _) in FEATURES.items() if lib in missing]
        hint = f"on Debian or Ubuntu, run: sudo apt-get install {' '.join(missing)}"
        if optional:
            hint += f"; or do without: --configure-args='{' '.join(optional)}'"
        raise RefusedError(
            f"compiling PostgreSQL needs {', '.join(missing)}, which this host lacks{failure}",
            hint,
        )
