"""The output of `calibrate`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from statistics import median

from pgbenchctl.analysis.diagnostics.calibration import Calibration, TestNoise
from pgbenchctl.analysis.stats import half_width
from pgbenchctl.report.text import WIDTH, wrap
from pgbenchctl.wording import counted, duration, listed, percent, with_clients


def _row(name: str, *cells: str) -> str:
    head = name if len(name) <= 26 else f"{name[:WIDTH]}\n{'':26}"
    sized = zip(cells, (7, 8, 8, 9, 14), strict=False)
    return f"{head:<26}" + "".join(cell.rjust(width) for cell, width in sized)


def _test(test: TestNoise, several_counts: bool) -> str:
    name = with_clients(test.name, test.clients if several_counts else None)
    if not test.interval:
        return _row(name, "failed")
    noises = (f"{each:.2%}" for each in (test.noise, test.between_rounds, test.within_rounds))
    needs = duration(test.needs["seconds"]) if test.needs else "out of reach"
    return _row(name, *noises, f"±{half_width(test.interval):.2%}", needs)


def _findings(found: Calibration) -> Iterator[str]:
    if intervals := [each.interval for each in found.tests if each.interval]:
        false = [each.name for each in found.tests if each.verdict in ("slower", "faster")]
        verdicts = f"A FALSE verdict in {listed(false)}" if false else "No false verdict"
        yield (
            f"Identical arms: {sum(low <= 1 <= high for low, high in intervals)} of "
            f"{counted(len(intervals), 'interval')} contain 1, where 95% should. "
            f"{verdicts}. The median interval is ±{median(map(half_width, intervals)):.2%}."
        )
    if (planted := found.planted) and planted.interval:
        low, high = planted.interval
        truth = "contains" if low <= planted.true_ratio <= high else "MISSES"
        yield (
            f"A planted slowdown of {planted.test}, with a true ratio of {planted.true_ratio:.3f}, "
            f"measured {planted.ratio:.3f}: {planted.verdict}. Its interval, {low:.3f} to "
            f"{high:.3f}, {truth} the truth."
        )
    else:
        yield "No slowdown was planted: that needs a short read of a sysbench suite on one client."
    goal = f"±{percent(found.precision)} in every test"
    if found.needs:
        time, rounds = (
            duration(found.needs["seconds"]),
            counted(int(found.needs["rounds"]), "round"),
        )
        yield f"{goal} would take about {time} in {rounds}, after the load and the pilot."
    else:
        yield f"{goal} is out of this host's reach."
    yield from (f"{each.name} failed: {each.error}" for each in found.tests if each.error)


def _host(found: Calibration) -> list[str]:
    several = len({each.clients for each in found.tests}) > 1
    goal = f"±{percent(found.precision)}"
    lines = [*wrap(f"Noise on {found.host}, from {counted(found.rounds, 'round')}"), "=" * WIDTH]
    lines.append(_row("test", "noise", "between", "within", "interval", f"time for {goal}"))
    lines += [_test(each, several) for each in found.tests]
    legend = (
        "Noise is the standard deviation of one round's ratio; its parts add as squares. The time "
        f"is for that test alone, in rounds that each cost {found.overhead_seconds:.1f} s besides."
    )
    lines += ["", *wrap(legend)]
    lines += [line for each in _findings(found) for line in ["", *wrap(each)]]
    advice = [line for each in found.advice for line in wrap(each.message, "- ", "  ")]
    return [*lines, "", "What would help", *advice, ""]


def render_text(hosts: list[Calibration]) -> str:
    return "\n".join(line for each in hosts for line in _host(each))


def render_json(hosts: list[Calibration]) -> str:
    data = {"format": 1, "hosts": list(map(asdict, hosts))}
    return json.dumps(data, indent=1, allow_nan=False) + "\n"
