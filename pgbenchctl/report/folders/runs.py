"""This module builds the list of `runs`."""

import os
from dataclasses import fields

from pgbenchctl.model.catalogue import ListedRun
from pgbenchctl.model.codec import encode
from pgbenchctl.report.data import csv_text
from pgbenchctl.report.diagnostics.output import as_json
from pgbenchctl.report.document import Block, Bullets, Column, Document, Paragraph, Row, Table
from pgbenchctl.report.folders.output import rendered
from pgbenchctl.wording import counted, date_text, printable

_TITLES = ("run", "began, UTC", "state", "rounds", "suite", "arms")


def _cells(run: ListedRun, folder: str) -> list[str]:
    began = date_text(run.created or "-").removesuffix(" UTC")
    suite = run.suite if run.is_sweep else " ".join(filter(None, [run.command, run.suite]))
    arms = ", ".join(run.arms) + (f"; extends {run.extends}" if run.extends else "")
    cells = os.path.relpath(run.path, folder), began, run.state, run.rounds_done or 0, suite, arms
    return list(map(printable, cells))


def _lines(rows: list[list[str]]) -> str:
    """Return a line for each run, however long, since this is a list to search and to pipe."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "".join(f"{line}\n" for line in lines)


def _document(runs: list[ListedRun], folder: str) -> Document:
    header = [Column(title, "label" if title == "arms" else "words") for title in _TITLES]
    blocks: list[Block] = [Paragraph(f"The folder has {counted(len(runs), 'run')}.")]
    blocks.append(Table(header, [Row(*_cells(run, folder)) for run in runs]))
    if problems := [run.problem for run in runs if run.problem]:
        blocks.append(Bullets("Damaged", problems, "warning"))
    return Document(f"Runs in {printable(folder)}", {"": blocks}, "Runs")


def render(runs: list[ListedRun], folder: str, format_name: str) -> str:
    match format_name:
        case "json":
            return as_json({"runs": encode(runs)})
        case "csv":
            records = (
                vars(run) | {"arms": ", ".join(run.arms), "hosts": " ".join(run.hosts)}
                for run in runs
            )
            return csv_text([member.name for member in fields(ListedRun)], records)
        case "text":
            return _lines([list(_TITLES), *(_cells(run, folder) for run in runs)])
        case _:
            return rendered(_document(runs, folder), format_name)
