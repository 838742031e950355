"""This module gives a window to each test that runs in steady state, or under a rate limit."""

from dataclasses import replace

from pgbenchctl.model.schedule import Schedule, Window
from pgbenchctl.model.suite.base import Test
from pgbenchctl.runner.bench import Bench, Stage
from pgbenchctl.runner.driver import SlicingDriver
from pgbenchctl.runner.windows.cycles import WalRates, cycle_seconds, window_of

# Each of the two trials that find an arm's rate of WAL takes this long, or that of so many events.
_TRIAL_SECONDS, _TRIAL_EVENTS = 0.5, 10


def _wal_rate(stage: Stage, test: Test, clients: int) -> float:
    """Return the bytes of WAL that the stage's arm writes in a second, or 0 if the test fails."""
    quota = stage.bench.quotas[test.name, clients]
    per_event = max(quota.seconds_per_event, 1 / test.rate if test.rate else 0)
    seconds = max(_TRIAL_SECONDS, _TRIAL_EVENTS * per_event)
    # Without a pace, this counts as part of the pilot, and uses up none of the rounds' checks.
    trial = replace(quota, seconds_per_event=0, window=Window(seconds / 5, seconds))
    seed = stage.bench.plan.stream("cycles", test.name)
    (measured,) = stage.measure(test, clients, trial, seed).values()
    if not measured.by_second:
        return 0
    return measured.counters["wal_bytes"] / measured.by_second.seconds


def _cycle_seconds(stage: Stage, test: Test, clients: int) -> float | None:
    """Return how long the checkpoint cycle of the stage's arm should be, if it has one."""
    bench, (arm,) = stage.bench, stage.turn.arms
    # After a checkpoint, the first change of each page writes its image.
    for server in stage.ready_for(test).servers:
        server.query("CHECKPOINT")
    if not (with_images := _wal_rate(stage, test, clients)):
        return None
    plain = replace(test, config=test.config | {"full_page_writes": "off"})
    without_images = _wal_rate(stage, plain, clients) or with_images
    rates = WalRates(max(with_images, without_images), without_images)
    own = next(footprint for footprint in bench.footprints if footprint.arm.id == arm.id)
    return cycle_seconds(own.settings, own.max_wal_size, bench.plan.data_bytes, rates)


def _can_be_steady(bench: Bench, driver: SlicingDriver, test: Test, clients: int) -> bool:
    """Tell if the test is meant to run for whole cycles, and can go on for as long as they take."""
    is_endless = not (driver.most_events(test, clients) or driver.reads_files(test))
    return bench.schedules.of(test) is Schedule.STEADY and is_endless


def add_windows(bench: Bench, driver: SlicingDriver) -> None:
    cycles: dict[tuple[str, int], dict[str, float]] = {case: {} for case in bench.quotas}
    for turn in bench.turns(0) if bench.plan.options.schedule == "steady" else ():
        (arm,) = turn.arms
        bench.journal.show_step(f"finding the checkpoint cycle of {arm.name}")
        for stage in bench.stages(turn):
            for test, clients in stage.cases():
                if _can_be_steady(bench, driver, test, clients) and (
                    seconds := _cycle_seconds(stage, test, clients)
                ):
                    cycles[test.name, clients][arm.id] = seconds
    for test in bench.plan.tests:
        for clients in bench.plan.options.clients:
            case = test.name, clients
            if cycles[case] or test.rate:
                window = window_of(bench.plan, test, clients, cycles[case])
                bench.quotas[case] = replace(bench.quotas[case], window=window)
