"""These functions say what a report compares, and on what. Each must hold when quoted alone."""

import re
from collections.abc import Sequence

from pgbenchctl.analysis.digest import Pair, main_pairs
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.units import MB
from pgbenchctl.model.warning import WarningCode
from pgbenchctl.report.engine import EngineReport
from pgbenchctl.wording import counted, listed

_LONGEST_HEADLINE = 55


def _variants(options: RunOptions, engine: EngineReport) -> list[str]:
    variants = engine.variants(options)
    if options.schedule == "steady":
        variants.append("writes in steady state")
    if options.memory_limit:
        variants.append(f"memory limited to {options.memory_limit / MB:,.0f} MB")
    return variants


def title(report: Report, engine: EngineReport) -> str:
    options = report.options
    if isinstance(options, RunOptions):
        rounds = counted(len(report.rounds), "round")
        details = [engine.size(options), rounds, *_variants(options, engine)]
        text = f"{engine.suite_name(report, options)}: {', '.join(filter(None, details))}"
    else:
        text = f"Saved results of {report.client}"
    return f"PROVISIONAL {text}" if report.provisional else text


def workload_title(report: Report, engine: EngineReport) -> str:
    """Return the title without what may change from one run of a workload to the next."""
    options = narrowed(report.options, RunOptions)
    details = filter(None, [engine.size(options), *_variants(options, engine)])
    return ", ".join([engine.suite_name(report, options), *details])


def product(report: Report) -> str:
    """Return the name PostgreSQL with the versions. Saved output may be of another database."""
    versions = [arm.version.partition(" ")[0] for arm in report.arms if arm.version]
    if versions:
        return f"PostgreSQL {listed(versions)}"
    return "PostgreSQL" if report.client == "pgbench" else ""


def _is_of_versions(report: Report) -> bool:
    return all(arm.name == arm.version for arm in report.arms)


def subject(report: Report, index: int) -> str:
    arm = report.arms[index]
    name, patches = arm.name, arm.compiled.patches if arm.compiled else []
    # The arms of a series are named by the numbers of its files, such as 0001+0002.
    if patches and re.fullmatch(r"\d+(\+\d+)*", name):
        return f"{'patches' if '+' in name else 'patch'} {name}"
    return f"PostgreSQL {name}" if _is_of_versions(report) else name


def compared(report: Report, pairs: Sequence[Pair]) -> str:
    """Return the names of the arms and of their bases."""
    names = [subject(report, pairs[0][0]), *(report.arms[index].name for index, _ in pairs[1:])]
    bases = {report.arms[base].name for _, base in pairs}
    return f"{listed(names)} against {bases.pop() if len(bases) == 1 else 'their own bases'}"


def headline(report: Report) -> str:
    """Return what is compared. Where the names are too long for a title, it counts them."""
    if not (pairs := main_pairs(report)):
        return f"{subject(report, 0)} alone"
    text = compared(report, pairs)
    if len(pairs) > 1 and len(text) > _LONGEST_HEADLINE:
        bases = {report.arms[base].name for _, base in pairs}
        text = f"{len(pairs)} servers against {bases.pop() if len(bases) == 1 else 'their bases'}"
    return text if all(report.is_paired(index) for index, _ in pairs) else f"{text}, unpaired"


def _workload_name(report: Report, engine: EngineReport) -> str:
    if isinstance(report.options, RunOptions):
        return engine.suite_name(report, report.options)
    return f"saved results of {report.client}"


def first_line(report: Report, engine: EngineReport) -> str:
    """Return the headline with the workload, for a format that has room for only one title."""
    text = f"{headline(report)}, on {_workload_name(report, engine)}"
    return f"PROVISIONAL: {text}" if report.provisional else text


def setting(report: Report, engine: EngineReport) -> str:
    """Return the workload with its sizes, as a sentence would name it."""
    options, details = report.options, [] if _is_of_versions(report) else [product(report)]
    if isinstance(options, RunOptions):
        *fewer, most = options.clients
        rounds = counted(len(report.rounds), "round")
        codes = {warning.code for warning in report.warnings}
        if len(report.hosts) > 1 or WarningCode.HOSTS_NOT_POOLED in codes:
            rounds += f" on {listed(report.measuring_hosts())}"
        details += [
            counted(options.rows * options.tables, "row") if options.rows else "",
            *_variants(options, engine),
            listed([*map(str, fewer), counted(most, "client")]),
            rounds,
            f"and {counted(len(report.earlier), 'earlier run')}" if report.earlier else "",
        ]
    name, known = _workload_name(report, engine), ", ".join(filter(None, details))
    return f"{name} ({known})" if known else name
