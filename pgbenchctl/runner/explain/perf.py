"""This module runs perf on all the processes of one server."""

import os
import signal
import subprocess
from functools import partial
from pathlib import Path
from typing import IO

from pgbenchctl.model.diagnostics.explain import StackProfile
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.errors import RefusedError, RunError
from pgbenchctl.runner.explain import stacks
from pgbenchctl.runner.host import processes, sysfiles
from pgbenchctl.runner.host.workspace import Workspace

# This is a prime, so that it keeps step with no timer.
_HIGHEST_FREQUENCY = 997
# Each sample holds a copy of the stack, since most builds have no frame pointers.
_MOST_SAMPLES, _STACK_BYTES = 15_000, 24576
_TRIES = 5
# With no event named, perf counts cycles, and falls back to a software clock.
_RECORD = (
    *("record", "--clockid=CLOCK_MONOTONIC", f"--call-graph=dwarf,{_STACK_BYTES}"),
    *("--no-buildid", "--no-buildid-cache"),
)


def frequency_for(cpu_seconds: float) -> int:
    return max(1, min(_HIGHEST_FREQUENCY, int(_MOST_SAMPLES / max(1, cpu_seconds))))


def _perf(
    workspace: Workspace, *words: str, output: IO[bytes] | int, keep: tuple[int, ...] = ()
) -> subprocess.Popen[bytes]:
    """Start perf without any user's settings. It runs as us, since root sees the kernel too."""
    variables = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(workspace.clusters)}
    return subprocess.Popen(
        ["perf", *words],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        env=variables | {"LC_ALL": "C", "PERF_CONFIG": os.devnull},
        pass_fds=keep,
        preexec_fn=partial(processes.die_with_parent, os.getpid()),
    )


def check(workspace: Workspace) -> None:
    """Refuse the plan if perf cannot record on this host."""
    words = (*_RECORD, f"--output={workspace.clusters / 'trial.perf'}", "true")
    try:
        trial = _perf(workspace, *words, output=subprocess.PIPE)
    except OSError as error:
        raise RefusedError(f"--perf: cannot run perf: {error.strerror}") from None
    said = trial.communicate()[0].decode(errors="replace").strip()
    if trial.returncode:
        level = sysfiles.read(Path("/proc/sys/kernel/perf_event_paranoid")) or "0"
        raise RefusedError(
            "--perf: perf cannot record here:\n" + "\n".join(said.splitlines()[:4]),
            "run as root, or have root run: sysctl kernel.perf_event_paranoid=2"
            if os.geteuid() and int(level) > 2
            else "a container needs permission to call perf_event_open; or leave out --perf",
        )


class Recorder:
    """A Recorder samples a server until `stop`, including the backends that start later."""

    def __init__(self, workspace: Workspace, server: Server, frequency: int) -> None:
        self._workspace = workspace
        self._frequency = frequency
        self._data = workspace.clusters / f"{server.arm.id}.perf"
        self._log = self._data.with_suffix(".log")
        # perf gives up if a process ends just as it attaches.
        if not any(self._attach(server.pid) for _ in range(_TRIES)):
            raise RunError(f"perf did not start: {self._log.read_text(errors='replace').strip()}")

    def _attach(self, postmaster: int) -> bool:
        workspace = self._workspace
        family = ",".join(map(str, [postmaster, *processes.children(postmaster)]))
        commands, self._to_perf = os.pipe()
        self._from_perf, replies = os.pipe()
        words = [f"--freq={self._frequency}", f"--pid={family}", f"--output={self._data}"]
        if os.geteuid() == 0:
            # Only root may lock that much. A smaller buffer can lose samples.
            words.append("--mmap-pages=8M")
        words += ["--delay=-1", f"--control=fd:{commands},{replies}"]
        with self._log.open("wb") as log:
            self._process = _perf(workspace, *_RECORD, *words, output=log, keep=(commands, replies))
        os.write(self._to_perf, b"enable\n")
        os.close(commands)
        os.close(replies)
        if not (attached := bool(os.read(self._from_perf, 16))):
            self.close()
        return attached

    def stop(self) -> None:
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def profile(self, measured: Measurement) -> StackProfile:
        """Return the profile of the measurement's timed part."""
        words = ["script", f"--input={self._data}", "--no-inline", "--max-stack=256"]
        fields = "--fields=time,period,event,ip,sym,dso"
        with _perf(self._workspace, *words, fields, output=subprocess.PIPE) as script:
            folded = stacks.fold(script.stdout or (), measured.window)
        return StackProfile(
            **vars(folded),
            lost=b" lost " in self._log.read_bytes(),
            frequency=self._frequency,
            operations=measured.work,
            seconds=measured.seconds,
            cpu_seconds=measured.counters.get("server_cpu_seconds"),
        )

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._to_perf)
        os.close(self._from_perf)
        self._data.unlink(missing_ok=True)
