"""This module says why tests are undecided, and what a reader can do next."""

from collections.abc import Iterator

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.digest import Digest, Entry, Outcome
from pgbenchctl.report import caveats, commands
from pgbenchctl.report.answer.detail import TO_EXPLAIN
from pgbenchctl.report.document import Cell, Line
from pgbenchctl.report.engine import Context
from pgbenchctl.wording import listed

_TO_DECIDE = "To decide"
# A run of this many times the rounds is worth a word of warning.
_MUCH_LONGER = 20


def _is_blocked(entry: Entry, margin: float) -> bool:
    """Tell if more rounds would not decide the row."""
    result = entry.result
    return bool(result.withheld or (result.obstacles and result.looks_within(margin)))


def _lacks_rounds(digest: Digest, entry: Entry) -> bool:
    if digest.report.is_earlier(entry.index):
        return not (entry.result.interval or entry.result.withheld)
    both = entry.result, entry.base_result
    return any(sum(map(bool, result.samples)) < stats.FEWEST_ROUNDS for result in both)


def cause(digest: Digest) -> str:
    """Return why the undecided tests are so, unless their intervals are just too wide."""
    rows = digest.rows(Outcome.UNDECIDED)
    if all(_lacks_rounds(digest, entry) for entry in rows):
        return f"too few {'repeats' if digest.report.inputs else 'rounds'}"
    blocked = [entry.result for entry in rows if _is_blocked(entry, digest.report.margin)]
    if not blocked:
        return ""
    code = (blocked[0].withheld or [own.code for own in blocked[0].obstacles])[0]
    return caveats.brief(code) if len(blocked) == len(rows) else f"in some, {caveats.brief(code)}"


def _remedy(blocked: list[Entry]) -> str:
    remedies = (own.remedy for entry in blocked for own in entry.result.obstacles if own.remedy)
    return next(remedies, "remove the cause that the notes give")


def _to_decide_saved_results(digest: Digest, rows: list[Entry]) -> str:
    if any(_lacks_rounds(digest, entry) for entry in rows):
        return f"save {stats.FEWEST_ROUNDS} or more runs of each, or use pgbenchctl sweep"
    if blocked := [entry for entry in rows if _is_blocked(entry, digest.report.margin)]:
        return _remedy(blocked)
    if all(digest.report.is_paired(entry.index) for entry in rows):
        return "repeat their run, with more --rounds"
    return "measure them side by side, with pgbenchctl sweep"


def _to_decide_own_arms(context: Context, rows: list[Entry], is_short: bool) -> Iterator[Line]:
    report = context.report
    blocked = [entry for entry in rows if _is_blocked(entry, report.margin)]
    open_rows = [entry for entry in rows if not _is_blocked(entry, report.margin)]
    words, rounds = (
        commands.decide(context, open_rows, is_short)
        if open_rows
        else (commands.repeat(context), 0)
    )
    if blocked:
        yield Line(_TO_DECIDE, [Cell(_remedy(blocked))])
    yield Line("Repeat" if blocked else _TO_DECIDE, command=words)
    if (factor := rounds // len(report.rounds)) >= _MUCH_LONGER:
        text = f"that is {factor} times the rounds; a wider --margin needs fewer"
        yield Line("But", [Cell(text)])


def _to_decide(context: Context, digest: Digest, is_short: bool) -> Iterator[Line]:
    report, rows = digest.report, digest.rows(Outcome.UNDECIDED)
    if report.inputs:
        yield Line(_TO_DECIDE, [Cell(_to_decide_saved_results(digest, rows))])
        return
    if own := [entry for entry in rows if not report.is_earlier(entry.index)]:
        yield from _to_decide_own_arms(context, own, is_short)
    if earlier := [entry.result.arm for entry in rows if report.is_earlier(entry.index)]:
        text = f"repeat the earlier run of {listed(earlier, 2)}, with more --rounds"
        yield Line("And" if own else _TO_DECIDE, [Cell(text)])


def _to_explain(context: Context, digest: Digest) -> Iterator[Line]:
    changed = [*digest.tests(Outcome.SLOWER), *digest.new_plans(), *digest.tests(Outcome.FASTER)]
    for entry in (own for own in changed if not digest.report.is_earlier(own.index)):
        if words := commands.explain(context, entry.row):
            yield Line(TO_EXPLAIN, command=words)
            return


def _steps(context: Context, digest: Digest, is_short: bool) -> Iterator[Line]:
    if digest.report.provisional and digest.report.run:
        yield Line("To finish", command=commands.resume(context))
    elif digest.tests(Outcome.UNDECIDED):
        yield from _to_decide(context, digest, is_short)
    elif digest.failures() or digest.tests(Outcome.OTHER_RESULT):
        yield Line("Next", [Cell("correct what the notes describe, and run it again")])
    yield from _to_explain(context, digest)


def next_steps(context: Context, digest: Digest, is_short: bool) -> list[Line]:
    """Return one line or more, of which the first matters most.

    A short command names no tests, and so measures all of them again.
    """
    if steps := list(_steps(context, digest, is_short)):
        return steps
    small = digest.tests(Outcome.SMALL)
    if digest.report.other_pools:
        text = "read the other hosts' reports, which follow this one"
    elif not digest.pairs:
        text = "give a second server, config or patch to compare with"
    elif digest.unmatched_pairs() or digest.tests(Outcome.OMITTED):
        text = "see in the notes below why some tests were not compared"
    elif small and digest.may_be_layout(small) and (words := commands.without_layout(context)):
        return [Line("To be sure", command=words)]
    elif digest.tests(Outcome.SLOWER) or digest.tests(Outcome.FASTER):
        text = "see below what else changed"
    else:
        text = "nothing is left to decide"
    return [Line("Next", [Cell(text)])]
