"""These types hold what the controller knows of a user's setups."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pgbenchctl.model.suite.setups import Input

# This stores a text in the run directory, given a folder and a name, and returns its path there.
StoreFile = Callable[[str, str, str], str]


@dataclass(frozen=True)
class InputFile:
    """An InputFile is a file of the user's that is shipped to the hosts."""

    input: Input
    path: Path
    # This is about how many bytes it holds, unpacked.
    size: int
    # This is shipped in place of the file. Dumps, data and very large files go as they are.
    text: str | None = None
    # The text of a private file is kept out of run.json, and so out of all reports.
    private: bool = False
    is_dump: bool = False

    def stored(self, store: StoreFile) -> str:
        """Return its path for a repeat. A dump or data may be huge or private, and is not kept."""
        if self.text is None:
            return str(self.path.absolute())
        return store("scripts", self.input.name, self.text)


@dataclass(frozen=True)
class StatedSetting:
    """A StatedSetting is one that a setup gives its database, or a role."""

    name: str
    value: str
    # This is the file, and perhaps the line, that sets it.
    origin: str
    # It holds only for this role in the database. With None, it holds for all.
    role: str | None = None


@dataclass(frozen=True)
class SourceDatabase:
    """A SourceDatabase is what the setups say of the database that their data is meant for."""

    # These are options of initdb, such as --lc-collate=de_DE.UTF-8, and the file that states them.
    initdb_args: tuple[str, ...] = ()
    locale_file: str = ""
    # This dump has text, but does not say by which locale it is sorted.
    file_without_locale: str | None = None
    settings: tuple[StatedSetting, ...] = ()
    # These sentences say what else the reader of the report should know of the load.
    remarks: tuple[str, ...] = ()
