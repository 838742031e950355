"""These checks look at the arms' settings."""

import re
from collections.abc import Iterator

from pgbenchctl.analysis import differences
from pgbenchctl.analysis.each_setting import is_alone
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.verdicts import Finding, never_equivalent
from pgbenchctl.model.plan import LEFT_OUT
from pgbenchctl.model.run import Arm
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import counted, listed

# These only say where a server keeps its files and its log, and how it is reached.
_PLACES = re.compile(
    r"data_directory|(config|hba|ident|external_pid)_file|listen_addresses|port|unix_socket_.*"
    r"|ssl_.*_file|log_(directory|filename|file_mode|rotation_.*|truncate_on_rotation)"
)
# A change in the defaults of these has no effect on a bench server's speed.
_OF_NO_EFFECT = re.compile(r"log_connections|password_encryption|ssl_.*")


def check_pair(arm: Arm, base: Arm) -> Iterator[RunWarning]:
    pair = f"{base.name} to {arm.name}"
    asked = differences.asked_differences(arm, base)
    unasked = [name for name in differences.differing_settings(arm, base) if name not in asked]
    parts = [
        f"{label}: {differences.changes(names, base.settings, arm.settings)}"
        for label, names in (("as configured", asked), ("by default", unasked))
        if names
    ]
    alone = arm.settings.keys() ^ base.settings.keys()
    configured = sorted(alone & {*arm.requested, *base.requested})
    if alone:
        among = f", among them the configured {listed(configured)}" if configured else ""
        kind = "versions" if arm.version != base.version else "servers"
        parts.append(f"in only one of the two {kind}: {counted(len(alone), 'setting')}{among}")
    if parts:
        message = f"Settings differ from {pair}; {'; '.join(parts)}."
        # A report lists what the configs ask for with each server.
        is_needless = not configured and all(map(_OF_NO_EFFECT.fullmatch, unasked))
        yield RunWarning(WarningCode.SETTINGS_DIFFER, message, is_needless=is_needless)
    if changed := differences.locale_changes(arm, base):
        yield RunWarning(WarningCode.LOCALES_DIFFER, f"The locale differs from {pair}: {changed}.")
    if arm.huge_pages != base.huge_pages:
        with_pages, without = (arm, base) if arm.huge_pages else (base, arm)
        message = f"{with_pages.name} got huge pages, and {without.name} did not."
        yield RunWarning(WarningCode.HUGE_PAGES_DIFFER, message)


def _left_out_differences(draft: Report, index: int, base_index: int) -> Iterator[Finding]:
    """Keep two configs from being called equivalent, if what was left out of them differs."""
    arm, base = draft.arms[index], draft.arms[base_index]
    ours, theirs = (set(each.requested.get(LEFT_OUT, "").split()) for each in (arm, base))
    names = sorted({mark.partition("#")[0] for mark in ours ^ theirs})
    if differences.asked_differences(arm, base):
        # Something was compared, and no two servers have the same places.
        names = [name for name in names if not _PLACES.fullmatch(name)]
    if names:
        yield Finding(
            WarningCode.NOT_EXERCISED,
            f"The configs of {base.name} and {arm.name} differ in {listed(names)}, which the "
            "servers did not get, so nothing is called equivalent. An application's or a "
            "library's setting can be compared with --vary.",
            never_equivalent(draft, index),
            remedy=f"compare {names[0]} with --vary",
        )


def check(draft: Report) -> Iterator[RunWarning]:
    for index, base in draft.pairs():
        # The name of such an arm says all that differs.
        if not is_alone(draft, index, base):
            yield from check_pair(draft.arms[index], draft.arms[base])
        yield from _left_out_differences(draft, index, base)
    for arm in draft.arms:
        if arm.unused_settings:
            yield RunWarning(
                WarningCode.SETTING_UNUSED,
                f"No library that {arm.name} preloads defines {listed(arm.unused_settings)}. "
                "Unless the workload reads it, check the spelling, and shared_preload_libraries.",
            )
