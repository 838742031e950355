"""This module decides in how many rounds all tests are screened, before the usual rounds."""

from pgbenchctl.analysis.stats import FEWEST_ROUNDS
from pgbenchctl.engines.spec import Profile
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.request import Request

# With fewer tests, the correction for their number costs less than the screening would.
FEWEST_SCREENED_TESTS = 80


def screening_rounds(request: Request, profile: Profile) -> int | None:
    """Return the rounds that --screen asks for, or else those of the profile."""
    options = request.options
    rounds, sizes_itself = options.rounds or profile.rounds, options.precision or options.budget
    if options.screen is None:
        is_useful = profile.screen and rounds >= FEWEST_ROUNDS and not sizes_itself
        return min(rounds, profile.screen or 0) if is_useful else None
    if options.screen and sizes_itself:
        problem = f"{request.named('screen')} goes with neither --precision nor --budget"
        raise InputError(problem, "give --rounds")
    if options.screen and min(options.screen, rounds) < FEWEST_ROUNDS:
        raise InputError(
            f"{request.named('screen')}: the screening, and the rounds after it, need "
            f"{FEWEST_ROUNDS} rounds each",
            "raise it or --rounds, or write --screen 0",
        )
    return options.screen
