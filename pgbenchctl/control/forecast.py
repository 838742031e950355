"""This module says how long a steady run will take, before anything is loaded."""

from pgbenchctl.model.plan import Plan
from pgbenchctl.model.units import size_text
from pgbenchctl.runner.strategies import WAL_BYTES_PER_SECOND, SlicedRounds
from pgbenchctl.runner.windows.cycles import timeout_seconds
from pgbenchctl.wording import duration, listed

# From this length on, a forecast says how to shorten the run.
_LONG_SECONDS = 3600


def steady_forecast(plan: Plan) -> str | None:
    """Return sentences on the checkpoint cycles and the time, if the plan is for a steady run."""
    if plan.options.schedule != "steady" or plan.explain:
        return None
    if not any(test.writes for test in plan.tests):
        return "No test is known to write. Any that does not runs serially, for --seconds."
    strategy, rounds = SlicedRounds(plan), len(plan.options.rounds)
    guessed = strategy.guessed_cycles()
    timeouts = {arm.id: timeout_seconds(arm.values) for arm in plan.arms}
    usual, most = (
        strategy.seconds_beside_windows() + strategy.window_seconds(cycles)
        for cycles in (guessed, timeouts)
    )
    subject = "A round takes"
    if not plan.sizes_itself:
        subject = "Its one round takes" if rounds == 1 else f"Its {rounds} rounds take"
        usual, most = rounds * usual, rounds * most
    cycles = listed(f"{duration(max(1, guessed[arm.id]))} on {arm.name}" for arm in plan.arms)
    text = (
        f"At {size_text(WAL_BYTES_PER_SECOND)} of WAL a second, a checkpoint cycle lasts {cycles}. "
        f"{subject} about {duration(usual)} then"
    )
    if guessed != timeouts:
        text += f", and up to {duration(most)} with so little WAL that checkpoint_timeout decides"
    text += ". The pilot measures the WAL, and corrects the time."
    if usual > _LONG_SECONDS:
        text += " Fewer --rounds or --tests, or a smaller max_wal_size, shorten the run."
    return text
