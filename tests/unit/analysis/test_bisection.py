"""The search on simulated histories, and the listing of real ones."""

import json
import math
import os
import random
import subprocess
from collections import Counter

import pytest

from pgbenchctl.analysis.diagnostics.bisection.model import SweepSpeeds
from pgbenchctl.analysis.diagnostics.bisection.search import Search
from pgbenchctl.experiment.bisection import commits_between
from pgbenchctl.experiment.servers import Server
from pgbenchctl.model.diagnostics.bisection import Commit
from pgbenchctl.model.errors import InputError
from pgbenchctl.report.diagnostics.bisection import render_json, render_text

ROW = ("point-query", 1)


def bisect(speeds, seed=0, broken=(), noise=0.015, fixed_layout=False, asked=None, same=()):
    """`noise` is that of a ratio between two arms. `same` has commits with one server."""
    rng = random.Random(seed)

    def measure(places, rounds, row):
        if asked is not None:
            asked.append(places)
        if set(places) & set(broken):
            return SweepSpeeds({}, "it does not compile")
        draws = [
            [math.log(speeds[place]) + rng.gauss(0, noise / 2**0.5) for place in places]
            for _ in range(rounds)
        ]
        is_same = {places[0], places[-1]} <= set(same)
        return SweepSpeeds({ROW: draws}, fixed_layout=fixed_layout, same_server=is_same)

    commits = [Commit(f"{n:02}" * 20, f"change {n}") for n in range(len(speeds))]
    return Search(commits, measure, 14, fixed_rounds=False).run()


def step(at, size=0.97, count=17):
    return [1] * at + [size] * (count - at)


def span(found):
    return int(found.range.good[:2]), int(found.range.bad[:2])


def test_three_percent_is_found_and_never_pinned_on_another_commit():
    answers = Counter()
    for seed in range(160):
        at = seed % 16 + 1
        found = bisect(step(at), seed)
        answers[found.commit and int(found.commit[:2]) == at] += 1
    assert answers[True] >= 155
    assert not answers[False]


def test_with_nothing_planted_no_commit_is_named():
    assert not any(bisect([1] * 17, seed).commit for seed in range(200))


def test_a_gradual_decline_is_a_range():
    found = [bisect([1 - 0.004 * n for n in range(17)], seed) for seed in range(50)]
    assert not any(bisection.commit for bisection in found)
    assert Counter(bisection.outcome for bisection in found)["gradual"] > 30


def test_two_steps_give_the_range_that_holds_both():
    found = bisect([1] * 4 + [0.95] * 8 + [0.9] * 5)
    assert (found.outcome, span(found), found.commit) == ("gradual", (3, 12), None)


def test_each_probe_has_both_ends_and_the_answer_meets_its_parent():
    asked = []
    found = bisect(step(11, 1.1), broken={8}, asked=asked)
    assert (asked[0], asked[-1]) == ([0, 16], [10, 11])
    assert all((places[0], places[2]) == (0, 16) for places in asked[1:-1])
    assert (found.probes[0].side, found.probes[0].reason) == ("skipped", "it does not compile")
    assert json.loads(render_json(found))["commit"] == "11" * 20
    text = render_text(found)
    assert "faster" in text and max(map(len, text.splitlines())) <= 72


def test_a_culprit_among_commits_that_do_not_build():
    found = bisect(step(8, 0.9), broken={7, 8})
    assert (found.outcome, span(found)) == ("untestable", (6, 9))
    assert json.loads(render_json(found))["commit"] is None
    assert "change 8" in render_text(found)


def test_what_code_layout_could_explain_names_no_commit():
    assert bisect(step(5, 0.985), noise=0.002).commit
    found = bisect(step(5, 0.985), noise=0.002, fixed_layout=True)
    assert (found.commit, found.outcome) == (None, "unconfirmed")


@pytest.mark.parametrize("size", [0.95, 1 / 1.12, 1.12])
def test_a_step_that_dead_code_has_made_is_not_blamed_without_relinking(size):
    found = bisect(step(5, size), fixed_layout=True)
    assert (found.commit, found.outcome, span(found)) == (None, "layout", (4, 5))
    assert "Code layout alone" in json.loads(render_json(found))["summary"]


def test_a_step_beyond_code_layout_is_blamed_without_relinking():
    assert bisect(step(5, 0.7), fixed_layout=True).commit == "05" * 20


def test_a_commit_that_leaves_the_server_as_it_was_is_not_blamed():
    found = bisect(step(5, 0.9), same={4, 5})
    assert (found.commit, found.outcome, span(found)) == (None, "unclear", (0, 16))
    found = bisect([1] * 17, same=range(17))
    assert (found.commit, found.outcome) == (None, "same-server")
    assert "same server code" in json.loads(render_json(found))["summary"]


@pytest.fixture
def repository(tmp_path):
    script = """
        git init -q -b main; c() { git commit -q --allow-empty -m "$1"; git tag "$1"; }
        c a; c b; git checkout -q -b side; c s; git checkout -q main; c d
        git merge -q --no-ff -m m side; c e"""
    who = {f"GIT_{role}_{k}": "t" for role in ("AUTHOR", "COMMITTER") for k in ("NAME", "EMAIL")}
    subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, check=True, env=who | {"PATH": os.defpath}
    )
    return tmp_path


def listing(location, good, bad):
    return commits_between(*(Server("repository", str(location), ref) for ref in (good, bad)))


@pytest.mark.parametrize("url", ["", "file://"])
def test_history_goes_by_first_parents(repository, url):
    found = listing(f"{url}{repository}", "a", "main")
    assert [commit.subject for commit in found] == list("abdme")
    assert [commit.subject for commit in found if commit.merge] == ["m"]


@pytest.mark.parametrize(
    ("good", "bad", "expected"),
    [
        ("e", "a", "older one first"),
        ("s", "d", "they parted at"),
        ("s", "e", "--first-parent"),
        ("e", "main", "same commit"),
        ("nope", "e", "has no commit nope"),
    ],
)
def test_ranges_that_cannot_be_searched(repository, good, bad, expected):
    with pytest.raises(InputError) as raised:
        listing(repository, good, bad)
    assert expected in f"{raised.value.message} {raised.value.hint}"
