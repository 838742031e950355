"""Tables that hold all arms at once."""

from collections import Counter
from collections.abc import Iterator

from pgbenchctl.analysis.model import Report, Result
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report.charts import panels
from pgbenchctl.report.content import ratio_text
from pgbenchctl.report.grids import Grid, coloured
from pgbenchctl.wording import with_clients

SIGNS = {"slower": "▼", "faster": "▲", "equivalent": "●", "inconclusive": "◆", Verdict.FAILED: "✗"}


def tallies(report: Report) -> Iterator[tuple[str, list[tuple[str, int]]]]:
    """For each comparison, how many tests got each verdict."""
    for index, base in report.pairs():
        results = [row.results[index] for row in report.tests]
        counts = Counter(
            each.verdict
            for each in results
            if each.ratio or each.verdict == Verdict.FAILED or not report.inputs
        )
        title = f"{report.arms[index].name} against {report.arms[base].name}"
        title += ", unpaired" * (not report.is_paired(index))
        yield title, [(verdict, counts[verdict]) for verdict in SIGNS if counts[verdict]]


def _cell(result: Result) -> str:
    if result.verdict == Verdict.FAILED:
        return coloured(f"failed {SIGNS[Verdict.FAILED]}", Verdict.FAILED)
    if not result.ratio:
        return "-"
    sign = SIGNS.get(result.verdict or "", "") if result.interval else "◇"
    return coloured(f"{ratio_text(result.ratio)} {sign}", result.verdict)


def matrices(report: Report) -> Iterator[Grid]:
    """One pair's table says it all already."""
    note = ", ".join(f"{sign}\xa0{verdict}" for verdict, sign in SIGNS.items()) + ", ◇ no interval."
    for base, arms in panels.families(report).items():
        for clients in report.options["clients"] if len(arms) > 1 else []:
            rows = [
                [row.name, *(_cell(row.results[arm]) for arm in arms)]
                for group in report.groups
                if group.clients == clients
                for row in panels.members(report, group)
            ]
            title = with_clients(f"Relative to {report.arms[base].name}", clients)
            yield Grid(title, ["test", *(report.arms[arm].name for arm in arms)], rows, 1, note)
