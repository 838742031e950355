"""This module adds to a run's report the arms of the runs that it extends.

Only ratios to a base that was measured in the same rounds are carried over, with their verdicts.
A rate is true only of its host and its hour.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from pgbenchctl.analysis import differences
from pgbenchctl.analysis.engine import Engines
from pgbenchctl.analysis.model.report import EarlierRun, Report
from pgbenchctl.analysis.model.result import Evidence, Result
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.analysis.pairing import index_of
from pgbenchctl.analysis.runs import compare_run
from pgbenchctl.analysis.sources.setups import setup_of
from pgbenchctl.analysis.verdicts import decide_verdicts
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import ComparisonOptions
from pgbenchctl.model.run import Run
from pgbenchctl.model.sample import Omission
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import listed

Row = TypeVar("Row", TestRow, GroupRow)


@dataclass(frozen=True)
class _Place:
    """A _Place is where one arm of the whole report comes from."""

    report: Report
    index: int
    is_earlier: bool

    @property
    def name(self) -> str:
        return self.report.arms[self.index].name

    def _lacking(self, like: Result) -> Result:
        base = self.report.tests[0].results[self.index].base
        result = Result(self.name, base=base, omission=Omission.NOT_TIMED)
        result.metrics = dict.fromkeys(like.metrics)
        return decide_verdicts([result], [], self.report.margin)[0]

    def result(self, row: Row | None, like: Result) -> Result:
        """Return the arm's result in its own run's row. Another run's tests may differ."""
        if not (row and row.results):
            return self._lacking(like)
        result = row.results[self.index]
        if not self.is_earlier:
            return result
        return replace(
            result,
            value=None,
            samples=[],
            metrics=dict.fromkeys(result.metrics),
            details=None,
            statement_ms={},
            by_second=None,
            evidence=Evidence(is_outside_means=result.evidence.is_outside_means),
        )


def _rows(places: list[_Place], by_place: Sequence[Sequence[Row]]) -> list[Row]:
    """Return each row that any place has, with a result for every place."""
    keyed = [{(row.name, row.clients): row for row in rows} for rows in by_place]
    firsts = {key: row for rows in reversed(keyed) for key, row in rows.items()}
    merged = []
    for key in dict.fromkeys(key for rows in keyed for key in rows):
        first, pairs = firsts[key], zip(places, keyed, strict=True)
        results = [
            place.result(rows.get(key), own) for place, rows in pairs for own in first.results[:1]
        ]
        merged.append(replace(first, results=results))
    return merged


def _changes(report: Report, earlier: Report) -> Iterator[RunWarning]:
    if changed := differences.host_changes(earlier.host, report.host):
        yield RunWarning(
            WarningCode.HOST_CHANGED,
            f"The host changed since the run {earlier.run}: {changed}. Each ratio holds for its "
            "own host, so the servers of the two runs may not line up.",
        )
    old_arms = {arm.name: arm for arm in earlier.arms}
    for new in (report.arms[base] for base in report.families()):
        if old := old_arms.get(new.name):
            names = differences.asked_differences(new, old)
            parts = [differences.changes(names, old.settings, new.settings)]
            if differences.code_of(old) != differences.code_of(new):
                parts.append("its server is another one")
            if any(parts):
                changed = "; ".join(filter(None, parts))
                yield RunWarning(
                    WarningCode.BASE_CHANGED,
                    f"{new.name} is not as it was in the run {earlier.run}: {changed}. The two "
                    "runs' ratios are to different bases.",
                )


def _other_work(run: Run, earlier: Run) -> Iterator[RunWarning]:
    """Warn of the tests whose files have changed since, or whose schedule has."""
    old, new = ({own.test: own.schedule for own in each.samples} for each in (earlier, run))
    names = [test.name for test in run.tests if test.name in old and test.name in new]
    by_cause = {
        "other data or SQL": [own for own in names if setup_of(run, own) != setup_of(earlier, own)],
        "another schedule": [own for own in names if old[own] != new[own]],
    }
    for cause, changed in by_cause.items():
        if changed:
            yield RunWarning(
                WarningCode.WORK_CHANGED,
                f"In the run {earlier.id}, {listed(changed)} had {cause}, so the two runs' ratios "
                "are not of the same work.",
            )


def _earlier_run(report: Report, places: list[_Place], known: list[RunWarning]) -> EarlierRun:
    warnings = [
        replace(own, message=f"In the run {report.run}: {own.message}")
        for own in report.warnings
        if own not in known
    ]
    arms = [place.name for place in places if place.report is report]
    return EarlierRun(
        report.run or "", report.created, len(report.rounds), arms, report.host, warnings
    )


def _with_earlier_arms(report: Report, others: list[Report]) -> Report:
    bases = {report.arms[base].name for base in report.families()}
    own = [_Place(report, index, is_earlier=False) for index in range(len(report.arms))]
    carried = [
        _Place(other, index, is_earlier=True)
        for other in others
        for index, base in other.pairs()
        if other.arms[base].name in bases and other.arms[index].name not in bases
    ]
    places = [place for place in own if place.name in bases] + carried
    places += [place for place in own if place.name not in bases]
    others = [other for other in others if any(place.report is other for place in carried)]
    earlier = [_earlier_run(other, carried, report.warnings) for other in others]
    hosts = [
        replace(
            host,
            tests=_rows(places, [[] if place.is_earlier else host.tests for place in places]),
            groups=_rows(places, [[] if place.is_earlier else host.groups for place in places]),
        )
        for host in report.hosts
    ]
    return replace(
        report,
        arms=[place.report.arms[place.index] for place in places],
        tests=_rows(places, [place.report.tests for place in places]),
        groups=_rows(places, [place.report.groups for place in places]),
        hosts=hosts,
        reach=[reach for each in (*others, report) for reach in each.reach],
        warnings=[
            *(warning for other in others for warning in _changes(report, other)),
            *report.warnings,
            *(warning for run in earlier for warning in run.warnings),
        ],
        earlier=earlier or None,
    )


def _base_name(run: Run, options: ComparisonOptions) -> str:
    """Return the name of the chosen base. A number counts the arms as the whole report does."""
    first = run.arms[0].name
    names = [first, *(arm.name for own in (*run.earlier, run) for arm in own.arms)]
    names = list(dict.fromkeys(names))
    name = names[index_of(options.base, names)]
    if name not in (arm.name for arm in run.arms):
        raise InputError(
            f"--base: {name} is from an earlier run, and was never measured beside the new arms",
            f"leave it out for {first}, or report that run itself",
        )
    return name


def compare_with_earlier(run: Run, engines: Engines, options: ComparisonOptions) -> Report:
    """Return the report of a run, with the arms of those that it extends."""
    if not run.earlier:
        return compare_run(run, engines, options)
    base = _base_name(run, options)
    options = replace(options, base=base)
    sharing = [own for own in run.earlier if any(arm.name == base for arm in own.arms)]
    others = [compare_run(own, engines, options) for own in sharing]
    report = _with_earlier_arms(compare_run(run, engines, options), others)
    report.warnings += [warning for own in sharing for warning in _other_work(run, own)]
    if report.other_pools or any(other.other_pools for other in others):
        message = "Of several kinds of host, only the first has the earlier servers."
        report.warnings.append(RunWarning(WarningCode.NOT_CARRIED, message))
    shown = {arm.name for arm in report.arms}
    if lost := [arm.name for own in run.earlier for arm in own.arms if arm.name not in shown]:
        message = f"The earlier {listed(lost)} had another base, and so cannot be shown here."
        report.warnings.append(RunWarning(WarningCode.NOT_CARRIED, message))
    return report
