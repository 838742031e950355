"""This section explains --fail-below: its threshold, and each result that did not pass."""

from collections import Counter
from collections.abc import Iterator

from pgbenchctl.analysis.gate import PASSED, SLOWER
from pgbenchctl.analysis.model.gate import Clearance, Gate, GateEntry
from pgbenchctl.report.document import Block, Bullets, Heading, Medium, Paragraph
from pgbenchctl.report.engine import Context
from pgbenchctl.wording import listed, with_clients

TITLE = "Gate"
_LISTED = {Clearance.FAILED: "Failed", Clearance.NOT_CLEARED: "Not cleared"}


def _outcome(gate: Gate) -> str:
    if gate.exit_status == PASSED:
        return "passed"
    return "failed" if gate.exit_status == SLOWER else "could not clear every test"


def sentence(gate: Gate) -> str:
    counts = Counter(entry.clearance for entry in gate.entries)
    tally = listed(f"{counts[own]:,} {own}" for own in Clearance if counts[own])
    status = f", so the exit status is {gate.exit_status}" if gate.exit_status else ""
    return f"The gate --fail-below {gate.fail_below:g} {_outcome(gate)}{status}: {tally}."


def _item(entry: GateEntry) -> str:
    test = with_clients(entry.test, entry.clients, " with ") if entry.test else None
    subject = " on ".join(filter(None, [test, entry.arm])) or "the run"
    return f"{subject}: {entry.reason}"


def lists(gate: Gate) -> Iterator[Bullets]:
    for clearance, title in _LISTED.items():
        if items := [_item(entry) for entry in gate.entries if entry.clearance is clearance]:
            yield Bullets(title, items)


def section(context: Context) -> Iterator[Block]:
    if gate := context.report.gate:
        text = sentence(gate)
        if context.report.earlier:
            text += " The servers of earlier runs do not count."
        blocks: list[Block] = [Paragraph(text, "error" if gate.exit_status else "plain")]
        blocks += lists(gate)
        if context.medium in Medium.PLAIN:
            # Text and Markdown show no names of sections.
            blocks = [Heading(TITLE, blocks)]
        yield from blocks
