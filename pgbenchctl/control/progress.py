"""This module shows progress on standard error: one live line on a terminal, or plain lines."""

import math
import sys
import time
from contextlib import suppress
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.text import Text

from pgbenchctl.control.messages import is_quiet, mention
from pgbenchctl.hosts.compiles import CompileProgress
from pgbenchctl.wording import duration


class Display:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._step = self._log = ""
        console = Console(stderr=True, force_terminal=sys.stderr.isatty())
        self._live = console.is_interactive and not is_quiet()
        # The bar redraws only when told to, because a thread would take CPU from the measurement.
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[left]}"),
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("starting", total=1, left="")

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            with suppress(OSError):
                self._bar.stop()

    def _print(self, line: Text) -> None:
        """Print a line that stays, above the live one."""
        self._bar.console.print(line, soft_wrap=True)

    def mention(self, line: str) -> None:
        if not is_quiet():
            self._print(Text(line))

    def warn(self, host: str, message: str) -> None:
        self._print(Text.assemble(("warning:", "bold yellow"), f" {host}: {message}"))

    def show(self, step: str, remaining: float | None = None) -> None:
        elapsed = time.monotonic() - self._started
        left = "" if remaining is None else f"about {duration(remaining)} left"
        if self._live:
            share = None if remaining is None else elapsed / (elapsed + remaining)
            with suppress(OSError):
                self._bar.update(self._task, description=step, completed=share, left=left)
                self._bar.refresh()
        elif step != self._step:
            mention(f"[{elapsed:4.0f} s] {step}" + (f", {left}" if left else ""))
        self._step = step

    def show_compile(self, task: str, progress: CompileProgress) -> None:
        if progress.log != self._log:
            self._log = progress.log
            self.mention(f"The compile's log is {progress.log}")
        # Plain lines come only for each tenth.
        share = progress.share if self._live else math.floor(10 * progress.share) / 10
        if share:
            stage = f"{share:.0%}" if share < 1 else "linking and installing"
            self.show(f"{task}: {stage}", progress.seconds_left)
