"""The closing sentence, which must hold when it is quoted on its own."""

import textwrap
from typing import Any

from pgbenchctl.analysis.differences import LAYOUT_EFFECT, layout_may_matter
from pgbenchctl.analysis.model import Report, Result, TestRow
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.wording import counted, listed, percent, with_clients

_LONGEST_NAME = 60
# By the code of a warning, what must go with the sentence wherever it is quoted.
_RESERVATIONS = {
    "not-exercised": "a setting that differs was not exercised enough",
    "precision-missed": "some intervals are wider than was asked for",
    "module-layout": "in loadable modules, changes of up to about 2% may be code layout",
    "hosts-disagree": "the hosts disagreed on some tests",
    "hosts-not-pooled": "hosts of another kind are reported apart",
    "sequence-broken": "steps after a failure on one arm get no verdict",
    "too-short": "the run was too short for a vacuum or a checkpoint",
    "sla-failed": "the background insert rate was not always kept",
    "data-differs": "the arms had different rows",
    "assertions": "assertions were on",
    "unoptimised": "a build was not optimised",
    "prebuilt-against-compiled": "a prebuilt server was set against a compiled one",
}
# The same, for arms that were not measured together.
_RESERVATIONS_ACROSS = {
    "unpaired": "arms that were not measured together may differ in more than was meant",
    "hosts-differ": "the hosts differ",
    "conditions-differ": "the conditions differ",
    "test-assumed": "some runs do not say which test they are",
    "test-unmatched": "some tests have no match",
    "run-left-out": "runs that failed were left out",
    "clients-idle": "some clients may have aborted",
    "folders-pooled": "several folders were taken as one arm",
}


def reservations(report: Report) -> list[str]:
    known = _RESERVATIONS | (_RESERVATIONS_ACROSS if report.inputs else {})
    codes = {each.code for each in report.warnings}
    return [text for code, text in known.items() if code in codes]


def _is_unpaired(report: Report, result: Result) -> bool:
    arms = zip(report.arms, report.inputs, strict=False)
    return any(arm.name == result.arm and not each.paired for arm, each in arms)


def _example(report: Report, row: TestRow, result: Result) -> str:
    low, high = result.interval or (0, 0)
    several = len(report.options.clients) > 1
    name = (
        textwrap.shorten(row.name, _LONGEST_NAME, placeholder="...") if row.statement else row.name
    )
    name = with_clients(name, row.clients, " with ") if several else name
    kind = "unpaired " * _is_unpaired(report, result)
    return f"{name}, {result.ratio:.3f} times the speed, {kind}95% interval {low:.3f} to {high:.3f}"


def _clause(report: Report, index: int, base: int) -> str:
    cells = [(row, row.results[index]) for row in report.tests]
    if report.inputs:
        cells = [
            (row, own)
            for row, own in cells
            if (own.value and row.results[base].value) or own.verdict == Verdict.FAILED
        ]
        if not cells:
            return f"{report.arms[index].name} has no test in common with {report.arms[base].name}"
    cells.sort(key=lambda cell: cell[1].ratio or 0)
    phrases = {
        "slower": "slower",
        "faster": "faster",
        "equivalent": f"within {percent(report.margin)}",
        "inconclusive": "inconclusive",
        Verdict.FAILED: "not comparable, after a failure,",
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
    size = options.get("memory_limit")
    limit = [f"memory limited to {size / 2**20:,.0f} MB"] if size else []
    if options.get("engine") == "pgbench":
        return ["prepared"] * options["prepared"]
    if options.get("engine") == "insert":
        return [
            f"{options['churn_rows']:,} churned",
            f"queries for {options['seconds']:g} s",
            *limit,
        ]
    departures = {"primary_key": "no primary key", "prepared": "not prepared"}
    return [text for option, text in departures.items() if not options[option]] + limit


def workload_name(report: Report) -> str:
    suite: str = report.options["suite"]
    return report.tests[0].name if suite == "script" else suite


def _setting(report: Report) -> str:
    if report.inputs:
        return f"saved results of {report.client}"
    options = report.options
    *fewer, most = options["clients"]
    details = [
        *([counted(options["rows"] * options["tables"], "row")] if options["rows"] else []),
        *workload_variants(options),
        listed([*map(str, fewer), counted(most, "client")]),
        counted(len(report.rounds), "round"),
    ]
    if len(report.hosts) > 1 or any(each.code == "hosts-not-pooled" for each in report.warnings):
        details[-1] += f" on {listed(report.measuring_hosts())}"
    return f"{workload_name(report)} ({', '.join(details)})"


def closing_sentence(report: Report) -> str:
    setting = _setting(report)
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
    clauses += reservations(report)
    return f"{opening}, {'; '.join(clauses)}."
