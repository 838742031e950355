"""Warnings about how the arms' servers were built."""

import re
from collections.abc import Iterator

from pgbenchctl.analysis.model import Report
from pgbenchctl.model.run import Arm
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.wording import listed

LAYOUT_EFFECT = 0.02


def layout_may_matter(arm: Arm, base: Arm) -> bool:
    return arm.binary_sha256 != base.binary_sha256 and not (arm.relinked and base.relinked)


def _build_options(arm: Arm) -> set[str]:
    """Features and optimisation, without the paths that differ between any two installs."""
    text = f"{arm.build.get('configure') or ''} {arm.build.get('cflags') or ''}"
    words = re.findall(r"(?<![\w-])(--(?:with|enable|disable)[^\s']*|-O\w*|-m[^\s']+|-flto)", text)
    # Two spellings of one option.
    return {
        word.replace("--with-openssl", "--with-ssl=openssl") for word in words if "/" not in word
    }


def _asked_options(arm: Arm) -> set[str]:
    compiled = arm.compiled or {}
    variables = [w for w in compiled["configure"] if not re.match(r"-|(CC|CFLAGS|LDFLAGS)=", w)]
    flags = f"{compiled['cflags']} {compiled['ldflags']}".split()
    return {*flags, *variables, compiled["compiler"]}


def option_changes(arm: Arm, base: Arm) -> str:
    ours, theirs = _build_options(arm), _build_options(base)
    if arm.compiled and base.compiled:
        ours, theirs = ours | _asked_options(arm), theirs | _asked_options(base)
    added = [f"+ {each}" for each in sorted(ours - theirs)]
    return ", ".join(added + [f"no {each}" for each in sorted(theirs - ours)])


def between(arm: Arm, base: Arm) -> Iterator[RunWarning]:
    if bool(arm.compiled) != bool(base.compiled):
        compiled, other = (arm, base) if arm.compiled else (base, arm)
        yield RunWarning(
            "prebuilt-against-compiled",
            f"{compiled.name} was compiled here and {other.name} was not, so compiler, flags and "
            "libraries differ too, which can be worth several percent. To compile a release, "
            "add --build def.",
        )
    if changes := option_changes(arm, base):
        pair = f"{base.name} to {arm.name}"
        yield RunWarning("builds-differ", f"Build options differ from {pair}: {changes}.")


def _is_unoptimised(arm: Arm) -> bool:
    """A compiler takes the last level that it is given, and without any, -O0."""
    if not arm.build.get("cflags"):
        return False
    levels = re.findall(r"(?<!\S)-O\w*", f"{arm.build.get('cc') or ''} {arm.build['cflags']}")
    return not levels or levels[-1] in ("-O0", "-Og")


def _debugging_builds(arms: list[Arm]) -> Iterator[RunWarning]:
    if names := [arm.name for arm in arms if arm.settings.get("debug_assertions") == "on"]:
        yield RunWarning(
            "assertions",
            f"Assertions are on in {listed(names)}. They cost more than most changes do, so these "
            "figures say little of a production build. Leave out --enable-cassert.",
        )
    if names := [arm.name for arm in arms if _is_unoptimised(arm)]:
        yield RunWarning(
            "unoptimised",
            f"The compiler did not optimise {listed(names)}: CFLAGS have -O0, -Og or no -O at all. "
            "These figures say little of a production build. Add -O2.",
        )


def layout(pairs: list[tuple[Arm, Arm]]) -> Iterator[RunWarning]:
    exposed = [each for pair in pairs if layout_may_matter(*pair) for each in pair]
    by_reason: dict[str, list[str]] = {}
    for arm in exposed:
        if arm.compiled and not arm.relinked:
            by_reason.setdefault(arm.compiled["not_relinked_because"], []).append(arm.name)
    if exposed:
        message = (
            "The arms are different binaries: up to about 2% of a change may be code layout, "
            "and 10% or more in a test that is one tight loop, such as a scan."
        )
        for reason, names in by_reason.items():
            message += f" {listed(names)} ran as built, with no relinking: {reason}."
        yield RunWarning("code-layout", message)


def _of_sources(arm: Arm, base: Arm, scripted: bool) -> Iterator[RunWarning]:
    ours, theirs = arm.compiled, base.compiled
    if not (ours and theirs):
        return
    asked_alike = all(ours[key] == theirs[key] for key in ("source", "patches"))
    if ours["key"] == theirs["key"] and not asked_alike:
        message = (
            f"{base.name} and {arm.name} differ in no file that is compiled: they are one build."
        )
        yield RunWarning("same-build", message)
    preloads = any(value for name, value in arm.settings.items() if name.endswith("_libraries"))
    if ours["modules"] != theirs["modules"] and (scripted or preloads):
        yield RunWarning(
            "module-layout",
            f"{base.name} and {arm.name} differ in loadable modules, which are not relinked: in "
            "PL/pgSQL or contrib, up to about 2% of a change may be code layout.",
        )


def of(report: Report) -> list[RunWarning]:
    pairs = [(report.arms[index], report.arms[base]) for index, base in report.pairs()]
    scripted = report.client.startswith("pgbench")
    return [
        *_debugging_builds(report.arms),
        *(each for arm, base in pairs for each in between(arm, base)),
        *(each for pair in pairs for each in _of_sources(*pair, scripted)),
        *layout(pairs),
    ]
