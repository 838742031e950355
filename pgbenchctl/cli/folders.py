"""This module has what `runs` and `history` share: their folder, their format and their output."""

from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.control.output import print_text, write_output
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import FolderOptions
from pgbenchctl.parsing.validation import parse_flags
from pgbenchctl.results.protection import run_owning
from pgbenchctl.results.writer import DEFAULT_PARENT

_FORMAT_BY_SUFFIX = {
    ".html": "html",
    ".htm": "html",
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
}


@dataclass(frozen=True)
class FolderCommand:
    folder: Path
    format: str
    output: str

    @classmethod
    def of(cls, flags: dict[str, object]) -> "FolderCommand":
        output, folder = str(flags.get("output", "")), flags.get("folder", DEFAULT_PARENT)
        if not folder:
            raise InputError("DIR is empty", "check the variables in the command")
        implied = _FORMAT_BY_SUFFIX.get(Path(output).suffix.lower(), "text")
        options = parse_flags(FolderOptions, {"format": implied, **flags})
        # A run's own reports are not of a folder, whatever their format.
        if output and (run := run_owning(Path(output), format_name="")):
            problem = f"-o: {output} is part of the run {run}, and was not changed"
            raise InputError(problem, "choose another")
        return cls(Path(str(folder)), options.format, output)

    def deliver(self, text: str) -> None:
        if self.output:
            write_output(self.output, text.encode(errors="backslashreplace"))
        else:
            print_text(text)
