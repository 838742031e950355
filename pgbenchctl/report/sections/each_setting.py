"""This section says which of the settings in which two configs differ made the difference."""

from collections.abc import Iterator

from pgbenchctl.analysis.model.attribution import Attribution
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.report import changes
from pgbenchctl.report.answer.phrases import attribution
from pgbenchctl.report.document import Block, Column, Heading, Paragraph, Row, Table
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import row_name
from pgbenchctl.wording import listed

TITLE = "Each setting"
_COLUMNS = [Column("test and setting", "label", gap=1, shrinks=True), *changes.COLUMNS]


def _table(report: Report, found: Attribution) -> Table:
    """Return each setting's effect on the tests that any changed, or else on all tests."""
    names = [arm.name for arm in report.arms]
    arms = {"all together": names.index(found.arm)}
    for effect in found.settings:
        values = " -> ".join(value or "(empty)" for value in (effect.base_value, effect.value))
        arms[f"{effect.setting} {values}"] = names.index(effect.arm)
    tests, base = [row for row in report.tests if not row.statement], names.index(found.base)
    changed = [row for row in tests if any(row.results[arm].changed for arm in arms.values())]
    rows = []
    for row in changed or tests:
        rows.append(Row(f"{row_name(report, row)}, in {changes.shown_unit(row)}", kind="group"))
        rows += [Row(name, *changes.cells_of_test(row, arm, base)) for name, arm in arms.items()]
    note = "No other test changed." if 0 < len(changed) < len(tests) else ""
    return Table(_COLUMNS, rows, note)


def section(context: Context) -> Iterator[Block]:
    if not (found := context.report.each_setting):
        return
    clause = attribution(context.report, found)
    text = f"{clause[0].upper()}{clause[1:]}."
    if found.untried:
        text += f" The configs also differ in {listed(found.untried)}, which was not changed alone."
    title = f"Each setting of {found.arm}, changed alone in {found.base}"
    yield Heading(title, [Paragraph(text), _table(context.report, found)])
