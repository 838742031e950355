"""This module says what a step does, since its published name does not."""

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.suite.inserts import InsertStep
from pgbenchctl.wording import counted


def _work(step: InsertStep) -> str:
    if step.queries:
        kind = "point" if step.queries[0].column == "id" else "range"
        return f"runs {kind} queries, while it inserts and deletes {step.pace:,} rows a second"
    if step.indexes:
        return f"creates {len(step.indexes)} secondary indexes"
    rows = counted(step.rows, "row")
    if step.deletes:
        return f"inserts {rows} and deletes as many, {step.batch} to a commit"
    return f"loads {rows} with only the primary key, {step.batch} to a commit"


def description(report: Report, row: TestRow) -> str:
    """Return a sentence on the step. Arms from several sources may have had other sizes."""
    for step in report.suite.tests if report.suite else ():
        if isinstance(step, InsertStep) and step.name == row.name:
            return f"{'The' if row.clients == 1 else 'Each'} client {_work(step)}."
    return ""
