"""This module says why tests are undecided, and what a reader can do next."""

from collections.abc import Iterator

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.digest import Digest, Entry, Outcome
from pgbenchctl.report import caveats, commands
from pgbenchctl.report.document import Cell, Line
from pgbenchctl.report.engine import Context

_TO_DECIDE, TO_EXPLAIN = "To decide", "To explain"


def _is_blocked(entry: Entry, margin: float) -> bool:
    """Tell if more rounds would not decide the row."""
    result = entry.result
    return bool(result.withheld or (result.obstacles and abs((result.ratio or 1) - 1) <= margin))


def _lacks_rounds(digest: Digest, entry: Entry) -> bool:
    if digest.report.is_earlier(entry.index):
        return not (entry.result.interval or entry.result.withheld)
    both = entry.result, entry.base_result
    return any(sum(map(bool, result.samples)) < stats.FEWEST_ROUNDS for result in both)


def cause(digest: Digest) -> str:
    """Return why the undecided tests are so, unless their intervals are just too wide."""
    rows = digest.rows(Outcome.UNDECIDED)
    if all(_lacks_rounds(digest, entry) for entry in rows):
        return f"under {stats.FEWEST_ROUNDS} {'repeats' if digest.report.inputs else 'rounds'}"
    blocked = [entry.result for entry in rows if _is_blocked(entry, digest.report.margin)]
    if not blocked:
        return ""
    code = (blocked[0].withheld or [own.code for own in blocked[0].obstacles])[0]
    return caveats.brief(code) if len(blocked) == len(rows) else f"in some, {caveats.brief(code)}"


def _to_decide(context: Context, digest: Digest) -> Iterator[Line]:
    report, rows = digest.report, digest.rows(Outcome.UNDECIDED)
    blocked = [entry for entry in rows if _is_blocked(entry, report.margin)]
    # A repeat would not measure the arms of an earlier run.
    open_rows = [own for own in rows if own not in blocked and not report.is_earlier(own.index)]
    label = _TO_DECIDE
    if open_rows and not report.inputs:
        yield Line(label, command=commands.decide(context, open_rows))
        label = "And"
    if report.inputs and any(_lacks_rounds(digest, entry) for entry in rows):
        text = f"save {stats.FEWEST_ROUNDS} or more runs of each, or use pgbenchctl sweep"
        yield Line(label, [Cell(text)])
    elif blocked:
        remedies = (own.remedy for entry in blocked for own in entry.result.obstacles if own.remedy)
        yield Line(label, [Cell(next(remedies, "remove the cause that the notes give"))])
    elif open_rows and report.inputs:
        yield Line(label, [Cell("measure them side by side, with pgbenchctl sweep")])
    elif rows and not open_rows:
        yield Line(label, [Cell("repeat the earlier run, with more --rounds")])


def _to_explain(context: Context, digest: Digest) -> Iterator[Line]:
    changed = [*digest.tests(Outcome.SLOWER), *digest.new_plans(), *digest.tests(Outcome.FASTER)]
    for entry in (own for own in changed if not digest.report.is_earlier(own.index)):
        if words := commands.explain(context, entry.row):
            yield Line(TO_EXPLAIN, command=words)
            return


def _steps(context: Context, digest: Digest) -> Iterator[Line]:
    if digest.report.provisional and digest.report.run:
        yield Line("To finish", command=commands.resume(context))
    else:
        yield from _to_decide(context, digest)
    yield from _to_explain(context, digest)


def next_steps(context: Context, digest: Digest) -> list[Line]:
    """Return one line or more, of which the first matters most."""
    if steps := list(_steps(context, digest)):
        return steps
    small = digest.tests(Outcome.SMALL)
    if digest.tests(Outcome.FAILED) or digest.tests(Outcome.OTHER_RESULT):
        text = "correct the failure that the notes below describe, and run it again"
    elif not digest.pairs:
        text = "give a second server, config or patch to compare with"
    elif not digest.test_count or digest.tests(Outcome.OMITTED):
        text = "see in the notes below why some tests were not compared"
    elif small and digest.may_be_layout(small) and (words := commands.without_layout(context)):
        return [Line("To be sure", command=words)]
    elif digest.tests(Outcome.SLOWER) or digest.tests(Outcome.FASTER):
        text = "see below what else changed"
    else:
        text = "nothing is left to decide"
    return [Line("Next", [Cell(text)])]
