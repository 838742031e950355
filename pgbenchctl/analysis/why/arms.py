"""What differs between two arms, whichever the test."""

from collections.abc import Iterator

from pgbenchctl.analysis import differences
from pgbenchctl.analysis.model import Observation
from pgbenchctl.model.run import Arm


def _settings(arm: Arm, base: Arm) -> Iterator[Observation]:
    asked = differences.asked_differences(arm, base)
    unasked = [name for name in differences.differing_settings(arm, base) if name not in asked]
    if arm.settings and base.settings:
        alone = arm.settings.keys() ^ base.settings.keys()
        asked += sorted(alone & {*arm.requested, *base.requested})
    for kind, label, names in (("settings", "Settings", asked), ("defaults", "Defaults", unasked)):
        if names:
            changed = differences.changes(names, base.settings, arm.settings)
            yield Observation(kind, f"{label}: {changed}.")
    if arm.settings and base.settings and arm.huge_pages != base.huge_pages:
        yield Observation(
            "settings", f"Only {(arm if arm.huge_pages else base).name} got huge pages."
        )


def _source(arm: Arm) -> str:
    source = arm.compiled["source"] if arm.compiled else {}
    commit = f" at {source['commit'][:10]}" if source.get("commit") else ""
    return f"{arm.version}{commit}" + " with uncommitted changes" * bool(
        source.get("uncommitted_changes")
    )


def _patches(arm: Arm, other: Arm) -> list[str]:
    """Those that the other lacks."""
    ours, theirs = ((each.compiled or {}).get("patches", []) for each in (arm, other))
    return [each["name"] for each in ours if each not in theirs]


def _server(arm: Arm, base: Arm) -> Iterator[str]:
    if arm.version and base.version and _source(arm) != _source(base):
        yield f"Server: {_source(base)} -> {_source(arm)}."
    patches = [f"+ {name}" for name in _patches(arm, base)]
    if patches := patches + [f"no {name}" for name in _patches(base, arm)]:
        yield f"Patches: {', '.join(patches)}."
    if arm.build and base.build and (options := differences.option_changes(arm, base)):
        yield f"Build options: {options}."


def between(arm: Arm, base: Arm) -> list[Observation]:
    built = list(_server(arm, base))
    if not built and len({arm.binary_sha256, base.binary_sha256} - {None}) > 1:
        built = ["The servers are different binaries."]
    locale = differences.locale_changes(arm, base)
    return [
        *(Observation("build", text) for text in built),
        *_settings(arm, base),
        *[Observation("locale", f"Locale: {locale}.")] * bool(locale),
    ]
