"""This module draws a step second by second."""

from collections.abc import Iterator

from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.engines.insert.steps.model import RoundTimeline, StepResult
from pgbenchctl.model.upkeep import spans
from pgbenchctl.report.charts.canvas import BLUE, INK, RED, Style
from pgbenchctl.report.charts.timeline import FEWEST_SECONDS, Timelines, Trace
from pgbenchctl.report.document import Chart
from pgbenchctl.wording import with_clients

_KINDS = {"query": "queries", "insert": "inserts", "delete": "deletes"}
_STYLES = {
    "queries": Style(BLUE),
    "inserts": Style(INK, dashes="5 2"),
    "deletes": Style(RED, dashes="1.5 2"),
}


def _trace(series: RoundTimeline) -> Trace:
    debt = series.debt
    return Trace(
        series.round,
        series.steady,
        # The deletes keep pace with the inserts.
        {_KINDS[role]: own for role, own in series.per_second.items() if role != "delete"},
        {
            _KINDS[role]: [1000 * seconds for seconds in own]
            for role, own in series.slowest_seconds.items()
        },
        spans(debt.second, debt.vacuuming, debt.autovacuums),
        spans(debt.second, debt.checkpointing, debt.checkpoints),
    )


def _styles(every: list[Trace]) -> dict[str, Style]:
    """Return the styles of the kinds that occur. The first is the step's own, and is solid."""
    first, *others = (kind for kind in _STYLES if any(kind in own.latencies_ms for own in every))
    return {first: Style(_STYLES[first].colour), **{kind: _STYLES[kind] for kind in others}}


def charts(row: TestRow, subtitle: str, caption: str) -> Iterator[Chart]:
    by_arm = {
        result.arm: rounds
        for result in row.results
        if isinstance(result.details, StepResult)
        and (rounds := [_trace(series) for series in result.details.series if series.per_second])
    }
    every = [trace for rounds in by_arm.values() for trace in rounds]
    lengths = (trace.whole_seconds[1] - trace.whole_seconds[0] for trace in every)
    # An index counts its rows only when it is done.
    if row.unit != "indexed rows/s" and max(lengths, default=0) >= FEWEST_SECONDS:
        timelines = Timelines(every, _styles(every), "maximum response time")
        for arm, rounds in by_arm.items():
            title = with_clients(f"{row.name} on {arm}", row.clients)
            yield timelines.draw(title, subtitle, rounds, caption)
