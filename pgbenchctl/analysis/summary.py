"""The closing sentence, which must hold when it is quoted on its own."""

import textwrap
from typing import Any

from pgbenchctl.analysis.binaries import LAYOUT_EFFECT, layout_may_matter
from pgbenchctl.analysis.model import FAILED, Report, Result, TestRow
from pgbenchctl.analysis.wording import counted, listed, percent

_LONGEST_NAME = 60
# By the code of a warning, what must go with the sentence wherever it is quoted.
_RESERVATIONS = {
    "not-exercised": "a setting that differs was not exercised enough",
    "module-layout": "in loadable modules, changes of up to about 2% may be code layout",
    "data-differs": "the arms had different rows",
    "assertions": "assertions were on",
    "unoptimised": "a build was not optimised",
    "prebuilt-against-compiled": "a prebuilt server was set against a compiled one",
}


def _example(report: Report, row: TestRow, result: Result) -> str:
    low, high = result.interval or (0, 0)
    several = len(report.options["clients"]) > 1
    name = (
        textwrap.shorten(row.name, _LONGEST_NAME, placeholder="...") if row.statement else row.name
    )
    name += f" with {counted(row.clients, 'client')}" * several
    return f"{name}, {result.ratio:.3f} times the speed, 95% interval {low:.3f} to {high:.3f}"


def _clause(report: Report, index: int, base: int) -> str:
    cells = [(row, row.results[index]) for row in report.tests]
    cells.sort(key=lambda cell: cell[1].ratio or 0)
    phrases = {
        "slower": "slower",
        "faster": "faster",
        "equivalent": f"within {percent(report.margin)}",
        "inconclusive": "inconclusive",
        FAILED: "not comparable, after a failure,",
    }
    parts: list[str] = []
    for verdict, phrase in phrases.items():
        if found := [cell for cell in cells if cell[1].verdict == verdict]:
            part = f"{phrase} in {len(found)}" + (
                "" if parts else f" of {counted(len(cells), 'test')}"
            )
            if verdict in ("slower", "faster"):
                most = "most: " if len(found) > 1 else ""
                part += f" ({most}{_example(report, *found[0 if verdict == 'slower' else -1])})"
            parts.append(part)
    return f"{report.arms[index].name} against {report.arms[base].name} is {listed(parts)}"


def workload_variants(options: dict[str, Any]) -> list[str]:
    if options.get("engine") == "pgbench":
        return ["prepared"] * options["prepared"]
    departures = {"primary_key": "no primary key", "prepared": "not prepared"}
    return [text for option, text in departures.items() if not options[option]]


def workload_name(report: Report) -> str:
    suite: str = report.options["suite"]
    return report.tests[0].name if suite == "script" else suite


def closing_sentence(report: Report) -> str:
    options = report.options
    *fewer, most = options["clients"]
    details = [
        *([counted(options["rows"] * options["tables"], "row")] if options["rows"] else []),
        *workload_variants(options),
        listed([*map(str, fewer), counted(most, "client")]),
        counted(len(report.rounds), "round"),
    ]
    setting = f"{workload_name(report)} ({', '.join(details)})"
    opening = f"Provisionally, on {setting}" if report.provisional else f"On {setting}"
    if not report.pairs():
        return f"{opening}, {report.arms[0].name} was measured alone, with nothing to compare."
    clauses = [_clause(report, index, base) for index, base in report.pairs()]
    small_changes = [
        row
        for index, base in report.pairs()
        if layout_may_matter(report.arms[index], report.arms[base])
        for row in report.tests
        if row.results[index].verdict in ("slower", "faster")
        and abs((row.results[index].ratio or 1) - 1) <= LAYOUT_EFFECT
    ]
    if small_changes:
        clauses.append(f"changes of up to about {percent(LAYOUT_EFFECT)} may be code layout")
    codes = {each.code for each in report.warnings}
    clauses += [text for code, text in _RESERVATIONS.items() if code in codes]
    return f"{opening}, {'; '.join(clauses)}."
