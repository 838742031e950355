"""This module reads what mytools puts into the names of its directories and files."""

import re
from dataclasses import dataclass
from enum import StrEnum

from pgbenchctl.model.run import Arm
from pgbenchctl.model.saved import Fact, Tool, known_facts
from pgbenchctl.wording import printable

_DIRECTORY = re.compile(r"x\.pg(9\d|\d\d)(\d*)([^_.]*)_([^.]+)\.(.+)\.pk[01]", re.IGNORECASE)
_FILE = re.compile(
    r"sb\.(o|met|vm|io|r\.qps)\.(?!pgvac|pw\.)(.+)\.range(\d+)\.pk([01])(?:\.dop(\d+))?(?:\.gz)?",
    re.IGNORECASE,
)


class FileKind(StrEnum):
    """A FileKind is the part of a file's name that follows `sb.`."""

    SYSBENCH_OUTPUT = "o"
    VMSTAT = "vm"
    IOSTAT = "io"
    # These two are summaries that the scripts make of the others.
    METRICS = "met"
    RATES = "r.qps"


@dataclass(frozen=True)
class Step:
    """A Step is one test of the scripts' sequence, with one count of clients."""

    name: str
    primary_key: bool
    clients: str | None

    @property
    def is_scan(self) -> bool:
        return self.name.startswith(("scan.", "scan_"))

    @property
    def unit(self) -> str:
        return "rows/s" if self.is_scan else "queries/s"

    @property
    def identity(self) -> dict[str, str]:
        return known_facts(
            {
                Fact.TOOL: Tool.SYSBENCH,
                Fact.TEST: self.name,
                Fact.CLIENTS: self.clients,
                Fact.PRIMARY_KEY: "yes" if self.primary_key else "no",
            }
        )


def parse_file_name(name: str) -> tuple[FileKind, Step] | None:
    if not (match := _FILE.fullmatch(name)):
        return None
    kind, test, range_size, primary_key, clients = match.groups()
    step = Step(printable(f"{test.lower()}_range={range_size}"), primary_key == "1", clients)
    return FileKind(kind.lower()), step


def parse_directory_name(name: str) -> Arm:
    """Return the arm that the name describes. In it, pg177 is 17.7, and pg9624 is 9.6.24."""
    if not (match := _DIRECTORY.fullmatch(name)):
        return Arm(name, None, None, build_name=None)
    major, minor, suffix, build, config = match.groups()
    if major.startswith("9"):
        major = f"9.{major[1]}"
    version = f"{major}.{minor}{suffix}" if minor else major + suffix
    return Arm(name, version, config, version=version, build_name=build)
