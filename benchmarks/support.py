"""The benchmarks and the end-to-end tests share these helpers."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

PGBENCHCTL = str(Path(sys.executable).with_name("pgbenchctl"))
# A preset's gigabytes of buffers take most of a server's start, and a sweep has many starts.
FEW_BUFFERS = "--set=shared_buffers=64MB"
# Each start has a copy of the data directory, of which WAL would be half.
LEAN = (FEW_BUFFERS, "--initdb-args=--wal-segsize=1")
SMALLEST = ("--profile=smoke", "--rows=1000", "--rounds=1", "--tests=point-query", *LEAN)


@dataclass
class Sweep:
    path: Path
    seconds: float

    def read(self, name: str) -> Any:
        return json.loads((self.path / name).read_bytes())

    def from_host(self, name: str) -> Any:
        return self.read(f"hosts/localhost/plan-001/{name}")

    @cached_property
    def report(self) -> Any:
        return self.read("report.json")

    @property
    def samples(self) -> list[Any]:
        files = sorted(self.path.glob("hosts/*/plan-*/samples/*.jsonl"))
        return [json.loads(line) for file in files for line in file.read_text().splitlines()]

    @property
    def compared(self) -> dict[str, Any]:
        """Return the second arm's result of each test."""
        return {test["name"]: test["results"][1] for test in self.report["tests"]}

    @property
    def changed(self) -> list[str]:
        """Return the tests and groups in which the second arm is called slower or faster."""
        rows = self.report["tests"] + self.report["groups"]
        return [row["name"] for row in rows if row["results"][1]["verdict"] in ("slower", "faster")]

    @property
    def timed_seconds(self) -> float:
        return sum(sample["seconds"] for sample in self.samples if sample["test"] != "drain")

    def prefix(self, server: str) -> Path:
        return Path(self.from_host("plan.json")["host"]["servers"][server]["prefix"])


def half_width(result: dict[str, Any]) -> float:
    low, high = result["interval"]
    return float((high - low) / 2 / result["ratio"])


def contains(result: dict[str, Any], ratio: float) -> bool:
    low, high = result["interval"]
    return bool(low <= ratio <= high)


def figure(result: dict[str, Any], digits: int = 3) -> str:
    ratio, low, high = (f"{value:.{digits}f}" for value in (result["ratio"], *result["interval"]))
    return f"{ratio} ({low} to {high})"


def sweep(
    parent: Path, *arguments: str, status: int = 0, program: Sequence[str] = (PGBENCHCTL,)
) -> Sweep:
    out = Path(tempfile.mkdtemp(prefix="run-", dir=parent))
    started = time.monotonic()
    done = subprocess.run(
        [*program, "sweep", *arguments, "--out", out], capture_output=True, text=True, check=False
    )
    if done.returncode != status:
        raise RuntimeError(f"the sweep exited with {done.returncode}:\n{done.stderr}")
    return Sweep(out, time.monotonic() - started)


@contextmanager
def open_directory() -> Iterator[Path]:
    """Make a temporary directory that the servers' account can enter."""
    with tempfile.TemporaryDirectory(prefix="pgbc-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


def conda_install(package: str, prefix: Path) -> Path:
    import asyncio

    import rattler

    async def install() -> None:
        virtual = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [package], virtual_packages=virtual)
        await rattler.install(records, prefix, show_progress=False)

    asyncio.run(install())
    return prefix


def _compiler(directory: Path) -> str:
    found = shutil.which("cc") or shutil.which("gcc")
    return found or str(conda_install("gcc", directory / "gcc") / "bin/gcc")


def build_planted(prefix: Path, directory: Path) -> Path:
    """Compile planted.c for the prebuilt server at that prefix."""
    library = directory / "planted.so"
    # conda-forge builds against an old glibc, whose xlocale.h has since become part of locale.h.
    (directory / "xlocale.h").write_text("#include <locale.h>\n")
    includes = [f"-I{prefix}/include/server", f"-I{prefix}/include", f"-I{directory}"]
    source = Path(__file__).with_name("planted.c")
    command = [_compiler(directory), "-O2", "-shared", "-fPIC", *includes, "-o", library, source]
    subprocess.run(list(map(str, command)), check=True)
    library.chmod(0o755)
    return library
