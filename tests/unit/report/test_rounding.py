"""Every printed figure is the nearest one that has its digits."""

import random
import re
from decimal import Decimal

import pytest

from pgbenchctl import wording
from pgbenchctl.cli import main
from pgbenchctl.model.units import GB, MB, size_text
from pgbenchctl.report import changes
from pgbenchctl.report.labels import figure_text, fitted_text, rate_text, ratio_text
from tests.saved_output import pgbench, write

UNITS = {"": 1, "M": 10**6, " times": 1, " MB": MB, " GB": GB, "%": Decimal("0.01")}


def values():
    """Return values of every size, and those at which rounding adds a digit or nearly ties."""
    generator = random.Random(1)
    spread = [10 ** generator.uniform(-5, 10) for _ in range(3000)]
    edges = [10**power * (1 - 10**-nines / 3) for power in range(-4, 9) for nines in range(1, 8)]
    return [*spread, *edges, 10.409, 10.40496, 100.04996, 1000.4996, 99999.7]


def is_nearest(text, value):
    digits, unit = re.fullmatch(r"([-+\d.,e]+)(.*)", text).groups()
    shown = Decimal(digits.replace(",", ""))
    half_step = Decimal("0.500001").scaleb(shown.as_tuple().exponent)
    return abs(shown - Decimal(value) / UNITS[unit]) <= half_step


@pytest.mark.parametrize(
    "write_figure",
    [
        *(ratio_text, rate_text, figure_text, wording.figure, size_text),
        lambda value: figure_text(value, 4),
        lambda value: fitted_text(value, 7),
    ],
)
def test_a_figure_is_rounded_once(write_figure):
    assert [value for value in values() if not is_nearest(write_figure(value), value)] == []


def test_a_change_is_rounded_once():
    for ratio in values():
        text = wording.signed(ratio)
        assert is_nearest(text, ratio if text.endswith("times") else ratio - 1)


@pytest.mark.parametrize("is_time", [False, True])
def test_a_change_in_a_table_is_that_of_the_two_figures_beside_it(is_time):
    for factor in (value for value in values() if 0.002 < value < 10.9):
        text = changes.change_text(1 / factor if is_time else factor, is_time)
        assert is_nearest(text, factor - 1) and len(text) <= 6


def test_a_ratio_fits_its_column_and_is_never_zero():
    assert ratio_text(10.409) == "10.41"
    assert all(len(text) <= 5 and float(text) for text in map(ratio_text, values()))


def test_hours_are_rounded_to_the_minute():
    texts = [wording.duration(seconds) for seconds in (3599.4, 3599.6, 3950, 7190)]
    assert texts == ["59 min 59 s", "1 h 00 min", "1 h 06 min", "2 h 00 min"]


@pytest.mark.parametrize("format_name", ["text", "markdown", "html"])
def test_reports_round_long_statements(format_name, tmp_path, capsys):
    times = (0.1, 1234.567, 0.1)
    write(tmp_path, {"a": pgbench(1000, ms=times), "b": pgbench(10409, ms=times)})
    assert main(["compare", str(tmp_path / "a"), str(tmp_path / "b"), "--format", format_name]) == 0
    figures = set(re.findall(r"\d+\.\d+", capsys.readouterr().out))
    assert "1234.57" in figures and "1234.56" not in figures
