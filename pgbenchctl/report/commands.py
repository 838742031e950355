"""These functions write the commands that a report offers, as lists of words."""

import glob
import math
from pathlib import Path

from pgbenchctl.analysis import stats
from pgbenchctl.analysis.digest import Entry
from pgbenchctl.analysis.model.rows import TestRow
from pgbenchctl.model.codec import narrowed
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.options.declaration import words_of
from pgbenchctl.model.suite.base import SequenceSuite
from pgbenchctl.report.engine import Context
from pgbenchctl.wording import percent, short_path

# With fewer rounds, even a large change seldom survives the correction for many tests.
_FEWEST_ADVISED_ROUNDS = 6
# A run that is meant to decide is at least this many times as long as the one that did not.
_LEAST_GROWTH = 1.5
_MOST_TESTS_NAMED = 4
# A whole suite is sized for this share of its undecided tests, since the worst may need hours.
_SHARE_DECIDED = 0.75


def _run(context: Context) -> str:
    path = context.experiment.path if context.experiment else "RUN"
    return f"./{path}" if path.startswith("-") else path


def _places(context: Context) -> list[str]:
    """Return the flags that say where the run measured, which its experiment file leaves out."""
    if not context.experiment:
        return []
    manifest, flags = context.experiment.manifest, dict[str, object]()
    if (access := manifest.access) and (inventories := access.options.get("inventory")):
        flags["inventory"] = [short_path(Path(access.directory, text)) for text in inventories]
        flags |= {key: access.options.get(key, []) for key in ("limit", "user")}
    if manifest.work_dir:
        flags["work_dir"] = manifest.work_dir
    return words_of(flags)


def _base(context: Context) -> str | None:
    """Return the chosen base. A number may count the arms of earlier runs, which a repeat lacks."""
    report, base = context.report, context.options.base
    return report.arms[report.pairs()[0][1]].name if base and report.earlier else base


def _comparison(context: Context) -> list[str]:
    """Return the flags by which this report differs from the one that its run would give."""
    stored, asked = context.report.options, context.options
    usual = stored if isinstance(stored, RunOptions) else RunOptions()
    flags = {
        "base": _base(context) if asked.base != usual.base else None,
        "within": asked.within if asked.within != usual.within else None,
        "margin": percent(context.report.margin) if context.report.margin != usual.margin else None,
        "fail_below": asked.fail_below,
    }
    return words_of({key: value for key, value in flags.items() if value})


def repeat(context: Context) -> list[str]:
    """Return the command that gives such a report again."""
    if paths := [source.path for source in context.report.inputs]:
        return ["pgbenchctl", "compare", *dict.fromkeys(paths), *_comparison(context)]
    return ["pgbenchctl", "sweep", "-f", _run(context), *_places(context), *_comparison(context)]


def repeat_from(context: Context, folder: str) -> list[str]:
    """Return the command that repeats the run from its saved files, on the reader's own hosts."""
    return ["pgbenchctl", "sweep", "-f", folder, *_comparison(context)]


def resume(context: Context) -> list[str]:
    return ["pgbenchctl", "resume", _run(context)]


def explain(context: Context, row: TestRow) -> list[str]:
    """Return the command that looks closely at a test, or no words if there is none."""
    report = context.report
    if not (report.run and all(own.value or own.ratio for own in row.results)):
        return []
    words = ["pgbenchctl", "explain", _run(context), row.test_name]
    if row.clients != report.options.clients[0]:
        words += ["--clients", str(row.clients)]
    if context.options.base != narrowed(report.options, RunOptions).base:
        words += ["--base", _base(context) or "1"]
    return words


def _rounds_needed(entry: Entry, margin: float, tests: int) -> int:
    count = sum(map(bool, entry.result.samples))
    if not entry.result.interval or count < stats.FEWEST_ROUNDS or entry.result.interval[0] <= 0:
        return max(_FEWEST_ADVISED_ROUNDS, count)
    needed = stats.rounds_to_decide(entry.result.interval, count, margin, tests)
    return max(needed, _FEWEST_ADVISED_ROUNDS, math.ceil(_LEAST_GROWTH * count))


def _rounded_up(count: float) -> int:
    step = 1 if count <= 10 else 5 if count <= 50 else 10 if count <= 200 else 100
    return math.ceil(count / step) * step


def _size(options: RunOptions, rounds: int, factor: float) -> dict[str, object]:
    """Return the flags for so many times the rounds, in the terms in which the run was sized."""
    flags: dict[str, object] = {}
    if options.precision:
        flags["precision"] = f"{max(0.05, 100 * options.precision / math.sqrt(factor)):.2g}%"
    if options.budget:
        flags["budget"] = f"{_rounded_up(options.budget * factor / 60)}m"
    return flags or {"rounds": rounds}


def decide(context: Context, undecided: list[Entry], names_no_tests: bool) -> tuple[list[str], int]:
    """Return the command for a fresh run that is long enough to decide these, and its rounds."""
    report = context.report
    options = narrowed(report.options, RunOptions)
    names = list(dict.fromkeys(entry.row.test_name for entry in undecided))
    # The steps of a sequence inherit each other's tables, so none can be left out.
    is_sequence = isinstance(report.suite, SequenceSuite)
    if is_sequence:
        # Its rounds are long and noisy, and a small change would take days.
        undecided = [entry for entry in undecided if entry.result.is_large] or undecided
    is_whole = (
        is_sequence
        or names_no_tests
        or len(names) > _MOST_TESTS_NAMED
        or set(names) == {row.test_name for row in report.tests}
    )
    rows = [row for row in report.tests if is_whole or row.test_name in names]
    groups = {(row.group, row.clients) for row in rows}
    family = (len(rows) + len(groups)) * len(report.pairs())
    needs = sorted(_rounds_needed(entry, report.margin, family) for entry in undecided)
    share = _SHARE_DECIDED if len(names) > _MOST_TESTS_NAMED else 1
    rounds = _rounded_up(needs[math.ceil(share * len(needs)) - 1])
    flags = _size(options, rounds, max(_LEAST_GROWTH, rounds / len(report.rounds)))
    if report.screening_rounds:
        flags["screen"] = 0
    if not is_whole:
        flags["tests"] = list(map(glob.escape, names))
    return [*repeat(context), *words_of(flags)], rounds


def without_layout(context: Context) -> list[str]:
    """Return the command that averages code layout out, if the servers are prebuilt releases."""
    report = context.report
    if report.inputs or any(arm.compiled or "/" in (arm.server or "/") for arm in report.arms):
        return []
    return [*repeat(context), "--build", "def"]
