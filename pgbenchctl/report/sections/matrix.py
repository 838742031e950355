"""These tables have the changes of all arms at once."""

from collections.abc import Iterator

from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report import changes
from pgbenchctl.report.document import Cell, Column, Heading, Medium, Row, Table
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import SIGNS
from pgbenchctl.wording import with_clients

_SMALL, _NO_INTERVAL = "small", "no interval"
_SIGNS: dict[str, str] = {**{own: SIGNS[own] for own in Verdict}, _SMALL: "○", _NO_INTERVAL: "◇"}
# Plain text keeps to ASCII, and its signs must not read as those of a number.
_PLAIN_SIGNS = dict(zip(_SIGNS, "v^=?!.~", strict=True))


def _cell(row: TestRow, index: int, signs: dict[str, str]) -> Cell:
    result = row.results[index]
    change = changes.change_text(result.ratio, row.is_read_as_time)
    if result.verdict == Verdict.FAILED:
        text = change if result.answered_differently else "failed"
        return Cell(f"{text} {signs[Verdict.FAILED]}", colour=Verdict.FAILED)
    if not (result.ratio and result.verdict):
        return Cell(result.omission or "-")
    kind = _SMALL if result.is_small else result.verdict if result.interval else _NO_INTERVAL
    return Cell(f"{change} {signs[kind]}", result.ratio, changes.colour_of(result))


def _name(context: Context, row: TestRow, is_mixed: bool) -> Cell:
    name = f"{row.name} (ms)" if is_mixed and row.is_read_as_time else row.name
    return Cell(name, link=context.anchor(row))


def matrices(context: Context) -> Iterator[Heading]:
    """Yield a table for each base that has several arms."""
    report, is_text = context.report, context.medium is Medium.TEXT
    signs, space = (_PLAIN_SIGNS, " ") if is_text else (_SIGNS, "\xa0")
    key = ", ".join(f"{sign}{space}{meaning}" for meaning, sign in signs.items())
    kinds = dict.fromkeys("time" if row.is_read_as_time else "rate" for row in report.tests)
    note = f"A change is in the test's {' or '.join(kinds)}. {key}."
    for base, arms in report.families().items():
        if len(arms) == 1:
            continue
        header = [Column("test", "label", width=25)]
        header += [Column(report.arms[arm].name) for arm in arms]
        for clients in report.options.clients:
            rows = [
                Row(
                    _name(context, row, len(kinds) > 1),
                    *(_cell(row, arm, signs) for arm in arms),
                )
                for group in report.groups
                if group.clients == clients
                for row in report.members(group)
            ]
            title = with_clients(f"Change from {report.arms[base].name}", clients)
            yield Heading(title, [Table(header, rows, note)])
