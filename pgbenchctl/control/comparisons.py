"""This module turns a run, or the sources of `compare`, into a report."""

from pgbenchctl.analysis.across.editions import Edition
from pgbenchctl.analysis.across.report import report_across
from pgbenchctl.analysis.bases import choose_bases
from pgbenchctl.analysis.model import Report
from pgbenchctl.analysis.pools import report_on
from pgbenchctl.model.manifest import ArmLabel
from pgbenchctl.model.options import ReportOptions, RunOptions
from pgbenchctl.model.run import Run
from pgbenchctl.model.saved import Source
from pgbenchctl.suites import sysbench


def report_of_run(run: Run, options: ReportOptions | RunOptions) -> Report:
    return report_on(run, options.base, options.within, options.margin)


def check_base(arms: list[ArmLabel], options: ReportOptions) -> None:
    """Refuse a bad --base or --within now, rather than when the measuring is over."""
    labels = {"build": [arm.build_name for arm in arms], "config": [arm.config for arm in arms]}
    choose_bases([arm.name for arm in arms], labels, options.base, options.within)


def _edition(name: str) -> Edition:
    # The sizes shape only the statements, which are not needed here.
    suite = sysbench.suite(name, rows=100_000, tables=1, primary_key=True)
    full = {test.name: f"{test.name.partition('_')[0]}_range={test.range}" for test in suite.tests}
    return Edition(suite.groups, full, {full[test.name]: test.group for test in suite.tests})


def report_of_sources(sources: list[Source], options: ReportOptions) -> Report:
    editions = [_edition(name) for name in sysbench.SUITES]
    return report_across(sources, editions, options.base, options.within, options.margin)
