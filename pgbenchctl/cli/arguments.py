"""Flags and their help. Values stay text: they are checked where experiment keys are."""

import argparse
from typing import Any, NoReturn

from pgbenchctl import __version__
from pgbenchctl.errors import InputError, suggest

_COMMANDS = {
    "sweep": "measure servers, builds, patches and configs against each other",
    "report": "print the report of a run again",
    "clean": "list and free the cache of servers and builds",
}
_EXAMPLES = """\
examples:
  pgbenchctl sweep 17.10 18.4
  pgbenchctl sweep 18.4 --config a1 --config a2
  pgbenchctl sweep 18.4 --vary work_mem=64kB --vary work_mem=64MB --tests range-agg
  pgbenchctl sweep 18.4 --build o2_nofp --build o3_native_lto
  pgbenchctl sweep ../postgres@master --patch 0001.patch --script mine.sql
  pgbenchctl sweep -f experiment.yml
  pgbenchctl report RUN --base 18.4 --format markdown

exit status: 0 done, 1 and 4 see --fail-below, 2 input refused,
3 something failed while running, 130 interrupted"""

# Flag, its value, whether it repeats, and its help; by heading.
_Flags = dict[str, list[tuple[str, str, bool, str]]]
_SWEEP: _Flags = {
    "arms": [
        ("--config", "NAME_OR_FILE", True, "default, a1, a2, x10a, x10b or a postgresql.conf"),
        ("--vary", "NAME=VALUE", True, "values of one name are alternatives; names multiply"),
        ("--set", "NAME=VALUE", True, "a setting for every arm"),
        ("--initdb-args", "TEXT", False, "initdb's locale, encoding or checksum options"),
    ],
    "compiling": [
        ("--patch", "FILE", True, "a patch or a folder of them; arms are base, 1, 1+2"),
        ("--build", "NAME", True, "def, o2_nofp, o3, o3_nofp, o3_native, o3_native_lto[_nofp]"),
        ("--cc", "COMPILER", True, "each build with this compiler (default gcc)"),
        ("--ldflags", "TEXT", False, "LDFLAGS for every build"),
        ("--configure-args", "TEXT", False, "configure's options, for every build"),
        ("--mirror", "URL", False, "where the source of releases comes from"),
    ],
    "pgbench": [
        ("--script", "FILE[@WEIGHT]", True, "a pgbench script; several are mixed"),
        ("--setup", "FILE", True, "SQL or a dump that loads the data"),
        ("--data", "FILE", True, "a file that the setup reads"),
        ("--define", "NAME=VALUE", True, "a variable for scripts and setup"),
        ("--scale", "N", False, "of pgbench's own tables (default: from --rows)"),
        ("--max-tries", "N", False, "tries for a transaction that meets a conflict (default 1)"),
    ],
    "workload": [
        ("--suite", "NAME", False, "sysbench32 (default), sysbench42 or pgbench"),
        ("--tests", "PATTERN", True, "only tests or groups that match; shell wildcards work"),
        ("--profile", "NAME", False, "smoke (seconds), quick (minutes, default) or thorough"),
        ("--rows", "N", False, "rows in each table"),
        ("--tables", "N", False, "tables (default 1)"),
        ("--clients", "N", True, "client count (default 1)"),
        ("--rounds", "N", False, "replicates, each on new postmasters"),
        ("--seconds", "S", False, "work per test, arm and round"),
        ("--write-seconds", "S", False, "the same for tests that write (default: --seconds)"),
        ("--transactions", "N", False, "events per client, in place of seconds"),
        ("--seed", "N", False, "repeats the data, parameters and order"),
    ],
    "method": [
        ("--schedule", "NAME", False, "auto (default), interleaved or serial"),
        ("--slice-ms", "MS", False, "length of an arm's turn (default 2)"),
        ("--engine", "NAME", False, "native or pgbench; the suite decides"),
    ],
    "places": [
        ("--out", "DIR", False, "the run directory (default: under ./pgbenchctl-runs)"),
        ("--work-dir", "DIR", False, "where clusters live; it decides which disk is measured"),
    ],
}
_REPORT: _Flags = {
    "report": [
        ("--format", "NAME", False, "text (default), markdown, json or csv"),
        ("--base", "ARM", False, "the arm to compare with, by name or number (default 1)"),
        ("--within", "build|config", False, "a base for each build or config"),
        ("--margin", "2%", False, "how close an equivalent test must be"),
        (
            "--fail-below",
            "RATIO",
            False,
            "exit 1 if a slower test is under this ratio; else 4 if that cannot be ruled out",
        ),
    ]
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, usage: str) -> None:
        super().__init__(
            prog,
            usage=f"{prog} {usage}",
            description=description,
            epilog=_EXAMPLES,
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 28),
            argument_default=argparse.SUPPRESS,
            # An abbreviation that works today would break when a flag is added.
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(message, f"see {self.prog} --help")

    def add_flags(self, flags: _Flags) -> dict[str, Any]:
        groups = {heading: self.add_argument_group(heading) for heading in flags}
        for heading, rows in flags.items():
            for flag, value, repeats, text in rows:
                action, text = ("append", f"{text}; repeatable") if repeats else ("store", text)
                groups[heading].add_argument(flag, metavar=value, action=action, help=text)
        return groups


def _sweep_parser() -> _Parser:
    parser = _Parser("pgbenchctl sweep", _COMMANDS["sweep"], "[SERVER ...] [options]")
    parser.add_argument(
        "servers",
        nargs="*",
        metavar="SERVER",
        help="a release (17.10; 17 is the newest 17), an installed prefix, a source tarball, "
        "REPO@REF or a source tree; the first is the base",
    )
    parser.add_argument("-f", "--file", help="an experiment file; flags override it")
    parser.add_argument("--dry-run", action="store_true", help="print the plan; change nothing")
    groups = parser.add_flags(_SWEEP | _REPORT)
    compiling, workload = groups["compiling"], groups["workload"]
    switch = argparse.BooleanOptionalAction
    # One list with --build, so that the first of either is the base.
    compiling.add_argument(
        "--cflags",
        dest="build",
        action="append",
        type=lambda text: {"cflags": text},
        metavar="TEXT",
        help="one more build, with these CFLAGS; repeatable",
    )
    compiling.add_argument(
        "--relink", action=switch, help="a new code layout each round; on by default"
    )
    workload.add_argument("--primary-key", action=switch, help="on by default; off, a plain index")
    workload.add_argument("--prepared", action=switch, help="on by default, but off for pgbench")
    return parser


def _report_parser() -> _Parser:
    parser = _Parser("pgbenchctl report", _COMMANDS["report"], "RUN [options]")
    parser.add_argument("run", metavar="RUN", help="a run directory")
    parser.add_argument("-o", "--output", metavar="FILE", help="write here, not to standard output")
    parser.add_flags(_REPORT)
    return parser


def _clean_parser() -> _Parser:
    parser = _Parser("pgbenchctl clean", _COMMANDS["clean"], "[ENTRY ...] [--dry-run]")
    parser.add_argument(
        "entries",
        nargs="*",
        metavar="ENTRY",
        help="remove only this entry, or this kind: servers, builds, trees, sources, packages",
    )
    parser.add_argument("--dry-run", action="store_true", help="only list")
    return parser


def _top_parser() -> _Parser:
    commands = "".join(f"\n  {name:<8}{text}" for name, text in _COMMANDS.items())
    about = "Is this PostgreSQL version, patch or config slower than that one, and by how much?"
    parser = _Parser("pgbenchctl", f"{about}\n\ncommands:{commands}", "COMMAND [options]")
    parser.add_argument("--version", action="version", version=f"pgbenchctl {__version__}")
    return parser


def _joined(words: list[str]) -> list[str]:
    """argparse would take the value of `--initdb-args --locale=C` for a flag."""
    remaining = iter(words)
    taking_flags = ("--initdb-args", "--cflags", "--ldflags", "--configure-args")
    return [f"{w}={next(remaining, '')}" if w in taking_flags else w for w in remaining]


def parse(argv: list[str]) -> tuple[str, dict[str, Any]]:
    """The command, and only those flags that were given."""
    command = argv[0] if argv else "--help"
    if command.startswith("-"):
        _top_parser().parse_args([command])
    if command not in _COMMANDS:
        raise InputError(f"unknown command {command}", suggest(command, _COMMANDS))
    parser = {"sweep": _sweep_parser, "report": _report_parser, "clean": _clean_parser}[command]()
    flags = vars(parser.parse_intermixed_args(_joined(argv[1:])))
    return command, {name: value for name, value in flags.items() if value != []}
