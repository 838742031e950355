"""This module sets the arms' findings side by side, and warns where they may mislead."""

from collections.abc import Iterator
from dataclasses import replace

from pgbenchctl.analysis.checks.hosts import tuning_warnings
from pgbenchctl.analysis.diagnostics.explain.model import Explanation, shown_pairs
from pgbenchctl.analysis.diagnostics.explain.profiles import (
    KERNEL_MARK,
    UNNAMED_MARK,
    CpuProfile,
    profile_change,
    profile_of,
)
from pgbenchctl.analysis.diagnostics.explain.statements import compare_statements
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import ObservationKind, Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.analysis.why.arms import arm_changes
from pgbenchctl.analysis.why.plans import was_timed
from pgbenchctl.model.diagnostics.explain import ArmFindings
from pgbenchctl.model.run import Run
from pgbenchctl.model.schedule import Schedule
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import listed

_FEWEST_SAMPLES = 500
_LARGEST_UNNAMED_SHARE = 0.1
# The presets size these by the free disk, which is never the same twice. No plan depends on them.
_FITTED_TO_DISK = ("max_wal_size", "min_wal_size")


def _measured(result: Result) -> str:
    ratio = f"{result.ratio:.3f}, " if result.ratio else ""
    return f"{result.arm} against {result.base}: {ratio}{result.verdict}"


def _failure_warnings(test: str, findings: dict[str, ArmFindings]) -> Iterator[RunWarning]:
    for arm, found in findings.items():
        if found.error:
            yield RunWarning(WarningCode.TEST_FAILED, f"{test} failed on {arm}: {found.error}")
    if arms := [arm for arm, found in findings.items() if found.profile and found.profile.lost]:
        yield RunWarning(
            WarningCode.SAMPLES_LOST,
            f"perf lost samples of {listed(arms)}, so its functions may look too cheap. "
            "As root it has a larger buffer.",
        )


def _arm_warnings(run: Run, rerun: Run) -> Iterator[RunWarning]:
    for old, new in zip(run.arms, rerun.arms, strict=True):
        fitted = {name: value for name, value in old.settings.items() if name in _FITTED_TO_DISK}
        changes = arm_changes(replace(new, settings=new.settings | fitted), old)
        if old.compiled and new.compiled and old.compiled.key == new.compiled.key:
            changes = [change for change in changes if change.kind is not ObservationKind.BUILD]
        if changes:
            details = " ".join(change.text for change in changes)
            message = f"{old.name} is not as it was in the run. {details}"
            yield RunWarning(WarningCode.ARM_CHANGED, message)


def _rerun_warnings(run: Run, rerun: Run) -> Iterator[RunWarning]:
    """Warn of a host, data, engine or schedule that makes the rerun less like the run."""
    old, new = run.facts, rerun.facts
    if old and new and (old.cpu, old.cpus) != (new.cpu, new.cpus):
        message = "This host has other CPUs than the one that measured the run."
        yield RunWarning(WarningCode.HOSTS_DIFFER, message)
    if run.schedule and rerun.schedule:
        checksums = run.schedule.table_checksums.values(), rerun.schedule.table_checksums.values()
        if any(before != after for before, after in zip(*checksums, strict=False)):
            message = "The setup gave other rows than it did in the run."
            yield RunWarning(WarningCode.DATA_DIFFERS, message)
    if rerun.options.engine != run.options.engine:
        limit = ", with no memory limit" if run.options.memory_limit else ""
        yield RunWarning(
            WarningCode.ENGINE_DIFFERS,
            f"The {rerun.options.engine} engine sent these statements, on tables that had fewer "
            f"writes than {run.options.engine}'s{limit}.",
        )
    if rerun.schedule and len(rerun.arms) > 1:
        choice = rerun.schedule.writes if rerun.tests[-1].writes else rerun.schedule.reads
        if choice.schedule is not Schedule.INTERLEAVED:
            yield RunWarning(
                WarningCode.SERIAL,
                "The servers ran one at a time, so their times may differ by the host's speed.",
            )


def _plan_warnings(
    report: Report, row: TestRow, findings: dict[str, ArmFindings]
) -> Iterator[RunWarning]:
    timed = report.statements_of(row)
    for index, (arm, found) in enumerate(findings.items()):
        labels = [
            statement.label
            for statement in found.statements
            if statement.label in timed
            and not was_timed(statement.generic, timed[statement.label].results[index])
        ]
        if labels:
            yield RunWarning(
                WarningCode.PLAN_NOT_TIMED,
                f"On {arm}, the plans shown for {listed(labels)} are not all that the run timed: "
                "the choice between a generic and a custom plan went otherwise there.",
            )


def _profile_warnings(by_arm: dict[str, CpuProfile | None]) -> Iterator[RunWarning]:
    profiles = [profile for profile in by_arm.values() if profile]
    ample = [profile.arm for profile in profiles if profile.samples >= _FEWEST_SAMPLES]
    if scant := [arm for arm in by_arm if arm not in ample]:
        yield RunWarning(
            WarningCode.FEW_SAMPLES,
            f"The profile of {listed(scant)} has under {_FEWEST_SAMPLES} samples. "
            "A longer test would show more.",
        )
    stripped = [
        profile.arm
        for profile in profiles
        if profile.share_of(UNNAMED_MARK) > _LARGEST_UNNAMED_SHARE
    ]
    if stripped:
        yield RunWarning(
            WarningCode.UNNAMED_FUNCTIONS,
            f"Many functions of {listed(stripped)} have no name: a binary was stripped. "
            "Install its debug symbols.",
        )
    if profiles and not any(profile.share_of(KERNEL_MARK) for profile in profiles):
        message = "perf could not see the kernel's time. As root it can."
        yield RunWarning(WarningCode.NO_KERNEL, message)


def explanation_of(
    run: Run, report: Report, rerun: Run, findings: list[ArmFindings], test: str, clients: int
) -> Explanation:
    """Explain one test of a run and its report, from what the rerun found on each arm."""
    row = next(row for row in report.tests if (row.test_name, row.clients) == (test, clients))
    bases = {result.arm: result.base or result.arm for result in row.results}
    by_arm = dict(zip(bases, findings, strict=True))
    profiles = {
        arm: profile_of(arm, found.profile) for arm, found in by_arm.items() if found.profile
    }
    return Explanation(
        run=run.id,
        test=test,
        clients=clients,
        host=rerun.hosts[0].name,
        arms=list(bases),
        bases=list(bases.values()),
        measured=[_measured(result) for result in row.results if result.base],
        statements=compare_statements(by_arm, bases),
        profiles=[
            profile_change(old, new)
            for base, arm in shown_pairs(list(bases), list(bases.values()))
            if (old := profiles.get(base)) and (new := profiles.get(arm))
        ],
        warnings=[
            *_failure_warnings(test, by_arm),
            *_arm_warnings(run, rerun),
            *_rerun_warnings(run, rerun),
            *(warning for host in rerun.hosts for warning in tuning_warnings(host)),
            *_plan_warnings(report, row, by_arm),
            *_profile_warnings(profiles),
        ],
    )
