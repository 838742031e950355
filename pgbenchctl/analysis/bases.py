"""Which arm each arm is compared with."""

from pgbenchctl.errors import InputError


def choose_bases(
    names: list[str], configs: list[str], base: str | None, within: str | None
) -> list[int]:
    """For each arm, the place of its base. A base is its own."""
    first = 0
    if base in names:
        first = names.index(base)
    elif base and base.isdecimal() and 1 <= int(base) <= len(names):
        first = int(base) - 1
    elif base:
        numbered = ", ".join(f"{name!r} ({n})" for n, name in enumerate(names, start=1))
        raise InputError(f"--base: no arm is named {base}", f"give a name or number: {numbered}")
    if within != "config":
        # Nothing is compiled, so all arms are of one build.
        return [first] * len(names)
    members = {
        config: [n for n, each in enumerate(configs) if each == config] for config in configs
    }
    if all(len(each) == 1 for each in members.values()):
        raise InputError("--within config: no two arms have the same config", "leave out --within")
    # In each config, the arm that stands where the chosen base does in its own.
    place = members[configs[first]].index(first)
    return [members[config][place if place < len(members[config]) else 0] for config in configs]
