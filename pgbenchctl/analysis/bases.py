"""Which arm each arm is compared with."""

from collections.abc import Mapping, Sequence

from pgbenchctl.model.errors import InputError


def choose_bases(
    names: list[str],
    labels: Mapping[str, Sequence[str | None]],
    base: str | None,
    within: str | None,
) -> list[int]:
    """For each arm, the place of its base. A base is its own.

    `labels` has each arm's `build` and `config`.
    """
    first = 0
    if base in names:
        first = names.index(base)
    elif base and base.isdecimal() and 1 <= int(base) <= len(names):
        first = int(base) - 1
    elif base:
        numbered = ", ".join(f"{name!r} ({n})" for n, name in enumerate(names, start=1))
        raise InputError(f"--base: no arm is named {base}", f"give a name or number: {numbered}")
    if not within or (within == "build" and len(set(labels[within])) == 1):
        return [first] * len(names)
    kinds = labels[within]
    members = {kind: [n for n, each in enumerate(kinds) if each == kind] for kind in kinds}
    if all(len(each) == 1 for each in members.values()):
        message = f"--within {within}: no two arms have the same {within}"
        raise InputError(message, "leave out --within")
    # In each, the arm that stands where the chosen base does in its own.
    place = members[kinds[first]].index(first)
    return [members[kind][place if place < len(members[kind]) else 0] for kind in kinds]
