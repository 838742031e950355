"""This section has the setup, and each pair's rates, ratios, intervals and verdicts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report.document import Block, Cell, Column, Heading, Medium, Row, Table, columns
from pgbenchctl.report.engine import Context
from pgbenchctl.report.formats.text import WIDTH
from pgbenchctl.report.labels import (
    SIGNS,
    fitted_text,
    marked_name,
    mean_name,
    pair_title,
    rate_text,
    ratio_text,
)
from pgbenchctl.report.sections import setup
from pgbenchctl.report.summary import main_pairs
from pgbenchctl.wording import with_clients

# In plain text, longer names such as those of sysbench42 leave no room for the base's rate.
_NAME_WIDTH = 25
# Names longer than this leave too little room even then, and stand above their figures.
_LONGEST_NAME = 34
# A result without an interval has the sign of None. Plain text keeps to ASCII.
_Signs = dict[Verdict | None, str]
_PLAIN_SIGNS: _Signs = dict(zip([*Verdict, None], "-+=?!~", strict=True))
_SIGNS: _Signs = {**{verdict: SIGNS[verdict] for verdict in Verdict}, None: "◇"}


def _value_text(row: TestRow, arm: int) -> str:
    value = row.results[arm].value
    if row.unit == "ms" and value is not None:
        # pgbench prints no more than three decimals.
        return fitted_text(value, 7)
    return rate_text(value)


def comparison_cells(result: Result) -> list[Cell]:
    """Return the cells of a result's ratio, interval and verdict."""
    interval = "..".join(map(ratio_text, result.interval)) if result.interval else "-"
    marker = setup.MARKER if result.is_large else ""
    verdict = Cell(result.verdict or "", colour=result.verdict, marker=marker)
    return [Cell(ratio_text(result.ratio)), Cell(interval), verdict]


@dataclass(frozen=True)
class _Pair:
    """A Pair makes the tables of one arm against its base. An arm alone is its own base."""

    context: Context
    index: int
    base: int

    @property
    def _is_compared(self) -> bool:
        return self.index != self.base

    def _row(self, name: str, value: str, result: Result, is_mean: bool = False) -> Row:
        if self.context.medium is Medium.TEXT and len(name) > WIDTH:
            name = name[: WIDTH - 3] + "..."
        if not self._is_compared:
            return Row(
                name,
                value,
                Cell("failed", colour=Verdict.FAILED) if result.error else result.omission or "",
            )
        return Row(name, value, *comparison_cells(result), kind="total" if is_mean else "plain")

    def _table(self, rows: list[Row], by_host: bool = False) -> Table:
        names = (row.cells[0].text for row in rows if row.kind == "plain")
        width = max([_NAME_WIDTH, *map(len, names)])
        # Scripts and their statements have names of any length, and always keep their rates.
        of_scripts = any(row.unit == "transactions/s" for row in self.context.report.tests)
        if by_host or of_scripts or width > _LONGEST_NAME:
            width = _NAME_WIDTH
        name = Column("host" if by_host else "test", "label", width=width, gap=1)
        if self._is_compared:
            others = [
                Column("" if by_host else "base", width=7, optional=True),
                Column("ratio", width=5, gap=1),
                Column("interval", width=12),
                Column("" if by_host else "verdict", "words", width=17),
            ]
        else:
            others = [Column("rate", width=7), Column("", "words")]
        header = [name, *others]
        if self.context.medium is Medium.MARKDOWN:
            header = [replace(column, title=column.title.capitalize()) for column in header]
        return Table(header, rows)

    def by_test(self, tests: list[TestRow], clients: int | None) -> Table:
        report, rows = self.context.report, []
        is_earlier = report.is_earlier(self.index)
        is_of_one_run = self._is_compared and not report.inputs and not is_earlier
        if is_of_one_run and (
            own := self.context.engine.test_table(self.context, self.index, self.base, clients)
        ):
            return own
        for group in report.groups:
            members = [row for row in tests if (row.group, row.clients) == (group.name, clients)]
            if group.clients != clients or not members:
                continue
            title = group.title
            if members[0].statement:
                title += ", in ms"
            elif group.results:
                title += f" [{group.name}]"
            rows.append(Row(title, kind="group"))
            for row in members:
                # The base's rate is of this run, and an earlier ratio is not to it.
                value = "" if is_earlier else _value_text(row, self.base)
                rows.append(self._row(marked_name(row, self.index), value, row.results[self.index]))
            if self._is_compared and len(members) > 1 and group.results:
                rows.append(
                    self._row(mean_name(group), "", group.results[self.index], is_mean=True)
                )
        return self._table(rows)

    def by_host(self, clients: int | None) -> Table:
        """Return each host's group means. An arm alone has none, and gets its rates."""
        groups: dict[str, list[Row]] = {}
        for host in self.context.report.hosts:
            for row in host.groups if self._is_compared else host.tests:
                if row.clients == clients:
                    own = row.results[self.index]
                    title = (
                        f"{row.name}, {mean_name(row)}" if isinstance(row, GroupRow) else row.name
                    )
                    value = "" if self._is_compared else rate_text(own.value)
                    result = Result(own.arm, ratio=own.ratio, interval=own.interval)
                    rows = groups.setdefault(title, [Row(title, kind="group")])
                    rows.append(self._row(host.name, value, result))
        return self._table([row for rows in groups.values() for row in rows], by_host=True)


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


def _matrix_cell(result: Result, signs: _Signs) -> Cell:
    if result.verdict == Verdict.FAILED:
        text = ratio_text(result.ratio) if result.answered_differently else "failed"
        return Cell(f"{text} {signs[Verdict.FAILED]}", colour=Verdict.FAILED)
    if not result.ratio:
        return Cell(result.omission or "-")
    sign = signs[result.verdict if result.interval else None]
    return Cell(f"{ratio_text(result.ratio)} {sign}", colour=result.verdict)


def _matrices(report: Report, medium: Medium) -> Iterator[Heading]:
    """Yield a table of all arms at once, for each base that has several."""
    signs = _PLAIN_SIGNS if medium is Medium.TEXT else _SIGNS
    space = " " if medium is Medium.TEXT else "\xa0"
    note = ", ".join(f"{sign}{space}{own or 'no interval'}" for own, sign in signs.items())
    for base, arms in report.families().items():
        if len(arms) == 1:
            continue
        for clients in report.options.clients:
            rows = [
                Row(row.name, *(_matrix_cell(row.results[arm], signs) for arm in arms))
                for group in report.groups
                if group.clients == clients
                for row in report.members(group)
            ]
            header = columns(["test"], (report.arms[arm].name for arm in arms))
            header[0] = replace(header[0], width=_NAME_WIDTH)
            table = Table(header, rows, f"{note}.")
            yield Heading(with_clients(f"Relative to {report.arms[base].name}", clients), [table])


def section(context: Context) -> Iterator[Block]:
    report = context.report
    yield setup.facts(context)
    # Only the page is wide enough for all arms at once, but an extended run is made for that.
    shows_all = context.medium is Medium.PAGE or report.earlier
    matrices = list(_matrices(report, context.medium)) if shows_all else []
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
    yield setup.legend(context)
