"""This module builds the report of `bisect`."""

import textwrap

from pgbenchctl.analysis.diagnostics.bisection.model import Bisection, CommitRatio, Outcome
from pgbenchctl.analysis.diagnostics.bisection.search import NO_DIFFERENCE
from pgbenchctl.model.codec import encode
from pgbenchctl.report.diagnostics.output import as_json, as_text, warning_list
from pgbenchctl.report.document import Block, Bullets, Column, Heading, Paragraph, Row, Table
from pgbenchctl.wording import counted, percent, printable, with_clients, with_interval

_MOST_COMMITS_LISTED = 20
_LONGEST_REASON = 210
_WHY_A_RANGE = {
    Outcome.GRADUAL: "It came in more than one step",
    Outcome.LAYOUT: (
        "Code layout alone can make such a step, because code that differs kept one layout"
    ),
    Outcome.UNTESTABLE: "The commits that could tell do not build or run",
    Outcome.UNCLEAR: "The measurements do not bear out a narrower answer",
}
_COLUMNS = [
    Column("commit", "label"),
    Column("against the good end", "words"),
    Column("rounds"),
    Column("side", "words"),
]


def _short(commit_hash: str) -> str:
    return commit_hash[:10]


def _figures(measured: CommitRatio) -> str:
    return with_interval(measured.ratio, measured.interval)


def _speed_clause(measured: CommitRatio) -> str:
    commit, base = _short(measured.commit), _short(measured.base)
    return f"{commit} has {_figures(measured)} times the speed of {base}"


def summary(bisection: Bisection) -> str:
    test, ends = with_clients(bisection.test, bisection.clients, " with "), bisection.ends
    if not bisection.range:
        measured = f"On {test}, {_speed_clause(ends)}, in {counted(ends.rounds, 'round')}."
        if bisection.outcome is Outcome.SAME_SERVER:
            return (
                "No commit: both ends run the same server code, and a change to a client, such as "
                f"libpq or pgbench, is not measured. {measured}"
            )
        if bisection.outcome is Outcome.NO_DIFFERENCE:
            return f"No commit: the ends are within {percent(NO_DIFFERENCE)}. {measured}"
        return (
            f"No commit: a difference between the ends could not be confirmed. {measured} "
            "More --rounds may show a small one."
        )
    direction = "slower" if ends.ratio < 1 else "faster"
    whole_range = f"Over the whole range it is {_figures(ends)}."
    if bisection.commit and (confirmation := bisection.confirmation):
        (commit,) = bisection.range.commits
        kind = "Merge" if commit.merge else "Commit"
        return (
            f'{kind} {commit.hash}, "{printable(commit.subject)}", '
            f"made {test} {direction}: {_figures(confirmation)} times the speed of its parent, "
            f"in {confirmation.rounds} fresh rounds. {whole_range}"
        )
    opening = "No commit is blamed" if bisection.outcome is Outcome.LAYOUT else "No single commit"
    return (
        f"{opening}: {test} became {direction} within "
        f"{_short(bisection.range.good)}..{_short(bisection.range.bad)}, "
        f"{counted(len(bisection.range.commits), 'commit')}. {_WHY_A_RANGE[bisection.outcome]}. "
        f"{whole_range}"
    )


def _row(commit_hash: str, measured: CommitRatio | None, side: str) -> Row:
    figures = (_figures(measured), str(measured.rounds)) if measured else ("", "")
    return Row(_short(commit_hash), *figures, side)


def render_text(bisection: Bisection) -> str:
    ends, probes = bisection.ends, bisection.probes
    rows = [_row(ends.commit, ends, "the last")]
    rows += [_row(probe.commit, probe.against_good, probe.side) for probe in probes]
    title = f"Bisecting {_short(ends.base)}..{_short(ends.commit)} on {bisection.test}"
    blocks: list[Block] = [Heading(title, [Table(_COLUMNS, rows)])]
    blocks += [
        Paragraph(
            f"{_short(probe.commit)} was skipped: {textwrap.shorten(probe.reason, _LONGEST_REASON)}"
        )
        for probe in probes
        if probe.reason
    ]
    if bisection.range and not bisection.commit:
        if fresh := bisection.confirmation:
            blocks.append(Paragraph(f"In {fresh.rounds} fresh rounds, {_speed_clause(fresh)}."))
        if len(commits := bisection.range.commits) <= _MOST_COMMITS_LISTED:
            subjects = [f"{_short(commit.hash)} {printable(commit.subject)}" for commit in commits]
            blocks.append(Bullets("The range", subjects))
    blocks += warning_list("Notes from its sweeps", bisection.warnings)
    return as_text([*blocks, Paragraph(summary(bisection))])


def render_json(bisection: Bisection) -> str:
    return as_json(encode(bisection) | {"summary": summary(bisection)})
