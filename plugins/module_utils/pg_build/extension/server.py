"""This module asks an installed server how to build an extension for it."""

import os
import re
import shlex
import shutil
from functools import cached_property
from pathlib import Path

from ...bench_common import programs
from ...bench_common.errors import RefusedError
from ..reach import instrumenting

# A package remembers the tools of the machine that built it, so these take their place.
_TOOLS = (
    "AR=ar",
    "BISON=bison",
    "CXX=g++",
    "FLEX=flex",
    "MKDIR_P=mkdir -p",
    "PERL=perl",
    "install_bin=install -c",
    "with_llvm=no",
)


class Server:
    def __init__(self, prefix: Path) -> None:
        self._pg_config = prefix / "bin/pg_config"
        if not (self._pg_config.exists() and self._path("includedir-server").is_dir()):
            raise RefusedError(
                f"cannot build an extension for {prefix}: it lacks pg_config or its headers",
                "install them, as with the package postgresql-server-dev-VERSION",
            )
        self.bindir = self._path("bindir")
        self.libdir = self._path("pkglibdir")
        self.sharedir = self._path("sharedir")
        # The server finds the other two from where its program is, by way of this directory.
        self.root = Path(os.path.commonpath([self.bindir, self.libdir, self.sharedir]))

    def _config(self, option: str) -> str:
        return programs.text(programs.run(self._pg_config, f"--{option}"))

    def _path(self, option: str) -> Path:
        return Path(self._config(option))

    @cached_property
    def cc(self) -> list[str]:
        """This is the server's own compiler if the host has that, and otherwise gcc."""
        recorded = shlex.split(self._config("cc"))
        return recorded if shutil.which(recorded[0]) else ["gcc"]

    @property
    def variables(self) -> list[str]:
        """These go on the command line of an extension's make."""
        return ["USE_PGXS=1", f"PG_CONFIG={self._pg_config}", f"CC={' '.join(self.cc)}", *_TOOLS]

    def last_makefile(self, instrumented: bool) -> str:
        """Return what make reads after the extension's own makefile, to correct the flags."""
        # A package's compiler may know warnings that ours refuses.
        warnings = re.findall(r"(?<!\S)-W(?![lap],)\S+", self._config("cflags"))
        text = f"override CFLAGS := $(filter-out {' '.join(warnings)},$(CFLAGS))\n"
        # The headers that this host lacks stand beside the extension's source.
        text += "override CPPFLAGS += -idirafter ..\n"
        if instrumented:
            # CPPFLAGS come last on a compiler's command line, and a package has an -O2 in them.
            text += f"override CPPFLAGS += -U_FORTIFY_SOURCE {' '.join(instrumenting.CFLAGS)}\n"
            # An inline function that can raise an error has its header's path in its code.
            text += "override CPPFLAGS += -fmacro-prefix-map=$(includedir_server)=\n"
        return text
