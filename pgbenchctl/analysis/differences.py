"""What differs between the settings of two arms, whether it was asked for or not."""

import re
from collections.abc import Iterator

from pgbenchctl.analysis.model import Report
from pgbenchctl.model.run import Arm
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.wording import counted, listed

# These name the cluster or its version, or follow from settings that are compared anyway.
_INCIDENTAL = re.compile(
    r"data_directory|(config|hba|ident|hosts)_file|unix_socket_directories|server_version(_num)?"
    r"|shared_memory_size.*|num_os_semaphores|krb_server_keyfile|port|listen_addresses"
)


# The same for all versions, unless --initdb-args says otherwise.
_FROM_INITDB = ("data_checksums", "server_encoding", "wal_segment_size")
_PROVIDERS = {"b": "builtin", "c": "libc", "i": "icu"}


def differing_settings(arm: Arm, base: Arm) -> list[str]:
    """Of the settings that both servers have."""
    shared = arm.settings.keys() & base.settings.keys()
    return sorted(
        name
        for name in shared
        if arm.settings[name] != base.settings[name] and not _INCIDENTAL.fullmatch(name)
    )


def asked_differences(arm: Arm, base: Arm) -> list[str]:
    """Settings that differ because the arms' configs do."""
    differing = differing_settings(arm, base)
    return [
        name
        for name in differing
        if name in _FROM_INITDB or arm.requested.get(name) != base.requested.get(name)
    ]


def changes(names: list[str], old: dict[str, str], new: dict[str, str]) -> str:
    return ", ".join(f"{n} {old.get(n) or '(empty)'} -> {new.get(n) or '(empty)'}" for n in names)


def locale_changes(arm: Arm, base: Arm) -> str:
    def settled(locale: dict[str, str]) -> dict[str, str]:
        """Before 15 the only provider was libc, and 17 renamed the column of ICU's locale."""
        named = {name.replace("iculocale", "locale"): value for name, value in locale.items()}
        provider = named.get("datlocprovider", "c")
        return named | {"datlocprovider": _PROVIDERS.get(provider, provider)}

    if not (arm.locale and base.locale):
        return ""
    ours, theirs = settled(arm.locale), settled(base.locale)
    return changes([n for n in theirs | ours if ours.get(n) != theirs.get(n)], theirs, ours)


def between(arm: Arm, base: Arm) -> Iterator[RunWarning]:
    pair = f"{base.name} to {arm.name}"
    asked = asked_differences(arm, base)
    unasked = [name for name in differing_settings(arm, base) if name not in asked]
    parts = [
        f"{label}: {changes(names, base.settings, arm.settings)}"
        for label, names in (("as configured", asked), ("by default", unasked))
        if names
    ]
    if alone := arm.settings.keys() ^ base.settings.keys():
        configured = sorted(alone & {*arm.requested, *base.requested})
        among = f", among them the configured {listed(configured)}" if configured else ""
        parts.append(f"in only one of the two versions: {counted(len(alone), 'setting')}{among}")
    if parts:
        yield RunWarning("settings-differ", f"Settings differ from {pair}; {'; '.join(parts)}.")

    if changed := locale_changes(arm, base):
        yield RunWarning("locales-differ", f"The locale differs from {pair}: {changed}.")
    if arm.huge_pages != base.huge_pages:
        user, other = (arm, base) if arm.huge_pages else (base, arm)
        yield RunWarning(
            "huge-pages-differ", f"{user.name} got huge pages, and {other.name} did not."
        )


def of(report: Report) -> list[RunWarning]:
    pairs = [(report.arms[index], report.arms[base]) for index, base in report.pairs()]
    notices = [each for arm, base in pairs for each in between(arm, base)]
    for arm in report.arms:
        if arm.unused_settings:
            notices.append(
                RunWarning(
                    "setting-unused",
                    f"No library that {arm.name} preloads defines {listed(arm.unused_settings)}. "
                    "Check the spelling, and shared_preload_libraries.",
                )
            )
    return notices
