"""This module lists the knobs of each item, and finds what to write to them on this host."""

from fnmatch import fnmatchcase

from .kernel import Kernel

CPU = "sys/devices/system/cpu"
POLICIES = f"{CPU}/cpufreq/policy"
SMT = f"{CPU}/smt/control"
NO_TURBO = f"{CPU}/intel_pstate/no_turbo"
BOOST = f"{CPU}/cpufreq/boost"
HUGE_PAGES = "proc/sys/vm/nr_hugepages"
TRANSPARENT = "sys/kernel/mm/transparent_hugepage"

# They are written in this order. SMT decides which CPUs have a policy, and the one boost file
# overwrites those of the policies.
KNOBS = {
    "smt": (SMT,),
    "governor": (f"{POLICIES}*/scaling_governor",),
    "turbo": (NO_TURBO, BOOST, f"{POLICIES}*/boost"),
    "transparent_huge_pages": (f"{TRANSPARENT}/enabled", f"{TRANSPARENT}/defrag"),
    "huge_pages": (HUGE_PAGES,),
    "swappiness": ("proc/sys/vm/swappiness",),
}
LABELS = {
    "smt": "SMT",
    "governor": "the governor",
    "turbo": "turbo",
    "transparent_huge_pages": "transparent huge pages",
    "huge_pages": "reserved huge pages",
    "swappiness": "swappiness",
}
FIXED_SMT = {
    "forceoff": "it is forced off until the next boot",
    "notsupported": "this host's CPUs do not offer it",
    "notimplemented": "this kernel cannot switch it",
}


def item_of(knob: str) -> str | None:
    for item, patterns in KNOBS.items():
        if ".." not in knob and any(fnmatchcase(knob, pattern) for pattern in patterns):
            return item
    return None


def targets(kernel: Kernel, item: str, value: str) -> tuple[dict[str, str], str | None]:
    """Return the value for each knob, and the reason if some or all cannot have one."""
    knobs = [knob for pattern in KNOBS[item] for knob in kernel.find(pattern)]
    if not knobs:
        return {}, "this host has no such setting"
    if item == "smt" and (reason := FIXED_SMT.get(kernel.read(SMT) or "")):
        return {}, reason
    if item == "turbo":
        if NO_TURBO in knobs:
            return {NO_TURBO: "0" if value == "on" else "1"}, None
        return dict.fromkeys(knobs, "1" if value == "on" else "0"), None
    if item == "governor":
        return governor_targets(kernel, knobs, value)
    return dict.fromkeys(knobs, value), None


def governor_targets(
    kernel: Kernel, knobs: list[str], governor: str
) -> tuple[dict[str, str], str | None]:
    values, reason = {}, None
    for knob in knobs:
        listed = kernel.read(knob.replace("scaling_governor", "scaling_available_governors"))
        if listed and governor not in listed.split():
            reason = f"this host offers only {', '.join(listed.split())}"
        else:
            values[knob] = governor
    return values, reason
