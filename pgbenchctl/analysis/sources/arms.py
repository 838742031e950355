"""This module lists the arms of all sources, each with its series."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

from pgbenchctl.analysis.engine import Engines
from pgbenchctl.analysis.metrics import printed_metrics
from pgbenchctl.analysis.model.inputs import Input, SavedRun
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.runs import compare_run
from pgbenchctl.analysis.sources.series import Series, series_of_reading, series_of_run
from pgbenchctl.model.options import ComparisonOptions
from pgbenchctl.model.run import Arm
from pgbenchctl.model.saved import Fact, Reading, SavedArm, Source, StoredRun, distinct
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import counted, date_text


@dataclass
class RunReports:
    """RunReports makes a run's own report against each base that is asked for, once."""

    stored: StoredRun
    engines: Engines
    margin: float
    by_base: dict[int, Report] = field(default_factory=dict)

    def against(self, base: int) -> Report:
        if base not in self.by_base:
            run = self.stored.run
            options = ComparisonOptions(base=run.arms[base].name, margin=self.margin)
            self.by_base[base] = compare_run(run, self.engines, options)
        return self.by_base[base]

    @cached_property
    def own(self) -> Report:
        """The report with the bases that the run itself chose, as `report` gives it."""
        run = self.stored.run
        if not (run.options.base or run.options.within):
            return self.against(0)
        return compare_run(run, self.engines, replace(run.options, margin=self.margin))


@dataclass
class SourceArm:
    """A SourceArm is one arm of a source, with its series and the warnings about reading it."""

    arm: Arm
    input: Input
    usable: list[Series]
    failed: list[Series] = field(default_factory=list)
    warnings: list[RunWarning] = field(default_factory=list)
    # An arm from saved output has no run.
    run: RunReports | None = None
    index_in_run: int = 0

    def is_paired_with(self, other: "SourceArm") -> bool:
        return self.run is not None and self.run is other.run


def _without_copies(readings: list[Reading]) -> tuple[list[Reading], list[RunWarning]]:
    """Drop the copies of a run, such as a quote in a mail, as they would narrow the interval."""
    firsts: dict[str, Reading] = {}
    warnings = []
    for reading in readings:
        latencies = [statement.ms.value for statement in reading.statements]
        figures = repr((reading.identity, reading.rate, printed_metrics(reading), latencies))
        if (first := firsts.setdefault(figures, reading)) is not reading:
            message = f"{reading.place} has the same figures as {first.place}, and counts once."
            warnings.append(RunWarning(WarningCode.RUN_REPEATED, message))
    return list(firsts.values()), warnings


def _saved_arm(index: int, source: SavedArm) -> SourceArm:
    usable, warnings = _without_copies(
        [reading for reading in source.readings if not reading.invalid]
    )
    failed = [reading for reading in source.readings if reading.invalid]
    warnings += source.warnings + [warning for reading in usable for warning in reading.warnings]
    for reading in failed:
        message = f"Left out {reading.place}: {reading.invalid}."
        warnings.append(RunWarning(WarningCode.RUN_LEFT_OUT, message))
    tools = " and ".join(dict.fromkeys(reading.identity[Fact.TOOL] for reading in source.readings))
    description = f"{counted(len(usable), 'run')} of {tools}"
    if failed:
        description += f", {len(failed)} left out"
    runs = [
        SavedRun(
            place=reading.place,
            valid=not reading.invalid,
            problem=reading.invalid,
            identity=reading.identity,
            conditions=reading.conditions,
            figures=printed_metrics(reading),
        )
        for reading in source.readings
    ]
    return SourceArm(
        source.arm,
        Input(source.path, description, runs=runs),
        [series_of_reading(index, reading) for reading in usable],
        [series_of_reading(index, reading) for reading in failed],
        warnings,
    )


def _arms_of_run(first_index: int, reports: RunReports) -> list[SourceArm]:
    report, stored = reports.own, reports.stored
    engine = reports.engines[report.engine]
    description = f"{counted(len(report.rounds), 'round')} in the run {stored.name}"
    if report.created:
        description += f" of {date_text(report.created)}"
    return [
        SourceArm(
            arm,
            Input(stored.path, description, host=report.host),
            list(series_of_run(first_index + index, stored.run, report, index, engine)),
            run=reports,
            index_in_run=index,
        )
        for index, arm in enumerate(report.arms)
    ]


def arms_of(sources: list[Source], engines: Engines, margin: float) -> list[SourceArm]:
    """Return the arms in the order of their sources, each with a name of its own."""
    arms: list[SourceArm] = []
    for source in sources:
        if isinstance(source, StoredRun):
            arms += _arms_of_run(len(arms), RunReports(source, engines, margin))
        else:
            arms.append(_saved_arm(len(arms), source))
    # An arm whose name is taken is called by its run's name too.
    names = [own.arm.name for own in arms]
    uses = Counter(names)
    for index, own in enumerate(arms):
        if own.run and uses[own.arm.name] > 1:
            names[index] = f"{own.run.stored.name}/{own.arm.name}"
    for own, name in zip(arms, distinct(names), strict=True):
        own.arm = replace(own.arm, name=name)
    return arms
