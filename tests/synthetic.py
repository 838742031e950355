"""Runs with chosen rates, for testing the analysis and the reports."""

from dataclasses import replace

from pgbenchctl.analysis import gate
from pgbenchctl.analysis.runs import compare_run
from pgbenchctl.engines.registry import ANALYSES
from pgbenchctl.model.codec import decode
from pgbenchctl.model.host import Conditions, HostFacts, Storage
from pgbenchctl.model.manifest import TestInfo
from pgbenchctl.model.options import ComparisonOptions, RunOptions
from pgbenchctl.model.run import Arm, Host, Run, Start
from pgbenchctl.model.sample import Sample
from pgbenchctl.model.schedule import Schedule, ScheduleChoice, ScheduleRecord
from pgbenchctl.model.status import State, Status

WOBBLE = (1.001, 0.999, 1.002, 0.998, 1.0, 1.0)
OPTIONS = {
    "suite": "sysbench32",
    "rows": 1_000_000,
    "tables": 1,
    "clients": [1],
    "transactions": None,
    "primary_key": True,
    "prepared": True,
    "data_bytes": 270_000_000,
}
FACTS = HostFacts(
    hostname="bench",
    os="Ubuntu",
    kernel="6.8",
    architecture="x86_64",
    cpu="Ryzen 7",
    cpus=8,
    governor=None,
    load_average=0,
    memory_bytes=32 * 2**30,
    available_memory_bytes=30 * 2**30,
    free_huge_page_bytes=0,
    transparent_huge_pages=None,
    storage=Storage(
        free_bytes=2**40, mount_point="/", filesystem="xfs", device="/dev/nvme1n1", model="990 PRO"
    ),
    python="3.12",
    libpq=170000,
    psycopg="3.2",
)
_INTERLEAVED = ScheduleChoice(Schedule.INTERLEAVED, "the data fits in memory")
SCHEDULE = ScheduleRecord(reads=_INTERLEAVED, writes=_INTERLEAVED, io_bound=False)


def steady(ratio):
    return [1000 * ratio * value for value in WOBBLE]


def arm(name, settings=None, **fields):
    """Its settings are all asked for, unless `requested` says otherwise."""
    fields = {"config": "default", "version": "18.4", "requested": settings or {}, **fields}
    return Arm(name, "18.4", settings=settings or {}, **fields)


def run_of(rates, arms=None, groups=None, extra=lambda test, arm, number: {}, **fields):
    """`rates` has, by test, a list for each arm with a rate for each round."""
    arms = arms or [arm(name) for name in "ABCD"[: len(next(iter(rates.values())))]]
    groups = groups or {test: "write" if "update" in test else "point" for test in rates}
    samples = [
        Sample(
            **{
                "host": "localhost",
                "round": number,
                "arm": arm.name,
                "test": test,
                "clients": 1,
                "schedule": Schedule.INTERLEAVED,
                "work": 1000,
                "seconds": 1000 / rate,
                **extra(test, arm.name, number),
            }
        )
        for test, by_arm in rates.items()
        for arm, series in zip(arms, by_arm, strict=True)
        for number, rate in enumerate(series, start=1)
    ]
    return Run(
        id="run",
        options=decode(RunOptions, {**OPTIONS, "rounds": max(sample.round for sample in samples)}),
        data_bytes=OPTIONS["data_bytes"],
        arms=arms,
        groups={name: f"{name} tests" for name in groups.values()},
        tests=[TestInfo(t, groups[t], "queries/s", groups[t] == "write") for t in rates],
        samples=samples,
        **{"status": Status(State.DONE), **fields},
    )


def run_on_two_hosts(rates, facts=None, conditions=None, names="ab"):
    """Each host has half of the rounds. `facts` and `conditions` are the second one's."""
    half = len(next(iter(rates.values()))[0]) // 2
    run = run_of(rates, extra=lambda test, arm, number: {"host": names[number > half]})
    rounds = list(range(1, 2 * half + 1))
    starts = (
        Start(FACTS, Conditions()),
        Start(replace(FACTS, **facts or {}), Conditions(**conditions or {})),
    )
    hosts = [
        Host(name, share, run.arms, start.facts, SCHEDULE, run.status, [start])
        for name, share, start in zip(names, (rounds[:half], rounds[half:]), starts, strict=True)
    ]
    return replace(run, hosts=hosts)


def report_on(run, base=None, within=None, margin=0.02):
    return compare_run(run, ANALYSES, ComparisonOptions(base=base, within=within, margin=margin))


def report_of(rates, base=None, within=None, margin=0.02, **options):
    return report_on(run_of(rates, **options), base, within, margin)


def warnings_of(report):
    return {warning.code: warning.message for warning in report.warnings}


def exit_status(report, fail_below):
    return gate.exit_status(gate.with_gate(report, fail_below))
