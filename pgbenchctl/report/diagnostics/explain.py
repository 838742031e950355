"""This module builds the report of `explain`, which shows each arm beside its base."""

from collections.abc import Iterator

from pgbenchctl.analysis.diagnostics.explain.model import Explanation, ProfileChange, shown_pairs
from pgbenchctl.model.codec import encode
from pgbenchctl.report.diagnostics.output import as_json, as_text, warning_list
from pgbenchctl.report.diagnostics.plans import side_by_side
from pgbenchctl.report.document import Block, Column, Heading, Paragraph, Row, Table
from pgbenchctl.wording import counted, figure, with_clients

_MOST_FUNCTIONS = 12
_NAME_COLUMN = Column("us for each operation", "label", width=36)


def _profile(change: ProfileChange) -> Heading:
    is_alone = change.arm == change.base

    def times(old_us: float, new_us: float, mark: str = "") -> list[str]:
        if is_alone:
            return [figure(new_us)]
        moved = f"{'-' if new_us < old_us else '+'}{figure(abs(new_us - old_us))}"
        return [figure(old_us), figure(new_us), moved, mark]

    rows = []
    for function in change.functions[:_MOST_FUNCTIONS]:
        name, mark = function.name, "" if function.beyond_sampling else "?"
        if function.mostly_in and function.beyond_sampling:
            name += f", mostly in {function.mostly_in}"
        rows.append(Row(name, *times(function.base_us, function.arm_us, mark)))
    rows.append(Row("CPU of the server", *times(*change.cpu_us), kind="total"))
    rows.append(Row("elapsed", *times(*change.elapsed_us), kind="total"))

    source = (
        f"samples of {change.event}. A function's time includes what was inlined into it, and the "
        "C library and kernel under it. Waiting is in no function."
    )
    base_samples, arm_samples = change.samples
    if is_alone:
        title, headers = f"Functions of {change.arm}", ["time"]
        note = f"From {arm_samples:,} {source}"
    else:
        title = f"Functions whose time moved most: {change.arm} against {change.base}"
        headers = ["base", "other", "change", ""]
        note = f"From {base_samples:,} and {arm_samples:,} {source}"
        note += " ? marks a change that sampling could explain."
    return Heading(title, [Table([_NAME_COLUMN, *map(Column, headers)], rows, note)])


def _statements(explanation: Explanation) -> Iterator[Block]:
    statements = explanation.statements
    if not statements:
        yield Paragraph("No statement of this test has a plan to show.")
        return
    for base, arm in shown_pairs(explanation.arms, explanation.bases):
        names = [arm] if arm == base else [base, arm]
        title = f"Plans of {arm}" if arm == base else f"Plans of {base} (left) and {arm} (right)"
        indexes = [explanation.arms.index(name) for name in names]
        yield Heading(title, [side_by_side(statement, indexes) for statement in statements])
    results = [result for statement in statements for result in statement.results if result]
    counts = {len(result.repeats_ms) for result in results}
    repeats = counted(max(counts), "time")
    if len(counts) > 1:
        repeats = f"{min(counts)} to {repeats}"
    yield Paragraph(
        f"Each statement ran {repeats}. Times are medians, with the fastest and slowest repeat and "
        "the change of the median. They come from one start of each server, and timing a plan "
        "slows it: they show where to look, and the run's rounds say how much."
    )


def render_text(explanation: Explanation) -> str:
    test = with_clients(explanation.test, explanation.clients)
    return as_text(
        [
            Paragraph(f"{test}, of run {explanation.run}"),
            *(Paragraph(f"The run had {measured}.") for measured in explanation.measured),
            *map(_profile, explanation.profiles),
            *_statements(explanation),
            *warning_list("Notes", explanation.warnings),
        ]
    )


def render_json(explanation: Explanation) -> str:
    return as_json(encode(explanation))
