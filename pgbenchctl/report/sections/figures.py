"""This section has each pair's figures, with their changes, intervals and verdicts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from pgbenchctl.analysis.differences import has_new_plan
from pgbenchctl.analysis.digest import main_pairs
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report import changes
from pgbenchctl.report.document import Block, Cell, Column, Heading, Medium, Row, Table
from pgbenchctl.report.engine import Context
from pgbenchctl.report.formats.text import WIDTH
from pgbenchctl.report.labels import REACH_SIGN, mean_name, pair_title
from pgbenchctl.report.sections import legend, matrix
from pgbenchctl.wording import with_clients

# Arms with longer names go by their roles.
_LONGEST_NAME_IN_TEXT, _LONGEST_NAME = 7, 24


def name_cell(context: Context, row: TestRow, index: int, base: int, unit: str = "") -> Cell:
    """Return a row's name, with its unit unless it is that one, and with what is special in it."""
    name, own_unit = row.statement or row.name, changes.shown_unit(row)
    if context.medium is Medium.TEXT and len(name) > WIDTH:
        name = name[: WIDTH - 3] + "..."
    if row.results[index].reaches_change:
        name += f" {REACH_SIGN}"
    if unit and own_unit != unit:
        name += f" ({own_unit})"
    if has_new_plan(row.results[index], row.results[base]):
        name += " (new plan)"
    return Cell(name, link=context.anchor(row))


def value_columns(context: Context, index: int, base: int) -> list[Column]:
    """Return the columns of the base's figures and the arm's. An arm alone has one."""
    if index == base:
        return [Column("figure")]
    names = [context.report.arms[arm].name for arm in (base, index)]
    longest = _LONGEST_NAME_IN_TEXT if context.medium is Medium.TEXT else _LONGEST_NAME
    if max(map(len, names)) > longest:
        names = ["base", "other"]
    return [Column(name, gap=1) for name in names]


def value_cells(report: Report, row: TestRow, index: int, base: int) -> list[Cell]:
    if report.is_earlier(index):
        # The base's figure is of this run, and an earlier ratio is not to it.
        return [Cell(), Cell()]
    return [changes.value_cell(row, row.results[arm]) for arm in dict.fromkeys([base, index])]


@dataclass(frozen=True)
class _Pair:
    """A _Pair makes the tables of one arm against its base. An arm alone is its own base."""

    context: Context
    index: int
    base: int

    @property
    def _is_compared(self) -> bool:
        return self.index != self.base

    def _row(self, row: TestRow, unit: str) -> Row:
        name = name_cell(self.context, row, self.index, self.base, unit)
        values = value_cells(self.context.report, row, self.index, self.base)
        if self._is_compared:
            return Row(name, *values, *changes.cells_of_test(row, self.index, self.base))
        result = row.results[self.index]
        failed = Cell("failed", colour=Verdict.FAILED)
        return Row(name, *values, failed if result.error else result.omission or "")

    def _group(self, group: GroupRow, members: list[TestRow]) -> Iterator[Row]:
        ((unit, _),) = Counter(map(changes.shown_unit, members)).most_common(1)
        title = f"{group.title} [{group.name}]" if group.results else group.title
        yield Row(f"{title.removesuffix(', in ms')}, in {unit}", kind="group")
        yield from (self._row(row, unit) for row in members)
        if self._is_compared and len(members) > 1 and group.results:
            cells = changes.cells(group.results[self.index], unit == "ms")
            yield Row(mean_name(group), "", "", *cells, kind="total")

    def by_test(self, tests: list[TestRow], clients: int | None) -> Table:
        context, report = self.context, self.context.report
        is_of_one_run = self._is_compared and not (report.inputs or report.is_earlier(self.index))
        if is_of_one_run and (
            own := context.engine.test_table(context, self.index, self.base, clients)
        ):
            return own
        rows: list[Row] = []
        for group in report.groups:
            members = [row for row in tests if (row.group, row.clients) == (group.name, clients)]
            if group.clients == clients and members:
                rows += self._group(group, members)
        header = [
            Column("test", "label", gap=1, shrinks=True),
            *value_columns(context, self.index, self.base),
            *(changes.COLUMNS if self._is_compared else [Column("", "words")]),
        ]
        return Table(header, rows)

    def _of_one_host(self, row: TestRow | GroupRow) -> tuple[str, list[Cell]]:
        own = row.results[self.index]
        if isinstance(row, TestRow):
            return f"{row.name}, in {changes.shown_unit(row)}", [changes.value_cell(row, own)]
        is_time = all(test.is_read_as_time for test in self.context.report.tests)
        # Only the pooled results have verdicts.
        result = Result(own.arm, ratio=own.ratio, interval=own.interval)
        return f"{row.name}, {mean_name(row)}", changes.cells(result, is_time)[:-1]

    def by_host(self, clients: int | None) -> Table:
        """Return each host's group means. An arm alone has none, and gets its figures."""
        groups: dict[str, list[Row]] = {}
        for host in self.context.report.hosts:
            for row in host.groups if self._is_compared else host.tests:
                if row.clients == clients:
                    title, cells = self._of_one_host(row)
                    rows = groups.setdefault(title, [Row(title, kind="group")])
                    rows.append(Row(host.name, *cells))
        others = changes.COLUMNS[:-1] if self._is_compared else [Column("figure")]
        header = [Column("host", "label", shrinks=True), *others]
        return Table(header, [row for rows in groups.values() for row in rows])


def _ran_on(row: TestRow, *arms: int) -> bool:
    return all(row.results[arm].value or row.results[arm].error for arm in arms)


def _comparisons(report: Report) -> Iterator[tuple[str, int, int, list[TestRow]]]:
    """Yield each pair's title, arms and common tests, and then each arm's unmatched tests."""
    pairs = main_pairs(report)
    for index, base in pairs:
        common = [row for row in report.tests if not report.inputs or _ran_on(row, index, base)]
        yield pair_title(report, index, base), index, base, common
    if not report.inputs:
        if not pairs:
            yield report.arms[0].name, 0, 0, report.tests
        return
    for index, arm in enumerate(report.arms):
        unmatched = [
            row
            for row in report.tests
            if _ran_on(row, index)
            and not any(_ran_on(row, *pair) for pair in pairs if index in pair)
        ]
        yield f"{arm.name} alone" if pairs else arm.name, index, index, unmatched


def section(context: Context) -> Iterator[Block]:
    report = context.report
    # Only the page is wide enough for all arms at once, but an extended run is made for that.
    shows_all = context.medium is Medium.PAGE or report.earlier
    matrices = list(matrix.matrices(context)) if shows_all else []
    yield from matrices
    for title, index, base, tests in _comparisons(report):
        pair = _Pair(context, index, base)
        for clients in report.options.clients:
            tables = {with_clients(title, clients): pair.by_test(tests, clients)}
            if len(report.hosts) > 1:
                tables[f"{title}, by host"] = pair.by_host(clients)
            for text, table in tables.items():
                if table.rows:
                    yield Heading(text, [table], "closed" if matrices else "open")
    yield from legend.of_tables(context)
