"""This module sums a report up in one sentence, which must hold when it is quoted alone."""

from collections.abc import Iterator

from pgbenchctl.analysis.digest import Digest, Outcome, main_pairs
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.model.warning import WarningCode
from pgbenchctl.report import caveats, titles
from pgbenchctl.report.answer import phrases
from pgbenchctl.report.engine import EngineReport
from pgbenchctl.wording import counted, listed, percent

_MOST_WORKLOADS = 2


def _parts(digest: Digest) -> Iterator[tuple[str, int | None, str]]:
    """Yield for each outcome its count of tests, between the words before and after it."""
    for outcome in (Outcome.SLOWER, Outcome.FASTER):
        if found := digest.tests(outcome):
            change, name = phrases.change_of(found[0]), phrases.name_of(digest, found[0])
            if len(found) == 1:
                yield f"{change} in {name}", None, ""
            else:
                yield f"up to {change.removeprefix('up to ')} in", len(found), f" (most in {name})"
    if found := digest.tests(Outcome.SMALL):
        layout = ", which may be code layout" if digest.may_be_layout(found) else ""
        remark = f" ({phrases.amount_of(found[0])} at most{layout})"
        yield "only slightly different in", len(found), remark
    if found := digest.tests(Outcome.EQUIVALENT):
        yield f"within {percent(digest.report.margin)} in", len(found), ""
    failed, different = digest.tests(Outcome.FAILED), digest.tests(Outcome.OTHER_RESULT)
    if failed or different:
        causes = [*(["a failure"] if failed else []), *(["different results"] if different else [])]
        yield "not comparable in", len(failed) + len(different), f" (after {' or '.join(causes)})"
    if found := digest.tests(Outcome.OMITTED):
        yield "not measured in", len(found), ""
    if found := digest.tests(Outcome.UNDECIDED):
        remark, apparent = "", digest.apparent_changes()
        if apparent and (first := apparent[0]).result.is_large:
            remark = f", of which {phrases.name_of(digest, first)} looks {phrases.change_of(first)}"
        yield "inconclusive in", len(found), remark


def _outcomes(digest: Digest) -> str:
    texts, total = [], f" of {counted(digest.test_count, 'test')}"
    for words, count, remark in _parts(digest):
        if count:
            texts.append(f"{words} {count}{total}{remark}")
            total = ""
        else:
            texts.append(words)
    return listed(texts, len(texts))


def _clause(digest: Digest) -> str:
    report, (index, base) = digest.report, digest.pairs[0]
    name, base_name = titles.subject(report, index), report.arms[base].name
    if len(digest.pairs) > 1:
        outcomes = f"are {_outcomes(digest)}" if digest.test_count else "have no test in common"
        return f"{titles.headline(report)} {outcomes}"
    if not digest.test_count:
        return f"{name} has no test in common with {base_name}"
    return f"{name} against {base_name} is {_outcomes(digest)}"


def sentence(report: Report, engine: EngineReport) -> str:
    setting, pairs = titles.setting(report, engine), main_pairs(report)
    opening = f"Provisionally, on {setting}" if report.provisional else f"On {setting}"
    if not pairs:
        return (
            f"{opening}, {titles.subject(report, 0)} was measured alone, with nothing to compare."
        )
    digest = Digest(report, pairs)
    clauses = [_clause(digest)]
    if report.each_setting:
        clauses.append(phrases.attribution(report, report.each_setting))
    clauses += [phrases.workload(digest, *found) for found in digest.workloads()[:_MOST_WORKLOADS]]
    warnings = caveats.grave(report)
    if missed := caveats.missed_arms(report):
        warnings.remove(caveats.brief(WarningCode.PATCH_NOT_REACHED))
        lead = f"No test reaches the change in {listed(missed)}, so this cannot clear it"
        opening = f"{lead}: {opening[0].lower()}{opening[1:]}"
    return f"{opening}, {'; '.join([*clauses, *warnings])}."
