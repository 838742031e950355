"""From perf's output to the functions that moved, and their flame graph."""

from xml.etree import ElementTree

import pytest

from pgbenchctl.analysis.diagnostics.explain import profiles
from pgbenchctl.experiment.explain import chosen_test
from pgbenchctl.model.diagnostics.explain import StackProfile
from pgbenchctl.model.errors import InputError
from pgbenchctl.report.diagnostics import flamegraph
from pgbenchctl.runner.explain import stacks

SCRIPT = b"""\
    9.500000:    1003009 cpu-clock:
\t          4a1b2c warm_up (/opt/my pg (old)/bin/postgres)

   10.250000:    1003009 cpu-clock:uH:
\tffffffff81000000 vfs_read ([kernel.kallsyms])
\t           f8a1d read@@GLIBC_2.2.5 (/usr/lib/x86_64-linux-gnu/libc.so.6)
\t          4a1b2c FileRead.isra.0 (/opt/my pg (old)/bin/postgres)
\t            1b2c [unknown] (/opt/my pg (old)/lib/libcrypto.so.3)
\t          3a1b2c main (/opt/my pg (old)/bin/postgres)
"""


def test_stacks_are_folded_within_the_timed_part():
    assert vars(stacks.fold(SCRIPT.splitlines(), (10, 11))) == {
        "event": "cpu-clock",
        "samples": 1,
        "stacks": {
            "main;(unnamed in libcrypto.so.3);FileRead;read [libc];vfs_read [kernel]": 1003009
        },
    }


def profile(counts, operations=1000, arm="A"):
    recorded = StackProfile(
        event="cpu-clock",
        samples=sum(counts.values()),
        stacks=counts,
        frequency=1000,
        operations=operations,
        seconds=9,
        cpu_seconds=9,
    )
    return profiles.profile_of(arm, recorded)


BASE = {"main;big": 4000, "main;<patched>": 50, "main;gone": 100}
SLOWED = {"main;big": 4250, "main;<patched>": 50, "main;<patched>;clock [vdso]": 200}


def test_a_function_is_charged_for_the_system_and_chance_ranks_last():
    first, second, third = profiles.profile_change(profile(BASE), profile(SLOWED)).functions
    assert (first.name, first.mostly_in) == ("<patched>", "clock [vdso]")
    assert first.change_us == pytest.approx(200)
    assert (second.name, second.beyond_sampling) == ("gone", True)
    assert (third.name, third.beyond_sampling) == ("big", False)


def test_times_are_for_each_operation_and_not_shares():
    twice = profile({stack: 2 * count for stack, count in BASE.items()}, operations=2000)
    change = profiles.profile_change(profile(BASE), twice)
    assert [function.change_us for function in change.functions] == pytest.approx([0, 0, 0])


def test_the_flame_graph_marks_both_ways_and_keeps_text_as_text():
    change = profiles.profile_change(
        profile(BASE), profile(SLOWED | {"main;big": 0}, arm="</svg>&\x07")
    )
    texts = [
        element.text or ""
        for element in ElementTree.fromstring(flamegraph.render(change, "t")).iter()
    ]
    assert "▼ big" in texts
    assert any(text.startswith("<patched>: 50.0 -> 250 us") for text in texts)
    assert any("</svg>&? against A" in text for text in texts)


NAMES = ["scan", "read-only_range=10", "read-only_range=100", "hot-points_range=100", "a[1].sql"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (" SCAN", "scan"),
        ("read-only_range=10", "read-only_range=10"),
        ("hot-points", "hot-points_range=100"),
        ("a[1].sql #2 SELECT 1", "a[1].sql"),
    ],
)
def test_naming_a_test(given, expected):
    assert chosen_test(NAMES, given) == expected


@pytest.mark.parametrize(("given", "problem"), [("read-only", "several"), ("scam", "no test")])
def test_a_name_that_fits_none_or_several(given, problem):
    with pytest.raises(InputError, match=problem):
        chosen_test(NAMES, given)
