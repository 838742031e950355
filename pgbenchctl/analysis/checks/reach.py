"""This check finds arms whose changed functions no test ran, or of which that is unknown."""

from collections.abc import Iterator

from pgbenchctl.analysis.differences import modules_differ, same_major, same_server_code
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.verdicts import Finding, never_cleared, never_equivalent
from pgbenchctl.model.reach import AFFECTED, Reach
from pgbenchctl.model.run import Arm, Run
from pgbenchctl.model.schedule import Schedule
from pgbenchctl.model.suite.queries import CORE
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import listed

_MOST_NAMED = 3


def _what_to_run(run: Run, reach: Reach) -> str:
    names = listed((function.name for function in reach.functions), _MOST_NAMED)
    own = f"give --queries a statement that runs {names}"
    # The built-in suites load no module but PL/pgSQL.
    if not any(own.file.startswith("src/") for own in reach.functions):
        return own
    if run.options.suite != CORE or set(run.options.tests) - {AFFECTED}:
        return f"run --suite core --tests affected, or {own}"
    return f"{own}. Code for contention also needs --clients"


def _missed(run: Run, draft: Report, index: int, reach: Reach) -> Finding:
    message = f"No test runs what {reach.arm} changes, so nothing is called equivalent."
    if any(choice.schedule is not Schedule.INTERLEAVED for choice in draft.schedules.values()):
        message += " The pass is too brief for vacuums and checkpoints: for those, add --no-reach."
    remedy, withholds = _what_to_run(run, reach), never_cleared(draft, index)
    message += f" Instead, {remedy}."
    return Finding(WarningCode.PATCH_NOT_REACHED, message, withholds, remedy=remedy)


def _unknown(run: Run, draft: Report, index: int, base: int, cause: str) -> RunWarning:
    arm, code = draft.arms[index], WarningCode.REACH_UNKNOWN
    message = f"It is unknown whether any test runs what {arm.name} changes: {cause}."
    if AFFECTED in run.options.tests:
        message += " So all tests were measured."
    # Any test runs something that differs between major versions, or between compilers.
    if not same_major(arm, draft.arms[base]) or bool(arm.compiled) != bool(
        draft.arms[base].compiled
    ):
        return RunWarning(code, message)
    message += " Nothing is called equivalent, unless the sweep has --no-reach."
    remedy = "if you know that the tests run the change, add --no-reach"
    return Finding(code, message, never_equivalent(draft, index), remedy=remedy)


def _run_the_same_code(arm: Arm, base: Arm) -> bool:
    """Tell if the arms are known to differ in nothing that runs, which another check says."""
    ours, theirs = arm.compiled, base.compiled
    if not (ours and theirs and same_server_code(arm, base)):
        return False
    return arm.extension == base.extension and not modules_differ(ours, theirs)


def _warnings(run: Run, draft: Report, index: int, base_index: int) -> Iterator[RunWarning]:
    arm, base, reach = draft.arms[index], draft.arms[base_index], draft.reach_of(index)
    if not reach:
        return
    if reach.is_missed:
        yield _missed(run, draft, index, reach)
    elif not (reach.functions or _run_the_same_code(arm, base)):
        cause = reach.unknown or "it changes no function, but data, SQL or hints to the compiler"
        yield _unknown(run, draft, index, base_index, cause)
    if reach.failed_tests:
        yield RunWarning(
            WarningCode.REACH_UNKNOWN,
            f"{listed(reach.failed_tests)} failed on the instrumented build, and may run more of "
            f"what {reach.arm} changes than is listed.",
        )


def check(run: Run, draft: Report) -> Iterator[RunWarning]:
    for index, base in draft.pairs():
        yield from _warnings(run, draft, index, base)
