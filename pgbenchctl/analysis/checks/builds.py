"""These checks look at how the arms' servers were built."""

import re
from collections.abc import Iterator

from pgbenchctl.analysis.checks import unmeasured
from pgbenchctl.analysis.differences import compiler_change, layout_may_matter, option_changes
from pgbenchctl.analysis.engine import EngineAnalysis
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.model.run import Arm
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.wording import listed


def check_pair(arm: Arm, base: Arm) -> Iterator[RunWarning]:
    if bool(arm.compiled) != bool(base.compiled):
        compiled, other = (arm, base) if arm.compiled else (base, arm)
        yield RunWarning(
            WarningCode.PREBUILT_AGAINST_COMPILED,
            f"{compiled.name} was compiled here and {other.name} was not, so compiler, flags and "
            "libraries differ too, which can be worth several percent. To compile a release, "
            "add --build def.",
        )
    if changes := option_changes(arm, base):
        message = f"Build options differ from {base.name} to {arm.name}: {changes}."
        if compiler_change(arm, base):
            message += " Another compiler can be worth several percent. To use one for all "
            message += "releases, add --build def."
        yield RunWarning(WarningCode.BUILDS_DIFFER, message)


def _is_unoptimised(arm: Arm) -> bool:
    if not arm.build.get("cflags"):
        return False
    # A compiler takes the last level that it is given, and without any, -O0.
    levels = re.findall(r"(?<!\S)-O\w*", f"{arm.build.get('cc') or ''} {arm.build['cflags']}")
    return not levels or levels[-1] in ("-O0", "-Og")


def _debugging_builds(arms: list[Arm]) -> Iterator[RunWarning]:
    if names := [arm.name for arm in arms if arm.settings.get("debug_assertions") == "on"]:
        yield RunWarning(
            WarningCode.ASSERTIONS,
            f"Assertions are on in {listed(names)}. They cost more than most changes do, so these "
            "figures say little of a production build. Leave out --enable-cassert.",
        )
    if names := [arm.name for arm in arms if _is_unoptimised(arm)]:
        yield RunWarning(
            WarningCode.UNOPTIMISED,
            f"The compiler did not optimise {listed(names)}: CFLAGS have -O0, -Og or no -O at all. "
            "These figures say little of a production build. Add -O2.",
        )


def check_layout(pairs: list[tuple[Arm, Arm]]) -> Iterator[RunWarning]:
    exposed = [arm for pair in pairs if layout_may_matter(*pair) for arm in pair]
    by_reason: dict[str | None, list[str]] = {}
    for arm in exposed:
        if arm.compiled and not arm.relinked:
            by_reason.setdefault(arm.compiled.not_relinked_because, []).append(arm.name)
    if exposed:
        message = (
            "The servers are different binaries: up to about 2% of a change may be code layout, "
            "and 10% or more in a test that is one tight loop, such as a scan."
        )
        for reason, names in by_reason.items():
            message += f" {listed(names)} kept one code layout in all rounds: {reason}."
        yield RunWarning(WarningCode.CODE_LAYOUT, message)


def check(draft: Report, engine: EngineAnalysis) -> Iterator[RunWarning]:
    pairs = [(draft.arms[index], draft.arms[base]) for index, base in draft.pairs()]
    yield from _debugging_builds(draft.arms)
    for arm, base in pairs:
        yield from check_pair(arm, base)
    for index, base_index in draft.pairs():
        yield from unmeasured.check_pair(draft, index, base_index, engine.runs_scripts)
    yield from check_layout(pairs)
