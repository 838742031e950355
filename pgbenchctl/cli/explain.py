"""`pgbenchctl explain` looks closely at one test of a run."""

from pathlib import Path

from pgbenchctl.control import diagnostics
from pgbenchctl.control.messages import mention, warn
from pgbenchctl.control.reports import store_and_print
from pgbenchctl.model.errors import SweepError
from pgbenchctl.model.options import ExplainOptions
from pgbenchctl.model.options.hosts import LoginOptions
from pgbenchctl.parsing.validation import parse_flags
from pgbenchctl.report.diagnostics import explain, flamegraph


def run(flags: dict[str, object]) -> int:
    options, login = parse_flags(ExplainOptions, flags), parse_flags(LoginOptions, flags)
    path, test = Path(str(flags["run"])), str(flags["test"])
    explanation, writer, failed = diagnostics.explain(path, test, options, login)
    for change in explanation.profiles:
        stem = f"flame-{explanation.arms.index(change.arm) + 1}"
        writer.write(f"{stem}.svg", flamegraph.render(change, explanation.test))
        writer.write(f"{stem}.folded", flamegraph.render_folded(change))
        change.flame_graph = f"{stem}.svg"
    text, json = explain.render_text(explanation), explain.render_json(explanation)
    store_and_print(writer.path / "explain", text, json, options.format)
    if options.format == "json":
        for warning in explanation.warnings:
            warn(warning.message)
    for change in explanation.profiles:
        mention(f"Flame graph of {change.arm}: {writer.path / (change.flame_graph or '')}")
    mention(f"Plans and figures: {writer.path}")
    return SweepError.exit_status if failed else 0
