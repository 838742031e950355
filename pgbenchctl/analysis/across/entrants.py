"""The arms of all paths in one list, and what runs know of their own arms."""

from collections import Counter
from dataclasses import dataclass, field, replace

from pgbenchctl.analysis.across import series
from pgbenchctl.analysis.model import Input, Report, SavedRun
from pgbenchctl.analysis.pools import report_on
from pgbenchctl.model.run import Arm
from pgbenchctl.model.saved import Fact, Reading, SavedArm, Source, StoredRun, distinct
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.wording import counted


@dataclass
class RunReports:
    stored: StoredRun
    margin: float
    by_base: dict[int, Report] = field(default_factory=dict)

    def against(self, base: int) -> Report:
        if base not in self.by_base:
            run = self.stored.run
            self.by_base[base] = report_on(run, run.arms[base].name, None, self.margin)
        return self.by_base[base]


@dataclass
class Entrant:
    arm: Arm
    input: Input
    usable: list[series.Series]
    failed: list[series.Series] = field(default_factory=list)
    notices: list[RunWarning] = field(default_factory=list)
    # Its run directory, and its place there.
    run: RunReports | None = None
    own: int = 0

    def is_paired_with(self, other: "Entrant") -> bool:
        return self.run is not None and self.run is other.run


def _without_copies(readings: list[Reading]) -> tuple[list[Reading], list[RunWarning]]:
    """A run that a reply quotes again, or a file beside its gzip, would narrow the interval."""
    firsts: dict[object, Reading] = {}
    notices = []
    for each in readings:
        key = repr(
            (
                each.identity,
                each.rate,
                series.printed_metrics(each),
                [s.seconds for s in each.statements],
            )
        )
        if (first := firsts.setdefault(key, each)) is not each:
            message = f"{each.place} has the very figures of {first.place}, and counts only once."
            notices.append(RunWarning("run-repeated", message))
    return list(firsts.values()), notices


def _saved(place: int, source: SavedArm) -> Entrant:
    usable, notices = _without_copies([each for each in source.readings if not each.invalid])
    failed = [each for each in source.readings if each.invalid]
    notices += source.warnings + [notice for each in usable for notice in each.warnings]
    notices += [
        RunWarning("run-left-out", f"Left out {each.place}: {each.invalid}.") for each in failed
    ]
    tools = " and ".join(dict.fromkeys(each.identity[Fact.TOOL] for each in source.readings))
    about = f"{counted(len(usable), 'run')} of {tools}" + f", {len(failed)} left out" * bool(failed)
    runs = [
        SavedRun(
            each.place,
            not each.invalid,
            each.invalid,
            each.identity,
            each.conditions,
            series.printed_metrics(each),
        )
        for each in source.readings
    ]
    return Entrant(
        source.arm,
        Input(source.path, about, runs=runs),
        [series.of_reading(place, each) for each in usable],
        [series.of_reading(place, each) for each in failed],
        notices,
    )


def _of_run(first_place: int, stored: StoredRun, margin: float) -> list[Entrant]:
    reports = RunReports(stored, margin)
    report = reports.against(0)
    about = f"{counted(len(report.rounds), 'round')} in the run {stored.name}"
    return [
        Entrant(
            arm,
            Input(stored.path, about, host=report.host),
            series.of_run(first_place + own, report, own),
            run=reports,
            own=own,
        )
        for own, arm in enumerate(report.arms)
    ]


def entrants_of(sources: list[Source], margin: float) -> list[Entrant]:
    found: list[Entrant] = []
    for source in sources:
        if isinstance(source, StoredRun):
            found += _of_run(len(found), source, margin)
        else:
            found.append(_saved(len(found), source))
    uses = Counter(each.arm.name for each in found)
    names = [
        f"{each.run.stored.name}/{each.arm.name}"
        if each.run and uses[each.arm.name] > 1
        else each.arm.name
        for each in found
    ]
    for each, name in zip(found, distinct(names), strict=True):
        each.arm = replace(each.arm, name=name)
    return found
