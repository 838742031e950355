from dataclasses import replace

import pytest

from pgbenchctl.experiment.request import gather
from pgbenchctl.experiment.resolve import resolve
from pgbenchctl.model.plan import ConfigLine, InstalledServer, RenderedConfig
from pgbenchctl.runner import schedule
from pgbenchctl.runner.errors import RefusedError
from pgbenchctl.runner.host.capacity import Capacity, Footprint
from tests.experiments import host_for

GB = 2**30
ASYNC = {"synchronous_commit": "off"}


def plan_of(asked=(ASYNC, ASYNC), servers=("17", "18"), **flags):
    experiment = resolve(gather({"servers": list(servers), **flags}, None))
    configs = [
        RenderedConfig(
            "", [ConfigLine(name, value, "test") for name, value in settings.items()], 0, 0
        )
        for settings in asked
    ]
    installed = {server: InstalledServer(server, server) for server in servers}
    return experiment.plan(replace(host_for(experiment), servers=installed, configs=configs))


def choose(asked=(ASYNC, ASYNC), shown=None, buffers=GB, huge="off", huge_free=0, **flags):
    plan = plan_of(asked, **flags)
    pairs = zip(plan.arms, shown or asked, strict=True)
    footprints = [Footprint(arm, buffers, GB, huge, settings) for arm, settings in pairs]
    capacity = Capacity(plan, memory=16 * GB, huge_pages=huge_free, disk=0, mount_point="/")
    return schedule.choose(capacity, footprints)


def both(chosen):
    return chosen.reads.schedule, chosen.writes.schedule


@pytest.mark.parametrize(
    ("name", "writes"),
    [
        *((name, "serial") for name in ("wal_compression", "max_wal_size", "checkpoint_timeout")),
        *((name, "serial") for name in ("autovacuum", "backend_flush_after", "io_method", "fsync")),
        *((name, "interleaved") for name in ("work_mem", "enable_partitionwise_join", "jit")),
    ],
)
def test_writes_are_serial_when_configs_differ_in_background_work(name, writes):
    assert both(choose([ASYNC | {name: "1"}, ASYNC | {name: "2"}])) == ("interleaved", writes)


def test_synchronous_commits_make_writes_serial():
    chosen = choose([{"synchronous_commit": "on"}] * 2)
    assert (both(chosen), chosen.writes.reason) == (
        ("interleaved", "serial"),
        "commits are synchronous",
    )


def test_a_changed_default_does_not():
    shown = [ASYNC | {"effective_io_concurrency": value} for value in ("1", "16")]
    assert both(choose(shown=shown)) == ("interleaved", "interleaved")


def test_arms_that_do_not_fit_together_are_serial():
    assert both(choose(buffers=10 * GB)) == ("serial", "serial")
    assert not choose(buffers=10 * GB).io_bound
    assert choose(rows="100M").io_bound
    assert both(choose(rows="100M")) == ("serial", "serial")
    assert "huge pages" in choose(huge="try", huge_free=2 * GB).reads.reason
    with pytest.raises(RefusedError, match="too little memory to interleave"):
        choose(buffers=10 * GB, schedule="interleaved")


def test_each_arm_starts_first_equally_often_in_an_order_that_the_seed_decides():
    def firsts(seed):
        plan = plan_of([ASYNC] * 3, servers=["16", "17", "18"], seed=seed)
        return [plan.arms_in_turn(number)[0].name for number in range(1, 13)]

    assert sorted(firsts("1")) == ["16"] * 4 + ["17"] * 4 + ["18"] * 4
    assert firsts("1") == firsts("1") != firsts("2")


def test_which_arms_share_a_snapshot():
    assert plan_of(servers=["18"], vary=["work_mem=1MB", "work_mem=2MB"]).loads == 1
    assert plan_of(servers=["18", "18"]).loads == 2
    assert plan_of(servers=["17", "18"]).loads == 2
    asked = [{"default_statistics_target": value} for value in ("10", "20")]
    vary = ["default_statistics_target=10", "default_statistics_target=20"]
    assert plan_of(asked, servers=["18"], vary=vary).loads == 2
