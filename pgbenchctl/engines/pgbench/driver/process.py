"""This module controls one running pgbench, whose clients wait at gates."""

import os
import select
import shutil
import signal
import time
from collections import Counter

from pgbenchctl.engines.pgbench.driver.invocation import NO_TIME_LIMIT, Invocation
from pgbenchctl.engines.pgbench.driver.wrapper import gates, language, output, turns
from pgbenchctl.engines.pgbench.driver.wrapper.figures import Outcome
from pgbenchctl.engines.pgbench.driver.wrapper.gates import Place, Wrapper
from pgbenchctl.engines.pgbench.driver.wrapper.percentiles import Hold
from pgbenchctl.runner.clients.crowd import Effort
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.host import processes

_LOOK_FOR_ABORTS_SECONDS = 0.25
_SETTLE_SECONDS = 0.0002


class Pgbench:
    def __init__(
        self,
        job: Invocation,
        wrapper: Wrapper,
        clients: int,
        arguments: list[str],
        settings: dict[str, str],
    ) -> None:
        self.wrapper = wrapper
        self._clients = clients
        tools, workspace, name = job.tools, job.tools.workspace, wrapper.directory.name
        wrapper.directory.mkdir(mode=0o700)
        workspace.own(wrapper.directory)
        # Each client is released through a pipe of its own. The last pipe is for their arrivals.
        self._pipes = []
        for pipe in (wrapper.directory / str(stem) for stem in (*range(clients), gates.ARRIVALS)):
            os.mkfifo(pipe)
            workspace.own(pipe)
            # It is opened at both ends, so that neither side ever blocks in open().
            self._pipes.append(os.open(pipe, os.O_RDWR))
        self._arrivals = select.poll()
        self._arrivals.register(self._pipes[-1], select.POLLIN)
        # Each client has a thread, since a gate holds up its whole thread.
        options = ["-n", "-r", NO_TIME_LIMIT, f"--client={clients}", f"--jobs={clients}"]
        texts = ["\n".join(commands) + "\n" for commands in wrapper.scripts]
        for number, text in enumerate(texts):
            file = tools.write(f"{name}-{number}.sql", text)
            options.append(f"--file={file}@{job.scripts[number].weight}")
        options += [f"--define={variable}=0" for variable in language.variables_in("".join(texts))]
        self._output = output.Printed(tools.directory / f"{name}.log")
        self._protocol = job.protocol
        self._process = tools.spawn(
            "pgbench", *options, *arguments, output=self._output.file, settings=settings
        )
        self.pid = self._process.pid
        self.backends: list[int] = []
        self._unread = b""
        # By client, this is the gate that it waits at.
        self._waiting: dict[int, Place] = {}
        # By client, this is what it has done in all crowded turns so far.
        self._efforts: dict[int, Effort] = {}
        self.passed: Counter[Place] = Counter()
        # By statement, the backend was suspended for so many seconds.
        self.paused: dict[Place, float] = {}
        self.holds: list[Hold] = []
        self._arrived = 0.0
        self._long_statement: Place | None = None
        self._stopped_at: float | None = None

    def _check_health(self) -> None:
        if (printed := self._output.news_of_failure(self._process)) is not None:
            raise RunError(output.failure(printed, self.wrapper.names, self._protocol))

    def wait(self, seconds: float | None = None) -> bool:
        """Wait until all clients are at a gate. Return False if the seconds pass first."""
        while len(self._waiting) < self._clients:
            if seconds is None:
                # Only poll() takes high descriptors, and only select() waits for under 1 ms.
                while not self._arrivals.poll(_LOOK_FOR_ABORTS_SECONDS * 1000):
                    self._check_health()
            elif not select.select(self._pipes[-1:], [], [], seconds)[0]:
                return False
            *lines, self._unread = (self._unread + os.read(self._pipes[-1], 65536)).split(b"\n")
            for line in lines:
                script, command, client, counted, sent, microseconds = map(int, line.split())
                self._waiting[client] = script, command
                self._efforts[client] = Effort(counted, sent, microseconds / 1e6)
            self._arrived = time.monotonic()
        return True

    @property
    def between_transactions(self) -> bool:
        return bool(self._waiting) and self._waiting[0] not in self.wrapper.inner_gates

    @property
    def at_meeting_gate(self) -> bool:
        return self._waiting.get(0) in self.wrapper.meeting_gates

    @property
    def at_gate(self) -> bool:
        return bool(self._waiting)

    def release(self) -> float:
        """Let all clients pass their gates, and return the time of that."""
        self.passed.update(self._waiting.values())
        self._long_statement = self.wrapper.inner_gates.get(self._waiting[0])
        released = time.monotonic()
        self.holds.append(Hold(time.time(), released - self._arrived, self._waiting[0]))
        self._waiting = {}
        for pipe in self._pipes[:-1]:
            os.write(pipe, b"\n")
        return released

    def crowded_turn(self, seconds: float) -> list[Effort]:
        """Run a turn in which the clients count for so many seconds."""
        length = self.wrapper.directory / turns.LENGTH_FILE
        length.write_text(f"{round(seconds * 1e6)}\n")
        length.chmod(0o644)
        before = dict(self._efforts)
        self.release()
        self.wait()
        return [self._efforts[client] - before[client] for client in range(self._clients)]

    def _awaits_reply(self) -> bool:
        return processes.state(self.pid) == "S" and not processes.server_children(self.pid)

    def _suspend(self) -> bool:
        """Try to end the slice by stopping the backend, and return whether the slice is over.

        Only a backend that is on the CPU is stopped, so a wait for IO or a timer counts in full.
        """
        if processes.state(self.backends[0]) != "R":
            return False
        processes.send_signal(self.backends[0], signal.SIGSTOP)
        stopped_at = time.monotonic()
        # It may have sent its reply just before. Then the statement is over, and this is no pause.
        while not self._awaits_reply():
            if self.wait(_SETTLE_SECONDS):
                processes.send_signal(self.backends[0], signal.SIGCONT)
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
                self.holds.append(Hold(time.time(), pause, None))
            self._stopped_at = None
            processes.send_signal(self.backends[0], signal.SIGCONT)
        while not self.wait(slice_seconds) and not self._suspend():
            self._check_health()

    def _tallies(self) -> Counter[int | None]:
        tallies: Counter[int | None] = Counter()
        for line in (self.wrapper.directory / gates.TALLIES).read_text().splitlines():
            first, *values = map(int, line.split())
            tallies.update(dict(enumerate(values, start=first)))
        return tallies

    def finish(self) -> Outcome:
        """Run the last turn, in which the clients report their tallies, and end pgbench."""
        self.release()
        self.wait()
        self._process.send_signal(signal.SIGALRM)
        self.release()
        # A client that is quicker than the signal comes round to the gate once more.
        while self._process.poll() is None:
            if self._arrivals.poll(2):
                for line in os.read(self._pipes[-1], 65536).splitlines():
                    os.write(self._pipes[int(line.split()[2])], b"\n")
        printed = self._output.whole()
        if self._process.returncode:
            raise RunError(output.failure(printed, self.wrapper.names, self._protocol))
        rows = output.rows(printed, self.wrapper)
        return Outcome(self.wrapper, rows, self._tallies(), self.paused)

    def close(self) -> None:
        if self._long_statement:
            processes.send_signal(self.backends[0], signal.SIGCONT)
        self._process.kill()
        self._process.wait()
        # In this order, a gate's shell finds either no pipe or a closed one, and ends.
        shutil.rmtree(self.wrapper.directory)
        for pipe in self._pipes:
            os.close(pipe)
        self._output.file.close()
