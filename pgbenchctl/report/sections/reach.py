"""This section says which of each arm's changed functions ran, and in which tests."""

from collections.abc import Iterator

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.model.reach import AFFECTED, Reach, ReachedFunction
from pgbenchctl.report.document import Block, Bullets, Heading, Medium, Paragraph
from pgbenchctl.report.engine import Context
from pgbenchctl.wording import counted, listed

TITLE = "Reach"
# A page lists more functions than text does, and the JSON has them all.
_MOST_LISTED, _MOST_ON_A_PAGE = 12, 300
_MOST_TESTS = 3


def _sentences(report: Report, reach: Reach) -> Iterator[str]:
    ran, tests = sum(bool(function.tests) for function in reach.functions), reach.tests
    of_all = f"{ran:,} of {counted(len(reach.functions), 'changed function')} ran"
    yield f"{of_all}, in {counted(len(tests), 'test')}." if ran else f"{of_all}."
    is_narrowed = AFFECTED in getattr(report.options, "tests", ())
    reaching = {name for own in report.reach for name in (*own.tests, *own.failed_tests)}
    controls = [row.test_name for row in report.whole_tests() if row.test_name not in reaching]
    if is_narrowed and controls and all(own.functions for own in report.reach):
        yield f"The controls, which run none of them, are {listed(controls)}."


def _item(function: ReachedFunction) -> str:
    text = f"{function.name} ({function.file})"
    return f"{text}: {listed(function.tests, _MOST_TESTS)}" if function.tests else text


def _list(title: str, functions: list[ReachedFunction], most: int) -> Iterator[Bullets]:
    items = list(map(_item, functions[:most]))
    if len(functions) > most:
        items.append(f"{len(functions) - most:,} more, which the JSON lists")
    if items:
        yield Bullets(title, items)


def section(context: Context) -> Iterator[Block]:
    report = context.report
    most = _MOST_LISTED if context.medium in Medium.PLAIN else _MOST_ON_A_PAGE
    for reach in report.reach:
        if not reach.functions:
            continue
        blocks: list[Block] = [
            Paragraph(" ".join(_sentences(report, reach))),
            *_list("Not run by any test", [own for own in reach.functions if not own.tests], most),
            *_list("Run", [own for own in reach.functions if own.tests], most),
        ]
        yield Heading(f"What the tests ran of {reach.arm}", blocks)
