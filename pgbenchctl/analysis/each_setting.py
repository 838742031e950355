"""This module finds which of the settings in which two configs differ made the difference."""

import math

from pgbenchctl.analysis.differences import asked_differences
from pgbenchctl.analysis.model.attribution import Attribution, SettingEffect
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.analysis.stats import half_width


def is_alone(report: Report, index: int, base: int) -> bool:
    """Tell if an arm of --each-setting is set against the base that it was made from."""
    alone, base_arm = report.arms[index].alone, report.arms[base]
    return bool(alone and alone.whole != base_arm.name and not base_arm.alone)


def _has_a_remainder(row: TestRow, whole: int, changed: list[int]) -> bool:
    """Tell if the whole change lies beyond what these arms' changes come to together."""
    results = [row.results[index] for index in (whole, *changed)]
    if not all(own.ratio and own.interval for own in results):
        return False
    total, *parts = (math.log(own.ratio or 1) for own in results)
    error = math.hypot(*(half_width(own.interval) for own in results if own.interval))
    # Times that add up make ratios that do not quite multiply.
    return abs(total - sum(parts)) > max(error, abs(total) / 4)


def attribution_of(report: Report) -> Attribution | None:
    pairs = [pair for pair in report.pairs() if is_alone(report, *pair)]
    if not pairs:
        return None
    base, effects = report.arms[pairs[0][1]], []
    for index, _ in pairs:
        arm = report.arms[index]
        assert arm.alone
        name, whole_name = arm.alone.setting, arm.alone.whole
        changed = [row.name for row in report.tests if row.results[index].is_shown_to_differ]
        old, new = (own.settings.get(name, own.requested.get(name)) for own in (base, arm))
        effects.append(SettingEffect(name, arm.name, old, new, list(dict.fromkeys(changed))))
    whole = [arm.name for arm in report.arms].index(whole_name)
    unexplained = [
        row.name
        for row in report.tests
        if row.results[whole].is_shown_to_differ
        and not row.statement
        and _has_a_remainder(
            row, whole, [index for index, _ in pairs if row.results[index].is_shown_to_differ]
        )
    ]
    tried = {effect.setting for effect in effects}
    return Attribution(
        whole_name,
        base.name,
        effects,
        unexplained=list(dict.fromkeys(unexplained)),
        untried=[name for name in asked_differences(report.arms[whole], base) if name not in tried],
    )
