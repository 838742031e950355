"""This module writes a report's title and closing sentence. Both must hold when quoted alone."""

import math
import textwrap
from collections import Counter
from collections.abc import Iterator

from pgbenchctl.analysis.checks.durability import risky_gains
from pgbenchctl.analysis.differences import LAYOUT_EFFECT, layout_may_matter, same_server_code
from pgbenchctl.analysis.each_setting import is_alone
from pgbenchctl.analysis.model.attribution import Attribution, SettingEffect
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.sample import Omission
from pgbenchctl.model.units import MB
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import WarningCode
from pgbenchctl.report.engine import EngineReport
from pgbenchctl.report.labels import pair_name
from pgbenchctl.wording import counted, figure, listed, percent, with_clients

_LONGEST_NAME = 60
_OMITTED = {Omission.ABSENT: "absent from an arm", Omission.NOT_TIMED: "not timed"}
# These warnings must go with a result wherever it is quoted, so each has a brief form.
_BRIEF = {
    WarningCode.NOT_EXERCISED: "a setting that differs was not exercised enough",
    WarningCode.FIRST_TOUCH: "the WAL of short rounds is mostly first page images",
    WarningCode.NOT_STEADY: "some writes were not in steady state",
    WarningCode.SHORT_WINDOW: "the windows were too short for autovacuum's usual share",
    WarningCode.PRECISION_MISSED: "some intervals are wider than was asked for",
    WarningCode.MODULE_LAYOUT: "in loadable modules, changes of up to about 2% may be code layout",
    WarningCode.HOST_CHANGED: "the host changed between the runs",
    WarningCode.WORK_CHANGED: "the work changed between the runs",
    WarningCode.BASE_CHANGED: "the base changed between the runs",
    WarningCode.HOSTS_DISAGREE: "the hosts disagreed on some tests",
    WarningCode.HOSTS_NOT_POOLED: "hosts of another kind are reported apart",
    WarningCode.SEQUENCE_BROKEN: "steps after a failure on one arm get no verdict",
    WarningCode.TOO_SHORT: "the run was too short for a vacuum or a checkpoint",
    WarningCode.PATCH_NOT_REACHED: "some code that differs was not measured",
    WarningCode.REACH_UNKNOWN: "it is not known how much of the changed code ran",
    WarningCode.SAME_BUILD: "two arms were one build",
    WarningCode.RESULTS_DIFFER: "the arms returned different results",
    WarningCode.PLAN_UNEXPECTED: "some plans lack a node that their tests expect",
    WarningCode.CACHE_NOT_COLD: "the cache was not always cold",
    WarningCode.SLA_FAILED: "the background insert rate was not always kept",
    WarningCode.DATA_DIFFERS: "the arms had different rows",
    WarningCode.ASSERTIONS: "assertions were on",
    WarningCode.UNOPTIMISED: "a build was not optimised",
    WarningCode.PREBUILT_AGAINST_COMPILED: "a prebuilt server was set against a compiled one",
}
# These must too, if the arms are from several sources.
_BRIEF_ACROSS_SOURCES = {
    WarningCode.UNPAIRED: "arms that were not measured together may differ in more than was meant",
    WarningCode.HOSTS_DIFFER: "the hosts differ",
    WarningCode.CONDITIONS_DIFFER: "the conditions differ",
    WarningCode.SETUPS_DIFFER: "the setups differ",
    WarningCode.REPEATS_DIFFER: "some runs that were taken for repeats are far apart",
    WarningCode.RATE_LIMITED: "under a rate limit only latencies are judged",
    WarningCode.TEST_ASSUMED: "some runs do not say which test they are",
    WarningCode.TEST_UNMATCHED: "some tests have no match",
    WarningCode.RUN_LEFT_OUT: "runs that failed were left out",
    WarningCode.CLIENTS_IDLE: "some clients may have aborted",
    WarningCode.FOLDERS_POOLED: "several folders were taken as one arm",
}


def _warns_of(report: Report, code: WarningCode) -> bool:
    return any(warning.code == code for warning in report.warnings)


def _brief_warnings(report: Report) -> list[str]:
    known = _BRIEF | _BRIEF_ACROSS_SOURCES if report.inputs else _BRIEF
    risks = [
        f"{winner.name} gains with less durability ({listed(names)} off)"
        for winner, _, names in risky_gains(report, only_shown=True)
    ]
    return [
        *dict.fromkeys(risks),
        *(text for code, text in known.items() if _warns_of(report, code)),
    ]


def _variants(options: RunOptions, engine: EngineReport) -> list[str]:
    variants = engine.variants(options)
    if options.schedule == "steady":
        variants.append("writes in steady state")
    if options.memory_limit:
        variants.append(f"memory limited to {options.memory_limit / MB:,.0f} MB")
    return variants


def title(report: Report, engine: EngineReport) -> str:
    options = report.options
    if isinstance(options, RunOptions):
        rounds = counted(len(report.rounds), "round")
        details = [engine.size(options), rounds, *_variants(options, engine)]
        text = f"{engine.suite_name(report, options)}: {', '.join(filter(None, details))}"
    else:
        text = f"Saved results of {report.client}"
    return f"PROVISIONAL {text}" if report.provisional else text


def workload_title(report: Report, engine: EngineReport) -> str:
    """Return the title without what may change from one run of a workload to the next."""
    options = narrowed(report.options, RunOptions)
    details = filter(None, [engine.size(options), *_variants(options, engine)])
    return ", ".join([engine.suite_name(report, options), *details])


def caption(report: Report, engine: EngineReport) -> str:
    """Return the words that let a chart stand alone in a post."""
    text = title(report, engine)
    if report.other_pools or len(report.hosts) > 1:
        text += f", on {', '.join(report.measuring_hosts())}"
    warnings = _brief_warnings(report)
    if _warns_of(report, WarningCode.CODE_LAYOUT):
        warnings.append(f"up to about {percent(LAYOUT_EFFECT)} of a change may be code layout")
    return f"{text}. Note: {'; '.join(warnings)}." if warnings else f"{text}."


def _example(report: Report, row: TestRow, index: int) -> str:
    result, name = row.results[index], row.name
    low, high = result.interval or (0, 0)
    if row.statement:
        name = textwrap.shorten(name, _LONGEST_NAME, placeholder="...")
    if len(report.options.clients) > 1:
        name = with_clients(name, row.clients, " with ")
    kind = "95% interval" if report.is_paired(index) else "unpaired 95% interval"
    text = f"{name}, {result.ratio:.3f} times the speed, {kind} {low:.3f} to {high:.3f}"
    base = next(own for own in row.results if own.arm == result.base)
    if row.latency and result.value and base.value:
        text += f", from {figure(base.value)} to {figure(result.value)} ms"
    return text


def main_pairs(report: Report) -> list[tuple[int, int]]:
    """Return the pairs, but for those that the section on each setting sums up."""
    return [
        pair for pair in report.pairs() if not (report.each_setting and is_alone(report, *pair))
    ]


def common_tests(report: Report, index: int, base: int) -> list[TestRow]:
    """Return the tests that count for a pair. Arms from several sources may share only some."""
    return [
        row
        for row in report.tests
        if not report.inputs
        or (row.results[index].value and row.results[base].value)
        or row.results[index].verdict == Verdict.FAILED
    ]


def _clause(report: Report, index: int, base: int) -> str:
    """Return how many tests of one pair got each verdict, with the largest changes."""
    rows = sorted(common_tests(report, index, base), key=lambda row: row.results[index].ratio or 0)
    if not rows:
        return pair_name(report, index, base, "has no test in common with")
    phrases = {
        Verdict.EQUIVALENT: f"within {percent(report.margin)}",
        Verdict.FAILED: "not comparable, after a failure,",
    }
    parts: list[str] = []
    omissions = Counter(row.omission(index, base) for row in rows)
    compared = [row for row in rows if not row.omission(index, base)]
    for verdict in Verdict:
        if found := [row for row in compared if row.results[index].verdict == verdict]:
            part = f"{phrases.get(verdict, verdict)} in {len(found)}"
            if not parts:
                part += f" of {counted(len(rows), 'test')}"
            if verdict in (Verdict.SLOWER, Verdict.FASTER):
                most = "most: " if len(found) > 1 else ""
                largest = found[0] if verdict == Verdict.SLOWER else found[-1]
                part += f" ({most}{_example(report, largest, index)})"
            parts.append(part)
    parts += [f"{_OMITTED[kind]} in {omissions[kind]}" for kind in Omission if omissions[kind]]
    return f"{pair_name(report, index, base)} is {listed(parts)}"


def _effect(report: Report, effect: SettingEffect) -> str:
    """Return the setting with its largest change, among the whole tests if it changed any."""
    index = [arm.name for arm in report.arms].index(effect.arm)
    rows = [
        row for row in report.tests if row.name in effect.changed and row.results[index].changed
    ]
    row = max(
        rows, key=lambda own: (not own.statement, abs(math.log(own.results[index].ratio or 1)))
    )
    return f"{effect.setting} ({row.results[index].verdict} in {_example(report, row, index)})"


def attribution_clause(report: Report, found: Attribution) -> str:
    """Return which settings made a difference alone, and what they leave unexplained."""
    opening = f"of the {len(found.settings)} settings that differ"
    effects = [_effect(report, effect) for effect in found.settings if effect.changed]
    if not effects:
        clause = f"{opening}, none alone was shown to make a difference"
        hint = ", so they may act together, or need more rounds"
        return clause + hint if found.unexplained else clause
    clause = f"{opening}, a difference was shown for {listed(effects)} alone"
    if found.unexplained:
        clause += f", which does not explain all of it in {listed(found.unexplained)}"
    return clause


def _workload_clauses(report: Report) -> Iterator[str]:
    """Yield the ratio of each pair's whole workload. With several, only the tables have room."""
    workloads = [group for group in report.groups if group.is_workload]
    for index, _ in report.pairs() if len(workloads) == 1 else ():
        result, count = workloads[0].results[index], len(workloads[0].counted(report.tests, index))
        if result.ratio and result.interval:
            subject = "the whole workload"
            if count < len(report.tests):
                subject = f"the workload of the {counted(count, 'query')} that can be compared"
            arm = f" on {result.arm}" if len(report.pairs()) > 1 else ""
            yield (
                f"{subject} is {result.verdict}{arm}, at {result.ratio:.3f} times the speed, 95% "
                f"interval {result.interval[0]:.3f} to {result.interval[1]:.3f}"
            )


def _setting(report: Report, engine: EngineReport) -> str:
    options = report.options
    if not isinstance(options, RunOptions):
        return f"saved results of {report.client}"
    *fewer, most = options.clients
    details = [
        *([counted(options.rows * options.tables, "row")] if options.rows else []),
        *_variants(options, engine),
        listed([*map(str, fewer), counted(most, "client")]),
        counted(len(report.rounds), "round"),
    ]
    if len(report.hosts) > 1 or _warns_of(report, WarningCode.HOSTS_NOT_POOLED):
        details[-1] += f" on {listed(report.measuring_hosts())}"
    if report.earlier:
        details[-1] += f", and {counted(len(report.earlier), 'earlier run')}"
    return f"{engine.suite_name(report, options)} ({', '.join(details)})"


def _missed_arms(report: Report) -> list[str]:
    """Return the arms in which no test ran any code that differs from the base's."""
    if not _warns_of(report, WarningCode.PATCH_NOT_REACHED):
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


def closing_sentence(report: Report, engine: EngineReport) -> str:
    setting = _setting(report, engine)
    opening = f"Provisionally, on {setting}" if report.provisional else f"On {setting}"
    if not report.pairs():
        return f"{opening}, {report.arms[0].name} was measured alone, with nothing to compare."
    clauses = [_clause(report, index, base) for index, base in main_pairs(report)]
    if report.each_setting:
        clauses.append(attribution_clause(report, report.each_setting))
    clauses += _workload_clauses(report)
    if any(
        row.results[index].verdict in (Verdict.SLOWER, Verdict.FASTER)
        and abs((row.results[index].ratio or 1) - 1) <= LAYOUT_EFFECT
        for index, base in report.pairs()
        if layout_may_matter(report.arms[index], report.arms[base])
        for row in report.tests
    ):
        clauses.append(f"changes of up to about {percent(LAYOUT_EFFECT)} may be code layout")
    warnings = _brief_warnings(report)
    if missed := _missed_arms(report):
        warnings.remove(_BRIEF[WarningCode.PATCH_NOT_REACHED])
        lead = f"No test reaches the change in {listed(missed)}, so this cannot clear it"
        opening = f"{lead}: {opening[0].lower()}{opening[1:]}"
    return f"{opening}, {'; '.join([*clauses, *warnings])}."
