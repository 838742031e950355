"""This check finds arms whose changed functions no test ran, or of which that is unknown."""

from collections.abc import Iterator

from pgbenchctl.analysis.differences import same_server_code
from pgbenchctl.analysis.model import Report
from pgbenchctl.analysis.verdicts import Finding, never_cleared
from pgbenchctl.model.reach import AFFECTED, Reach
from pgbenchctl.model.run import Run
from pgbenchctl.model.suite.queries import CORE
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import listed

_MOST_NAMED = 3


def _what_to_run(run: Run, reach: Reach) -> str:
    names = listed((function.name for function in reach.functions), _MOST_NAMED)
    own = f"give --queries a statement that runs {names}"
    # The built-in suites load no module but PL/pgSQL.
    if not any(own.file.startswith("src/") for own in reach.functions):
        return f"Instead, {own}."
    if run.options.suite != CORE or set(run.options.tests) - {AFFECTED}:
        return f"Instead, run --suite core --tests affected, or {own}."
    return f"Instead, {own}. Code for contention also needs --clients."


def _warnings(run: Run, draft: Report, index: int, base: int) -> Iterator[RunWarning]:
    if not (reach := draft.reach_of(index)):
        return
    subject = f"what {reach.arm} changes"
    arms = draft.arms[index], draft.arms[base]
    is_explained = same_server_code(*arms) and arms[0].extension == arms[1].extension
    if reach.is_missed:
        yield Finding(
            WarningCode.PATCH_NOT_REACHED,
            f"No test runs {subject}, so nothing is called equivalent. {_what_to_run(run, reach)}",
            never_cleared(draft, index),
        )
    elif reach.unknown or not (reach.functions or is_explained):
        cause = reach.unknown or "it changes no function, but data, SQL or hints to the compiler"
        message = f"It is unknown whether any test runs {subject}: {cause}."
        if AFFECTED in run.options.tests:
            message += " So all tests were measured."
        yield RunWarning(WarningCode.REACH_UNKNOWN, message)
    if reach.failed_tests:
        yield RunWarning(
            WarningCode.REACH_UNKNOWN,
            f"{listed(reach.failed_tests)} failed on the instrumented build, and may run more of "
            f"{subject} than is listed.",
        )


def check(run: Run, draft: Report) -> Iterator[RunWarning]:
    for index, base in draft.pairs():
        yield from _warnings(run, draft, index, base)
