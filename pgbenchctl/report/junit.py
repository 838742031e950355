"""This module writes a report as JUnit XML, which CI services show as a list of tests."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pgbenchctl.analysis.model.gate import Clearance, Gate
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.result import Result
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report.answer.opening import opening
from pgbenchctl.report.answer.sentence import sentence
from pgbenchctl.report.changes import verdict_text
from pgbenchctl.report.engine import Context
from pgbenchctl.report.titles import title
from pgbenchctl.wording import printable, with_clients, with_interval

# A case that passed has none of these elements.
_BY_CLEARANCE = {
    Clearance.FAILED: "failure",
    Clearance.NOT_CLEARED: "error",
    Clearance.NOT_COUNTED: "skipped",
}
_BY_VERDICT: dict[Verdict | None, str] = {
    Verdict.SLOWER: "failure",
    Verdict.FAILED: "error",
    Verdict.INCONCLUSIVE: "skipped",
}


class _Case(NamedTuple):
    arm: str
    name: str
    element: str | None
    text: str


def _cases_of_the_gate(gate: Gate) -> Iterator[_Case]:
    for entry in gate.entries:
        name = with_clients(entry.test, entry.clients) if entry.test else "all tests"
        text = f"{entry.clearance} at --fail-below {gate.fail_below:g}: {entry.reason}"
        yield _Case(entry.arm or "the run", name, _BY_CLEARANCE.get(entry.clearance), text)


def _outcome(result: Result) -> str:
    ratio = with_interval(result.ratio, result.interval) if result.ratio else None
    parts = verdict_text(result), ratio, result.error, result.omission, *result.withheld
    return ", ".join(filter(None, parts))


def _cases_of_the_verdicts(report: Report) -> Iterator[_Case]:
    for pool in report.pools():
        for row in pool.tests:
            for own in row.results:
                name = with_clients(row.name, row.clients)
                if own.base:
                    yield _Case(own.arm, name, _BY_VERDICT.get(own.verdict), _outcome(own))
                elif own.error:
                    yield _Case(own.arm, name, "error", own.error)


def _totals(cases: list[_Case]) -> dict[str, str]:
    counts = Counter(case.element for case in cases)
    totals = len(cases), counts["failure"], counts["error"], counts["skipped"]
    return dict(zip(("tests", "failures", "errors", "skipped"), map(str, totals), strict=True))


def render(context: Context) -> str:
    """Return a case for each test and arm. With a gate, the cases are those of the gate."""
    report, engine, gate = context.report, context.engine, context.report.gate
    cases = list(_cases_of_the_gate(gate) if gate else _cases_of_the_verdicts(report))
    root = Element("testsuites", _totals(cases), name="pgbenchctl")
    suite = SubElement(root, "testsuite", _totals(cases), name=printable(title(report, engine)))
    if report.created:
        suite.set("timestamp", report.created.removesuffix("+00:00"))
    for case in cases:
        names = {"classname": printable(case.arm), "name": printable(case.name)}
        element, text = SubElement(suite, "testcase", names), printable(case.text)
        if case.element:
            SubElement(element, case.element, message=text)
        SubElement(element, "system-out").text = text
    notes = [warning.message for pool in report.pools() for warning in pool.warnings]
    lines = [f"{line.label}: {line.text(', ')}" for line in opening(context).lines]
    lines += [sentence(report, engine), *notes]
    SubElement(suite, "system-out").text = "\n".join(map(printable, lines))
    indent(root)
    # As ASCII, it is the same file whatever the encoding of standard output.
    text = tostring(root, "unicode").encode("ascii", "xmlcharrefreplace").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
