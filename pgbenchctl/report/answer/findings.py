"""These functions write the lines of an opening that say what befell the tests."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace

from pgbenchctl.analysis.digest import Digest, Entry, Outcome
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report import changes
from pgbenchctl.report.answer import advice, phrases
from pgbenchctl.report.answer.detail import ROOM, SAME, SMALL, Detail
from pgbenchctl.report.document import Cell, Colour, Line
from pgbenchctl.report.engine import Context
from pgbenchctl.wording import counted, listed, percent


def _link(context: Context, entry: Entry, text: str) -> Cell:
    return Cell(text, link=context.anchor(entry.row))


def _name(context: Context, entry: Entry) -> Cell:
    return _link(context, entry, phrases.name_with_all_its_clients(context.report, entry))


def _named(context: Context, digest: Digest, entries: list[Entry]) -> list[list[Cell]]:
    return [[_name(context, own), Cell(phrases.on_all_its_arms(digest, own))] for own in entries]


def _errors(context: Context, digest: Digest, detail: Detail) -> Iterator[Line]:
    entries, items = digest.failures(), []
    for entry in entries:
        row = entry.row
        errors = {own.arm: own.error for own in row.results if own.error}
        words = f" fails on {listed(errors, 1)}" if errors else " did not do the same work"
        room = (1 if detail.is_terse else 2) * ROOM - len(f"{row.name}{words}: ")
        if errors and len(entries) == 1 and room > len("..."):
            cause = textwrap.shorten(next(iter(errors.values())), room, placeholder="...")
            words += f": {cause}" if cause != "..." else ""
        items.append([_link(context, entry, row.name), Cell(words)])
    if items:
        yield Line("Errors", detail.series(items), Verdict.FAILED)


def _amounts(digest: Digest, entry: Entry, has_figures: bool) -> str:
    """Return by how much a test changed, on each arm if there are several."""
    lead = "by up to" if len(entry.client_counts) > 1 else "by"
    words = f" {lead} {phrases.amount_of(entry)}{phrases.on_its_arm(digest, entry)}"
    if len(entry.others) > 1:
        return f"{words} and less on {len(entry.others)} others"
    if entry.others:
        other = entry.others[0]
        return f"{words} and {phrases.amount_of(other)}{phrases.on_its_arm(digest, other)}"
    if has_figures and entry.result.value:
        old, new = (changes.value_cell(entry.row, own) for own in (entry.base_result, entry.result))
        words += f" ({old.text} -> {new.text} {changes.shown_unit(entry.row)})"
    return words


def _changes(context: Context, digest: Digest, verdict: Verdict, detail: Detail) -> Iterator[Line]:
    outcome = Outcome.SLOWER if verdict is Verdict.SLOWER else Outcome.FASTER
    entries = digest.tests_and_statements(outcome)
    items = [
        [_name(context, own), Cell(_amounts(digest, own, detail.has_figures))] for own in entries
    ]
    if items:
        joint = "\n" if detail.has_figures else ", "
        yield Line(verdict.capitalize(), detail.series(items, joint), verdict)


def faults(context: Context, digest: Digest, detail: Detail) -> Iterator[Line]:
    yield from _errors(context, digest, detail)
    if items := _named(context, digest, digest.tests(Outcome.OTHER_RESULT)):
        yield Line("Mismatch", detail.series(items, lead="the results differ in "), Verdict.FAILED)


def changes_of_note(context: Context, digest: Digest, detail: Detail) -> Iterator[Line]:
    for_losses = replace(detail, is_terse=False) if detail.spares_losses else detail
    yield from _changes(context, digest, Verdict.SLOWER, for_losses)
    yield from _changes(context, digest, Verdict.FASTER, detail)


def nothing_of_note(digest: Digest) -> Line:
    has_small = bool(digest.tests(Outcome.SMALL))
    if not digest.pairs:
        words = "there is nothing to compare with"
    elif not digest.test_count:
        words = "there is no test in common"
    elif digest.tests(Outcome.UNDECIDED):
        words = "only small ones are proven so far" if has_small else "none is proven yet"
    else:
        words = "only small ones" if has_small else "none was found"
    if digest.report.other_pools:
        words += f" on {listed(digest.report.measuring_hosts())}"
    return Line("Changes", [Cell(words)])


def plans(context: Context, digest: Digest, detail: Detail) -> Iterator[Line]:
    if items := _named(context, digest, digest.new_plans()):
        yield Line("Plans", detail.series(items, lead="changed in "))


def _small_changes(digest: Digest, small: list[Entry]) -> str:
    largest, parts = small[0], list[str]()
    if len(small) == 1 and not largest.is_one_of_several:
        name = phrases.name_of(digest.report, largest)
        text = f"{name} is {phrases.change_of(largest)}{phrases.on_its_arm(digest, largest)}"
    else:
        for verdict, count in digest.small_counts().items():
            parts.append(f"{count} {verdict}" if parts else f"{phrases.tests_are(count)} {verdict}")
        text = f"{listed(parts)} by up to {phrases.amount_of(largest)}"
    return f"{text}, which may be code layout" if digest.may_be_layout(small) else text


def small_and_same(digest: Digest) -> Iterator[Line]:
    """Yield the lines on the tests that hardly changed."""
    if small := digest.tests(Outcome.SMALL):
        yield Line(SMALL, [Cell(_small_changes(digest, small))])
    if count := len(digest.tests(Outcome.EQUIVALENT)):
        subject = "every test is" if count == digest.test_count > 1 else phrases.tests_are(count)
        words = f"{subject} within {percent(digest.report.margin)}"
        yield Line(SAME, [Cell(words)], Verdict.EQUIVALENT)


def undecided(context: Context, digest: Digest, detail: Detail) -> Iterator[Line]:
    if not (count := len(digest.tests(Outcome.UNDECIDED))):
        return
    is_all = count == digest.test_count
    words = counted(count, "test") if is_all else f"{count} of {digest.test_count} tests"
    cause = advice.cause(digest)
    cells = [Cell(f"{words} ({cause})" if cause else words)]
    # With nothing else to show, what the tests look like is the news.
    most = detail.most_names if is_all and not detail.is_terse else 1
    apparent = digest.apparent_changes()
    for place, entry in enumerate(apparent[:most]):
        joint, verb = (", ", "") if place else ("; ", " looks")
        change = f"{verb} {phrases.change_of(entry)}{phrases.on_its_arm(digest, entry)}"
        # The figure is of one row, so its name has only that row's number of clients.
        name = _link(context, entry, phrases.name_of(context.report, entry))
        cells += [Cell(joint), name, Cell(change)]
    if not apparent and all(entry.result.ratio for entry in digest.rows(Outcome.UNDECIDED)):
        subject = "it looks" if count == 1 else "they look"
        cells.append(Cell(f"; so far {subject} within {percent(digest.report.margin)}"))
    yield Line("Undecided", cells, Colour.YELLOW)
