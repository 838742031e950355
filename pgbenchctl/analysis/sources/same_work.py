"""These checks withhold the verdicts of unpaired arms that may not have done the same work."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.analysis.sources.matching import differing
from pgbenchctl.analysis.sources.rows import MatchedRow
from pgbenchctl.analysis.sources.series import Series
from pgbenchctl.analysis.verdicts import Finding, Withholding
from pgbenchctl.model.saved import NONE, Fact, Loss
from pgbenchctl.model.warning import WarningCode
from pgbenchctl.wording import listed

# A run withholds a verdict for these because of the two arms that it set against each other.
# Between other arms they are checked anew. Any other reason stays with the arm's figures.
_OF_ONE_PAIR = {
    WarningCode.NEIGHBOUR_CHANGED,
    WarningCode.NOT_EXERCISED,
    WarningCode.SEQUENCE_BROKEN,
    WarningCode.TEST_FAILED,
}
# Two arms did other work if the shares of transactions that they lost differ by more than this.
_MOST_LOSS_APART = 0.01


def _withholdings(draft: Report, rows: list[TestRow], index: int) -> list[Withholding]:
    results = (result for row in rows for result in draft.result_and_mean(row, index))
    return [Withholding(result) for result in results if not result.evidence.judged_in_run]


def _setup_changes(old: Series, new: Series) -> list[str]:
    if old.setup and new.setup:
        before, after = old.setup, new.setup
        names = [name for name in before | after if before.get(name) != after.get(name)]
    else:
        # Of its setup, saved output tells at most the variables on its command line.
        before, after = old.conditions, new.conditions
        names = [name for name in differing(before, after) if name == Fact.VARIABLES]
    return [f"{name} {before.get(name, NONE)} -> {after.get(name, NONE)}" for name in names]


def _loss_changes(old: Series, new: Series, loss: Loss) -> list[str]:
    before, after = old.share_lost(loss), new.share_lost(loss)
    if abs(before - after) <= _MOST_LOSS_APART:
        return []
    return [f"{loss} {before:.1%} -> {after:.1%}"]


def _error_changes(old: Series, new: Series) -> list[str]:
    return _loss_changes(old, new, Loss.ERROR)


def _load_changes(old: Series, new: Series) -> list[str]:
    if not (old.latencies and new.latencies):
        return []
    changes = _loss_changes(old, new, Loss.SKIP)
    # Under one limit that is known, an arm that falls behind has earned its latency.
    is_one_limit = Fact.TARGET_RATE in old.identity and Fact.TARGET_RATE in new.identity
    if not is_one_limit and Fact.PACE in differing(old.conditions, new.conditions):
        changes.append(f"rate {old.conditions[Fact.PACE]} -> {new.conditions[Fact.PACE]}")
    return changes


# Each has a code, a way to find changes, and the message for two arms, the tests and the changes.
_DIFFERENCES: list[tuple[WarningCode, Callable[[Series, Series], list[str]], str]] = [
    (
        WarningCode.SETUPS_DIFFER,
        _setup_changes,
        "The setups differ from {base} to {arm}, so the work was not the same, and there is no "
        "verdict on {tests}: {changes}.",
    ),
    (
        WarningCode.TRANSACTIONS_FAILED,
        _error_changes,
        "{base} and {arm} went on after errors in unlike shares of their transactions, so there "
        "is no verdict on {tests}: {changes}.",
    ),
    (
        WarningCode.RATE_LIMITED,
        _load_changes,
        "{base} and {arm} did not carry the same load, so there is no verdict on the latencies "
        "of {tests}: {changes}. Either their limits differed, or one could not keep up.",
    ),
]


def check_pair(draft: Report, rows: list[MatchedRow], index: int, base: int) -> Iterator[Finding]:
    shared = [row for row in rows if row.has(index, base) and row.test.results[index].ratio]
    for code, changes_of, message in _DIFFERENCES:
        changes = [(row, changes_of(row.lineup[base], row.lineup[index])) for row in shared]
        if affected := [row for row, own in changes if own]:
            text = message.format(
                base=draft.arms[base].name,
                arm=draft.arms[index].name,
                tests=listed(row.title for row in affected),
                changes="; ".join(dict.fromkeys(change for _, own in changes for change in own)),
            )
            tests = [test for row in affected for test in row.with_parts]
            yield Finding(code, text, _withholdings(draft, tests, index))


def check_withheld_in_runs(draft: Report) -> Iterator[Finding]:
    """Keep a verdict that an arm's own run withheld from coming back against another arm."""
    for index, base in draft.pairs():
        rows: dict[tuple[int, WarningCode], list[TestRow]] = defaultdict(list)
        for row in draft.tests:
            for arm in (index, base) if row.results[index].ratio else ():
                for code in row.results[arm].evidence.withheld_in_run:
                    rows[arm, code].append(row)
        for (arm, code), own in rows.items():
            if code not in _OF_ONE_PAIR and (withholds := _withholdings(draft, own, index)):
                yield Finding(
                    code,
                    f"The run of {draft.arms[arm].name} withheld its verdict on "
                    f"{listed(row.name for row in own)} ({code}), so {draft.arms[index].name} "
                    f"against {draft.arms[base].name} gets none there either.",
                    withholds,
                )
