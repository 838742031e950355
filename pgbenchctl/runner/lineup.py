"""A lineup holds the arms of one measurement, and decides the order of their slices."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from pgbenchctl.runner.driver import Measurement
from pgbenchctl.runner.errors import RunError

T = TypeVar("T")


class Lineup:
    """An arm that fails drops out with its error, and the others go on."""

    def __init__(
        self, arms: list[str], order: random.Random, arm_error: type[RunError] = RunError
    ) -> None:
        self._arms = arms
        self._order = order
        self._arm_error = arm_error
        self._previous: list[str] | None = None
        self.errors: dict[str, str] = {}

    def live(self) -> list[str]:
        """Return the arms that have not failed, in a random order."""
        arms = [arm for arm in self._arms if arm not in self.errors]
        self._order.shuffle(arms)
        return arms

    def next_order(self) -> list[str]:
        """Return a random order and its reverse by turns, to cancel the cost of going first."""
        if self._previous is None:
            self._previous = self.live()
            return self._previous
        arms, self._previous = self._previous, None
        return [arm for arm in reversed(arms) if arm not in self.errors]

    @contextmanager
    def guarding(self, arm: str) -> Iterator[None]:
        """Drop the arm if the block fails."""
        try:
            yield
        except self._arm_error as error:
            self.errors[arm] = error.message

    def on_each(self, action: Callable[[str], T]) -> dict[str, T]:
        """Call the action with each live arm, and return the results of those that succeed."""
        results = {}
        for arm in self.live():
            with self.guarding(arm):
                results[arm] = action(arm)
        return results

    def failures(self) -> dict[str, Measurement]:
        return {arm: Measurement(invalid=error) for arm, error in self.errors.items()}
