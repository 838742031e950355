"""Sets the arms' findings side by side, and says where they may mislead."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pgbenchctl.analysis.diagnostics.explain import profiles, statements
from pgbenchctl.analysis.diagnostics.explain.model import Explanation
from pgbenchctl.analysis.diagnostics.explain.profiles import Profile
from pgbenchctl.analysis.model import Report
from pgbenchctl.analysis.why import arms
from pgbenchctl.model.run import Run
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.wording import listed

Findings = list[dict[str, Any]]
_FEWEST_SAMPLES = 500
_MOST_UNNAMED = 0.1
# The presets size these by the free disk, which is never the same twice. No plan depends on them.
_FITTED_TO_DISK = ("max_wal_size", "min_wal_size")


def _measured(report: Report, test: str, clients: int) -> Iterator[str]:
    row = next(each for each in report.tests if (each.name, each.clients) == (test, clients))
    for result in (each for each in row.results if each.base):
        ratio = f"{result.ratio:.3f}, " if result.ratio else ""
        yield f"{result.arm} against {result.base}: {ratio}{result.verdict}"


def _unlike_the_run(run: Run, again: Run) -> Iterator[RunWarning]:
    for old, new in zip(run.arms, again.arms, strict=True):
        fitted = {name: value for name, value in old.settings.items() if name in _FITTED_TO_DISK}
        changes = arms.between(replace(new, settings=new.settings | fitted), old)
        if old.compiled and new.compiled and old.compiled["key"] == new.compiled["key"]:
            changes = [each for each in changes if each.kind != "build"]
        if changes:
            told = " ".join(each.text for each in changes)
            yield RunWarning("arm-changed", f"{old.name} is not as it was in the run. {told}")
    if any(run.facts.get(key) != again.facts.get(key) for key in ("cpu", "cpus")):
        yield RunWarning(
            "hosts-differ", "This host has other CPUs than the one that measured the run."
        )
    sums = (each.schedule.get("table_checksums", {}).values() for each in (run, again))
    if any(old != new for old, new in zip(*sums, strict=False)):
        yield RunWarning("data-differs", "The setup gave other rows than it did in the run.")
    if run.options.get("engine") == "sysbench":
        limit = ", with no memory limit" * bool(run.options.get("memory_limit"))
        message = (
            "The native engine sent these statements, on tables that had fewer writes than "
            f"sysbench's{limit}."
        )
        yield RunWarning("engine-differs", message)


def _serial(again: Run) -> Iterator[RunWarning]:
    kind = "writes" if again.tests[-1].writes else "reads"
    if again.schedule[kind]["schedule"] == "serial" and len(again.arms) > 1:
        message = "The arms ran one after the other, so their times may differ by the host's speed."
        yield RunWarning("serial", message)


def _of_profiles(by_arm: dict[str, Profile | None]) -> Iterator[RunWarning]:
    if few := [arm for arm, each in by_arm.items() if not each or each.samples < _FEWEST_SAMPLES]:
        message = f"The profile of {listed(few)} has under {_FEWEST_SAMPLES} samples."
        yield RunWarning("few-samples", f"{message} A longer test would show more.")
    known = {arm: each for arm, each in by_arm.items() if each}
    if names := [arm for arm, each in known.items() if each.share("(unnamed in") > _MOST_UNNAMED]:
        message = f"Many functions of {listed(names)} have no name: a binary was stripped."
        yield RunWarning("unnamed-functions", f"{message} Install its debug symbols.")
    if known and not any(each.share("[kernel]") for each in known.values()):
        yield RunWarning("no-kernel", "perf could not see the kernel's time. As root it can.")


def assemble(
    run: Run, report: Report, again: Run, findings: Findings, test: str, clients: int
) -> Explanation:
    """`again` is the run that took the close look, and `report` that of the measuring one."""
    names = [arm.name for arm in run.arms]
    bases = [dict(report.pairs()).get(index, index) for index in range(len(names))]
    drill = Explanation(
        run=run.id,
        test=test,
        clients=clients,
        host=again.hosts[0].name,
        arms=names,
        bases=bases,
        measured=list(_measured(report, test, clients)),
        statements=statements.side_by_side(names, bases, findings),
        profiles=[],
    )
    by_arm = {
        name: profiles.profile_of(own["profile"])
        for name, own in zip(names, findings, strict=True)
        if "profile" in own
    }
    for index, base in drill.pairs() or [(0, 0)]:
        if (old := by_arm.get(names[base])) and (new := by_arm.get(names[index])):
            drill.profiles.append(profiles.change((names[base], names[index]), old, new))
    drill.warnings = [
        RunWarning("test-failed", f"{test} failed on {name}: {own['error']}")
        for name, own in zip(names, findings, strict=True)
        if own.get("error")
    ]
    if lost := [
        n for n, own in zip(names, findings, strict=True) if own.get("profile", {}).get("lost")
    ]:
        message = f"perf lost samples of {listed(lost)}, so its functions may look too cheap."
        drill.warnings.append(
            RunWarning("samples-lost", f"{message} As root it has a larger buffer.")
        )
    drill.warnings += [*_unlike_the_run(run, again), *_serial(again), *_of_profiles(by_arm)]
    return drill
