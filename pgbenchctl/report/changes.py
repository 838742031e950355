"""These functions write a change as people read it: in percent of the figures beside it.

So a rate that falls and a time that rises are both slower.
"""

from pgbenchctl.analysis.model.result import LARGE_CHANGE, Result
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.verdict import Verdict
from pgbenchctl.report.document import Cell, Colour, Column
from pgbenchctl.report.labels import fitted_text, rate_text, unit_text
from pgbenchctl.wording import figure

MARKER = "<<<<"
COLUMNS = [
    Column("change", gap=1),
    Column("interval", optional=True),
    Column("verdict", "words"),
]
# The page sorts verdicts from the worst to the best.
_ORDER: dict[str | None, int] = {
    Verdict.FAILED: 0,
    Verdict.SLOWER: 1,
    Verdict.INCONCLUSIVE: 2,
    Colour.MUTED: 3,
    Verdict.EQUIVALENT: 4,
    Verdict.FASTER: 5,
}
# From these factors on, a change is told as a multiple. A rate that halves is still 50% slower.
_MULTIPLE, _MULTIPLE_OF_A_FALLING_RATE = 2, 3


def shown_unit(row: TestRow) -> str:
    return "ms" if row.is_read_as_time else unit_text(row)


def value_cell(row: TestRow, result: Result) -> Cell:
    if not result.value:
        return Cell("-")
    if row.unit == "ms":
        # pgbench prints no more than three decimals.
        return Cell(fitted_text(result.value, 7), result.value)
    if row.is_read_as_time:
        return Cell(figure(row.ms(result.value)), row.ms(result.value))
    return Cell(rate_text(result.value), result.value)


def _share(ratio: float, is_time: bool) -> float:
    return (1 / ratio if is_time else ratio) - 1


def share_text(share: float, is_precise: bool = False) -> str:
    """Return a change such as -1.6% or +54%, or a multiple such as x12 if that is shorter."""
    if share >= 9.995:
        return f"x{share + 1:.0f}" if share < 9998 else f"x{share:.0e}"
    text = f"{share:+.{1 if is_precise or abs(share) < 0.0995 or share < -0.99 else 0}%}"
    return text if float(text[:-1]) else "0.0%"


def change_text(ratio: float | None, is_time: bool) -> str:
    return share_text(_share(ratio, is_time)) if ratio else "-"


def interval_text(result: Result, is_time: bool) -> str:
    if not result.interval:
        return "-"
    # The interval of very few rounds can reach down to 0.
    shares = sorted(_share(max(end, 1e-300), is_time) for end in result.interval)
    low, high = map(share_text, shares)
    if low == high:
        low, high = (share_text(share, is_precise=abs(share) < 1) for share in shares)
    return f"{low.removesuffix('%') if high.endswith('%') else low}..{high}"


def amount(ratio: float, is_time: bool) -> str:
    """Return the size of a change, such as 1.6%, or such as 6.1x if it is large."""
    multiple = max(ratio, 1 / ratio)
    if round(multiple, 2) < (_MULTIPLE if is_time or ratio > 1 else _MULTIPLE_OF_A_FALLING_RATE):
        return change_text(ratio, is_time).lstrip("+-")
    return f"{multiple:.1f}x" if multiple < 9.95 else f"{multiple:,.0f}x"


def in_words(ratio: float, is_time: bool) -> str:
    return f"{amount(ratio, is_time)} {'slower' if ratio < 1 else 'faster'}"


def looks_decided(result: Result) -> bool:
    """Tell if the result is inconclusive although its interval has only gains, or only losses."""
    low, high = result.interval or (1, 1)
    return result.verdict == Verdict.INCONCLUSIVE and not low <= 1 <= high


def colour_of(result: Result) -> Colour | Verdict | None:
    return Colour.MUTED if result.is_small else result.verdict


def verdict_text(result: Result) -> str:
    return f"{result.verdict}, small" if result.is_small else result.verdict or ""


def _verdict_cell(result: Result, is_time: bool) -> Cell:
    has_no_interval = not result.interval and result.verdict != Verdict.FAILED
    # The change counts as it is printed.
    is_large = round(abs(_share(result.ratio or 1, is_time)), 3) >= LARGE_CHANGE
    marker = MARKER if is_large and (result.is_notable or has_no_interval) else ""
    colour = colour_of(result)
    return Cell(verdict_text(result), _ORDER.get(colour), colour, marker)


def _failure(words: str) -> Cell:
    return Cell(words, _ORDER[Verdict.FAILED], Verdict.FAILED)


def finding(row: TestRow, index: int, base: int) -> Cell:
    """Return the verdict, or what came in its place."""
    ours, theirs = row.results[index], row.results[base]
    if ours.error and theirs.error:
        return _failure("fails on both")
    if ours.error or theirs.error:
        return _failure("now fails" if ours.error else "base fails")
    if ours.answered_differently:
        return _failure("other result")
    if omission := row.omission(index, base):
        return Cell(omission)
    return _verdict_cell(ours, row.is_read_as_time)


def cells(result: Result, is_time: bool) -> list[Cell]:
    """Return the cells of COLUMNS. The change sorts by speed, whatever the unit."""
    change = Cell(change_text(result.ratio, is_time), result.ratio)
    return [change, Cell(interval_text(result, is_time)), _verdict_cell(result, is_time)]


def cells_of_test(row: TestRow, index: int, base: int) -> list[Cell]:
    change, interval, _ = cells(row.results[index], row.is_read_as_time)
    return [change, interval, finding(row, index, base)]
