"""This module runs the scripts as they are, under a pgbench that never pauses, for a window."""

import shutil
import signal
import time
from contextlib import closing

from pgbenchctl.engines.pgbench.driver.invocation import NO_TIME_LIMIT, Invocation
from pgbenchctl.engines.pgbench.driver.log import Log
from pgbenchctl.engines.pgbench.driver.wrapper import output
from pgbenchctl.model.sample import Omission
from pgbenchctl.model.schedule import Window
from pgbenchctl.runner.cluster.server import Server
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.windows.traffic import Batch, Traffic
from pgbenchctl.runner.windows.watch import watch


class PgbenchTraffic(Traffic):
    def __init__(self, job: Invocation, server: Server, clients: int, seed: str) -> None:
        self.clients, self.rate = clients, job.test.rate
        self._job, tools = job, job.tools
        self._directory = tools.workspace.sockets / "traffic"
        self._directory.mkdir(mode=0o700)
        tools.workspace.own(self._directory)
        has_retries = job.suite.max_tries > 1
        self._log = Log(self._directory, has_lags=bool(self.rate), has_retries=has_retries)
        options = ["-n", NO_TIME_LIMIT, f"--client={clients}", f"--jobs={clients}"]
        if self.rate:
            options.append(f"--rate={self.rate}")
        for number, script in enumerate(job.scripts):
            text = "".join(f"{command.text}\n" for command in script.commands)
            options.append(f"--file={tools.write(f'traffic-{number}.sql', text)}@{script.weight}")
        self._output = output.Printed(tools.directory / "traffic.log")
        arguments = [*options, *self._log.arguments, *job.arguments(server, seed)]
        self._process = tools.spawn("pgbench", *arguments, output=self._output.file)

    def _failure(self, printed: str) -> RunError:
        names = {
            (number, command.position - 1): script.name_of(command)
            for number, script in enumerate(self._job.scripts)
            for command in script.commands
        }
        return RunError(output.failure(printed, names, self._job.protocol))

    def take(self, seconds: float) -> list[Batch]:
        time.sleep(seconds)
        if (printed := self._output.news_of_failure(self._process)) is not None:
            raise self._failure(printed)
        return self._log.read()

    def stop(self) -> list[Batch]:
        self._process.send_signal(signal.SIGALRM)
        if self._process.wait():
            raise self._failure(self._output.whole())
        return self._log.read()

    def pids(self) -> list[int]:
        return [self._process.pid]

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._output.file.close()
        shutil.rmtree(self._directory)


def measure_window(
    job: Invocation, server: Server, clients: int, window: Window, seed: str
) -> Measurement:
    with closing(PgbenchTraffic(job, server, clients, seed)) as traffic:
        measured = watch(server, traffic, window)
    # pgbench's own means would include the lead. These hold only the statements' plans and answers.
    measured.statements = {
        script.name_of(command): Measurement(omission=Omission.NOT_TIMED)
        for script in job.scripts
        for command in script.commands
        if command.label
    }
    return measured
