"""These types hold what is known of two arms, and what was found to be idle on them."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from pgbenchctl.analysis.model.result import Result
from pgbenchctl.model.run import Arm, Run
from pgbenchctl.model.sample import Sample
from pgbenchctl.model.suite.setups import OwnSuite


class Idle(NamedTuple):
    """Idle settings had nothing to do in a run."""

    pattern: str
    reason: str
    # This says what would give them work.
    advice: str


@dataclass(frozen=True)
class Pair:
    run: Run
    arms: tuple[Arm, Arm]
    # These are both arms' valid samples of whole tests.
    samples: list[Sample]
    # Each row has the arm's result with its verdict, and the base's.
    results: list[tuple[Result, Result]]

    def least(self, name: str) -> float:
        return min((arm.amount(name) for arm in self.arms if name in arm.settings), default=0)

    def all_have(self, name: str, value: str) -> bool:
        return all(arm.settings.get(name) == value for arm in self.arms)

    def sql_sets(self, name: str) -> bool:
        """Tell if the user's own SQL names a setting, and so may override the config."""
        suite = self.run.suite
        texts = suite.own_sql().values() if isinstance(suite, OwnSuite) else ()
        return any(re.search(rf"\b{name}\b", text, re.IGNORECASE) for text in texts)
