"""This module checks a run of the Insert Benchmark."""

from collections import defaultdict
from collections.abc import Iterator

from pgbenchctl.analysis.engine import EngineAnalysis
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.analysis.verdicts import Finding, Withholding
from pgbenchctl.engines.insert.steps.details import add_details, step_of
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.run import Run
from pgbenchctl.model.saved import Fact
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import counted, listed

# Debt differs if it does so by this share of the table's rows, or of its size.
_NOTABLE = 0.05
# These are by the start of a step's name.
_GLOSSES = {
    "l.i0": "load",
    "l.x": "index build",
    "l.i": "inserts and deletes",
    "qp": "point queries",
    "q": "range queries",
}


def _too_short(draft: Report) -> Iterator[RunWarning]:
    by_lack: dict[str, list[str]] = defaultdict(list)
    for index, arm in enumerate(draft.arms):
        if not all(row.results[index].value for row in draft.tests):
            continue
        steps = [(row.group, row.results[index].metrics) for row in draft.tests]
        # A vacuum during the load meets no garbage.
        vacuumed = any(metrics["autovacuums"] for group, metrics in steps if group != "load")
        lacks = []
        if arm.settings.get("autovacuum") != "off" and not vacuumed:
            lacks.append("autovacuum of dead rows")
        if not any(metrics["checkpoints"] for _, metrics in steps):
            lacks.append("checkpoint")
        if lacks:
            by_lack[" or ".join(lacks)].append(arm.name)
    for lack, names in by_lack.items():
        yield RunWarning(
            WarningCode.TOO_SHORT,
            f"The run was too short: no {lack} finished during a step on {listed(names)}, so its "
            "figures hold part of that cost at most. Raise --churn-rows and --seconds.",
        )


def _missed_sla(draft: Report, arm: int) -> Iterator[Finding]:
    code = WarningCode.SLA_FAILED
    rows = [row for row in draft.tests if code in row.results[arm].evidence.distortions]
    if not rows:
        return
    # Falling behind flatters an arm, so only a verdict against it stands.
    withholds = [
        Withholding(result, unless=[Verdict.SLOWER if arm == index else Verdict.FASTER])
        for index, base in draft.pairs()
        if arm in (index, base)
        for row in rows
        for result in draft.result_and_mean(row, index)
    ]
    yield Finding(
        code,
        f"{draft.arms[arm].name} fell behind the background insert rate in "
        f"{listed(row.name for row in rows)}. Its queries met fewer writes a second there, so "
        "only a verdict against it stands.",
        withholds,
        remedy="lower --rate",
    )


def _fades(draft: Report, arm: int) -> Iterator[RunWarning]:
    for row in draft.tests:
        step = step_of(row.results[arm])
        if step and (fades := step.fade_and_jump):
            yield RunWarning(
                WarningCode.FADE_AND_JUMP,
                f"In {row.name} on {draft.arms[arm].name}, the rate faded and sprang back "
                f"{counted(len(fades), 'time')}, from as low as "
                f"{min(fade.depth for fade in fades):.0%} of where it began. "
                f"A vacuum was near {sum(fade.near_a_vacuum for fade in fades)} of those jumps.",
                tests=[row.name],
            )


def _inherited_debt(run: Run, draft: Report, index: int, base: int) -> Iterator[RunWarning]:
    steps, names = [], []
    for row in draft.tests:
        both = row.results[index].metrics, row.results[base].metrics
        dead, base_dead = (metrics.get("dead_rows_inherited") for metrics in both)
        if dead is None or base_dead is None:
            continue
        size, base_size = (
            (metrics["table_bytes_inherited"] or 0) + (metrics["index_bytes_inherited"] or 0)
            for metrics in both
        )
        parts = []
        if abs(dead - base_dead) > _NOTABLE * (run.options.rows or 0):
            parts.append(f"{dead:,.0f} dead rows against {base_dead:,.0f}")
        if base_size and abs(size / base_size - 1) > _NOTABLE:
            parts.append(f"{size / base_size:.2f} times the size")
        if parts:
            steps.append(f"{row.name} with {' and '.join(parts)}")
            names.append(row.name)
    if len(steps) > 3:
        steps[3:] = ["and so on"]
    if steps:
        yield RunWarning(
            WarningCode.DEBT_DIFFERS,
            f"Against {draft.arms[base].name}, {draft.arms[index].name} began {'; '.join(steps)}. "
            "Those ratios include what the earlier steps left.",
            tests=names,
        )


def _not_io_bound(run: Run, draft: Report) -> Iterator[RunWarning]:
    results = (result for row in draft.tests if row.group != "load" for result in row.results)
    levels = {step.io for step in map(step_of, results) if step and step.io}
    if run.options.memory_limit and levels and "IO-bound" not in levels:
        yield RunWarning(
            WarningCode.NOT_IO_BOUND,
            "By its reads, no step after the load was IO-bound. Raise --rows, or lower "
            "--memory-limit.",
        )


def _different_rows(run: Run) -> Iterator[RunWarning]:
    by_round = defaultdict(set)
    for sample in run.samples:
        if "table_checksum" in sample.counters:
            content = sample.counters["table_rows"], sample.counters["table_checksum"]
            by_round[sample.round].add(content)
    if any(len(contents) > 1 for contents in by_round.values()):
        message = "The servers ended a round with different rows in their tables."
        yield RunWarning(WarningCode.DATA_DIFFERS, message)


class InsertAnalysis(EngineAnalysis):
    own_group = "steps", "steps of the Insert Benchmark"

    def add_figures(self, run: Run, draft: Report) -> None:
        add_details(draft)
        for row in draft.tests:
            row.gloss = next(
                words for start, words in _GLOSSES.items() if row.name.startswith(start)
            )

    def check(self, run: Run, draft: Report) -> Iterator[RunWarning]:
        yield from _too_short(draft)
        for arm in range(len(draft.arms)):
            yield from _missed_sla(draft, arm)
            yield from _fades(draft, arm)
        for index, base in draft.pairs():
            yield from _inherited_debt(run, draft, index, base)
        yield from _not_io_bound(run, draft)
        yield from _different_rows(run)

    def expects_disk_reads(self, run: Run) -> list[str]:
        # Its tables say how much each step read, so that needs no warning.
        return [test.name for test in run.tests]

    def identity(self, options: RunOptions, row: TestRow) -> dict[str, object]:
        churned = None if row.group == "load" else options.churn_rows
        return {"edition": options.suite, Fact.ROWS: options.rows, "churned rows": churned}
