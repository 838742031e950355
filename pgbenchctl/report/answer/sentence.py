"""This module sums a report up in one sentence, which must hold when it is quoted alone."""

from collections.abc import Iterator

from pgbenchctl.analysis.digest import Digest, Entry, Outcome, main_pairs
from pgbenchctl.analysis.gate import SLOWER
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.report import caveats, titles
from pgbenchctl.report.answer import phrases
from pgbenchctl.report.engine import EngineReport
from pgbenchctl.wording import counted, listed, percent

_MOST_WORKLOADS = 2


def _where(digest: Digest, entry: Entry) -> str:
    return phrases.name_of(digest.report, entry) + phrases.on_its_arm(digest, entry)


def _parts(digest: Digest) -> Iterator[tuple[str, int | None, str]]:
    """Yield for each outcome its count of tests, between the words before and after it."""
    for outcome in (Outcome.SLOWER, Outcome.FASTER):
        if found := digest.tests(outcome):
            change, place = phrases.change_of(found[0]), _where(digest, found[0])
            if len(found) == 1 and not found[0].is_one_of_several:
                yield f"{change} in {place}", None, ""
            else:
                yield f"up to {change} in", len(found), f" (most in {place})"
    if count := digest.count(Outcome.SMALL):
        small = digest.tests(Outcome.SMALL)
        layout = ", which may be code layout" if digest.may_be_layout(small) else ""
        remark = f" (by up to {phrases.amount_of(small[0])}{layout})"
        yield f"only slightly {' or '.join(digest.small_counts())} in", count, remark
    if count := digest.count(Outcome.EQUIVALENT):
        yield f"within {percent(digest.report.margin)} in", count, ""
    causes = {Outcome.FAILED: "a failure", Outcome.OTHER_RESULT: "different results"}
    if count := sum(map(digest.count, causes)):
        seen = (words for outcome, words in causes.items() if digest.tests(outcome))
        yield "not comparable in", count, f" (after {' or '.join(seen)})"
    if count := digest.count(Outcome.OMITTED):
        yield "not measured in", count, ""
    if count := digest.count(Outcome.UNDECIDED):
        yield "inconclusive in", count, ""


def _outcomes(digest: Digest) -> str:
    texts, total = [], f" of {counted(digest.test_count, 'test')}"
    for words, count, remark in _parts(digest):
        if count:
            texts.append(f"{words} {count}{total}{remark}")
            total = ""
        else:
            texts.append(words)
    text, apparent = listed(texts, len(texts)), digest.apparent_changes()
    if apparent and (first := apparent[0]).result.is_large:
        text += f", though {_where(digest, first)} looks {phrases.change_of(first)}"
    return text


def _clauses(digest: Digest) -> Iterator[str]:
    report, unmatched = digest.report, digest.unmatched_pairs()
    if pairs := [pair for pair in digest.pairs if pair not in unmatched]:
        verb = "is" if len(pairs) == 1 else "are"
        yield f"{titles.compared(report, pairs)} {verb} {_outcomes(Digest(report, pairs))}"
    yield from phrases.unmatched(digest)
    if report.each_setting:
        yield phrases.attribution(report, report.each_setting)
    yield from (phrases.workload(digest, *found) for found in digest.workloads()[:_MOST_WORKLOADS])
    yield from on_other_hosts(report)
    if report.gate and report.gate.exit_status:
        subject = "the gate" if report.gate.exit_status == SLOWER else "the gate was"
        yield f"{subject} {phrases.gate(report.gate)}"


def on_other_hosts(report: Report) -> Iterator[str]:
    """Yield a clause for each other kind of host, which has a report of its own further down."""
    for pool in report.other_pools:
        if (digest := Digest(pool, main_pairs(pool))).test_count:
            yield f"on {listed(pool.measuring_hosts())}, it is {_outcomes(digest)}"


def sentence(report: Report, engine: EngineReport) -> str:
    setting, digest = titles.setting(report, engine), Digest(report, main_pairs(report))
    opening = f"Provisionally, on {setting}" if report.provisional else f"On {setting}"
    if not digest.pairs:
        failed = [entry.row.test_name for entry in digest.failures()]
        ending = f"; {listed(failed)} failed" if failed else ""
        name = titles.subject(report, 0)
        return f"{opening}, {name} was measured alone, with nothing to compare{ending}."
    if missed := caveats.missed_arms(report):
        lead = f"No test reaches the change in {listed(missed)}, so this cannot clear it"
        opening = f"{lead}: {opening[0].lower()}{opening[1:]}"
    return f"{opening}, {'; '.join([*_clauses(digest), *caveats.grave(report)])}."
