"""pgbenchctl explain"""

import itertools
import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from pgbenchctl.analysis.diagnostics.explain.explanation import assemble
from pgbenchctl.analysis.diagnostics.explain.model import Explanation
from pgbenchctl.control.comparisons import report_of_run
from pgbenchctl.control.follow import Following
from pgbenchctl.control.launch import see_through
from pgbenchctl.control.messages import say
from pgbenchctl.experiment.explain import chosen_test, explain_experiment
from pgbenchctl.experiment.validation import parse_flags
from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.model.errors import InputError, SweepError
from pgbenchctl.model.options import ExplainOptions
from pgbenchctl.model.run import Run
from pgbenchctl.report.diagnostics import explain, flamegraph
from pgbenchctl.results.findings import read_findings
from pgbenchctl.results.reader import finished_run, read_manifest, read_run
from pgbenchctl.results.writer import RunWriter, check_unused


def _access(flags: dict[str, Any], manifest: dict[str, Any], stored: Run) -> Access:
    """To the first host that measured, unless others are given."""
    earlier = manifest.get("access")
    if earlier and "inventory" in flags:
        earlier["options"].pop("limit", None)
    elif earlier and earlier["options"].get("inventory"):
        earlier["options"]["limit"] = [stored.samples[0].host]
    return Access.from_flags(flags, earlier)


def _directory(run: Path, test: str, given: str | None) -> Path:
    if given:
        check_unused(Path(given))
        return Path(given)
    if not os.access(run, os.W_OK):
        raise InputError(f"cannot write into {run}", "choose a directory with --out")
    stem = re.sub(r"[^\w.=+-]|^\.", "_", test, flags=re.ASCII)[:80]
    paths = (run / "explain" / f"{stem}-{number}" for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def _deliver(drill: Explanation, writer: RunWriter, format_name: str) -> None:
    for change in drill.profiles:
        stem = f"flame-{drill.arms.index(change.arm) + 1}"
        writer.write(f"{stem}.svg", flamegraph.render(change, drill.test))
        writer.write(f"{stem}.folded", explain.render_folded(change))
        change.flame_graph = f"{stem}.svg"
    rendered = {"text": explain.render_text(drill), "json": explain.render_json(drill)}
    writer.write("explain.txt", rendered["text"])
    writer.write("explain.json", rendered["json"])
    sys.stdout.write(rendered[format_name])
    sys.stdout.flush()
    for notice in drill.warnings if format_name == "json" else ():
        say(f"warning: {notice.message}")
    for change in drill.profiles:
        say(f"Flame graph of {change.arm}: {writer.path / (change.flame_graph or '')}")
    say(f"Plans and figures: {writer.path}")


def run(flags: dict[str, Any]) -> int:
    how, path = Following.from_flags(flags), Path(flags["run"])
    wishes = parse_flags(ExplainOptions, flags)
    stored, manifest = finished_run(path), read_manifest(path)
    test = chosen_test([each.name for each in stored.tests], flags["test"])
    options = stored.options
    report = report_of_run(stored, replace(options, base=wishes.base or options.base))
    access = _access(flags, manifest, stored)
    longest = max((each.seconds or 0 for each in stored.samples if each.test == test), default=0)
    experiment = explain_experiment(path, manifest, test, wishes, access.inventory, longest)
    experiment = replace(experiment, out=_directory(path, test, wishes.out))
    with Ansible(access) as ansible:
        writer = see_through(ansible, experiment, how)
    (clients,), findings = experiment.options.clients, read_findings(writer.path)
    drill = assemble(stored, report, read_run(writer.path), findings, test, clients)
    _deliver(drill, writer, wishes.format)
    return SweepError.exit_status if any("error" in each for each in findings) else 0
