"""The output of `bisect`."""

import json
from dataclasses import asdict

from pgbenchctl.analysis.diagnostics.bisection.model import Bisection, CommitRatio, Probe
from pgbenchctl.analysis.diagnostics.bisection.search import NO_DIFFERENCE
from pgbenchctl.report.text import WIDTH, wrap
from pgbenchctl.wording import counted, percent, printable, with_clients

_SHORT = 10
_MOST_COMMITS_LISTED = 20
_WHY_A_RANGE = {
    "gradual": "It came in more than one step",
    "untestable": "The commits that could tell do not build or run",
    "unclear": "The measurements do not bear out a narrower answer",
}


def _figures(found: CommitRatio) -> str:
    interval = " ({:.3f}..{:.3f})".format(*found.interval) if found.interval else ""
    return f"{found.ratio:.3f}{interval}"


def _told(found: CommitRatio) -> str:
    return f"{_figures(found)} times the speed of {found.base[:_SHORT]}"


def summary(found: Bisection) -> str:
    test, ends = with_clients(found.test, found.clients, " with "), found.ends
    at_the_end = f"{ends.commit[:_SHORT]} has {_told(ends)}, in {counted(ends.rounds, 'round')}"
    if not found.range:
        if found.outcome == "no-difference":
            return (
                f"No commit: the ends are within {percent(NO_DIFFERENCE)}. On {test}, {at_the_end}."
            )
        return (
            f"No commit: a difference between the ends could not be confirmed. On {test}, "
            f"{at_the_end}. More --rounds may show a small one."
        )
    word = "slower" if ends.ratio < 1 else "faster"
    if found.commit and (own := found.confirmation):
        (commit,) = found.range.commits
        subject = printable(commit.subject)
        return (
            f'{"Merge" if commit.merge else "Commit"} {commit.hash}, "{subject}", '
            f"made {test} {word}: {_figures(own)} times the speed of its parent, in {own.rounds} "
            f"fresh rounds. Over the whole range it is {_figures(ends)}."
        )
    span = f"{found.range.good[:_SHORT]}..{found.range.bad[:_SHORT]}"
    return (
        f"No single commit: {test} became {word} within {span}, "
        f"{counted(len(found.range.commits), 'commit')}. {_WHY_A_RANGE[found.outcome]}. Over the "
        f"whole range it is {_figures(ends)}."
    )


def render_text(found: Bisection) -> str:
    ends = found.ends
    lines = wrap(f"Bisecting {ends.base[:_SHORT]}..{ends.commit[:_SHORT]} on {found.test}")
    lines += ["=" * WIDTH, f"{'commit':<12}{'against the good end':<22}{'rounds':>6}  side"]
    for probe in [Probe(ends.commit, "", "the last", ends), *found.probes]:
        own = probe.against_good
        figures = f"{_figures(own):<22}{own.rounds:>6}" if own else ""
        lines.append(f"{probe.commit[:_SHORT]:<12}{figures:<28}  {probe.side}")
        lines += wrap(probe.reason or "", "  ", "  ")[:3]
    if not found.commit and (own := found.confirmation):
        lines += [
            "",
            *wrap(f"In {own.rounds} fresh rounds, {own.commit[:_SHORT]} has {_told(own)}."),
        ]
    if not found.commit and found.range and len(found.range.commits) <= _MOST_COMMITS_LISTED:
        listed = (f"{c.hash[:_SHORT]}  {printable(c.subject)}"[:WIDTH] for c in found.range.commits)
        lines += ["", "The range", *listed]
    if found.warnings:
        notes = (line for each in found.warnings for line in wrap(each.message, "- ", "  "))
        lines += ["", "Notes from its sweeps", *notes]
    return "\n".join([*lines, "", *wrap(summary(found)), ""])


def render_json(found: Bisection) -> str:
    data = {"format": 1, **asdict(found), "summary": summary(found)}
    return json.dumps(data, indent=1, allow_nan=False) + "\n"
