"""These checks look at the arms' settings."""

from collections.abc import Iterator

from pgbenchctl.analysis import differences
from pgbenchctl.analysis.model import Report
from pgbenchctl.model.run import Arm
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import counted, listed


def check_pair(arm: Arm, base: Arm) -> Iterator[RunWarning]:
    pair = f"{base.name} to {arm.name}"
    asked = differences.asked_differences(arm, base)
    unasked = [name for name in differences.differing_settings(arm, base) if name not in asked]
    parts = [
        f"{label}: {differences.changes(names, base.settings, arm.settings)}"
        for label, names in (("as configured", asked), ("by default", unasked))
        if names
    ]
    if alone := arm.settings.keys() ^ base.settings.keys():
        configured = sorted(alone & {*arm.requested, *base.requested})
        among = f", among them the configured {listed(configured)}" if configured else ""
        parts.append(f"in only one of the two versions: {counted(len(alone), 'setting')}{among}")
    if parts:
        message = f"Settings differ from {pair}; {'; '.join(parts)}."
        yield RunWarning(WarningCode.SETTINGS_DIFFER, message)
    if changed := differences.locale_changes(arm, base):
        yield RunWarning(WarningCode.LOCALES_DIFFER, f"The locale differs from {pair}: {changed}.")
    if arm.huge_pages != base.huge_pages:
        with_pages, without = (arm, base) if arm.huge_pages else (base, arm)
        message = f"{with_pages.name} got huge pages, and {without.name} did not."
        yield RunWarning(WarningCode.HUGE_PAGES_DIFFER, message)


def check(draft: Report) -> Iterator[RunWarning]:
    for index, base in draft.pairs():
        yield from check_pair(draft.arms[index], draft.arms[base])
    for arm in draft.arms:
        if arm.unused_settings:
            yield RunWarning(
                WarningCode.SETTING_UNUSED,
                f"No library that {arm.name} preloads defines {listed(arm.unused_settings)}. "
                "Check the spelling, and shared_preload_libraries.",
            )
