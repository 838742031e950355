"""This module decides in how many rounds all tests are screened, before the usual rounds."""

from dataclasses import replace

from pgbenchctl.analysis.stats import FEWEST_ROUNDS
from pgbenchctl.engines.spec import Profile
from pgbenchctl.experiment.arms import Arm
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import SweepOptions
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


def between_majors(
    given: SweepOptions, options: SweepOptions, profile: Profile, arms: list[Arm], tests: int
) -> SweepOptions:
    """Return the options without the profile's screening, if the arms are of several majors.

    Most tests would be suspects, and their verdicts could not use the rounds of the screening.
    """
    majors = {arm.server.major for arm in arms} - {None}
    is_default = options.screen and given.screen is None and tests >= FEWEST_SCREENED_TESTS
    if not (is_default and len(majors) > 1 and profile.unscreened):
        return options
    seconds = given.seconds or profile.unscreened.seconds
    return replace(
        options,
        screen=None,
        rounds=given.rounds or profile.unscreened.rounds,
        seconds=seconds,
        write_seconds=given.write_seconds or seconds,
    )
