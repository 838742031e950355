"""This module notes what the setups hold: their database, and their use of pgbench's tables."""

import io
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from pgbenchctl.psql.databases import Creation, Databases
from pgbenchctl.psql.pieces import (
    Effort,
    EffortSpentError,
    Kind,
    Piece,
    encoded,
)
from pgbenchctl.psql.rewriting import DBLINK, FOREIGN_SERVER, OWN_ROLES
from pgbenchctl.psql.survey import Survey
from pgbenchctl.suites.setups import archives
from pgbenchctl.suites.setups.files import start_of
from pgbenchctl.suites.setups.model import InputFile, SourceDatabase, StatedSetting
from pgbenchctl.textfile import LARGEST_BYTES
from pgbenchctl.wording import listed, printable

# The controller spends about half a second on all setups. The runner reads the rest.
_STEPS = 200_000
_FEWEST_STEPS = 10_000
_STEPS_TO_OPEN = 2_000
_PGBENCH_TABLE = re.compile(r"\bpgbench_(?:accounts|branches|tellers|history)\b", re.IGNORECASE)
# This is what stands before the name of a table that a statement makes.
_MAKING = re.compile(
    r"(\bcreate\s+(\w+\s+){0,2}(table|view)(\s+if\s+not\s+exists)?|\brename\s+to"
    r"|(?<!insert)(?<!merge)\sinto(\s+unlogged)?(\s+table)?)\s+(\S+\.)?\"?$",
    re.IGNORECASE,
)
_MAY_BE_MISSING = re.compile(r"(drop|alter)\s+\w+\s+if\s+exists\b", re.IGNORECASE)
_RUNS_PGBENCH = re.compile(r"\\!.*\bpgbench\s")
_BUILDS_A_STATEMENT = re.compile(r"create\s+(\w+\s+)?table\s+(\S*%|')", re.IGNORECASE)
_TEXT_COLUMN = re.compile(r"create\b.*\b(text|character|citext|varchar)\b", re.I | re.DOTALL)
_LOCALE_OPTIONS = ("lc_collate", "lc_ctype", "icu_locale", "icu_rules", "builtin_locale")


def _short(path: str) -> str:
    return printable(path.rpartition("/")[2])


def _initdb_args(creation: Creation) -> tuple[str, ...]:
    """Return the options of initdb that give a cluster's databases this locale and encoding."""
    options = dict(creation.options)
    provider = options.get("locale_provider", "libc").lower()
    if locale := options.get("locale"):
        # initdb's --locale would also translate the server's messages, which we read.
        options = {"lc_collate": locale, "lc_ctype": locale, f"{provider}_locale": locale} | options
    words = [
        f"--{name.replace('_', '-')}={options[name]}"
        for name in _LOCALE_OPTIONS
        if options.get(name) and not (name.startswith("lc_") and options[name] == "C")
    ]
    # Before 15 initdb has no such option, and libc is the only provider.
    if provider != "libc":
        words.insert(0, f"--locale-provider={provider}")
    if options.get("encoding", "utf8").lower().replace("-", "") not in ("utf8", "unicode"):
        words.insert(0, f"--encoding={options['encoding']}")
    return tuple(map(printable, words))


def _states_a_locale(creation: Creation) -> bool:
    return any(name in creation.options for name in ("locale", *_LOCALE_OPTIONS))


@dataclass
class Contents:
    # For each of pgbench's tables, this says whether the first statement to name it makes it.
    _makes: dict[str, bool] = field(default_factory=dict)
    # These were dropped if they existed, before any other statement named them.
    _cleared: set[str] = field(default_factory=set)
    _may_make_unseen: bool = False
    _creations: list[Creation] = field(default_factory=list)
    _settings: dict[tuple[str, str | None], StatedSetting] = field(default_factory=dict)
    _settled: set[str] = field(default_factory=set)
    # These are settings that a role has in all databases, and no session of ours does.
    _of_other_roles: list[str] = field(default_factory=list)
    _dumps_with_text: list[str] = field(default_factory=list)
    _dumps_that_reach_out: list[str] = field(default_factory=list)
    _last_was_a_dump: bool = False

    def _note_tables(self, piece: Piece) -> None:
        self._may_make_unseen |= bool(_RUNS_PGBENCH.match(piece.text))
        for found in _PGBENCH_TABLE.finditer(piece.text):
            name, start = found[0].lower(), found.start()
            if name in self._makes or piece.masked[start] == " ":
                continue
            if _MAY_BE_MISSING.match(piece.masked):
                self._cleared.add(name)
            else:
                before = " ".join(piece.text[max(0, start - 200) : start + 1].split())[:-1]
                is_made = _MAKING.search(before) or _BUILDS_A_STATEMENT.search(piece.text)
                self._makes[name] = bool(is_made)

    def observe(self, piece: Piece, file: str) -> None:
        self._last_was_a_dump = piece.from_dump
        if piece.kind not in (Kind.SQL, Kind.COMMAND):
            return
        self._note_tables(piece)
        if piece.from_dump and (FOREIGN_SERVER.match(piece.masked) or DBLINK.match(piece.masked)):
            self._dumps_that_reach_out.append(_short(file))
        elif piece.from_dump and _TEXT_COLUMN.match(piece.masked):
            self._dumps_with_text.append(_short(file))

    def note_cut(self) -> None:
        """Note that a file was not read to its end. A dump has its tables before its rows."""
        self._may_make_unseen |= not self._last_was_a_dump

    def add_database(self, databases: Databases, *, with_lines: bool) -> None:
        if creation := databases.created.get(databases.home):
            self._creations.append(replace(creation, file=_short(creation.file)))
        for alteration, origin in databases.alterations:
            name, role = alteration.name, None if alteration.role in OWN_ROLES else alteration.role
            if not alteration.database and alteration.role not in OWN_ROLES:
                if role and not alteration.resets:
                    self._of_other_roles.append(f"{name} of {role}")
            elif alteration.database and not databases.is_home(alteration.database):
                continue
            elif alteration.resets:
                for key in [key for key in self._settings if name in (key[0], "all")]:
                    if key[1] == role:
                        del self._settings[key]
            elif alteration.value is not None:
                origin = _short(origin if with_lines else origin.rpartition(", line")[0])
                value = encoded(alteration.value).decode(errors="replace")
                self._settings[name, role] = StatedSetting(name, value, origin, role)
                self._settled.add(name)

    @property
    def settled(self) -> tuple[str, ...]:
        return tuple(sorted(self._settled))

    def needs_pgbench_tables(self, script_text: str) -> bool:
        """Return whether one of them is used that no setup makes, and they are in none's way."""
        made = {name for name, is_made in self._makes.items() if is_made}
        used = {*self._makes, *map(str.lower, _PGBENCH_TABLE.findall(script_text))}
        return bool(used - made) and made <= self._cleared and not self._may_make_unseen

    def _remarks(self, used: Creation) -> Iterable[str]:
        for other in self._creations:
            if _states_a_locale(other) and _initdb_args(other) != _initdb_args(used):
                yield f"{other.file} has another locale than {used.file}, and it is not used."
        if self._of_other_roles:
            yield (
                f"Not in force, since scripts run as a role of their own: "
                f"{listed(self._of_other_roles)}."
            )
        if self._dumps_that_reach_out:
            yield (
                f"The foreign servers and dblink of {listed(self._dumps_that_reach_out)} are cut "
                "off: reading through them is an error, materialized views over them are not "
                "populated, and tables with foreign partitions are not analysed as a whole."
            )

    @property
    def source(self) -> SourceDatabase:
        stating = [creation for creation in self._creations if _states_a_locale(creation)]
        used = next(iter(stating or self._creations), Creation("", {}))
        source = SourceDatabase(
            initdb_args=_initdb_args(used),
            locale_file=used.file,
            settings=tuple(self._settings.values()),
            remarks=tuple(self._remarks(used)),
        )
        if self._dumps_with_text and not stating:
            return replace(source, file_without_locale=self._dumps_with_text[0])
        return source


def _lines(file: InputFile) -> Iterable[bytes]:
    """Yield the lines of a file's start. If there is more, end as a spent effort does."""
    if file.text is not None:
        yield from io.BytesIO(file.text.encode())
        return
    start, _ = start_of(file.path / "toc.dat" if file.path.is_dir() else file.path)
    if file.input.kind == "archive":
        yield from archives.definitions(start)
    elif len(start) <= LARGEST_BYTES:
        yield from io.BytesIO(start)
    else:
        yield from io.BytesIO(start[: start.rfind(b"\n") + 1])
        raise EffortSpentError


def read_contents(files: list[InputFile], variables: dict[str, str]) -> Contents:
    """Read the start of each setup, and refuse the mistakes that it shows."""
    contents, effort = Contents(), Effort()
    data = {file.input.name: file for file in files if file.input.kind == "data"}
    setups = [file for file in files if file.input.kind != "data"]

    def open_data(name: str) -> Iterable[bytes] | None:
        effort.spend(_STEPS_TO_OPEN)
        return _lines(data[name]) if name in data else None

    def read(survey: Survey, file: InputFile) -> None:
        # Each setup gets its share, so that a huge one does not hide the start of the next.
        effort.steps = max(_STEPS // len(setups), _FEWEST_STEPS)
        try:
            survey.read(str(file.path), _lines(file))
        except EffortSpentError:
            contents.note_cut()

    of_sql = Survey(variables, open_data, effort, contents.observe)
    for file in setups:
        if file.input.kind == "sql":
            read(of_sql, file)
        else:
            # An archive is restored without its database, so it cannot clash with another's.
            alone = Survey(variables, open_data, effort, contents.observe)
            read(alone, file)
            contents.add_database(alone.databases, with_lines=False)
    contents.add_database(of_sql.databases, with_lines=True)
    return contents
