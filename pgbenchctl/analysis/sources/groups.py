"""The published suites give one test two names, and each suite groups its tests in its own way."""

from dataclasses import dataclass

from pgbenchctl.analysis.engine import Engines
from pgbenchctl.analysis.sources.rows import MatchedRow
from pgbenchctl.analysis.sources.series import Series
from pgbenchctl.model.saved import Fact


@dataclass(frozen=True)
class PublishedSuite:
    # This gives each group's title by its name.
    titles: dict[str, str]
    # This gives the name that says a test's range, by the name that the test has in this suite.
    full_names: dict[str, str]
    # This gives each test's group by its full name.
    groups: dict[str, str]


def use_full_names(members: list[Series], suites: list[PublishedSuite], engines: Engines) -> None:
    full_names = {name: full for suite in suites for name, full in suite.full_names.items()}
    for series in members:
        if series.name in full_names and not engines[series.engine].runs_scripts:
            series.identity[Fact.TEST] = full_names[series.name]


def _full_name(row: MatchedRow) -> str:
    return row.first.identity.get(Fact.TEST, "")


def closest_suite(rows: list[MatchedRow], suites: list[PublishedSuite]) -> PublishedSuite:
    """Return the suite that knows most of the tests. A run's own names for them count first."""
    names_in_runs = [result.evidence.name_in_run for row in rows for result in row.test.results]

    def fit(suite: PublishedSuite) -> tuple[int, int]:
        in_runs = sum(name in suite.full_names for name in names_in_runs)
        return in_runs, sum(_full_name(row) in suite.groups for row in rows)

    return max(suites, key=fit)


def assign_groups(
    rows: list[MatchedRow], suite: PublishedSuite, engines: Engines
) -> dict[str, str]:
    """Put each row in a group, and return the title of each group by its name, in order."""
    titles = dict(suite.titles)
    any_published = any(_full_name(row) in suite.groups for row in rows)
    for row in rows:
        if own_group := engines[row.first.engine].own_group:
            name, title = own_group
        elif row.test.unit == "transactions/s":
            name, title = "tps", "throughput"
        else:
            name, title = ("other", "other tests") if any_published else ("qps", "queries")
        row.test.group = suite.groups.get(_full_name(row), name)
        titles.setdefault(row.test.group, title)
    return titles
