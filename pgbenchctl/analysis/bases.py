"""This module chooses the arm that each arm is compared with."""

from collections.abc import Sequence

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import ArmLabel
from pgbenchctl.model.run import Arm


def _index_of(base: str | None, names: list[str]) -> int:
    if not base:
        return 0
    if base in names:
        return names.index(base)
    if base.isdecimal() and 1 <= int(base) <= len(names):
        return int(base) - 1
    numbered = ", ".join(f"{name!r} ({number})" for number, name in enumerate(names, start=1))
    raise InputError(f"--base: no arm is named {base}", f"give a name or number: {numbered}")


def choose_bases(arms: Sequence[Arm | ArmLabel], base: str | None, within: str | None) -> list[int]:
    """Return the index of each arm's base. A base is its own."""
    labels = [arm.build_name if within == "build" else arm.config for arm in arms]
    if within and None in labels:
        name = arms[labels.index(None)].name
        raise InputError(f"--within {within}: {name} does not say its {within}", "use --base")
    first = _index_of(base, [arm.name for arm in arms])
    if not within or (within == "build" and len(set(labels)) == 1):
        return [first] * len(arms)
    if len(set(labels)) == len(labels):
        message = f"--within {within}: no two arms have the same {within}"
        raise InputError(message, "leave out --within")
    alike = [[index for index, other in enumerate(labels) if other == label] for label in labels]
    # Among arms that are alike, the base stands where the chosen base does among its own.
    place = alike[first].index(first)
    return [members[place if place < len(members) else 0] for members in alike]
