import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgbenchctl.suites.sysbench import SUITES, suite
from tests.rendering import render
from tests.synthetic import arm, report_of, steady

FLAT = [1000] * 6
RATES = {
    "point-query": [FLAT, steady(0.9)],
    "hot-points": [FLAT, steady(1.05)],
    "update-index": [FLAT, steady(1)],
}
EXPECTED = """\
sysbench32: 1 table of 1,000,000 rows, 6 rounds

Arm 1:    A: PostgreSQL 18.4, config default
Arm 2:    B: PostgreSQL 18.4, config default

B against A, 1 client
========================================================================
test                         base  ratio     interval  verdict

-- point tests [point]
point-query                  1000  0.900 0.899..0.901  slower       <<<<
hot-points                   1000  1.050 1.048..1.052  faster
  group mean                       0.972 0.971..0.974  slower

-- write tests [write]
update-index                 1000  1.000 0.999..1.001  equivalent

A ratio above 1 is faster; intervals are 95%; equivalent is within 2%;
<<<< marks 10% or more. The base's rate is in queries/s. Slower and
faster are corrected for the number of tests, so an interval can exclude
1 without them.

What else changed: B against A
========================================================================
-- point-query: 0.900 (0.899..0.901), slower; hot-points: 1.050
   (1.048..1.052), faster
   - Nothing else was seen to differ. Not recorded: the plan, CPU,
     buffers, WAL, IO, settings, build and locale.

These are observations. They show where to look, and prove no cause.

On sysbench32 (1,000,000 rows, 1 client, 6 rounds), B against A is
slower in 1 of 3 tests (point-query, 0.900 times the speed, 95% interval
0.899 to 0.901), faster in 1 (hot-points, 1.050 times the speed, 95%
interval 1.048 to 1.052) and within 2% in 1.
"""


def test_text():
    assert render(report_of(RATES), "text") == EXPECTED


@given(
    st.sampled_from(SUITES),
    st.text("ab/= ", min_size=1, max_size=200),
    st.floats(-6, 6).map(lambda power: 10**power),
    st.sampled_from([steady(1), [1, 9000, 3, 1e6, 20, 1e4]]),
)
def test_text_fits_a_mail(edition, name, ratio, series):
    tests = suite(edition, rows=1000, tables=1, primary_key=True).tests
    rates = {test.name: [[1000 / ratio] * 6, series] for test in tests}
    text = render(report_of(rates, arms=[arm("base"), arm(name)]), "text")
    assert max(map(len, text.splitlines())) <= 72
    assert all(f"\n{test.name} " in text for test in tests)


def test_json_has_the_fixed_keys():
    data = json.loads(render(report_of(RATES), "json"))
    assert data["format"] == 1
    assert {"name", "settings"} <= data["arms"][0].keys()
    test = data["tests"][0]
    assert (test["name"], test["group"], test["clients"]) == ("point-query", "point", 1)
    assert (test["unit"], test["schedule"], test["paired"]) == ("queries/s", "interleaved", True)
    base, other = test["results"]
    assert (base["arm"], base["value"], base["samples"]) == ("A", pytest.approx(1000), FLAT)
    assert "ratio" not in base
    assert (other["base"], other["verdict"], len(other["interval"])) == ("A", "slower", 2)
    assert other["ratio"] == pytest.approx(other["value"] / base["value"])
    assert other["metrics"]["wal_bytes_per_op"] is None
    assert data["groups"][0]["results"][1]["verdict"] == "slower"


def test_names_stay_text_in_csv_and_markdown():
    report = report_of(RATES, arms=[arm('=cmd|"x",y'), arm("<b>*x*|_y_")])
    rows = list(csv.DictReader(io.StringIO(render(report, "csv"))))
    assert rows[0]["arm"] == rows[1]["base"] == '\'=cmd|"x",y'
    assert float(rows[1]["ratio"]) == pytest.approx(0.9, abs=1e-4)
    assert [row["kind"] for row in rows] == ["test"] * 6 + ["group"] * 2
    markdown = render(report, "markdown")
    assert r"\<b\>\*x\*\|\_y\_" in markdown
    assert "<b>" not in markdown
    assert "| point-query | 1000 | 0.900 | 0.899..0.901 | slower `<<<<` |" in markdown


def test_one_arm_gives_absolute_figures():
    text = render(report_of({"point-query": [FLAT]}), "text")
    assert "point-query                  1000\n" in text
    assert "nothing to compare" in text
