"""These types record the noise that a `calibrate` run finds between identical arms."""

from dataclasses import dataclass

from pgbenchctl.model.schedule import Noise


@dataclass(frozen=True)
class Effort:
    """Effort is what a sweep would take to reach the record's precision."""

    rounds: int
    seconds: float


@dataclass(frozen=True, kw_only=True)
class MeasuredNoise(Noise):
    test: str
    clients: int
    # These compare the second arm with the first, by round and by half of the test.
    log_ratios: list[list[float]]
    # This holds for a sweep of this test alone. None means that no sweep would do.
    needs: Effort | None


@dataclass(frozen=True)
class FailedTest:
    test: str
    clients: int
    error: str


@dataclass(frozen=True)
class PlantedSlowdown:
    """A PlantedSlowdown gives the second arm more work, to show that a known loss is found."""

    test: str
    # The second arm did this share of extra events.
    surplus: float
    # There is one for each round.
    log_ratios: list[float]


@dataclass(frozen=True)
class NoiseRecord:
    """A NoiseRecord is the content of noise.json."""

    precision: float
    # A round takes this long besides the tests' own work.
    overhead_seconds: float
    tests: list[MeasuredNoise | FailedTest]
    planted: PlantedSlowdown | None
    # This holds for a sweep of all tests together.
    needs: Effort | None
