"""These are the phrases that the opening and the sentence share."""

import textwrap
from collections import defaultdict

from pgbenchctl.analysis.digest import Digest, Entry
from pgbenchctl.analysis.gate import PASSED, SLOWER
from pgbenchctl.analysis.model.attribution import Attribution, SettingEffect
from pgbenchctl.analysis.model.gate import Clearance, Gate
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import GroupRow, TestRow
from pgbenchctl.report import changes
from pgbenchctl.wording import counted, listed, percent, with_clients

_LONGEST_STATEMENT = 40


def tests_are(count: int) -> str:
    return f"{counted(count, 'test')} {'is' if count == 1 else 'are'}"


def _bare_name(row: TestRow) -> str:
    name = row.name
    if row.statement:
        name = textwrap.shorten(name, _LONGEST_STATEMENT, placeholder="...")
    return f"{name} ({row.gloss})" if row.gloss else name


def name_of(report: Report, entry: Entry) -> str:
    """Return the row's name, with its number of clients if the report has several."""
    name, clients = _bare_name(entry.row), entry.row.clients
    return with_clients(name, clients, " with ") if len(report.options.clients) > 1 else name


def name_with_all_its_clients(report: Report, entry: Entry) -> str:
    """Return a name such as "scan with 4 and 8 clients", or "scan" if that is all of them."""
    name, counts = _bare_name(entry.row), entry.client_counts
    if len(counts) < 2:
        return name_of(report, entry)
    if set(counts) == set(report.options.clients):
        return name
    return f"{name} with {listed(map(str, counts))} clients"


def on_its_arm(digest: Digest, entry: Entry) -> str:
    return f" on {entry.result.arm}" if len(digest.pairs) > 1 else ""


def on_all_its_arms(digest: Digest, entry: Entry) -> str:
    names = (own.result.arm for own in (entry, *entry.others))
    return f" on {listed(names, 1)}" if len(digest.pairs) > 1 else ""


def amount_of(entry: Entry) -> str:
    return changes.amount(entry.result.ratio or 1, entry.row.is_read_as_time)


def change_of(entry: Entry) -> str:
    return changes.in_words(entry.result.ratio or 1, entry.row.is_read_as_time)


def unmatched(digest: Digest) -> list[str]:
    """Return a clause for each base, on the arms that have no test in common with it."""
    arms, by_base = digest.report.arms, defaultdict(list)
    for index, base in digest.unmatched_pairs():
        by_base[arms[base].name].append(arms[index].name)
    return [
        f"{listed(names)} {'has' if len(names) == 1 else 'have'} no test in common with {base}"
        for base, names in by_base.items()
    ]


def gate(found: Gate) -> str:
    """Return what became of the gate, with the first test that did not pass."""
    loss = percent(1 - found.fail_below)
    if found.exit_status == PASSED:
        return f"passed: no test lost over {loss} of its speed"
    clearance = Clearance.FAILED if found.exit_status == SLOWER else Clearance.NOT_CLEARED
    # A test counts once, under the name of the first of its rows that did not pass.
    by_test: dict[str, str] = {}
    for entry in found.entries:
        if entry.clearance is clearance:
            name = entry.test or entry.arm or "the run"
            by_test.setdefault(entry.whole_test or name, name)
    first, *others = by_test.values()
    names = textwrap.shorten(first, _LONGEST_STATEMENT, placeholder="...")
    names += f" and {len(others)} more" if others else ""
    if found.exit_status == SLOWER:
        return f"failed: {names} lost more than the {loss} allowed"
    return f"not cleared: {names} may lose more than the {loss} allowed"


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
    return f"{effect.setting} ({change_of(entry)} in {name_of(report, entry)})"


def attribution(report: Report, found: Attribution) -> str:
    """Return which settings made a difference alone, and what they leave unexplained."""
    opening = f"of the {len(found.settings)} settings that differ"
    effects = [_effect(report, effect) for effect in found.settings if effect.changed]
    if not effects:
        clause = f"{opening}, none alone was shown to make a difference"
        hint = ", so they may act together, or need more rounds"
        return clause + hint if found.unexplained else clause
    subject = listed(effects) if len(effects) == 1 else f"each of {listed(effects)}"
    clause = f"{opening}, {subject} made a difference on its own"
    if found.unexplained:
        clause += f", which does not explain all of it in {listed(found.unexplained)}"
    return clause
