"""These are the phrases that the opening and the sentence share."""

import textwrap

from pgbenchctl.analysis.digest import Digest, Entry
from pgbenchctl.analysis.model.attribution import Attribution, SettingEffect
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import GroupRow
from pgbenchctl.report import changes
from pgbenchctl.wording import counted, listed, with_clients

_LONGEST_STATEMENT = 40


def name_of(digest: Digest, entry: Entry) -> str:
    """Return the row's name, with whatever else tells it from the other entries."""
    report, row, name = digest.report, entry.row, entry.row.name
    if row.statement:
        name = textwrap.shorten(name, _LONGEST_STATEMENT, placeholder="...")
    if row.gloss:
        name += f" ({row.gloss})"
    if len(report.options.clients) > 1:
        name = with_clients(name, row.clients, " with ")
    if len(digest.pairs) <= 1:
        return name
    if len(entry.arms) == len(digest.pairs):
        return f"{name} on {'both' if len(entry.arms) == 2 else 'all'}"
    return f"{name} on {listed((report.arms[arm].name for arm in entry.arms), 1)}"


def up_to(entry: Entry) -> str:
    """Return the words that go before an amount, if it is the largest of several arms'."""
    return "up to " if len(entry.arms) > 1 else ""


def amount_of(entry: Entry) -> str:
    return changes.amount(entry.result.ratio or 1, entry.row.is_read_as_time)


def change_of(entry: Entry) -> str:
    return up_to(entry) + changes.in_words(entry.result.ratio or 1, entry.row.is_read_as_time)


def workload(digest: Digest, group: GroupRow, index: int) -> str:
    """Return what became of the time of a whole workload."""
    report, result = digest.report, group.results[index]
    count, subject = len(group.counted(report.tests, index)), f"the whole {group.name}"
    if count < sum(map(group.includes, report.tests)):
        subject = f"the {group.name} of the {counted(count, 'comparable query')}"
    if len(report.options.clients) > 1:
        subject = with_clients(subject, group.clients, " with ")
    if len(digest.pairs) > 1:
        subject += f" on {result.arm}"
    words = changes.in_words(result.ratio or 1, is_time=True)
    if result.is_shown_to_differ:
        return f"{subject} is {'only ' if result.is_small else ''}{words}"
    return f"{subject} is {result.verdict} ({changes.change_text(result.ratio, True)} time)"


def _effect(report: Report, effect: SettingEffect) -> str:
    """Return the setting with its largest change, among the whole tests if it changed any."""
    names = [arm.name for arm in report.arms]
    index = names.index(effect.arm)
    base = dict(report.pairs())[index]
    rows = (row for row in report.tests if row.results[index].is_shown_to_differ)
    entry = max(
        (Entry(row, index, base) for row in rows), key=lambda own: (not own.row.statement, own.size)
    )
    name = name_of(Digest(report, []), entry)
    return f"{effect.setting} ({change_of(entry)} in {name})"


def attribution(report: Report, found: Attribution) -> str:
    """Return which settings made a difference alone, and what they leave unexplained."""
    opening = f"of the {len(found.settings)} settings that differ"
    effects = [_effect(report, effect) for effect in found.settings if effect.changed]
    if not effects:
        clause = f"{opening}, none alone was shown to make a difference"
        hint = ", so they may act together, or need more rounds"
        return clause + hint if found.unexplained else clause
    clause = f"{opening}, a difference was shown for {listed(effects)} alone"
    if found.unexplained:
        clause += f", which does not explain all of it in {listed(found.unexplained)}"
    return clause
