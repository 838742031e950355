"""This module makes the tables of the Insert Benchmark."""

from collections.abc import Callable
from dataclasses import dataclass

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.engines.insert.steps import colours
from pgbenchctl.engines.insert.steps.model import StepResult
from pgbenchctl.engines.insert.steps.stability import FEWEST_SECONDS
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.units import MB
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report.document import Cell, Colour, Row, Table, columns
from pgbenchctl.report.labels import UNKNOWN, figure_text

PUBLISHED_METRICS = (
    *("ips", "qps", "rps", "rmbps", "wps", "wmbps", "rpq", "rkbpq", "wpi", "wkbpi", "csps"),
    *("cpups", "cspq", "cpupq", "dbgb1", "dbgb2", "rss", "maxop", "p50", "p99"),
)
_BUCKETS = ("256us", "1ms", "4ms", "16ms", "64ms", "256ms", "1s", "4s", "16s", "gt")
_ROLES = {"insert": "inserts", "delete": "deletes", "query": "queries"}
# Text has no colours, so a sign after the figure stands for each.
_MARKS = {
    None: " ",
    Colour.GREEN: "+",
    Colour.BLUE: "+",
    Colour.RED: "-",
    Colour.YELLOW: "-",
    Colour.GREY: "!",
}
_CellMaker = Callable[[Result], Cell | str]


def _step(result: Result) -> StepResult:
    return narrowed(result.details, StepResult)


def _metric(name: str, unit: float = 1) -> _CellMaker:
    def cell(result: Result) -> str:
        value = result.metrics[name]
        return figure_text(None if value is None else value / unit)

    return cell


def _percent(name: str) -> _CellMaker:
    def cell(result: Result) -> str:
        share = result.metrics[name]
        return UNKNOWN if share is None else f"{share:.0%}"

    return cell


def _bucket(count: int, total: int) -> str:
    if not count:
        return ""
    percentage = 100 * count / total
    return f"{percentage:.3f}" if round(percentage, 3) else "nonzero"


@dataclass(frozen=True)
class Tables:
    report: Report
    arm_names: list[str]
    # The published layout has no signs after its figures.
    marked: bool

    def _mark(self, text: str, colour: Colour | None = None) -> Cell:
        """Return a cell with its sign. One without a colour gets a space, to stay in line."""
        return Cell(text + _MARKS[colour] if self.marked else text, colour=colour)

    def _finished(self) -> list[tuple[str, str, Result]]:
        """Return the names of the step and the arm, with the result, for each that finished."""
        return [
            (step.name, arm, result)
            for step in self.report.tests
            for arm, result in zip(self.arm_names, step.results, strict=True)
            if result.details
        ]

    def _by_arm(
        self, steps: list[TestRow], cell: _CellMaker, note: str, *, of_ratios: bool = False
    ) -> Table:
        rows = []
        for index, arm in enumerate(self.arm_names):
            results = (step.results[index] for step in steps)
            # An earlier run's arm has only its ratios.
            is_carried = of_ratios and self.report.is_earlier(index)
            cells = (
                cell(result) if result.details or is_carried else self._mark(UNKNOWN)
                for result in results
            )
            rows.append(Row(arm, *cells))
        return Table(
            columns(["server"], (self._mark(step.name).text for step in steps)), rows, note
        )

    def _by_step(self, cells: dict[str, _CellMaker], note: str = "") -> Table:
        rows = [
            Row(step, arm, *(cell(result) for cell in cells.values()))
            for step, arm, result in self._finished()
        ]
        return Table(columns(["step", "server"], cells), rows, note)

    def _absolute(self, result: Result) -> Cell:
        return self._mark(f"{result.value:.0f}", _step(result).colours.absolute)

    def _relative(self, result: Result) -> Cell:
        ratio = result.ratio if result.base else 1
        colour = _step(result).colours.relative if result.details else colours.relative(ratio)
        if not ratio or result.verdict == Verdict.FAILED:
            return self._mark(UNKNOWN, colour=colour)
        return self._mark(f"{ratio:.2f}", colour)

    def _background(self, result: Result) -> Cell:
        if not (sla := _step(result).sla):
            return self._mark(UNKNOWN)
        if sla.passed:
            return self._mark(f"{sla.rate:.1f}")
        # Even the published layout has this sign.
        return Cell(f"{sla.rate:.1f}!", colour=Colour.GREY)

    def summaries(self) -> dict[str, Table]:
        """Return, by title, the tables that have a row for each arm and a column for each step."""
        if not self._finished():
            return {}
        steps = self.report.tests
        note = "+ is in the best quarter, - in the worst and 20% behind, and ! missed the SLA."
        tables = {"Absolute": self._by_arm(steps, self._absolute, note)}
        if self.report.pairs():
            note = "+ is above 1.05 and - below 0.95, whatever the verdict."
            tables["Relative"] = self._by_arm(steps, self._relative, note, of_ratios=True)
        slas = {step: sla for step, _, result in self._finished() if (sla := _step(result).sla)}
        if slas:
            note = "! missed the SLA: under 95% of the target, in some round."
            querying = [step for step in steps if step.name in slas]
            table = self._by_arm(querying, self._background, note)
            targets = (self._mark(f"{sla.target:.1f}") for sla in slas.values())
            table.rows.append(Row("target", *targets))
            tables["Background insert rate"] = table
        return tables

    def _debt(self) -> Table:
        cells = {
            "dead in": _metric("dead_rows_inherited"),
            "dead out": _metric("dead_rows_left"),
            "heap in": _metric("table_bytes_inherited", MB),
            "heap out": _metric("table_bytes_left", MB),
            "idx in": _metric("index_bytes_inherited", MB),
            "idx out": _metric("index_bytes_left", MB),
        }
        note = (
            "Dead rows, and MB of heap and indexes, as a step found them (in) and left them (out)."
        )
        return self._by_step(cells, note)

    def _maintenance(self) -> Table:
        cells = {
            "WAL MB": _metric("wal_bytes", MB),
            "vacuums": _metric("autovacuums"),
            "busy": _percent("vacuuming_share"),
            "checkpoints": _metric("checkpoints"),
            "busy ": _percent("checkpointing_share"),
        }
        note = "Those that finished in the step, and the share of it in which one was running."
        return self._by_step(cells, note)

    def _drain(self) -> Table:
        cells = {
            "vacuum s": _metric("vacuum_seconds"),
            "checkpoint s": _metric("checkpoint_seconds"),
            "CPU s": _metric("server_cpu_us_per_op", 1e6),
            "WAL MB": _metric("wal_bytes_per_op", MB),
            "live rows": _metric("table_rows"),
        }
        rows, names = [], [arm.name for arm in self.report.arms]
        for drain in self.report.drain:
            index = names.index(drain.arm)
            results = (step.results[index] for step in self.report.tests)
            times = (result.metrics.get("maintenance_seconds") for result in results)
            midway = figure_text(next(filter(None, times), None))
            rows.append(
                Row(self.arm_names[index], midway, *(cell(drain) for cell in cells.values()))
            )
        note = "Midway is the untimed maintenance before the queries. The rest is at the end."
        return Table(columns(["server"], ["midway s", *cells]), rows, note)

    def _cpu(self) -> Table:
        cells = {
            "client": _metric("client_cpu_us_per_op"),
            "backends": _metric("backend_cpu_us_per_op"),
            "autovacuum": _metric("autovacuum_cpu_us_per_op"),
            "rest": _metric("other_cpu_us_per_op"),
            "(deleting)": _metric("delete_cpu_us_per_op"),
        }
        note = "Deleting is part of backends. The rest is the other processes and the kernel."
        return self._by_step(cells, note)

    def _stability(self) -> Table:
        cells = {
            "spread": _percent("rate_spread"),
            "slow tail": _percent("slow_tail"),
            "fades to": _percent("fade"),
            "jumps": lambda result: figure_text(len(_step(result).fade_and_jump)),
            "stall s": _metric("longest_stall_seconds"),
        }
        note = (
            f"From {FEWEST_SECONDS} seconds on: the standard deviation of the rates by the second, "
            "and the slowest twentieth over the median. Where a steady fade ends, or 100%; "
            "the fades that ended in a jump; the slowest statement."
        )
        return self._by_step(cells, note)

    def _reads(self) -> Table:
        cells = {
            "reads/op": _metric("rpq"),
            "KiB/op": _metric("rkbpq"),
            "waiting": _percent("read_wait_share"),
            "so": lambda result: _step(result).io or UNKNOWN,
        }
        note = "Waiting is the time of the device's reads for the clients, over the clients' time."
        return self._by_step(cells, note)

    def _response_times(self, role: str) -> Table:
        histograms = {
            (step, arm): histogram
            for step, arm, result in self._finished()
            if (histogram := _step(result).histograms.get(role))
        }
        # Only the published layout keeps the buckets that are empty in every row.
        buckets = [
            index
            for index in range(len(_BUCKETS))
            if not self.marked or any(histogram.counts[index] for histogram in histograms.values())
        ]
        rows = []
        for names, histogram in histograms.items():
            counts, slowest = histogram.counts, histogram.max_seconds
            shares = (_bucket(counts[index], sum(counts)) for index in buckets)
            rows.append(Row(*names, *shares, self._mark(f"{slowest:.3f}", histogram.colour)))
        titles = [*(_BUCKETS[index] for index in buckets), self._mark("max").text]
        return Table(columns(["step", "server"], titles), rows)

    def details(self) -> dict[str, Table]:
        """Return all the other tables, by title."""
        if not self._finished():
            return {}
        tables = {
            "Debt": self._debt(),
            "Vacuums and checkpoints": self._maintenance(),
            "Paying off the debt": self._drain(),
            "CPU, in microseconds for each operation": self._cpu(),
            "Stability": self._stability(),
            "Reads": self._reads(),
            "Metrics": self._by_step({name: _metric(name) for name in PUBLISHED_METRICS}),
        }
        for role, plural in _ROLES.items():
            title = f"Response times of {plural}, in percent; max in seconds"
            tables[title] = self._response_times(role)
        return {title: table for title, table in tables.items() if table.rows}
