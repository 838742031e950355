"""This module chooses the warnings that people are shown, and has their brief forms."""

import re
from collections.abc import Iterator, Sequence

from pgbenchctl.analysis.checks.durability import risky_gains
from pgbenchctl.analysis.differences import LAYOUT_EFFECT, same_server_code
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import listed, percent

_MOST_NAMED = 3
# These warnings must go with a result wherever it is quoted.
_OF_THE_RUN = {
    WarningCode.NOT_EXERCISED: "a setting that differs was not exercised enough",
    WarningCode.PATCH_NOT_REACHED: "some code that differs was not measured",
    WarningCode.REACH_UNKNOWN: "it is not known how much of the changed code ran",
    WarningCode.SAME_BUILD: "two servers were one build",
    WarningCode.ASSERTIONS: "assertions were on",
    WarningCode.UNOPTIMISED: "a build was not optimised",
    WarningCode.PREBUILT_AGAINST_COMPILED: "a prebuilt server was set against a compiled one",
    WarningCode.DATA_DIFFERS: "the servers had different rows",
    WarningCode.TOO_SHORT: "the run was too short for a vacuum or a checkpoint",
    WarningCode.MODULE_LAYOUT: "in loadable modules, changes of up to about 2% may be code layout",
    WarningCode.HOST_CHANGED: "the host changed between the runs",
    WarningCode.WORK_CHANGED: "the work changed between the runs",
    WarningCode.BASE_CHANGED: "the base changed between the runs",
    WarningCode.HOSTS_NOT_POOLED: "hosts of another kind are reported apart",
}
# So must these, if the arms are from several sources.
_ACROSS_SOURCES = {
    WarningCode.UNPAIRED: "servers that were measured apart may differ in more than was meant",
    WarningCode.HOSTS_DIFFER: "the hosts differ",
    WarningCode.CONDITIONS_DIFFER: "the conditions differ",
    WarningCode.SETUPS_DIFFER: "the setups differ",
    WarningCode.REPEATS_DIFFER: "some runs that were taken for repeats are far apart",
    WarningCode.RATE_LIMITED: "under a rate limit only latencies are judged",
    WarningCode.TEST_ASSUMED: "some runs do not say which test they are",
    WarningCode.TEST_UNMATCHED: "some tests have no match",
    WarningCode.RUN_LEFT_OUT: "runs that failed were left out",
    WarningCode.CLIENTS_IDLE: "some clients may have aborted",
    WarningCode.FOLDERS_POOLED: "several folders were taken as one server",
}
# So must these, if what is quoted covers their tests.
_OF_TESTS = {
    WarningCode.NOT_STEADY: "some writes were not in steady state",
    WarningCode.SHORT_WINDOW: "the windows were too short for autovacuum's usual share",
    WarningCode.PRECISION_MISSED: "some intervals are wider than was asked for",
    WarningCode.HOSTS_DISAGREE: "the hosts disagreed on some tests",
    WarningCode.SEQUENCE_BROKEN: "steps after a failure on one server get no verdict",
    WarningCode.PLAN_UNEXPECTED: "some plans lack a node that their tests expect",
    WarningCode.CACHE_NOT_COLD: "the cache was not always cold",
    WarningCode.SLA_FAILED: "the background insert rate was not always kept",
    WarningCode.FIRST_TOUCH: "the rounds were too short to show a long run's WAL",
}
# These go only on the charts of their tests, or say why a test is undecided.
_LESSER = {
    WarningCode.RESULTS_DIFFER: "the servers returned different results",
    WarningCode.RESULTS_UNCHECKED: "not every value was compared",
    WarningCode.PLANS_DIFFER: "the plans differ",
    WarningCode.PLAN_FLIPPED: "a plan changed between rounds",
    WarningCode.PLAN_NOT_TIMED: "the plan that is shown was not always the timed one",
    WarningCode.TWO_CLUSTERS: "the rounds fall into two clusters",
    WarningCode.DRIFT: "the rounds drift",
    WarningCode.DISK_READS: "data that should be cached was read from disk",
    WarningCode.CLIENTS_WAITED: "the clients spent time away from the server",
    WarningCode.CLIENT_BOUND: "the client used more CPU than the server",
    WarningCode.IGNORED_ERRORS: "events were redone after conflicts",
    WarningCode.WORK_CAPPED: "there were too few rows for the work that was asked",
    WarningCode.ROWS_RAN_OUT: "a write ran out of rows",
    WarningCode.TRANSACTIONS_FAILED: "some transactions met conflicts",
    WarningCode.STATEMENT_SKIPPED: "some rounds never ran a statement",
    WarningCode.NEIGHBOUR_CHANGED: "a small change may come from another statement",
    WarningCode.FEW_TRANSACTIONS: "there were too few transactions for a p99",
    WarningCode.LATENCY_ROUNDED: "pgbench rounds such short times",
    WarningCode.TABLES_EMPTY: "the tables were empty",
    WarningCode.DEBT_DIFFERS: "the earlier steps left unequal dead rows or sizes",
    WarningCode.FADE_AND_JUMP: "the rate faded and sprang back",
}
_BRIEF = _OF_THE_RUN | _ACROSS_SOURCES | _OF_TESTS | _LESSER
# The opening and the tables say all that these do.
_SAID_ELSEWHERE = (WarningCode.FEW_ROUNDS, WarningCode.PLANS_DIFFER)


def brief(code: WarningCode) -> str:
    return _BRIEF.get(code, "the notes say why")


def _is_about(warning: RunWarning, row: TestRow) -> bool:
    return row.name in warning.tests or row.test_name in warning.tests


def _results_of(report: Report, warning: RunWarning) -> Iterator[Result]:
    rows = (row for row in report.tests if not warning.tests or _is_about(warning, row))
    return (result for row in rows for result in row.results)


def _can_matter(report: Report, warning: RunWarning) -> bool:
    """Tell if anything was found in the run to which the warning applies."""
    results = _results_of(report, warning)
    match warning.code:
        case WarningCode.CODE_LAYOUT | WarningCode.MODULE_LAYOUT:
            return any(result.changed for result in results)
        case WarningCode.FIRST_TOUCH if report.pairs():
            return any(own.withheld or (own.changed and not own.is_small) for own in results)
        case WarningCode.LATENCY_ROUNDED:
            return any(result.verdict == Verdict.INCONCLUSIVE for result in results)
    return not warning.is_needless


def relevant(report: Report) -> list[RunWarning]:
    return [warning for warning in report.warnings if _can_matter(report, warning)]


def _template(report: Report, message: str) -> tuple[tuple[str, ...], str | None]:
    """Return the parts of a message around the name of the arm that it is about, and that name."""
    for name in sorted((report.arms[index].name for index, _ in report.pairs()), key=len)[::-1]:
        parts = re.split(rf"(?<!\S){re.escape(name)}(?![.,:;]?\S)", message)
        if len(parts) > 1:
            return tuple(parts), name
    return (message,), None


def notes(report: Report) -> Iterator[str]:
    """Yield the message of each warning once, even if it was given for several arms."""
    alike: dict[tuple[str, ...], dict[str | None, str]] = {}
    for warning in relevant(report):
        if warning.code not in _SAID_ELSEWHERE:
            parts, name = _template(report, warning.message)
            alike.setdefault(parts, {})[name] = warning.message
    for by_name in alike.values():
        first, *others = by_name
        also = f" The same holds for {listed(map(str, others), len(others))}." if others else ""
        yield by_name[first] + also


def notes_on(report: Report, row: TestRow) -> list[str]:
    """Return the warnings about a test, but for those that its results show anyway."""
    shown = (WarningCode.TEST_FAILED, WarningCode.TWO_CLUSTERS, WarningCode.DRIFT, *_SAID_ELSEWHERE)
    about = (own for own in relevant(report) if _is_about(own, row) and own.code not in shown)
    return list(dict.fromkeys(warning.message for warning in about))


def missed_arms(report: Report) -> list[str]:
    """Return the arms in which no test ran any code that differs from the base's."""
    if not any(warning.code == WarningCode.PATCH_NOT_REACHED for warning in report.warnings):
        return []
    missed = []
    for index, base in report.pairs():
        arm, reach = report.arms[index], report.reach_of(index)
        if reach and reach.functions:
            is_missed = reach.is_missed
        else:
            is_missed = same_server_code(arm, report.arms[base]) and any(
                WarningCode.PATCH_NOT_REACHED in row.results[index].withheld for row in report.tests
            )
        missed += [arm.name] if is_missed else []
    return missed


def _briefs(
    report: Report, warnings: list[RunWarning], by_code: dict[WarningCode, str]
) -> list[str]:
    codes = {warning.code for warning in warnings}
    risks = [
        f"{winner.name} gains with less durability ({listed(names)} off)"
        for winner, _, names in risky_gains(report, only_shown=True)
    ]
    known = by_code | _ACROSS_SOURCES if report.inputs else by_code
    return [*dict.fromkeys(risks), *(text for code, text in known.items() if code in codes)]


def grave(report: Report) -> list[str]:
    """Return in brief the warnings that must go with the report's answer.

    That of an unreached patch is left out if there are `missed_arms`, which the answer names.
    """
    warnings = relevant(report)
    if missed_arms(report):
        warnings = [own for own in warnings if own.code != WarningCode.PATCH_NOT_REACHED]
    return _briefs(report, warnings, _OF_THE_RUN | _OF_TESTS)


def of_chart(report: Report, rows: Sequence[TestRow]) -> list[str]:
    """Return in brief the warnings about the run, and those about any of these tests."""
    warnings = relevant(report)
    briefs = _briefs(report, warnings, _OF_THE_RUN)
    has_changed = any(result.changed for row in rows for result in row.results)
    if has_changed and any(warning.code == WarningCode.CODE_LAYOUT for warning in warnings):
        briefs.append(f"up to about {percent(LAYOUT_EFFECT)} of a change may be code layout")
    for code, text in (_OF_TESTS | _LESSER).items():
        own = [warning for warning in warnings if warning.code == code]
        about = [row for row in rows if any(_is_about(warning, row) for warning in own)]
        if len(about) == len(rows):
            briefs.append(text)
        elif about:
            names = ((row.statement or "").partition(" ")[0] or row.name for row in about)
            briefs.append(f"in {listed(names, _MOST_NAMED)}, {text}")
    return briefs
