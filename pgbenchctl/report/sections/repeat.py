"""This section of the page holds the files and facts that someone needs to repeat a run."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath

from pgbenchctl.analysis.model.report import Report
from pgbenchctl.model.codec import encode
from pgbenchctl.model.manifest import StoredExperiment, StoredFile
from pgbenchctl.model.options.request import EXPERIMENT_FILE
from pgbenchctl.report import commands
from pgbenchctl.report.data import encode_options
from pgbenchctl.report.document import (
    Block,
    Bullets,
    Command,
    Download,
    Facts,
    Heading,
    Paragraph,
    Row,
    Table,
    Verbatim,
    columns,
)
from pgbenchctl.report.engine import Context
from pgbenchctl.wording import counted, date_text, listed

# The archive unpacks into a folder of this name.
_FOLDER = "experiment"
_MOST_BYTES_SHOWN = 200_000
_MISSING = "The page does not hold these, which a repeat needs too"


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


def _archive(files: list[StoredFile]) -> bytes:
    """Return all files in a zip file, since a browser saves single ones without their folders."""
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for file in files:
            # An entry of our own has no time in it, so the same run gives the same page.
            entry = zipfile.ZipInfo(f"{_FOLDER}/{file.name}")
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, file.content, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def _file(file: StoredFile) -> Heading:
    blocks: list[Block] = [Download(PurePosixPath(file.name).name, file.content)]
    if len(file.content) <= _MOST_BYTES_SHOWN and b"\0" not in file.content:
        blocks.append(Verbatim(file.content.decode(errors="replace")))
    return Heading(file.name, blocks, "closed")


def _files(context: Context, experiment: StoredExperiment) -> Iterator[Block]:
    if any(file.name == EXPERIMENT_FILE for file in experiment.files):
        count = counted(len(experiment.files), "file")
        yield Paragraph(f"Without that directory, save its {count}, unpack them, and run this:")
        yield Download(f"{_FOLDER}.zip", _archive(experiment.files))
        yield Command(commands.repeat_from(context, _FOLDER))
    if any(file.name.startswith("extensions/") for file in experiment.files):
        yield Paragraph("Whoever gets this page gets the source of the extension too.", "warning")
    if experiment.missing:
        yield Bullets(_MISSING, experiment.missing, "warning")
    yield from map(_file, experiment.files)


def _run(context: Context) -> Iterator[Block]:
    text = f"That is the directory of the run {context.report.run}"
    if experiment := context.experiment:
        began, release = date_text(experiment.manifest.created), experiment.manifest.release
        text += f", which pgbenchctl {release} began on {began}"
    if earlier := [name for run in context.report.earlier or () for name in run.arms]:
        text += f". It does not measure {listed(earlier)} again: repeat the earlier runs for that"
    yield Paragraph(f"{text}.", "note")
    # Each kind of host has a document, and the first has the files for all.
    if experiment and not context.anchor_prefix:
        yield from _files(context, experiment)
    yield _folded_facts("Options", encode_options(context.report))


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
    return _folded_facts(f"Server {index + 1}: {arm.name}", facts)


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
    yield Command(commands.repeat(context))
    if not report.inputs:
        yield from _run(context)
    yield from (_arm(report, index) for index in range(len(report.arms)))
    hosts = {f"Host {host.name}": host.facts for host in report.hosts} or {"Host": report.host}
    yield from (_folded_facts(title, facts) for title, facts in hosts.items() if facts)
    if (settings := _differing_settings(report)).rows:
        yield Heading("Effective settings that differ", [settings], "closed")
