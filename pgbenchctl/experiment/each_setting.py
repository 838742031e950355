"""This module adds an arm for each setting in which two configs differ, changed alone."""

from dataclasses import replace

from pgbenchctl.analysis.pairing import index_of
from pgbenchctl.ansible_files import preset_settings
from pgbenchctl.experiment.arms import MOST_ARMS, Arm, unused_name
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import SettingAlone
from pgbenchctl.model.options.request import SIZED_SETTINGS, Request
from pgbenchctl.model.plan import LEFT_OUT
from pgbenchctl.parsing.pgconf import values_of

# A minimal wal_level needs 0 senders. Their number does nothing else, as no standby connects.
_COMPANIONS = {"wal_level": "max_wal_senders"}


def _is_fitted(arm: Arm, name: str) -> bool:
    """Tell if a setting is a preset's size, which only the host can tell."""
    is_given = name in arm.shared_settings | arm.own_settings
    return bool(arm.config.preset) and name in SIZED_SETTINGS and not is_given


def _values(arm: Arm) -> dict[str, str]:
    """Return the arm's settings, which a repeat finds the same although it knows the sizes."""
    preset = preset_settings(arm.config.preset) if arm.config.preset else {}
    given = values_of(arm.settings)
    values = preset | {name: given[name] for name in given if not _is_fitted(arm, name)}
    return {name: " ".join(value.split()) for name, value in values.items() if name != LEFT_OUT}


def _arm_name(whole: Arm, name: str) -> str:
    values = _values(whole)
    if name in values and _is_fitted(whole, name):
        return f"{name} of {whole.config.label}"
    return f"{name}={values.get(name, 'default')}"


def _check(request: Request, arms: list[Arm]) -> None:
    place = request.named("each_setting")
    if len(arms) != 2:
        raise InputError(
            f"{place} needs two arms, and there are {len(arms)}",
            "give one server, with --config twice",
        )
    if len({(arm.binary, arm.extension, arm.initdb_args, arm.setups) for arm in arms}) > 1:
        raise InputError(
            f"{place}: {arms[0].name} and {arms[1].name} differ in more than their configs",
            "give one server, with --config twice",
        )
    if request.options.within:
        raise InputError(f"{place} does not go with --within", "leave one of them out")


def with_each_setting(request: Request, arms: list[Arm]) -> list[Arm]:
    """Return the two arms, and after them the base with each of the other's settings alone."""
    _check(request, arms)
    place = request.named("each_setting")
    index = index_of(request.options.base, [arm.name for arm in arms])
    base, whole = arms[index], arms[1 - index]
    old, new = _values(base), _values(whole)
    names = sorted(name for name in old | new if old.get(name) != new.get(name))
    if not names:
        problem = f"{place}: {base.name} and {whole.name} differ in no setting that a server gets"
        raise InputError(problem, "leave it out")
    along = {
        name: (companion,)
        for name, companion in _COMPANIONS.items()
        if name in names and companion in names
    }
    for name in along:
        names.remove(_COMPANIONS[name])
    if len(names) + len(arms) > MOST_ARMS:
        problem = f"{place}: the configs differ in {len(names)} settings, which is too many arms"
        raise InputError(problem, f"compare configs that differ in {MOST_ARMS - 2} at most")
    if len(names) == 1:
        # The second arm has it alone already.
        return arms
    taken = {arm.name for arm in arms}
    return arms + [
        replace(
            base,
            name=unused_name(_arm_name(whole, name), taken),
            alone=SettingAlone(name, whole.name, along.get(name, ())),
        )
        for name in names
    ]
