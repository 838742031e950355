"""A report's first ten lines say what changed, by how much, and what to do next."""

import math
import random
import shlex
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgbenchctl.analysis import gate, stats
from pgbenchctl.cli import main
from pgbenchctl.model.status import State, Status
from tests.experiments import experiment
from tests.rendering import opening_of, render, summary_of
from tests.saved_output import pgbench, write
from tests.synthetic import arm, report_of, report_on, run_of, run_on_two_hosts, steady

FLAT = [1000] * 6
NOISY = [1100, 820, 1010, 950, 1080, 900]
PREBUILT = [arm(name, version=name, binary_sha256=name) for name in ("17.4", "17.5")]


def opening(report):
    return opening_of(render(report, "text"))


def against_flat(**ratios):
    return {name: [FLAT, steady(ratio)] for name, ratio in ratios.items()}


def test_changes_come_in_percent_and_largest_first():
    lines = opening(report_of(against_flat(a=0.95, b=0.46, c=1.54, d=6.1, e=1)))
    assert lines == {
        "Slower": "b by 54% (1000 -> 460 queries/s) a by 5.0% (1000 -> 950 queries/s)",
        "Faster": "d by 6.1x (1000 -> 6100 queries/s) c by 54% (1000 -> 1540 queries/s)",
        "Same": "1 test is within 2%",
        "To explain": "pgbenchctl explain RUN b",
    }


def test_six_small_changes_between_two_binaries_are_not_six_regressions():
    ratios = dict(zip("abcdef", (0.976, 0.98, 0.984, 0.986, 0.99, 0.992), strict=True))
    report = report_of(against_flat(**ratios), arms=PREBUILT)
    assert {row.results[1].verdict for row in report.tests} == {"slower"}
    assert opening(report) == {
        "Changes": "only small ones",
        "Small": "6 tests are slower by up to 2.4%, which may be code layout",
        "To be sure": "pgbenchctl sweep -f RUN --build def",
    }
    assert "is only slightly slower in 6 of 6 tests (by up to 2.4%, which" in summary_of(report)
    text = render(report, "text")
    assert text.count("slower, small") == 7 and "What else changed" not in text


@pytest.mark.parametrize(
    ("ratio", "arms", "margin"),
    [(0.976, None, 0.02), (0.965, PREBUILT, 0.02), (0.984, PREBUILT, 0.005)],
)
def test_a_change_beyond_the_margin_and_beyond_layout_is_not_small(ratio, arms, margin):
    lines = opening(report_of(against_flat(a=ratio), arms=arms, margin=margin))
    assert lines["Slower"].startswith(f"a by {1 - ratio:.1%}") and "Small" not in lines


def test_a_large_change_without_an_interval_is_named_but_not_claimed():
    report = report_of({"a": [[1000], [990]], "b": [[1000], [460]], "c": [[1000], [1900]]})
    lines = opening(report)
    assert lines["Changes"] == "none is proven yet"
    assert lines["Undecided"] == "3 tests (too few rounds); b looks 54% slower, c 90% faster"
    assert lines["To decide"] == "pgbenchctl sweep -f RUN --rounds 6"
    assert "b looks 54% slower" in summary_of(report)


def test_the_marker_is_for_changes_that_are_shown_or_have_no_interval():
    def marked(rates):
        lines = render(report_of(rates), "text").splitlines()
        return [line.split()[0] for line in lines if line.endswith("<<<<")]

    wide = [400, 1500, 600, 1200, 500, 900]
    assert marked({"shown": [FLAT, steady(0.8)], "update-wide": [FLAT, wide]}) == ["shown"]
    assert marked({"once": [[1000], [800]], "update-near": [[1000], [950]]}) == ["once"]


def with_clients(*rates):
    """Return a report whose first rates are of 1 client, and the next of 4 and of 8."""
    runs = dict(zip((1, 4, 8), map(run_of, rates), strict=False))
    samples = [replace(own, clients=count) for count, run in runs.items() for own in run.samples]
    options = replace(runs[1].options, clients=list(runs))
    return report_on(replace(runs[1], samples=samples, options=options))


def test_a_certain_loss_hides_no_larger_one_that_is_undecided():
    lines = opening(with_clients(against_flat(a=0.96), {"a": [FLAT, [200, 1500, 300] * 2]}))
    assert lines["Slower"].startswith("a with 1 client by 4.0%")
    assert "a with 4 clients looks 55% slower" in lines["Undecided"] and "To decide" in lines


def test_a_test_counts_once_for_all_its_client_counts_and_a_gain_hides_no_loss():
    report = with_clients(against_flat(a=0.8, b=1.2), against_flat(a=0.7, b=0.9))
    lines = opening(report)
    assert lines["Slower"] == (
        "a by up to 30% (1000 -> 700 queries/s) b with 4 clients by 10% (1000 -> 900 queries/s)"
    )
    assert lines["Faster"].startswith("b with 1 client by 20%")
    assert "slower in 2 of 2 tests" in summary_of(report)
    assert lines["To explain"] == "pgbenchctl explain RUN a --clients 4"


def test_a_loss_is_not_put_down_to_one_client_count_if_others_share_it():
    report = with_clients(*(against_flat(a=ratio) for ratio in (1, 0.78, 0.75)))
    assert opening(report)["Slower"].startswith("a with 4 and 8 clients by up to 25%")
    assert "up to 25% slower in 1 of 1 test (most in a with 8 clients)" in summary_of(report)
    small = with_clients(against_flat(a=0.99), against_flat(a=0.985))
    assert opening(small)["Small"] == "1 test is slower by up to 1.5%"


def test_with_several_servers_a_test_is_the_same_only_if_it_is_so_on_all():
    rates = {"a": [FLAT, steady(0.9), steady(0.8)], "b": [FLAT, steady(1), NOISY]}
    lines = opening(report_of(rates | {"c": [FLAT, steady(1), steady(1)]}))
    assert lines["Slower"] == "a by 20% on C and 10% on B"
    assert lines["Undecided"].endswith("b looks 2.8% slower on C")
    assert lines["Same"] == "1 test is within 2%"


def test_with_several_servers_the_counts_add_up_and_a_small_loss_is_not_lost():
    rates = {"a": [FLAT, steady(1.5), NOISY], "b": [FLAT, steady(0.99), steady(1.015)]}
    report = report_of(rates | {"c": [FLAT, NOISY, steady(1)]})
    assert opening(report)["Small"] == "1 test is slower and 1 faster by up to 1.5%"
    assert summary_of(report).endswith(
        "are 50% faster in a on B, only slightly slower or faster in 1 of 3 tests (by up to 1.5%) "
        "and inconclusive in 1."
    )


def test_a_loss_on_another_kind_of_host_is_in_the_first_opening():
    rates = {"a": [FLAT * 2, steady(1) + steady(0.5)]}
    report = report_on(run_on_two_hosts(rates, facts={"cpu": "Xeon"}))
    lines = opening(report)
    assert lines["Changes"] == "none was found on a"
    assert lines["Elsewhere"] == "on b, it is 50% slower in a" and "nothing" not in lines["Next"]
    assert lines["Elsewhere"] in summary_of(report)


def test_a_server_with_no_test_in_common_is_not_called_the_same(tmp_path, capsys):
    same = "".join(pgbench(rate) for rate in (1000, 1001, 1002))
    write(
        tmp_path,
        {
            "a": same,
            "b": same.replace("1001", "1000"),
            "c": same.replace("clients: 4", "clients: 8"),
        },
    )
    main(["compare", *(str(tmp_path / name) for name in "abc")])
    text = capsys.readouterr().out
    assert opening_of(text)["Caution"].startswith("c has no test in common with a")
    assert "b against a is within 2% in 1 of 1 test; c has no test" in " ".join(text.split())


def test_the_command_that_decides_is_one_that_the_sweep_takes():
    rates = {"hot-points": [FLAT, NOISY], "random-points_range=10": [FLAT, NOISY]}
    lines = opening(report_of(rates | against_flat(scan=1), margin=0.05))
    _, _, _, _, *flags = shlex.split(lines["To decide"])
    planned = experiment("17.10", "18.4", *flags)
    assert {test.name for test in planned.suite.tests} == set(rates)
    assert (planned.options.margin, planned.options.rounds > 6) == (0.05, True)


@pytest.mark.parametrize("true_change", [0, 0.01, 0.05])
def test_the_advised_rounds_decide_four_times_in_five(true_change):
    deviation, half = 0.03, 2.571 * 0.03 / math.sqrt(6)
    interval = math.exp(true_change - half), math.exp(true_change + half)
    rounds, chance = stats.rounds_to_decide(interval, 6, 0.02, tests=1), random.Random(1)

    def share_decided(count):
        runs = ([chance.gauss(true_change, deviation) for _ in range(count)] for _ in range(400))
        found = map(stats.estimate, runs)
        return (
            sum(
                own.p_value < 0.05 or 0.98 <= own.interval[0] <= own.interval[1] <= 1.02
                for own in found
            )
            / 400
        )

    assert share_decided(rounds) > 0.6 > share_decided(max(3, rounds // 4))


def test_more_rounds_are_not_advised_where_they_cannot_help():
    arms = [arm("A", {"jit": "off"}), arm("B", {"jit": "on"})]
    lines = opening(report_of(against_flat(a=1), arms=arms))
    assert "not exercised" in lines["Undecided"] and "Same" not in lines
    assert lines["To decide"].startswith("run a query that costs more than jit_above_cost")


def test_errors_a_gate_and_an_unfinished_run_are_in_the_opening():
    def extra(test, name, _):
        return {"invalid": "no such function"} if (test, name) == ("a", "B") else {}

    report = report_of(against_flat(a=1, b=0.9), extra=extra, status=Status(State.RUNNING))
    lines = opening(gate.with_gate(report, 0.95))
    assert lines["Gate"] == "failed: b lost more than the 5% allowed"
    assert lines["Errors"] == "a fails on B: no such function"
    assert lines["To finish"] == "pgbenchctl resume RUN"


@given(
    st.lists(
        st.sampled_from([*map(steady, (0.2, 0.9, 0.99, 1, 1.01, 1.3, 5)), NOISY]),
        min_size=1,
        max_size=12,
    )
)
def test_the_next_step_is_always_within_ten_lines(series):
    rates = {f"random-points_range={place}": [FLAT, own] for place, own in enumerate(series)}
    head = render(report_of(rates, arms=PREBUILT), "text").partition("\n\n")[0].splitlines()
    assert len(head) <= 10
    assert any(line.startswith(("To ", "Next:")) for line in head)


@pytest.mark.parametrize("format_name", ["markdown", "html", "junit"])
def test_every_format_has_the_opening_before_the_sentence(format_name):
    text = render(report_of(against_flat(a=0.9)), format_name)
    assert text.index(" by 10% (1000 -") < text.index("is 10% slower in a")
