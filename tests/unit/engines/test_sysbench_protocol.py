"""The published protocol as a plan, and the options that choose it."""

import pytest

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.suite.base import SequenceSuite
from tests.experiments import experiment, plan_of, stored_and_read
from tests.paths import EXAMPLES

PUBLISHED = sorted((EXAMPLES / "published").glob("1*.yml"))


def steps_of(*words):
    steps = experiment("18.4", *words).suite.steps
    return {
        f"{step.label}/{step.test.range}" if step.kind == "run" else f"M{index}": step
        for index, step in enumerate(steps)
    }


def test_sysbench32_at_its_real_size():
    steps = steps_of("--profile=published", "--clients=8")
    names = [name.partition("/")[0] for name in steps]
    assert names[:6] == [
        *("point-query.warm", "M1", "scan.warmpre", "point-query.pre", "range-notcovered-si.pre"),
        "update-inlist",
    ]
    assert names[12:17] == ["read-write", "M13", "scan.warm", "scan", "read-only"]
    assert names[-7:-5] == ["points-covered-si.warm", "points-covered-si"]
    assert sum(step.kind == "run" and step.reported for step in steps.values()) == 32
    timed = ("scan.warm/100", "scan/100", "write-only/10000", "insert/100", "M1")
    assert [steps[name].seconds for name in timed] == [60, 600, 600, 900, 110]
    assert {step.warm_up_seconds for step in steps.values() if step.kind == "run"} == {5}
    assert (steps["point-query.warm/100"].clients, steps["scan/100"].clients) == ((1,), (8,))
    assert "INDEX_CLEANUP ON" in steps["M13"].vacuum
    assert steps["M13"].includes_vacuum


def test_sysbench42_at_its_real_size():
    steps = steps_of("--profile=published", "--suite=sysbench42")
    assert [name for name, step in steps.items() if step.kind != "run"] == ["M1", "M25"]
    assert len(steps) == 45
    assert (steps["M1"].seconds, steps["M1"].includes_vacuum) == (180, False)
    assert (steps["scan/100"].events, steps["scan/100"].warm_up_seconds) == (1, 0)
    assert steps["delete/100"].seconds == 1200


def test_pauses_and_warm_ups_shrink_with_the_profile():
    found = [
        (steps["M1"].seconds, steps["scan.warm/100"].seconds, steps["scan/100"].warm_up_seconds)
        for profile in ("smoke", "quick", "thorough", "published")
        for steps in [steps_of("--engine=sysbench", f"--profile={profile}")]
    ]
    assert all(list(column) == sorted(column) for column in zip(*found, strict=True))
    assert max(found[0]) < 0.01
    counted = steps_of("--engine=sysbench", "--transactions=500")
    assert (counted["scan.warm/100"].events, counted["scan/100"].events) == (None, 500)


def test_chosen_tests_keep_what_comes_before_them():
    assert list(steps_of("--engine=sysbench", "--suite=sysbench42", "--tests=scan")) == [
        *("point-query.warm/100", "M1", "scan/100")
    ]
    names = list(steps_of("--engine=sysbench", "--tests=update-one", "--tests=scan"))
    assert names[-4:] == ["update-one/100", "M6", "scan.warm/100", "scan/100"]


@pytest.mark.parametrize("file", PUBLISHED, ids=lambda file: file.name)
def test_each_example_has_its_published_size_and_can_run_small(file):
    real = experiment(file=file)
    assert real.suite == experiment("18", "--profile=published", "--suite", real.suite.name).suite
    assert all(arm.build for arm in real.arms)
    for sizes in (["--profile=smoke"], ["--rows=1k", "--seconds=0.1"]):
        small = experiment(*sizes, file=file)
        assert (small.options.engine, small.arms) == ("sysbench", real.arms)
        assert sum(step.seconds for step in small.suite.steps) < 5
    assert experiment("--suite=sysbench42", file=file).options.engine == "sysbench"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "  \r").encode("utf-16"),
        lambda text: text.replace(": ", ":\xa0  ").encode(),
        lambda text: (
            text.replace("engine: sysbench", "Engine: SYSBENCH").replace("0M", "0m").encode()
        ),
    ],
)
def test_an_example_as_people_save_it_reads_like_a_clean_one(tmp_path, save):
    (tmp_path / "saved.yml").write_bytes(save(PUBLISHED[0].read_text()))
    clean, saved = (experiment("--seed=1", file=f) for f in (PUBLISHED[0], tmp_path / "saved.yml"))
    assert plan_of(saved) == plan_of(clean)


def test_a_stored_experiment_repeats_the_sequence(tmp_path):
    first = experiment("18.4", "--sysbench=/opt/sysbench", "--tests=write", "--tables=3")
    assert plan_of(stored_and_read(first, tmp_path)) == plan_of(first)
    native = experiment("--engine=native", file=tmp_path / "experiment.yml")
    assert not isinstance(native.suite, SequenceSuite)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--engine=sysbench", "--schedule=interleaved"], "one server at a time"),
        (["--engine=sysbench", "--suite=pgbench"], "--engine does not go with"),
        (["--engine=native", "--profile=published"], "--profile does not go with"),
        (["--engine=native", "--sysbench=/opt/sysbench"], "--sysbench does not go with"),
    ],
)
def test_what_clashes_with_it_is_refused(words, said):
    with pytest.raises(InputError, match=said):
        experiment("18.4", *words)
