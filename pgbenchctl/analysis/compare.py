"""Builds the report of one pool of hosts: rows, group means, verdicts and warnings."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, geometric_mean

from pgbenchctl.analysis import binaries, cautions, differences, stats, unexercised
from pgbenchctl.analysis.bases import choose_bases
from pgbenchctl.analysis.metrics import evidence, mean_of, metrics, plan_shapes, relative_hardware
from pgbenchctl.analysis.model import FAILED, GroupRow, Report, Result, TestRow
from pgbenchctl.analysis.summary import closing_sentence
from pgbenchctl.engines.insert.steps import details
from pgbenchctl.engines.pgbench import checks
from pgbenchctl.engines.sysbench import checks as sequences
from pgbenchctl.model.codec import encode
from pgbenchctl.model.run import Run
from pgbenchctl.model.sample import DRAIN, Sample

# One arm's samples of one test, by round.
Series = dict[int, Sample]


def _log_ratios(arm: Result, base: Result) -> list[float | None]:
    pairs = zip(arm.samples, base.samples, strict=True)
    return [math.log(ours / theirs) if ours and theirs else None for ours, theirs in pairs]


def _rounding(ours: Series, theirs: Series) -> float:
    """How far the log ratio can be off, if all readings are off by their resolution."""
    pairs = [(s, theirs[n]) for n, s in ours.items() if s.rate and n in theirs and theirs[n].rate]
    shares = [s.resolution_seconds / (s.seconds or 1) for pair in pairs for s in pair]
    return -math.fsum(math.log1p(-min(share, 0.99)) for share in shares) / max(1, len(pairs))


def _estimate_into(result: Result, log_ratios: Sequence[float | None], rounding: float = 0) -> None:
    if found := stats.estimate([each for each in log_ratios if each is not None], rounding):
        result.ratio, result.interval, result.p_value = found.ratio, found.interval, found.p_value


def _row_mismatch(ours: Series, theirs: Series) -> str | None:
    for number, sample in ours.items():
        other = theirs.get(number)
        if sample.clients == 1 and sample.rate and other and other.rate:
            rows, base_rows = sample.counters.get("rows"), other.counters.get("rows")
            if rows != base_rows:
                return f"it returned {rows} rows in round {number}, and {other.arm} {base_rows}"
    return None


def _results(run: Run, series: list[Series], bases: list[int], rounds: list[int]) -> list[Result]:
    results = []
    for arm, own in zip(run.arms, series, strict=True):
        rates = [own[number].rate if number in own else None for number in rounds]
        samples, found = list(own.values()), evidence([own.get(number) for number in rounds])
        results.append(
            Result(
                arm.name,
                value=geometric_mean(filter(None, rates)) if any(rates) else None,
                samples=rates,
                error=next((each.invalid for each in samples if each.invalid), None),
                metrics=metrics(samples),
                plans=plan_shapes(samples),
                statement_ms={label: mean_of(ms) for label, ms in found.statement_ms.items()},
                evidence=found,
            )
        )
    for index, (result, base) in enumerate(zip(results, bases, strict=True)):
        if index == base:
            continue
        result.base = results[base].arm
        result.relative_metrics = relative_hardware(result.metrics, results[base].metrics)
        if mismatch := _row_mismatch(series[index], series[base]):
            # The arms did different work, so a ratio would mean nothing.
            result.error = result.error or mismatch
        else:
            rounding = _rounding(series[index], series[base])
            _estimate_into(result, _log_ratios(result, results[base]), rounding)
        # The rounds that happened to succeed are no fair sample.
        if result.error or results[base].error:
            result.verdict = FAILED
    return results


def _group_results(rows: list[TestRow], bases: list[int]) -> list[Result]:
    """Tests of one round are correlated, so the mean is formed within each round."""
    results = []
    for index, base in enumerate(bases):
        result = Result(rows[0].results[index].arm, base=rows[0].results[index].base)
        results.append(result)
        if index == base:
            continue
        if any(row.results[index].verdict == FAILED for row in rows):
            result.verdict = FAILED
            continue
        by_test = [_log_ratios(row.results[index], row.results[base]) for row in rows]
        by_round = [each for each in zip(*by_test, strict=True) if None not in each]
        _estimate_into(result, [fmean(each) for each in by_round])
    return results


def judge(results: list[Result], margin: float) -> None:
    judged = [each for each in results if each.base and not each.verdict]
    significance = stats.holm([each.p_value for each in judged])
    for result, significant in zip(judged, significance, strict=True):
        result.verdict = stats.verdict(result.ratio, result.interval, significant, margin)


def _as_times(results: list[Result], unit: float = 1) -> list[Result]:
    """A drain or a statement is one unit of work, so its rate is the inverse of its time."""
    for each in results:
        each.value = unit / each.value if each.value else None
        each.samples = [unit / rate if rate else None for rate in each.samples]
    return results


def _finished_rounds(run: Run) -> list[int]:
    """If none is whole, the first one as far as it got: a serial arm can take hours."""
    sizes = Counter(each.round for each in run.samples if each.test != DRAIN)
    whole = len(run.tests) * len(run.options["clients"]) * len(run.arms)
    return sorted(number for number, size in sizes.items() if size >= whole) or sorted(sizes)[:1]


def _statement_rows(
    run: Run, parent: TestRow, statements: list[Sample], bases: list[int], rounds: list[int]
) -> list[TestRow]:
    key = parent.name, parent.clients
    by_label: dict[str, list[Sample]] = {}
    for sample in (each for each in statements if (each.test, each.clients) == key):
        by_label.setdefault(sample.statement or "", []).append(sample)
    if not by_label:
        return []
    # A round that failed has no statements, and its error is theirs.
    failed = [each for each in run.samples if (each.test, each.clients) == key and each.invalid]
    return [
        replace(
            parent,
            name=f"{parent.name} {label}" if label.startswith("#") else label,
            group=parent.name,
            unit="ms",
            statement=label,
            results=_as_times(
                _results(
                    run,
                    [{s.round: s for s in own + failed if s.arm == arm.name} for arm in run.arms],
                    bases,
                    rounds,
                ),
                unit=1000,
            ),
        )
        for label, own in by_label.items()
    ]


def compare(run: Run, base: str | None, within: str | None, margin: float) -> Report:
    names = [arm.name for arm in run.arms]
    labels = {"build": [a.build_name for a in run.arms], "config": [a.config for a in run.arms]}
    bases = choose_bases(names, labels, base, within)
    statements = [each for each in run.samples if each.statement]
    run = replace(run, samples=[each for each in run.samples if not each.statement])
    rounds = _finished_rounds(run)
    run = replace(run, samples=[each for each in run.samples if each.round in rounds])
    statements = [each for each in statements if each.round in rounds]
    indexed: dict[tuple[str, int | None, str], Series] = defaultdict(dict)
    for sample in run.samples:
        indexed[sample.test, sample.clients, sample.arm][sample.round] = sample

    def results(test: str, clients: int | None) -> list[Result]:
        return _results(run, [indexed[test, clients, name] for name in names], bases, rounds)

    schedules = {sample.test: sample.schedule for sample in run.samples}
    tests, groups = [], []
    for clients in run.options["clients"]:
        rows = [
            TestRow(
                name=test.name,
                group=test.group,
                clients=clients,
                unit=test.unit,
                schedule=schedules.get(test.name),
                paired=True,
                results=results(test.name, clients),
            )
            for test in run.tests
        ]
        tests += rows
        for name, title in run.groups.items():
            if members := [row for row in rows if row.group == name]:
                groups.append(GroupRow(name, title, clients, _group_results(members, bases)))
        for row in rows:
            if members := _statement_rows(run, row, statements, bases, rounds):
                tests += members
                # A mean over statements of any length would say nothing; the tps says it all.
                groups.append(GroupRow(row.name, f"statements of {row.name}", clients, []))
    table = [each for row in tests for each in row.results]
    table += [each for row in groups for each in row.results]
    judge(table, margin)

    kinds = {"writes" if test.writes else "reads" for test in run.tests}
    report = Report(
        run=run.id,
        options=encode(run.options) | {"data_bytes": run.data_bytes},
        host=encode(run.facts) or {},
        schedules={kind: encode(run.schedule[kind]) for kind in sorted(kinds) if run.schedule},
        rounds=rounds,
        provisional=run.status.get("state") != "done" or len(rounds) < run.planned_rounds,
        margin=margin,
        client=run.schedule.client if run.schedule else "native",
        arms=run.arms,
        tests=tests,
        groups=groups,
        drain=_as_times(results(DRAIN, None)) if DRAIN in schedules else [],
    )
    report.warnings = cautions.of(run, report) + checks.of(run, report)
    if run.options.get("engine") == "sysbench":
        report.warnings += [*sequences.withhold_after_failures(run, report), *sequences.of(run)]
    elif run.options.get("engine") == "insert":
        details.add_to(report, run)
    report.warnings += differences.of(report) + binaries.of(report)
    for index, base_index in report.pairs():
        if untested := unexercised.of(run, report, index, base_index):
            report.warnings += [each for each in untested if each not in report.warnings]
            for result in table:
                if result.arm == names[index] and result.verdict == "equivalent":
                    result.verdict = "inconclusive"
    report.warnings += run.warnings
    report.summary = closing_sentence(report)
    return report
