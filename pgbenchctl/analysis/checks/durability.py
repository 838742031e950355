"""This check finds a gain that was bought with less safety in a crash."""

from collections.abc import Iterator

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.stats import SMALLEST_CHANGE
from pgbenchctl.model.run import Arm
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import listed

# Each setting has what a crash may then do. Bench servers have no standby, so all other values of
# synchronous_commit are alike.
_RISKS_WHEN_OFF = {
    "fsync": "a crash of the host can corrupt the cluster",
    "full_page_writes": "a crash of the host can corrupt pages that were half written",
    "synchronous_commit": "a crash can lose the last commits",
}


def _given_up(arm: Arm, other: Arm) -> list[str]:
    """Return the settings for durability that only this arm has turned off."""
    return [
        name
        for name in _RISKS_WHEN_OFF
        if arm.settings.get(name) == "off" and other.settings.get(name, "off") != "off"
    ]


def risky_gains(report: Report, only_shown: bool = False) -> Iterator[tuple[Arm, Arm, list[str]]]:
    """Yield each arm that is ahead of a more durable one, that arm, and the settings.

    A gain is shown if it has a verdict, or is large.
    """
    for index, base in report.pairs():
        results = (row.results[index] for row in report.tests)
        ratios = [own.ratio for own in results if own.ratio and (own.changed or not only_shown)]
        gains = {
            (index, base): max(ratios, default=1),
            (base, index): 1 / min(ratios, default=1),
        }
        for (winner, loser), gain in gains.items():
            names = _given_up(report.arms[winner], report.arms[loser])
            if names and gain >= 1 + SMALLEST_CHANGE:
                yield report.arms[winner], report.arms[loser], names


def check(draft: Report) -> Iterator[RunWarning]:
    for winner, loser, names in risky_gains(draft):
        risks = listed(f"with {name} off, {_RISKS_WHEN_OFF[name]}" for name in names)
        yield RunWarning(
            WarningCode.LESS_DURABLE,
            f"Any gain of {winner.name} over {loser.name} comes with less durability: {risks}.",
        )
