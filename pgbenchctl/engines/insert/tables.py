"""The tables of the Insert Benchmark, before they are laid out."""

from collections.abc import Callable, Iterator

from pgbenchctl.analysis.model import Report, Result, TestRow
from pgbenchctl.engines.insert.steps.stability import FEWEST_SECONDS
from pgbenchctl.report.grids import UNKNOWN, Grid, coloured, figure

PUBLISHED_METRICS = (
    *("ips", "qps", "rps", "rmbps", "wps", "wmbps", "rpq", "rkbpq", "wpi", "wkbpi", "csps"),
    *("cpups", "cspq", "cpupq", "dbgb1", "dbgb2", "rss", "maxop", "p50", "p99"),
)
_BUCKETS = ("256us", "1ms", "4ms", "16ms", "64ms", "256ms", "1s", "4s", "16s", "gt")
# Text has no colours.
_MARKS = {"green": "+", "blue": "+", "red": "-", "yellow": "-", "grey": "!"}
_MB = 2**20
_Cell = Callable[[Result], str]


def _metric(name: str, unit: float = 1) -> _Cell:
    def cell(result: Result) -> str:
        value = result.metrics[name]
        return figure(None if value is None else value / unit)

    return cell


def _percent(name: str) -> _Cell:
    return lambda result: UNKNOWN if (v := result.metrics[name]) is None else f"{v:.0%}"


def _share(count: int, total: int) -> str:
    text = f"{100 * count / total:.3f}"
    return "" if not count else "nonzero" if text == "0.000" else text


class Tables:
    def __init__(self, report: Report, tags: list[str], marked: bool) -> None:
        """`tags` name the arms. `marked`: a sign after a figure stands for its colour."""
        self._report = report
        self._tags = tags
        self._marked = marked

    def _mark(self, text: str, colour: str | None) -> str:
        return coloured(text + _MARKS.get(colour or "", " ") * self._marked, colour)

    def _by_arm(self, title: str, steps: list[TestRow], cell: _Cell, note: str) -> Grid:
        def shown(result: Result) -> str:
            return cell(result) if result.details else self._mark(UNKNOWN, None)

        rows = [[tag, *(shown(s.results[n]) for s in steps)] for n, tag in enumerate(self._tags)]
        header = ["arm", *(self._mark(step.name, None) for step in steps)]
        return Grid(title, header, rows, 1, note * self._marked)

    def _by_step(self, title: str, cells: dict[str, _Cell], note: str) -> Grid:
        rows = [
            [step.name, tag, *(cell(result) for cell in cells.values())]
            for step in self._report.tests
            for tag, result in zip(self._tags, step.results, strict=True)
            if result.details
        ]
        return Grid(title, ["step", "arm", *cells], rows, 2, note)

    def _absolute(self, result: Result) -> str:
        return self._mark(f"{result.value:.0f}", result.details["colours"]["absolute"])

    def _relative(self, result: Result) -> str:
        ratio = result.ratio if result.base else 1
        text = f"{ratio:.2f}" if ratio and result.verdict != "failed" else UNKNOWN
        return self._mark(text, result.details["colours"]["relative"])

    def _background(self, result: Result) -> str:
        sla = result.details["sla"]
        failed = "" if sla["passed"] else "!"
        text = f"{sla['rate']:.1f}{failed or self._mark('', None)}"
        return coloured(text, "grey" if failed else None)

    def summaries(self) -> Iterator[Grid]:
        steps = self._report.tests
        note = "+ is in the best quarter, - in the worst and 20% behind, and ! missed the SLA."
        yield self._by_arm("Absolute", steps, self._absolute, note)
        if self._report.pairs():
            note = "+ is above 1.05 and - below 0.95, whatever the verdict."
            yield self._by_arm("Relative", steps, self._relative, note)
        slas = {s.name: r.details["sla"] for s in steps for r in s.results if r.details.get("sla")}
        if querying := [step for step in steps if step.name in slas]:
            note = "! missed the SLA: under 95% of the target, in some round."
            grid = self._by_arm("Background insert rate", querying, self._background, note)
            targets = (self._mark(f"{sla['target']:.1f}", None) for sla in slas.values())
            grid.rows.append(["target", *targets])
            yield grid

    def _drain(self) -> Grid:
        cells = {
            "vacuum s": _metric("vacuum_seconds"),
            "checkpoint s": _metric("checkpoint_seconds"),
            "CPU s": _metric("server_cpu_us_per_op", 1e6),
            "WAL MB": _metric("wal_bytes_per_op", _MB),
            "live rows": _metric("table_rows"),
        }
        rows = []
        for index, (tag, drain) in enumerate(zip(self._tags, self._report.drain, strict=False)):
            times = (
                s.results[index].metrics.get("maintenance_seconds") for s in self._report.tests
            )
            midway = figure(next(filter(None, times), None))
            rows.append([tag, midway, *(cell(drain) for cell in cells.values())])
        note = "Midway is the untimed maintenance before the queries. The rest is at the end."
        return Grid("Paying off the debt", ["arm", "midway s", *cells], rows, 1, note)

    def debt(self) -> Iterator[Grid]:
        sizes = {
            f"{short} {side}": _metric(f"{name}_{when}", unit)
            for short, name, unit in (
                ("dead", "dead_rows", 1),
                ("heap", "table_bytes", _MB),
                ("idx", "index_bytes", _MB),
            )
            for side, when in (("in", "inherited"), ("out", "left"))
        }
        note = (
            "Dead rows, and MB of heap and indexes, as a step found them (in) and left them (out)."
        )
        yield self._by_step("Debt", sizes, note)
        upkeep = {
            "WAL MB": _metric("wal_bytes", _MB),
            "vacuums": _metric("autovacuums"),
            "busy": _percent("vacuuming_share"),
            "checkpoints": _metric("checkpoints"),
            "busy ": _percent("checkpointing_share"),
        }
        note = "Those that finished in the step, and the share of it in which one was running."
        yield self._by_step("Vacuums and checkpoints", upkeep, note)
        yield self._drain()
        parts = {
            "client": "client",
            "backends": "backend",
            "autovacuum": "autovacuum",
            "rest": "other",
        }
        cpu = {title: _metric(f"{name}_cpu_us_per_op") for title, name in parts.items()}
        cpu["(deleting)"] = _metric("delete_cpu_us_per_op")
        note = "Deleting is part of backends. The rest is the other processes and the kernel."
        yield self._by_step("CPU, in microseconds for each operation", cpu, note)

    def behaviour(self) -> Iterator[Grid]:
        cells: dict[str, _Cell] = {
            "spread": _percent("rate_spread"),
            "slow tail": _percent("slow_tail"),
            "fades to": _percent("fade"),
            "jumps": lambda result: str(len(result.details["fade_and_jump"])),
            "stall s": _metric("longest_stall_seconds"),
        }
        note = (
            f"From {FEWEST_SECONDS} seconds on: the standard deviation of the rates by the second, "
            "and the slowest twentieth over the median. Where a steady fade ends, or 100%; "
            "the fades that ended in a jump; the slowest statement."
        )
        yield self._by_step("Stability", cells, note)
        cells = {
            "reads/op": _metric("rpq"),
            "KiB/op": _metric("rkbpq"),
            "waiting": _percent("read_wait_share"),
            "so": lambda result: result.details["io"] or UNKNOWN,
        }
        note = "Waiting is the time of the device's reads for the clients, over the clients' time."
        yield self._by_step("Reads", cells, note)

    def metrics(self) -> Grid:
        return self._by_step("Metrics", {name: _metric(name) for name in PUBLISHED_METRICS}, "")

    def histograms(self) -> Iterator[Grid]:
        for role, plural in (("insert", "inserts"), ("delete", "deletes"), ("query", "queries")):
            rows = [
                [
                    *(step.name, tag, *(_share(n, sum(own["counts"])) for n in own["counts"])),
                    self._mark(f"{own['max_seconds']:.3f}", own["colour"]),
                ]
                for step in self._report.tests
                for tag, result in zip(self._tags, step.results, strict=True)
                if (own := result.details.get("histograms", {}).get(role))
            ]
            header = ["step", "arm", *_BUCKETS, self._mark("max", None)]
            used = [n for n in range(len(header)) if not self._marked or any(r[n] for r in rows)]
            if rows:
                header, *rows = ([row[n] for n in used] for row in (header, *rows))
                yield Grid(
                    f"Response times of {plural}, in percent; max in seconds", header, rows, 2
                )

    def all(self) -> list[Grid]:
        if not any(each.details for step in self._report.tests for each in step.results):
            return []
        found = [*self.summaries(), *self.debt(), *self.behaviour()]
        return [grid for grid in (*found, self.metrics(), *self.histograms()) if grid.rows]
