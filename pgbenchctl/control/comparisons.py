"""This module turns a run, or the sources of `compare`, into a report."""

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.runs import compare_run
from pgbenchctl.analysis.sequels import compare_with_earlier
from pgbenchctl.analysis.sources.comparison import compare_sources
from pgbenchctl.analysis.sources.groups import PublishedSuite
from pgbenchctl.engines.registry import ANALYSES
from pgbenchctl.model.options import ComparisonOptions
from pgbenchctl.model.run import Run
from pgbenchctl.model.saved import Source
from pgbenchctl.suites import sysbench
from pgbenchctl.wording import today


def report_of_run(run: Run, options: ComparisonOptions) -> Report:
    return compare_with_earlier(run, ANALYSES, options)


def report_of_own_arms(run: Run, options: ComparisonOptions) -> Report:
    """Return the report without the arms of the runs that this one extends."""
    return compare_run(run, ANALYSES, options)


def _published_suite(name: str) -> PublishedSuite:
    # The sizes shape only the statements, which are not needed here.
    suite = sysbench.suite(name, rows=100_000, tables=1, primary_key=True)
    full = {test.name: f"{test.name.partition('_')[0]}_range={test.range}" for test in suite.tests}
    return PublishedSuite(suite.groups, full, {full[test.name]: test.group for test in suite.tests})


def report_of_sources(sources: list[Source], options: ComparisonOptions) -> Report:
    suites = [_published_suite(name) for name in sysbench.SUITES]
    return compare_sources(sources, ANALYSES, suites, options, today())
