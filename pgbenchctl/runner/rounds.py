"""This is the round loop, which turns measurements into samples and commits them."""

import gc
import math
import resource
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, fields

from pgbenchctl.model.sample import DRAIN, Figures, Sample, ScreenedRate, screened_rates
from pgbenchctl.model.schedule import Schedule
from pgbenchctl.runner.bench import UNSIZED, Bench, Stage, Turn
from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.host.disturbances import Disturbances
from pgbenchctl.runner.host.monitors import monitoring
from pgbenchctl.runner.screening import suspects
from pgbenchctl.runner.sizing.allocation import FEWEST_ROUNDS
from pgbenchctl.runner.strategies import USUAL_SHARE_OF_SUSPECTS


def _samples(
    stage: Stage, test: str, clients: int | None, began: float, measured: dict[str, Measurement]
) -> Iterator[Sample]:
    """Yield a sample for each arm that was measured, and for each of its statements."""
    bench, turn, ended = stage.bench, stage.turn, time.time()
    is_steady = bench.quotas.get((test, clients or 0), UNSIZED).is_steady
    for arm in turn.arms:
        if whole := measured.get(arm.id):
            for statement, part in [(None, whole), *whole.statements.items()]:
                yield Sample(
                    host=bench.plan.host.name,
                    round=turn.round_number,
                    arm=arm.name,
                    test=test,
                    clients=clients,
                    statement=statement,
                    schedule=Schedule.STEADY if is_steady else turn.schedule,
                    began=round(began, 3),
                    ended=round(ended, 3),
                    screening=bench.plan.screens(turn.round_number) or None,
                    layout=bench.layouts.identity(arm),
                    **{figure.name: getattr(part, figure.name) for figure in fields(Figures)},
                )


def _run_turn(bench: Bench, turn: Turn) -> list[Sample]:
    samples: list[Sample] = []
    for stage in bench.stages(turn):
        for test, clients in stage.cases():
            seed = bench.plan.stream("events", turn.round_number, test.name, clients)
            quota = bench.quotas.get((test.name, clients), UNSIZED)
            began = time.time()
            measured = stage.measure(test, clients, quota, seed)
            samples += _samples(stage, test.name, clients, began, measured)
        began = time.time()
        samples += _samples(stage, DRAIN, None, began, stage.drain())
    return samples


def _turns_left(bench: Bench, number: int) -> list[Turn]:
    done = bench.plan.earlier.turns if bench.plan.earlier else []
    return [turn for turn in bench.turns(number) if turn.name not in done]


def _run_round(bench: Bench, number: int, disturbances: Disturbances) -> list[ScreenedRate]:
    """Run what is left of a round. If it is one of the screening, return its rates."""
    journal, rates = bench.journal, []
    bench.layouts.draw(number)
    for turn in _turns_left(bench, number):
        journal.begin_turn(turn.name)
        alone = turn.schedule is Schedule.SERIAL
        with (
            disturbances.during(number),
            monitoring(bench.workspace, journal) if alone else nullcontext(),
        ):
            samples = _run_turn(bench, turn)
        journal.commit(turn.name, samples)
        journal.write("conditions.json", disturbances.conditions)
        rates += screened_rates(samples)
    # Automatic collection is off, so that it cannot run inside a slice.
    gc.collect()
    return rates


@dataclass
class _Rounds:
    """_Rounds runs a host's rounds, in one go or as a screening and what follows it."""

    bench: Bench
    # These are the numbers of all the rounds.
    numbers: list[int]
    # This is a guess until a round has run.
    round_seconds: float
    deadline: float
    disturbances: Disturbances = field(default_factory=Disturbances)

    def _step(self, number: int, planned: int) -> str:
        bench, about = self.bench, "about " if planned < len(self.numbers) else ""
        step = f"round {self.numbers.index(number) + 1} of {about}{planned}"
        windows = (quota.window for quota in bench.quotas.values() if quota.window)
        if cycles := [seconds for own in windows for seconds in own.cycle_seconds.values()]:
            return f"{step}, with checkpoint cycles of up to about {math.ceil(max(cycles))} s"
        if bench.suspects:
            return f"{step}, with {len(bench.suspects)} suspects"
        return f"{step}, screening" if bench.plan.screens(number) else step

    def run(self, numbers: list[int]) -> list[ScreenedRate]:
        """Run these rounds, or those that fit before the deadline. Return the screened rates."""
        bench, rates = self.bench, []
        turns = {number: len(_turns_left(bench, number)) for number in numbers}
        left = [number for number in numbers if turns[number]]
        later = len(self.numbers) - self.numbers.index(numbers[-1]) - 1
        done_earlier = len(self.numbers) - later - len(left)
        fewest = math.ceil(FEWEST_ROUNDS / bench.plan.options.hosts)
        started = time.monotonic()
        # A resumed round may have only a share of its turns left.
        turns_in_a_round = len(bench.turns(1))
        shares = [turns[number] / turns_in_a_round for number in left]
        for done, number in enumerate(left):
            # Only the clock ends a run early, and never a result.
            affordable = done + max(0, self.deadline - time.monotonic()) / self.round_seconds
            planned = int(min(len(left), max(fewest, affordable)))
            rounds_left = sum(shares[done:planned]) + later * USUAL_SHARE_OF_SUSPECTS
            with bench.journal.changed_status() as status:
                status.planned_rounds = done_earlier + max(planned, done) + later
                if planned <= done:
                    break
                status.step = self._step(number, status.planned_rounds)
                status.remaining_seconds = self.round_seconds * rounds_left
            rates += _run_round(bench, number, self.disturbances)
            self.round_seconds = (time.monotonic() - started) / sum(shares[: done + 1])
            with bench.journal.changed_status() as status:
                status.rounds_done = done_earlier + done + 1
                status.remaining_seconds = self.round_seconds * (rounds_left - shares[done])
                status.peak_memory_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        return rates


def run_rounds(bench: Bench, numbers: list[int], round_seconds: float, deadline: float) -> None:
    """Run these rounds, or those that fit before the deadline. `round_seconds` is a first guess."""
    plan, rounds = bench.plan, _Rounds(bench, numbers, round_seconds, deadline)
    if screening := list(filter(plan.screens, numbers)):
        earlier = plan.earlier.screened if plan.earlier else []
        bench.suspects = suspects(earlier + rounds.run(screening))
        if bench.suspects:
            rounds.round_seconds *= len(bench.suspects) / len(plan.tests)
    rounds.run(numbers[len(screening) :])
