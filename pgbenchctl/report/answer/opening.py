"""This module writes the lines that open a report: what changed, by how much, and what to do."""

from collections.abc import Iterator
from functools import cache, partial

from pgbenchctl.analysis.digest import Digest, Outcome, main_pairs
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report import caveats, titles
from pgbenchctl.report.answer import advice, findings, phrases, sentence
from pgbenchctl.report.answer.detail import DETAILS, OVERALL, Detail
from pgbenchctl.report.document import Cell, Colour, Document, Line, Lines
from pgbenchctl.report.engine import Context
from pgbenchctl.report.formats import text
from pgbenchctl.wording import listed

# In a mail, the title and the opening should take no more lines than this.
_MOST_LINES = 10


def _cautions(digest: Digest) -> list[str]:
    report = digest.report
    cautions = caveats.grave(report)
    if missed := caveats.missed_arms(report):
        cautions.insert(0, f"no test runs what {listed(missed)} changes")
    if digest.test_count:
        cautions = [*phrases.unmatched(digest), *cautions]
    if omitted := digest.tests(Outcome.OMITTED):
        cautions.append(f"{phrases.tests_are(len(omitted))} not measured on every server")
    said = advice.cause(digest) if digest.tests(Outcome.UNDECIDED) else ""
    return [caution for caution in cautions if caution not in said]


def _lines(context: Context, digest: Digest, detail: Detail) -> Iterator[Line]:
    report = context.report
    if gate := report.gate:
        colour = Verdict.FAILED if gate.exit_status else Verdict.EQUIVALENT
        yield Line("Gate", [Cell(phrases.gate(gate))], colour)
    faults = list(findings.faults(context, digest, detail))
    yield from faults
    for found in digest.workloads()[:1]:
        yield Line(OVERALL, [Cell(phrases.workload(digest, *found))])
    changes = list(findings.changes_of_note(context, digest, detail))
    yield from changes if changes or faults else [findings.nothing_of_note(digest)]
    yield from findings.plans(context, digest, detail)
    if report.each_setting:
        yield Line("Cause", [Cell(phrases.attribution(report, report.each_setting))])
    yield from findings.small_and_same(digest)
    yield from findings.undecided(context, digest, detail)
    for clause in sentence.on_other_hosts(report):
        yield Line("Elsewhere", [Cell(clause)], Colour.YELLOW)
    if cautions := [[Cell(caution)] for caution in _cautions(digest)]:
        yield Line("Caution", detail.series(cautions, "; "), Colour.YELLOW)


def opening(context: Context) -> Lines:
    """Return the most detailed opening that fits. Every format gets the same one."""
    report = context.report
    title, digest = titles.first_line(report, context.engine), Digest(report, main_pairs(report))
    # It takes a while to size the commands, and most openings never need the short ones.
    next_steps = cache(partial(advice.next_steps, context, digest))
    for detail in DETAILS:
        first_step, *other_steps = next_steps(detail.has_short_command)
        kept = [
            line for line in _lines(context, digest, detail) if line.label not in detail.without
        ]
        steps = [first_step, *(line for line in other_steps if line.label not in detail.without)]
        lines = Lines(kept + steps)
        if len(text.render(Document(title, {"": [lines]})).splitlines()) <= _MOST_LINES:
            break
    return lines
