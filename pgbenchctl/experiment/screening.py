"""This module decides how many of a run's rounds screen all of its tests."""

from pgbenchctl.analysis.stats import FEWEST_ROUNDS
from pgbenchctl.engines.spec import Profile
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.request import Request

# With fewer tests, the correction for their number costs less than the screening would.
FEWEST_SCREENED_TESTS = 60


def screening_rounds(request: Request, profile: Profile) -> int | None:
    """Return the rounds that --screen asks for, or else the profile's share of the rounds."""
    options = request.options
    rounds, sizes_itself = options.rounds or profile.rounds, options.precision or options.budget
    if options.screen is None:
        share = rounds * (profile.screen or 0) // profile.rounds
        return share if share >= FEWEST_ROUNDS and not sizes_itself else None
    if options.screen and sizes_itself:
        problem = f"{request.named('screen')} goes with neither --precision nor --budget"
        raise InputError(problem, "give --rounds")
    if options.screen and not FEWEST_ROUNDS <= options.screen <= rounds - FEWEST_ROUNDS:
        raise InputError(
            f"{request.named('screen')}: the screening and the rounds after it need "
            f"{FEWEST_ROUNDS} each, and the run has {rounds}",
            "change it, or raise --rounds",
        )
    return options.screen
