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
B against A, on sysbench32
Slower:     point-query by 10% (1000 -> 900 queries/s)
Faster:     hot-points by 5.0% (1000 -> 1050 queries/s)
Same:       1 test is within 2%
To explain: pgbenchctl explain RUN point-query

On sysbench32 (PostgreSQL 18.4, 1,000,000 rows, 1 client, 6 rounds), B
against A is 10% slower in point-query, 5.0% faster in hot-points and
within 2% in 1 of 3 tests.

B against A, 1 client
========================================================================
test            A    B change    interval  verdict

-- point tests [point], in queries/s
point-query  1000  900   -10%  -10..-9.9%  slower <<<<
hot-points   1000 1050  +5.0% +4.8..+5.2%  faster
  group mean            -2.8% -2.9..-2.6%  slower

-- write tests [write], in queries/s
update-index 1000 1000   0.0% -0.1..+0.1%  equivalent

Intervals are 95%, and equivalent means within 2%. <<<< marks 10% or
more, if that is certain or has no interval.

What else changed: B against A
========================================================================
-- point-query (10% slower) and hot-points (5.0% faster)
   - Nothing else was seen to differ. Not recorded: the plan, CPU,
     buffers, WAL, IO, settings, build and locale.

These are observations. They show where to look, and prove no cause.

How it was measured
========================================================================
Command:    pgbenchctl sweep -f RUN
Workload:   sysbench32: 1 table of 1,000,000 rows, 6 rounds
Server 1:   A, the base: PostgreSQL 18.4
Server 2:   B: PostgreSQL 18.4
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
    assert {test.name for test in tests} <= {line.partition(" ")[0] for line in text.splitlines()}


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
    assert "| point-query | 1000 | 900 | -10% | -10..-9.9% | slower `<<<<` |" in markdown


def test_one_arm_gives_absolute_figures():
    text = render(report_of({"point-query": [FLAT]}), "text")
    assert "point-query   1000\n" in text
    assert "nothing to compare" in text
