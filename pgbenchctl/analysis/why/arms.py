"""This module observes how two arms differ, which is the same for all of their tests."""

from collections.abc import Iterator

from pgbenchctl.analysis import differences
from pgbenchctl.analysis.model.result import Observation, ObservationKind
from pgbenchctl.model.run import Arm


def _source(arm: Arm) -> str:
    text = str(arm.version)
    if arm.compiled and arm.compiled.source.commit:
        text += f" at {arm.compiled.source.commit[:10]}"
    if arm.compiled and arm.compiled.source.uncommitted_changes:
        text += " with uncommitted changes"
    return text


def _build_changes(arm: Arm, base: Arm) -> Iterator[str]:
    if arm.version and base.version and _source(arm) != _source(base):
        yield f"Server: {_source(base)} -> {_source(arm)}."
    new, old = (side.compiled.patches if side.compiled else [] for side in (arm, base))
    patches = [f"+ {patch.name}" for patch in new if patch not in old]
    patches += [f"no {patch.name}" for patch in old if patch not in new]
    if patches:
        yield f"Patches: {', '.join(patches)}."
    if arm.extension != base.extension:
        new_name, old_name = (
            own.extension.name if own.extension else "none" for own in (arm, base)
        )
        yield f"Extension: {old_name} -> {new_name}."
    if arm.build and base.build and (options := differences.option_changes(arm, base)):
        yield f"Build options: {options}."


def _setting_changes(arm: Arm, base: Arm) -> Iterator[Observation]:
    if not (arm.settings and base.settings):
        return
    asked = differences.asked_differences(arm, base)
    unasked = [name for name in differences.differing_settings(arm, base) if name not in asked]
    # A config can ask for a setting that the other server does not have.
    one_sided = arm.settings.keys() ^ base.settings.keys()
    asked += sorted(one_sided & {*arm.requested, *base.requested})
    for kind, names in ((ObservationKind.SETTINGS, asked), (ObservationKind.DEFAULTS, unasked)):
        if names:
            changes = differences.changes(names, base.settings, arm.settings)
            yield Observation(kind, f"{kind.capitalize()}: {changes}.")
    if arm.huge_pages != base.huge_pages:
        name = arm.name if arm.huge_pages else base.name
        yield Observation(ObservationKind.SETTINGS, f"Only {name} got huge pages.")


def arm_changes(arm: Arm, base: Arm) -> list[Observation]:
    """Return how the arm differs from its base in build, settings and locale."""
    builds = list(_build_changes(arm, base))
    if not builds and len({arm.binary_sha256, base.binary_sha256} - {None}) > 1:
        builds = ["The servers are different binaries."]
    observations = [Observation(ObservationKind.BUILD, text) for text in builds]
    if arm.setup != base.setup:
        text = f"Own setup: {base.setup or 'none'} -> {arm.setup or 'none'}."
        observations.append(Observation(ObservationKind.SETUP, text))
    observations += _setting_changes(arm, base)
    if locale := differences.locale_changes(arm, base):
        observations.append(Observation(ObservationKind.LOCALE, f"Locale: {locale}."))
    return observations
