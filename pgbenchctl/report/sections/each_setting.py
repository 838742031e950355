"""This section says which of the settings in which two configs differ made the difference."""

from collections.abc import Iterator

from pgbenchctl.analysis.model.attribution import Attribution
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.report.document import Block, Column, Heading, Paragraph, Row, Table
from pgbenchctl.report.engine import Context
from pgbenchctl.report.labels import row_name
from pgbenchctl.report.sections.figures import comparison_cells
from pgbenchctl.report.summary import attribution_clause
from pgbenchctl.wording import listed

TITLE = "Each setting"
_COLUMNS = [
    Column("test and change", "label", width=33, gap=1),
    Column("ratio", width=5, gap=1),
    Column("interval", width=12),
    Column("verdict", "words", width=17),
]


def _table(report: Report, found: Attribution) -> Table:
    """Return each setting's effect on the tests that any changed, or else on all tests."""
    names = [arm.name for arm in report.arms]
    changes = {"all together": names.index(found.arm)}
    for effect in found.settings:
        values = " -> ".join(value or "(empty)" for value in (effect.base_value, effect.value))
        changes[f"{effect.setting} {values}"] = names.index(effect.arm)
    tests = [row for row in report.tests if not row.statement]
    changed = [row for row in tests if any(row.results[arm].changed for arm in changes.values())]
    rows = []
    for row in changed or tests:
        rows.append(Row(row_name(report, row), kind="group"))
        rows += [Row(name, *comparison_cells(row.results[arm])) for name, arm in changes.items()]
    note = "No other test changed." if 0 < len(changed) < len(tests) else ""
    return Table(_COLUMNS, rows, note)


def section(context: Context) -> Iterator[Block]:
    if not (found := context.report.each_setting):
        return
    clause = attribution_clause(context.report, found)
    text = f"{clause[0].upper()}{clause[1:]}."
    if found.untried:
        text += f" The arms also differ in {listed(found.untried)}, which no arm has alone."
    title = f"Each setting of {found.arm}, changed alone in {found.base}"
    yield Heading(title, [Paragraph(text), _table(context.report, found)])
