"""Warnings about a run of the Insert Benchmark."""

from collections import defaultdict
from collections.abc import Iterator

from pgbenchctl.analysis.model import Report, Result
from pgbenchctl.model.run import Run
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.wording import counted, listed

# Debt differs if it does by this share of the table's rows, or of its size.
_NOTABLE = 0.05
# The verdict that stands, by whether the arm and its base kept up. Falling behind flatters an arm.
_STANDS = {(False, True): "slower", (True, False): "faster"}


def kept_up(result: Result) -> bool:
    sla = result.details.get("sla")
    return not sla or bool(sla["passed"])


def withhold_where_behind(report: Report) -> None:
    for index, base in report.pairs():
        for row in report.tests:
            both = kept_up(row.results[index]), kept_up(row.results[base])
            means = [group.results[index] for group in report.groups if group.name == row.group]
            for result in () if all(both) else (row.results[index], *means):
                if result.verdict not in (_STANDS.get(both), "failed"):
                    result.withhold_verdict()


def _of_arm(report: Report, index: int) -> Iterator[RunWarning]:
    arm = report.arms[index]
    steps = {row.name: row.results[index] for row in report.tests if row.results[index].details}
    if behind := [name for name, each in steps.items() if not kept_up(each)]:
        yield RunWarning(
            "sla-failed",
            f"{arm.name} fell behind the background insert rate in {listed(behind)}. Its queries "
            "met fewer writes a second there, so only a verdict against it stands.",
        )
    for name, each in steps.items():
        if found := each.details["fade_and_jump"]:
            depth, near = min(c["depth"] for c in found), sum(c["near_a_vacuum"] for c in found)
            yield RunWarning(
                "fade-and-jump",
                f"In {name} on {arm.name}, the rate faded and sprang back "
                f"{counted(len(found), 'time')}, from as low as {depth:.0%} of where it began. "
                f"A vacuum was near {near} of those jumps.",
            )


def _too_short(report: Report) -> Iterator[RunWarning]:
    by_lack: dict[str, list[str]] = defaultdict(list)
    for index, arm in enumerate(report.arms):
        if not all(row.results[index].value for row in report.tests):
            continue
        steps = [(row.group, row.results[index].metrics) for row in report.tests]
        # A vacuum of the load meets no garbage.
        vacuumed = any(each["autovacuums"] for group, each in steps if group != "load")
        lacks = ["autovacuum of dead rows"] * (
            arm.settings.get("autovacuum") != "off" and not vacuumed
        )
        lacks += ["checkpoint"] * (not any(each["checkpoints"] for _, each in steps))
        if lacks:
            by_lack[" or ".join(lacks)].append(arm.name)
    for lack, names in by_lack.items():
        yield RunWarning(
            "too-short",
            f"The run was too short: no {lack} finished during a step on {listed(names)}, so its "
            "figures hold part of that cost at most. Raise --churn-rows and --seconds.",
        )


def _reads(report: Report) -> Iterator[RunWarning]:
    results = (each for row in report.tests if row.group != "load" for each in row.results)
    levels = {each.details.get("io") for each in results} - {None}
    if report.options.get("memory_limit") and levels and "IO-bound" not in levels:
        yield RunWarning(
            "not-io-bound",
            "By its reads, no step after the load was IO-bound. Raise --rows, or lower "
            "--memory-limit.",
        )


def _inherited(report: Report, index: int, base: int) -> Iterator[RunWarning]:
    told = []
    for row in report.tests:
        ours, theirs = row.results[index].metrics, row.results[base].metrics
        dead, base_dead = (each.get("dead_rows_inherited") for each in (ours, theirs))
        if dead is None or base_dead is None:
            continue
        size, base_size = (
            (each["table_bytes_inherited"] or 0) + (each["index_bytes_inherited"] or 0)
            for each in (ours, theirs)
        )
        parts = [f"{dead:,.0f} dead rows against {base_dead:,.0f}"]
        parts *= abs(dead - base_dead) > _NOTABLE * report.options["rows"]
        if base_size and abs(size / base_size - 1) > _NOTABLE:
            parts.append(f"{size / base_size:.2f} times the size")
        told += [f"{row.name} with {' and '.join(parts)}"] * bool(parts)
    if told:
        yield RunWarning(
            "debt-differs",
            f"Against {report.arms[base].name}, {report.arms[index].name} began "
            f"{'; '.join(told[:3])}{'; and so on' * (len(told) > 3)}. Those ratios include what "
            "the earlier steps left.",
        )


def _content(run: Run) -> Iterator[RunWarning]:
    by_round = defaultdict(set)
    for each in (each for each in run.samples if "table_checksum" in each.counters):
        by_round[each.round].add((each.counters["table_rows"], each.counters["table_checksum"]))
    if any(len(found) > 1 for found in by_round.values()):
        yield RunWarning(
            "data-differs", "The arms ended a round with different rows in their tables."
        )


def of(run: Run, report: Report) -> list[RunWarning]:
    return [
        *_too_short(report),
        *(each for index in range(len(report.arms)) for each in _of_arm(report, index)),
        *(each for pair in report.pairs() for each in _inherited(report, *pair)),
        *_reads(report),
        *_content(run),
    ]
