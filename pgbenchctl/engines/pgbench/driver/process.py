"""One running pgbench, whose clients wait at gates."""

from __future__ import annotations

import os
import select
import shutil
import signal
import time
from collections import Counter
from contextlib import suppress

from pgbenchctl.engines.pgbench.driver import gates, output
from pgbenchctl.engines.pgbench.driver.gates import Layout, Place
from pgbenchctl.engines.pgbench.driver.tools import Tools
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host import processes

# The runner ends it, with the signal that its own timer would send.
_NO_TIME_LIMIT = "--time=100000000"
_LOOK_FOR_ABORTS_SECONDS = 0.25
_SETTLE_SECONDS = 0.0002


class Gated:
    def __init__(
        self,
        tools: Tools,
        layout: Layout,
        weights: list[int],
        clients: int,
        arguments: list[str],
        settings: dict[str, str],
    ) -> None:
        self.layout = layout
        self._clients = clients
        workspace, name = tools.workspace, layout.directory.name
        layout.directory.mkdir(mode=0o700)
        workspace.own(layout.directory)
        self._pipes = []
        for pipe in (layout.directory / str(n) for n in (*range(clients), gates.ARRIVALS)):
            os.mkfifo(pipe)
            workspace.own(pipe)
            # Open at both ends, so that neither side ever blocks in open().
            self._pipes.append(os.open(pipe, os.O_RDWR))
        self._arrivals = select.poll()
        self._arrivals.register(self._pipes[-1], select.POLLIN)
        files = [
            f"--file={tools.write(f'{name}-{n}.sql', chr(10).join([*commands, '']))}@{weight}"
            for n, (commands, weight) in enumerate(zip(layout.scripts, weights, strict=True))
        ]
        own = [f"--define={name}={value}" for name, value in gates.VARIABLES.items()]
        # A thread each, since a gate holds up its whole thread.
        team = [f"--client={clients}", f"--jobs={clients}"]
        self._log = (tools.directory / f"{name}.log").open("w+b")
        self._log_read = 0
        self._process = tools.spawn(
            "pgbench",
            *("-n", "-r", _NO_TIME_LIMIT, *team, *files, *own, *arguments),
            output=self._log,
            settings=settings,
        )
        self.pid = self._process.pid
        self.backends: list[int] = []
        self._unread = b""
        # By client, the gate that it waits at.
        self._waiting: dict[int, Place] = {}
        self.passed: Counter[Place] = Counter()
        # By statement, the seconds for which its backend was stopped.
        self.paused: dict[Place, float] = {}
        self._long_statement: Place | None = None
        self._stopped_at: float | None = None

    def _new_output(self) -> str:
        size = os.fstat(self._log.fileno()).st_size
        # Going back a little, in case the last look fell within a line.
        start = max(0, self._log_read - 4096, size - 2**24)
        self._log_read = size
        return os.pread(self._log.fileno(), size - start, start).decode(errors="replace")

    def _check_health(self) -> None:
        ended = self._process.poll() is not None
        said = self._new_output()
        if ended or output.ABORTED.search(said):
            raise RunError(output.failure(said, self.layout))

    def wait(self, seconds: float | None = None) -> bool:
        """Whether all clients reached a gate in that time."""
        while len(self._waiting) < self._clients:
            if seconds is None:
                # poll() takes any descriptor, and select() any fraction of a millisecond.
                while not self._arrivals.poll(_LOOK_FOR_ABORTS_SECONDS * 1000):
                    self._check_health()
            elif not select.select(self._pipes[-1:], [], [], seconds)[0]:
                return False
            *lines, self._unread = (self._unread + os.read(self._pipes[-1], 65536)).split(b"\n")
            for client, script, command in (map(int, line.split()) for line in lines):
                self._waiting[client] = script, command
        return True

    @property
    def between_transactions(self) -> bool:
        return bool(self._waiting) and self._waiting[0] not in self.layout.inner_gates

    @property
    def at_meeting_gate(self) -> bool:
        return self._waiting.get(0) in self.layout.meeting_gates

    @property
    def at_gate(self) -> bool:
        return bool(self._waiting)

    def release(self) -> float:
        """Returns the time at which it did."""
        self.passed.update(self._waiting.values())
        self._long_statement = self.layout.inner_gates.get(self._waiting[0])
        self._waiting = {}
        released = time.monotonic()
        for pipe in self._pipes[:-1]:
            os.write(pipe, b"\n")
        return released

    def _signal_backend(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(self.backends[0], number)

    def _awaits_reply(self) -> bool:
        return processes.state(self.pid) == "S" and not processes.server_children(self.pid)

    def _suspend(self) -> bool:
        """Only a backend that is on the CPU, so that a wait for IO or a timer counts in full."""
        if processes.state(self.backends[0]) != "R":
            return False
        self._signal_backend(signal.SIGSTOP)
        stopped_at = time.monotonic()
        # It may have sent its reply just before. Then the statement is over, and this is no pause.
        while not self._awaits_reply():
            if self.wait(_SETTLE_SECONDS):
                self._signal_backend(signal.SIGCONT)
                return True
            self._check_health()
        self._stopped_at = stopped_at
        return True

    def advance(self, slice_seconds: float | None) -> None:
        """Go on to the next gate, or for one slice if this is a long statement."""
        statement = self._long_statement
        if not (slice_seconds and statement):
            self.wait()
            return
        if self._stopped_at is not None:
            if not self.wait(0):
                pause = time.monotonic() - self._stopped_at
                self.paused[statement] = self.paused.get(statement, 0.0) + pause
            self._stopped_at = None
            self._signal_backend(signal.SIGCONT)
        while not self.wait(slice_seconds) and not self._suspend():
            self._check_health()

    def finish(self) -> dict[Place, output.Row]:
        self._process.send_signal(signal.SIGALRM)
        self.release()
        # A client that is quicker than the signal comes round to the gate once more.
        while self._process.poll() is None:
            if self._arrivals.poll(2):
                for line in os.read(self._pipes[-1], 65536).splitlines():
                    os.write(self._pipes[int(line.split()[0])], b"\n")
        self._log_read = 0
        said = self._new_output()
        if self._process.returncode:
            raise RunError(output.failure(said, self.layout))
        return output.rows(said, self.layout)

    def close(self) -> None:
        if self._long_statement:
            self._signal_backend(signal.SIGCONT)
        self._process.kill()
        self._process.wait()
        # In this order, a gate's shell finds either no pipe or a closed one, and ends.
        shutil.rmtree(self.layout.directory)
        for pipe in self._pipes:
            os.close(pipe)
        self._log.close()
