"""This section holds the files and facts that someone needs to repeat a run."""

import shlex
from collections.abc import Iterator

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.model.codec import encode
from pgbenchctl.model.manifest import StoredExperiment
from pgbenchctl.model.options import RunOptions
from pgbenchctl.report.data import encode_options
from pgbenchctl.report.document import (
    Block,
    Facts,
    Heading,
    Paragraph,
    Row,
    Table,
    Verbatim,
    columns,
)
from pgbenchctl.report.engine import Context

_INEXACT = "This is not the exact file. Take it from the run directory."


def _flattened(label: str, value: object) -> Iterator[tuple[str, str]]:
    """Yield each known value in a piece of JSON, labelled with the keys that lead to it."""
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        value = dict(enumerate(value, start=1))
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flattened(f"{label} {key}".strip(), item)
    elif value not in (None, "", []):
        yield label, ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _folded_facts(title: str, record: object) -> Heading:
    return Heading(title, [Facts(list(_flattened("", encode(record))))], "closed")


def _comparison_command(report: Report) -> str:
    words = ["pgbenchctl", "compare", *dict.fromkeys(source.path for source in report.inputs)]
    options = report.options
    flags = {"--base": options.base, "--within": options.within, "--margin": options.margin}
    for flag, value in flags.items():
        if value:
            words += [flag, str(value)]
    return shlex.join(words)


def _run(report: Report, seed: int | None, experiment: StoredExperiment | None) -> Iterator[Block]:
    remote = any(host.name != "localhost" for pool in report.pools() for host in pool.hosts)
    yield Verbatim("pgbenchctl sweep -f RUN/experiment.yml" + (" -i INVENTORY" if remote else ""))
    files = experiment.files if experiment else []
    text = f"RUN stands for the directory of the run {report.run}"
    if experiment and experiment.created:
        text += f", begun {experiment.created} by pgbenchctl {experiment.release}"
    if seed is not None:
        text += f", with seed {seed}"
    if files:
        text += ". Without it, save the files below under their names"
    yield Paragraph(f"{text}.", "note")
    for file in files:
        warnings = [] if file.whole else [Paragraph(_INEXACT, "warning")]
        blocks: list[Block] = [*warnings, Verbatim(file.text)]
        yield Heading(file.name, blocks, "open" if file is files[0] else "closed")
    yield _folded_facts("Options", encode_options(report))


def _arm(report: Report, index: int) -> Heading:
    arm = report.arms[index]
    facts: dict[str, object] = {
        "server": arm.server,
        "version": arm.version,
        "config": arm.config,
        "binary_sha256": arm.binary_sha256,
        "build": arm.build_name,
        "": arm.compiled,
        "pg_config": arm.build,
        "locale": arm.locale,
        # These are the server's own values, from which credentials have been removed.
        "setting": {name: arm.settings.get(name) for name in arm.requested},
    }
    if report.inputs:
        source = report.inputs[index]
        runs = [{"": run.place, "left out:": run.problem} for run in source.runs]
        facts = {"path": source.path, "holds": source.description, **facts}
        facts |= {"host": source.host, "run": runs}
    return _folded_facts(f"Arm {index + 1}: {arm.name}", facts)


def _differing_settings(report: Report) -> Table:
    arms = [arm for arm in report.arms if arm.settings]
    rows = []
    for name in sorted({name for arm in arms for name in arm.settings}):
        values = [arm.settings.get(name, "-") for arm in arms]
        if len(set(values)) > 1:
            rows.append(Row(name, *values))
    return Table(columns(["setting"], (arm.name for arm in arms)), rows, "- is no such setting.")


def section(context: Context) -> Iterator[Block]:
    report = context.report
    if isinstance(report.options, RunOptions):
        yield from _run(report, report.options.seed, context.experiment)
    else:
        yield Verbatim(_comparison_command(report))
    yield from (_arm(report, index) for index in range(len(report.arms)))
    hosts = {f"Host {host.name}": host.facts for host in report.hosts} or {"Host": report.host}
    yield from (_folded_facts(title, facts) for title, facts in hosts.items() if facts)
    if (settings := _differing_settings(report)).rows:
        yield Heading("Effective settings that differ", [settings], "closed")
