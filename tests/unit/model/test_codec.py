"""The codec is checked on seeded random values of every record that the runner reads or writes."""

import json
import random
import re
import types
from dataclasses import dataclass, field, fields, is_dataclass
from enum import Enum
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import pytest

from pgbenchctl.model.codec import (
    NOT_IN_JSON,
    OMITTED_IF_NONE,
    DecodeError,
    Echoed,
    Sparse,
    decode,
    encode,
    narrowed,
)
from pgbenchctl.model.diagnostics.calibration import NoiseRecord
from pgbenchctl.model.diagnostics.explain import ArmFindings
from pgbenchctl.model.host import Conditions, HostFacts
from pgbenchctl.model.plan import (
    AnySuite,
    EarlierPlan,
    ExplainRequest,
    Plan,
    PlanOptions,
    PreparedHost,
)
from pgbenchctl.model.sample import Sample, Timeline
from pgbenchctl.model.status import State, Status
from tests.experiments import experiment, plan_of

RECORDS = [
    *get_args(AnySuite),
    *(PlanOptions, PreparedHost, EarlierPlan, ExplainRequest),
    *(Sample, Timeline, HostFacts, Conditions, Status, ArmFindings, NoiseRecord),
]
SEEDS = range(25)
SCALARS = {
    types.NoneType: [None],
    bool: [False, True],
    int: [0, 1, -7, 2**63],
    float: [0.0, 0.1, -2.5, 1e-300],
    str: ["", "a", 'ü "\n\\', "null"],
    Any: [None, 3, "text", [1, {"a": None}]],
}


def random_value(kind, rng):
    origin, arguments = get_origin(kind), get_args(kind)
    count = range(rng.randrange(3))
    if origin in (Union, types.UnionType):
        return random_value(rng.choice(arguments), rng)
    if origin is Literal:
        return rng.choice(arguments)
    if origin in (list, tuple):
        return origin(random_value(arguments[0], rng) for _ in count)
    if origin is dict:
        return {random_value(arguments[0], rng): random_value(arguments[1], rng) for _ in count}
    if is_dataclass(kind):
        hints = get_type_hints(kind)
        names = [member.name for member in fields(kind) if member.metadata != NOT_IN_JSON]
        return kind(**{name: random_value(hints[name], rng) for name in names})
    return rng.choice(list(kind) if isinstance(kind, type(Enum)) else SCALARS[kind])


def as_json(value):
    return json.loads(json.dumps(encode(value)))


@pytest.mark.parametrize("kind", RECORDS)
def test_a_record_comes_back_from_json_as_it_was(kind):
    for seed in SEEDS:
        record = random_value(kind, random.Random(seed))
        decoded = decode(kind, as_json(record))
        assert decoded == record, seed
        assert as_json(decoded) == as_json(record), seed


@pytest.mark.parametrize("kind", get_args(AnySuite))
def test_a_suite_is_never_taken_for_another_kind(kind):
    for seed in SEEDS:
        assert type(decode(AnySuite, as_json(random_value(kind, random.Random(seed))))) is kind


@pytest.mark.parametrize("kind", RECORDS)
def test_keys_of_a_later_release_are_passed_over(kind):
    record = random_value(kind, random.Random(0))
    assert decode(kind, as_json(record) | {"added_later": [1]}) == record


@pytest.mark.parametrize("kind", RECORDS)
def test_a_value_of_the_wrong_type_is_refused_with_its_key(kind):
    for seed in SEEDS:
        rng = random.Random(seed)
        written = as_json(random_value(kind, rng))
        key = rng.choice(list(written))
        wrong = {"a": 1} if isinstance(written[key], list) else [[[None]]]
        with pytest.raises(DecodeError, match=f"^{key}"):
            decode(kind, written | {key: wrong})


@dataclass(frozen=True)
class Inner:
    count: int
    state: State = State.DONE
    kind: Literal[0, "one"] = 0


@dataclass(frozen=True)
class Outer:
    items: list[Inner] = field(metadata={"key": "things"})
    ratio: float | None = field(default=None, metadata=OMITTED_IF_NONE)
    private: int = field(default=0, metadata=NOT_IN_JSON)


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ([], "its content cannot be []"),
        ({}, "things is missing"),
        ({"things": [{"count": 1}, {}]}, "things[1].count is missing"),
        ({"things": [{"count": True}]}, "things[0].count cannot be True"),
        ({"things": [{"count": 1.5}]}, "things[0].count cannot be 1.5"),
        ({"things": [{"count": 1, "state": "lost"}]}, "things[0].state cannot be 'lost'"),
        ({"things": [{"count": 1, "kind": "two"}]}, "things[0].kind cannot be 'two'"),
        ({"things": [], "ratio": "1"}, "ratio cannot be '1'"),
    ],
)
def test_an_error_says_where_the_value_is(value, said):
    with pytest.raises(DecodeError, match=re.escape(said)):
        decode(Outer, value)


def test_metadata_renames_a_field_or_leaves_it_out():
    assert encode(Outer([], private=1)) == {"things": []}
    assert encode(Outer([], ratio=0.0)) == {"things": [], "ratio": 0.0}
    assert decode(Outer, {"things": [], "ratio": 2, "private": 1}) == Outer([], ratio=2)


def test_a_sparse_record_keeps_its_zeros():
    @dataclass
    class Record(Sparse):
        nothing: None = None
        empty: dict[str, int] = field(default_factory=dict)
        zero: int = 0
        off: bool = False

    assert encode(Record()) == {"zero": 0, "off": False}


def test_an_echoed_record_states_no_default_that_it_was_not_given():
    @dataclass(frozen=True)
    class Record(Echoed):
        old: int = 1
        new: int = 2

    assert encode(decode(Record, {"old": 1})) == {"old": 1}
    assert encode(Record()) == {"old": 1, "new": 2}


def test_narrowing_checks_the_type():
    assert narrowed(1, int) == 1
    with pytest.raises(TypeError):
        narrowed("1", int)


@pytest.mark.parametrize(
    "flag", ["--engine=native", "--engine=sysbench", "--suite=pgbench", "--suite=insert"]
)
def test_the_runner_reads_the_plan_that_the_controller_made(flag):
    plan = plan_of(experiment("17", "18", flag))
    assert decode(Plan, as_json(plan)) == plan


def test_a_request_to_explain_keeps_its_key_in_plan_json():
    plan = plan_of(experiment("18"))
    request = {"variants": [], "repeats": 3, "perf": False, "seconds_in_the_run": 1}
    decoded = decode(Plan, as_json(plan) | {"drill": request})
    assert decoded.explain == ExplainRequest([], 3, False, 1)
    assert encode(decoded)["drill"] == request
