"""This module writes the lines that open a report: what changed, by how much, and what to do."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pgbenchctl.analysis.digest import Digest, Entry, Outcome, main_pairs
from pgbenchctl.analysis.gate import PASSED, SLOWER
from pgbenchctl.analysis.model.gate import Gate
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.model.warning import WarningCode
from pgbenchctl.report import caveats, changes, titles
from pgbenchctl.report.answer import advice, phrases
from pgbenchctl.report.document import Cell, Colour, Document, Line, Lines
from pgbenchctl.report.engine import Context
from pgbenchctl.report.formats import text
from pgbenchctl.wording import counted, listed, percent

# In a mail, the title and the opening should take no more lines than this.
MOST_LINES = 10


# Beside its label, a line of a mail has room for so many characters.
_ROOM = text.WIDTH - text.LABEL_WIDTH


@dataclass(frozen=True)
class _Detail:
    """A _Detail says how much an opening has room for."""

    most_names: int = 3
    # Each change then has a line of its own, with both of its figures.
    has_figures: bool = False
    # A list is then cut to what fits one line.
    is_terse: bool = False
    # Even then, the list of losses may take more.
    spares_losses: bool = False
    # These lines are left out, unless they are all that there is to say.
    without: tuple[str, ...] = ()


_DETAILS = (
    _Detail(has_figures=True),
    _Detail(most_names=2, has_figures=True),
    _Detail(),
    _Detail(without=("Same",)),
    _Detail(is_terse=True, spares_losses=True, without=("Same",)),
    _Detail(is_terse=True, without=("Same",)),
    _Detail(is_terse=True, without=("Same", advice.TO_EXPLAIN)),
    _Detail(is_terse=True, without=("Same", advice.TO_EXPLAIN, "Small")),
)


def _series(
    items: list[list[Cell]], detail: _Detail, joint: str = ", ", lead: str = ""
) -> list[Cell]:
    """Join as many of the items as there is room for, and say how many more there are."""
    for most in range(detail.most_names, 0, -1):
        cells = [Cell(lead), *[cell for item in items[:most] for cell in (Cell(joint), *item)][1:]]
        if len(items) > most:
            cells.append(Cell(f", and {len(items) - most} more"))
        if not detail.is_terse or sum(len(cell.text) for cell in cells) <= _ROOM:
            break
    return cells


def _are(count: int) -> str:
    return f"{counted(count, 'test')} {'is' if count == 1 else 'are'}"


def _gate(gate: Gate) -> Line:
    loss = percent(1 - gate.fail_below)
    if gate.exit_status == PASSED:
        return Line("Gate", [Cell(f"passed at a loss of {loss} in speed")], Verdict.EQUIVALENT)
    words = "failed: lost over" if gate.exit_status == SLOWER else "cannot rule out a loss of"
    text = f"{words} {loss} in speed (exit status {gate.exit_status})"
    return Line("Gate", [Cell(text)], Verdict.FAILED)


class _Opening:
    def __init__(self, context: Context) -> None:
        self._context, self._report = context, context.report
        self._digest = Digest(self._report, main_pairs(self._report))
        self._steps = advice.next_steps(context, self._digest)
        self._cautions = self._all_cautions()

    def _name(self, entry: Entry) -> Cell:
        return Cell(phrases.name_of(self._digest, entry), link=self._context.anchor(entry.row))

    def _changes(self, outcome: Outcome, colour: Verdict, detail: _Detail) -> Iterator[Line]:
        items = []
        for entry in self._digest.tests(outcome):
            words, row = f" by {phrases.up_to(entry)}{phrases.amount_of(entry)}", entry.row
            if detail.has_figures and entry.result.value:
                old, new = (
                    changes.value_cell(row, own) for own in (entry.base_result, entry.result)
                )
                words += f" ({old.text} -> {new.text} {changes.shown_unit(row)})"
            items.append([self._name(entry), Cell(words)])
        if items:
            cells = _series(items, detail, "\n" if detail.has_figures else ", ")
            yield Line(colour.capitalize(), cells, colour)

    def _failures(self, detail: _Detail) -> Iterator[Line]:
        digest = self._digest if self._digest.pairs else Digest(self._report, [(0, 0)])
        entries, items = digest.tests(Outcome.FAILED), []
        for row in (entry.row for entry in entries):
            errors = {own.arm: own.error for own in row.results if own.error}
            words = f" fails on {listed(errors, 1)}" if errors else " did not do the same work"
            if errors and len(entries) == 1:
                room = (1 if detail.is_terse else 2) * _ROOM - len(row.name + words) - 2
                cause = textwrap.shorten(
                    next(iter(errors.values())), max(room, 4), placeholder="..."
                )
                words += f": {cause}" if cause != "..." else ""
            items.append([Cell(row.name, link=self._context.anchor(row)), Cell(words)])
        if items:
            yield Line("Errors", _series(items, detail), Verdict.FAILED)

    def _named(self, entries: list[Entry], lead: str, detail: _Detail) -> list[Cell]:
        return _series([[self._name(entry)] for entry in entries], detail, lead=lead)

    def _small_changes(self, small: list[Entry]) -> str:
        counts = Counter(str(entry.result.verdict) for entry in small)
        (word, count), *others = counts.most_common()
        text = listed([f"{_are(count)} {word}", *(f"{count} {word}" for word, count in others)])
        text += f" by {'' if len(small) == 1 else 'at most '}{phrases.amount_of(small[0])}"
        return f"{text}, which may be code layout" if self._digest.may_be_layout(small) else text

    def _calm(self) -> Iterator[Line]:
        """Yield the lines on the tests that hardly changed."""
        digest = self._digest
        if small := digest.tests(Outcome.SMALL):
            yield Line("Small", [Cell(self._small_changes(small))])
        if same := digest.tests(Outcome.EQUIVALENT):
            words = f"{_are(len(same))} within {percent(self._report.margin)}"
            if len(same) == digest.test_count > 1:
                words = f"all {words}".replace("all 2 ", "both ")
            yield Line("Same", [Cell(words)], Verdict.EQUIVALENT)

    def _no_change(self) -> Line:
        digest = self._digest
        if not digest.pairs:
            words = "there is nothing to compare with"
        elif not digest.test_count:
            words = "there is no test in common"
        elif digest.tests(Outcome.UNDECIDED):
            words = (
                "only small ones are certain" if digest.tests(Outcome.SMALL) else "none is certain"
            )
        else:
            words = "only small ones" if digest.tests(Outcome.SMALL) else "none was found"
        return Line("Changes", [Cell(words)])

    def _undecided(self, detail: _Detail) -> Iterator[Line]:
        if not (entries := self._digest.tests(Outcome.UNDECIDED)):
            return
        words, margin = counted(len(entries), "test"), self._report.margin
        if len(entries) < self._digest.test_count:
            words = f"{len(entries)} of {self._digest.test_count} tests"
        if cause := advice.cause(self._digest):
            words += f" ({cause})"
        cells = [Cell(words)]
        # With nothing else to show, what the tests look like is the news.
        is_all = len(entries) == self._digest.test_count
        most = detail.most_names if is_all and not detail.is_terse else 1
        apart = self._digest.apparent_changes()
        for place, entry in enumerate(apart[:most]):
            joint, verb = (", ", "") if place else ("; ", " looks")
            cells += [Cell(joint), self._name(entry), Cell(f"{verb} {phrases.change_of(entry)}")]
        if not apart and all(entry.result.ratio for entry in entries):
            subject = "it looks" if len(entries) == 1 else "they look"
            cells.append(Cell(f"; so far {subject} within {percent(margin)}"))
        yield Line("Undecided", cells, Colour.YELLOW)

    def _all_cautions(self) -> list[str]:
        report, cautions = self._report, caveats.grave(self._report)
        if missed := caveats.missed_arms(report):
            cautions.remove(caveats.brief(WarningCode.PATCH_NOT_REACHED))
            cautions.insert(0, f"no test runs what {listed(missed)} changes")
        if omitted := self._digest.tests(Outcome.OMITTED):
            cautions.append(f"{_are(len(omitted))} not measured on both")
        has_undecided = bool(self._digest.tests(Outcome.UNDECIDED))
        said = advice.cause(self._digest) if has_undecided else ""
        return [caution for caution in cautions if caution not in said]

    def _findings(self, detail: _Detail) -> Iterator[Line]:
        digest = self._digest
        yield from self._failures(detail)
        if entries := digest.tests(Outcome.OTHER_RESULT):
            yield Line("Results", self._named(entries, "differ in ", detail), Verdict.FAILED)
        for_losses = replace(detail, is_terse=False) if detail.spares_losses else detail
        yield from self._changes(Outcome.SLOWER, Verdict.SLOWER, for_losses)
        yield from self._changes(Outcome.FASTER, Verdict.FASTER, detail)

    def lines(self, detail: _Detail) -> Iterator[Line]:
        report, digest = self._report, self._digest
        if report.gate:
            yield _gate(report.gate)
        for found in digest.workloads()[:1]:
            yield Line("Overall", [Cell(phrases.workload(digest, *found))])
        findings = list(self._findings(detail))
        yield from findings
        if not findings:
            yield self._no_change()
        if entries := digest.new_plans():
            yield Line("Plans", self._named(entries, "changed in ", detail))
        if report.each_setting:
            yield Line("Cause", [Cell(phrases.attribution(report, report.each_setting))])
        yield from (own for own in self._calm() if not findings or own.label not in detail.without)
        yield from self._undecided(detail)
        if cautions := [[Cell(caution)] for caution in self._cautions]:
            yield Line("Caution", _series(cautions, detail, "; "), Colour.YELLOW)
        first, *others = self._steps
        yield from [first, *(line for line in others if line.label not in detail.without)]


def opening(context: Context) -> Lines:
    """Return the most detailed opening that fits. Every format gets the same one."""
    title, maker = titles.first_line(context.report, context.engine), _Opening(context)
    for detail in _DETAILS:
        lines = Lines(list(maker.lines(detail)))
        if len(text.render(Document(title, {"": [lines]})).splitlines()) <= MOST_LINES:
            break
    return lines
