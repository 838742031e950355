"""This module lays out series that line up as the rows of a draft report."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from pgbenchctl.analysis.model.result import Result
from pgbenchctl.analysis.model.rows import LATENCY, TestRow
from pgbenchctl.analysis.sources.matching import Lineup, differing
from pgbenchctl.analysis.sources.series import STATEMENT, Series, no_result
from pgbenchctl.model.saved import NONE, OF_ALL_CLIENTS, OF_ONE_CLIENT, Fact, Facts
from pgbenchctl.model.schedule import Schedule
from pgbenchctl.model.warning import WarningCode
from pgbenchctl.wording import with_clients


@dataclass
class MatchedRow:
    """A MatchedRow is a test's row in the draft, with the series that it was made from."""

    test: TestRow
    lineup: Lineup
    # These rows are the test's parts. The latencies are by names such as `mean`.
    latencies: dict[str, TestRow] = field(default_factory=dict)
    statements: list[TestRow] = field(default_factory=list)

    @property
    def with_parts(self) -> list[TestRow]:
        """The rows of the report. An arm that is alone has its latencies only in a warning."""
        latencies = self.latencies.values() if len(self.lineup) > 1 else ()
        return [self.test, *latencies, *self.statements]

    @property
    def title(self) -> str:
        return with_clients(self.test.name, self.test.clients, " with ")

    @property
    def first(self) -> Series:
        return next(iter(self.lineup.values()))

    def has(self, *arms: int) -> bool:
        return all(arm in self.lineup for arm in arms)


def _facts(lineup: Lineup) -> Facts:
    """Return all that the series say. If they differ, the first one counts."""
    facts: Facts = {}
    for series in reversed(lineup.values()):
        facts |= series.identity | series.conditions
    return facts


def _clients(facts: Facts) -> int | None:
    return int(facts[Fact.CLIENTS]) if Fact.CLIENTS in facts else None


def _names(lineups: list[Lineup]) -> list[str]:
    """Name the tests. Where two would have one name, each says what sets it apart."""
    facts = [_facts(lineup) for lineup in lineups]
    names = [
        next((series.name for series in lineup.values() if series.name), own[Fact.TOOL])
        for lineup, own in zip(lineups, facts, strict=True)
    ]
    namesakes: dict[tuple[str, int | None], list[int]] = defaultdict(list)
    for place, name in enumerate(names):
        namesakes[name, _clients(facts[place])].append(place)
    for places in namesakes.values():
        if len(places) == 1:
            continue
        for number, place in enumerate(places, start=1):
            own = facts[place]
            keys = dict.fromkeys(
                key for other in places for key in differing(own, facts[other])[:1]
            )
            marks = [
                f"{key} {own[key]}" for key in keys if key in own and not key.startswith(STATEMENT)
            ]
            name = f"{names[place]} ({', '.join(marks)})"
            names[place] = name if marks and name not in names else f"{names[place]} ({number})"
    return names


def _convert_scans(lineup: Lineup, clients: int | None) -> bool:
    """If a scan's rate is that of one client, as mytools gives it, make all so and return True."""
    if all(series.conditions.get(Fact.SCAN_RATE) != OF_ONE_CLIENT for series in lineup.values()):
        return False
    for series in lineup.values():
        if clients and series.conditions.get(Fact.SCAN_RATE) == OF_ALL_CLIENTS:
            result = series.result
            result.value = result.value and result.value / clients
            result.samples = [rate and rate / clients for rate in result.samples]
            series.conditions[Fact.SCAN_RATE] = OF_ONE_CLIENT
    return True


def _shared_schedule(lineup: Lineup) -> Schedule | None:
    # The condition of an interleaved test goes on to say among how many arms.
    conditions = (series.conditions.get(Fact.SCHEDULE, "") for series in lineup.values())
    schedules = {text.partition(" ")[0] for text in conditions}
    return next((schedule for schedule in Schedule if schedules == {schedule}), None)


def _distortions(lineup: Lineup) -> set[WarningCode]:
    """Return what shaped the saved runs' rates, other than the server's speed."""
    codes = set()
    for series in lineup.values():
        if series.identity.get(Fact.RATE_LIMIT, NONE) != NONE:
            codes.add(WarningCode.RATE_LIMITED)
        warned = {warning.code for reading in series.readings for warning in reading.warnings}
        codes |= warned & {WarningCode.CLIENTS_IDLE}
    return codes


def _results(by_arm: dict[int, Result], arms: list[str], codes: set[WarningCode]) -> list[Result]:
    """Return a new result for every arm, with these distortions added. Some may be empty."""
    results = []
    for index, arm in enumerate(arms):
        result = by_arm.get(index) or no_result()
        evidence = replace(result.evidence, distortions=result.evidence.distortions | codes)
        results.append(replace(result, arm=arm, evidence=evidence))
    return results


def _times(lineup: Lineup, known: dict[int, Result], arms: list[str]) -> list[Result]:
    """Return the results of a part of a test, given those that are known by the arm."""
    # A run that failed has no parts, and its error is theirs.
    failed = {arm: series.result for arm, series in lineup.items() if series.result.error}
    # A limit on the rate leaves the times as they are.
    return _results(failed | known, arms, _distortions(lineup) - {WarningCode.RATE_LIMITED})


def _statement_row(script: TestRow, lineup: Lineup, key: str, arms: list[str]) -> TestRow:
    statements = {arm: own.statements[key] for arm, own in lineup.items() if key in own.statements}
    label = next(iter(statements.values())).label
    results = _times(lineup, {arm: own.result for arm, own in statements.items()}, arms)
    name = f"{script.name} {label}"
    return replace(
        script, name=name, group=script.name, unit="ms", results=results, statement=label
    )


def _latency_row(test: TestRow, lineup: Lineup, kind: str, arms: list[str]) -> TestRow:
    known = {arm: own.latencies[kind] for arm, own in lineup.items() if kind in own.latencies}
    results = _times(lineup, known, arms)
    name = f"{test.name} {kind}"
    row = replace(test, name=name, group=LATENCY, unit="ms", results=results, latency=kind)
    return replace(row, per_client=False)


def rows_of(lineups: list[Lineup], arms: list[str]) -> list[MatchedRow]:
    rows = []
    for lineup, name in zip(lineups, _names(lineups), strict=True):
        clients = _clients(_facts(lineup))
        per_client = _convert_scans(lineup, clients)
        by_arm = {arm: series.result for arm, series in lineup.items()}
        test = TestRow(
            name=name,
            group="",
            clients=clients,
            unit=next(iter(lineup.values())).unit,
            schedule=_shared_schedule(lineup),
            paired=False,
            results=_results(by_arm, arms, _distortions(lineup)),
            per_client=per_client,
        )
        kinds = dict.fromkeys(kind for series in lineup.values() for kind in series.latencies)
        keys = dict.fromkeys(key for series in lineup.values() for key in series.statements)
        latencies = {kind: _latency_row(test, lineup, kind, arms) for kind in kinds}
        statements = [_statement_row(test, lineup, key, arms) for key in keys]
        rows.append(MatchedRow(test, lineup, latencies, statements))
    return rows
