"""Hardware per operation in each format."""

import csv
import io

from pgbenchctl.model.options import ReportOptions
from pgbenchctl.report.document import Medium
from pgbenchctl.report.engine import Context, EngineReport
from pgbenchctl.report.sections import hardware
from tests.rendering import render
from tests.synthetic import report_of, steady

RATES = {"point-query": [steady(1), steady(0.9)], "scan": [steady(1), steady(1)]}


def counters(test, arm, _):
    """For 1,000 operations. Nobody reads, only B writes, and scan has no counters."""
    costs = {"cpu_seconds": 0.02, "context_switches": 2000, "device_reads": 0}
    if arm == "B":
        costs |= {"cpu_seconds": 0.025, "device_written_bytes": 512_000}
    return {"counters": costs if test == "point-query" else {}}


def test_what_is_unknown_or_has_no_base_is_no_zero():
    context = Context(
        report_of(RATES, extra=counters), EngineReport(), Medium.TEXT, ReportOptions(hardware=True)
    )
    heading, _legend = hardware.section(context)
    assert heading.text == "Hardware per operation, 1 client"
    assert [[cell.text for cell in row.cells] for row in heading.blocks[0].rows] == [
        ["point-query"],
        ["A", "20", "2", "0", "-", "-"],
        ["B", "25", "2", "0", "-", "0.5"],
        ["B / A", "1.25", "1.00", "-", "-", "-"],
    ]


def test_people_get_the_tables_when_they_ask_and_programs_always():
    report = report_of(RATES, extra=counters)
    for name in ("text", "markdown"):
        assert "cpu/o" not in render(report, name)
        assert "1.25" in render(report, name, with_hardware=True)
    assert max(map(len, render(report, "text", with_hardware=True).splitlines())) <= 72
    assert "1.25\t1.00\tNA\tNA\tNA\tB / A\n" in render(report, "published")
    rows = list(csv.DictReader(io.StringIO(render(report, "csv"))))
    assert (rows[1]["relative_cpu_us_per_op"], rows[1]["relative_reads_per_op"]) == ("1.25", "")


def test_the_legend_says_what_was_counted():
    assert hardware.legend(report_of(RATES)).text == "Hardware per operation was not recorded."
    assert "own processes and client" in hardware.legend(report_of(RATES, extra=counters)).text
    serial = report_of(RATES, extra=lambda *key: counters(*key) | {"schedule": "serial"})
    assert "whole host" in hardware.legend(serial).text
