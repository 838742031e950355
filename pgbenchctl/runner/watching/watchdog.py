"""The watchdog looks at the board for the supervisor. It asks no server while all is on time."""

import contextlib
import math
import time

from pgbenchctl.model.plan import Plan, own_scripts
from pgbenchctl.model.suite.scripts import ScriptSuite
from pgbenchctl.model.suite.setups import OwnSuite
from pgbenchctl.runner.errors import RunError
from pgbenchctl.runner.journal import Journal
from pgbenchctl.runner.watching.board import Activity
from pgbenchctl.runner.watching.sessions import Wait, longest_wait

_LOOK_SECONDS = 5.0
# An activity is late when it has taken this much more than twice its usual time.
_SLACK_SECONDS = 8
_LONGEST_SILENCE_SECONDS = 60
# Nothing counts as hung before this. It is nearly all of the smallest budget.
_LEAST_PATIENCE_SECONDS = 25
_SHOWN_CHARACTERS = 80
# So much of a statement's start is looked for in the user's files. Variables change the rest.
_SOUGHT_CHARACTERS = (200, 40, 16)


def patience_seconds(activity: Activity, budget: float, *, is_own_sql: bool) -> float:
    """Return how long one wait must last to count as a hang, once the budget is spent."""
    if activity.longest_seconds is not None:
        return max(_LEAST_PATIENCE_SECONDS, 2 * activity.longest_seconds)
    # Our own statements take as long as the data is large, so only a repeat can show a hang.
    return max(_LEAST_PATIENCE_SECONDS, budget / 2) if is_own_sql else math.inf


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _files_with(statement: str, files: dict[str, str]) -> list[str]:
    """Return the files that the statement may come from."""
    for length in _SOUGHT_CHARACTERS:
        start = _one_line(statement).rstrip("; ")[:length]
        if found := [name for name, text in files.items() if start in _one_line(text)]:
            return found
    return list(files)


def _shown(statement: str) -> str:
    text = "".join(filter(str.isprintable, _one_line(statement)))
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."


class Watchdog:
    def __init__(self, plan: Plan, journal: Journal, setups: dict[str, str]) -> None:
        """`setups` has the text of each of the user's setups, by its name."""
        self._journal = journal
        self._setups = setups
        self._suite = plan.suite
        self._budget = (plan.sizes_itself and plan.options.budget) or math.inf
        self._deadline = time.monotonic() + self._budget
        # This is what we have added to the step in the status, and about which activity.
        self._remark = ""
        self._late: Activity | None = None
        self._next_question = 0.0

    def seconds_to_sleep(self) -> float:
        if not self._late:
            return _LOOK_SECONDS
        return min(_LOOK_SECONDS, max(0.0, self._next_question - time.monotonic()))

    def _files(self, activity: Activity) -> dict[str, str]:
        return own_scripts(self._suite, activity.test) if activity.test else self._setups

    def _subject(self, activity: Activity, wait: Wait) -> str:
        names = " or ".join(_files_with(wait.statement or "", self._files(activity)))
        if not activity.test:
            return f"the setup {names}"
        is_script = names and isinstance(self._suite, ScriptSuite)
        return f"the script {names}" if is_script else f"the test {activity.test}"

    def _show(self, remark: str) -> None:
        # A full disk is the worker's to report.
        with contextlib.suppress(OSError), self._journal.changed_status() as status:
            status.step = (status.step or "").removesuffix(self._remark) + remark
            if remark:
                # The estimate did not foresee this.
                status.remaining_seconds = None
        self._remark = remark

    def look(self) -> RunError | None:
        """Show a late activity in the status. Return an error if the run must end for it."""
        activity, now = self._journal.board.read(), time.monotonic()
        if self._late and activity != self._late:
            self._late, self._next_question = None, 0.0
            self._show("")
        if not activity or now < self._next_question:
            return None
        elapsed = now - activity.began
        usual = max(activity.longest_seconds or 0, activity.expected_seconds)
        if elapsed < _SLACK_SECONDS + 2 * usual:
            return None

        wait = longest_wait(activity)
        subject = self._subject(activity, wait)
        where = f"on arm {' or '.join(wait.arms)}"
        is_private = isinstance(self._suite, OwnSuite) and self._suite.is_private(
            activity.test or ""
        )
        if wait.statement and not is_private:
            where += f", in: {_shown(wait.statement)}"
        patience = patience_seconds(activity, self._budget, is_own_sql=bool(self._files(activity)))
        earliest_end = max(self._deadline, now + patience - wait.seconds)
        if earliest_end <= now:
            return RunError(
                f"the --budget is spent, and {subject} has hung for {wait.seconds:.0f} s {where}",
                "look there for a lock, a sleep or an endless loop; if it is only slow, raise "
                "--budget or leave it out",
            )
        self._show(f"; {subject} has run for {elapsed:.0f} s {where}")
        silence = min(_LONGEST_SILENCE_SECONDS, max(2 * _LOOK_SECONDS, elapsed / 4))
        self._late, self._next_question = activity, min(now + silence, earliest_end + 0.1)
        return None
