"""Parses the command line. Values stay text: they are checked where experiment keys are."""

import argparse
from typing import Any, NoReturn

from pgbenchctl import __version__
from pgbenchctl.cli.flags import (
    COMMANDS,
    EXAMPLES,
    EXPLAIN,
    FOLLOWING,
    HOSTS,
    ONLY_SWEEP,
    REPORT,
    SERVERS,
    SWEEP,
    Flags,
)
from pgbenchctl.model.errors import InputError, suggest


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, usage: str) -> None:
        super().__init__(
            prog,
            usage=f"{prog} {usage}",
            description=description,
            epilog=EXAMPLES,
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 28),
            argument_default=argparse.SUPPRESS,
            # An abbreviation that works today would break when a flag is added.
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(message, f"see {self.prog} --help")

    def add_flags(self, flags: Flags) -> dict[str, Any]:
        groups = {heading: self.add_argument_group(heading) for heading in flags}
        for heading, rows in flags.items():
            for flag, value, repeats, text in rows:
                action, text = ("append", f"{text}; repeatable") if repeats else ("store", text)
                if value:
                    groups[heading].add_argument(flag, metavar=value, action=action, help=text)
                else:
                    groups[heading].add_argument(flag, action="store_true", help=text)
        return groups

    def add_hosts(self, *, follows: bool = False, about: str = "as in Ansible") -> None:
        """`follows`: the command waits for a run."""
        group = self.add_argument_group(f"hosts, {about}")
        for flags, value, action, text in HOSTS + FOLLOWING * follows:
            named: dict[str, Any] = {"metavar": value} if value else {}
            group.add_argument(*flags.split(), action=action, help=text, **named)


def _sweep_parser(command: str) -> _Parser:
    """`calibrate` and `bisect` take what they can of a sweep's options."""
    usage, about = SERVERS[command]
    parser = _Parser(f"pgbenchctl {command}", COMMANDS[command], f"{usage} [options]")
    parser.add_argument("servers", nargs="*", metavar="SERVER", help=about)
    parser.add_argument("-f", "--file", help="an experiment file; flags override it")
    parser.add_argument("--dry-run", action="store_true", help="print the plan; change nothing")
    flags = SWEEP | REPORT
    if command != "sweep":
        flags = {h: [row for row in rows if row[0] not in ONLY_SWEEP] for h, rows in SWEEP.items()}
        flags["report"] = [("--format", "NAME", False, "text (default) or json")]
    groups = parser.add_flags(flags)
    parser.add_hosts(follows=command == "sweep")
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


def _with_output(parser: _Parser) -> _Parser:
    about = "write here, not to standard output; .html and .xlsx choose those formats"
    parser.add_argument("-o", "--output", metavar="FILE", help=about)
    parser.add_flags(REPORT)
    return parser


def _report_parser() -> _Parser:
    parser = _Parser("pgbenchctl report", COMMANDS["report"], "RUN [options]")
    parser.add_argument("run", metavar="RUN", help="a run directory")
    return _with_output(parser)


def _compare_parser() -> _Parser:
    parser = _Parser("pgbenchctl compare", COMMANDS["compare"], "PATH... [options]")
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="PATH",
        help="a file or folder of saved output is one arm, and its runs are repeats; a run "
        "directory brings all its arms; the first is the base",
    )
    return _with_output(parser)


def _explain_parser() -> _Parser:
    parser = _Parser("pgbenchctl explain", COMMANDS["explain"], "RUN TEST [options]")
    parser.add_argument("run", metavar="RUN", help="a run directory")
    parser.add_argument("test", metavar="TEST", help="one of its tests, as the report names it")
    parser.add_flags(EXPLAIN)
    parser.add_hosts(about="as the sweep had them, unless given")
    return parser


def _clean_parser() -> _Parser:
    parser = _Parser("pgbenchctl clean", COMMANDS["clean"], "[ENTRY ...] [--dry-run]")
    parser.add_argument(
        "entries",
        nargs="*",
        metavar="ENTRY",
        help="remove only this entry, or this kind: servers, builds, trees, sources, packages",
    )
    parser.add_argument("--dry-run", action="store_true", help="only list")
    parser.add_hosts()
    return parser


def _run_parser(command: str) -> _Parser:
    parser = _Parser(f"pgbenchctl {command}", COMMANDS[command], "RUN [options]")
    parser.add_argument("run", metavar="RUN", help="a run directory")
    if command == "status":
        parser.add_argument("--report", action="store_true", help="also print the report so far")
    parser.add_flags(REPORT)
    parser.add_hosts(follows=command == "resume", about="as the sweep had them, unless given")
    return parser


def _provision_parser() -> _Parser:
    parser = _Parser("pgbenchctl provision", COMMANDS["provision"], "-i INVENTORY [options]")
    parser.add_argument(
        "-C", "--check", "--dry-run", action="store_true", help="only show what would change"
    )
    parser.add_argument("--restore", action="store_true", help="put the earlier tuning back")
    parser.add_hosts()
    return parser


def _top_parser() -> _Parser:
    commands = "".join(f"\n  {name:<11}{text}" for name, text in COMMANDS.items())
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
    if command not in COMMANDS:
        raise InputError(f"unknown command {command}", suggest(command, COMMANDS))
    parsers = {
        "report": _report_parser,
        "compare": _compare_parser,
        "explain": _explain_parser,
        "provision": _provision_parser,
        "clean": _clean_parser,
    }
    shared = _sweep_parser if command in SERVERS else _run_parser
    parser = parsers[command]() if command in parsers else shared(command)
    flags = vars(parser.parse_intermixed_args(_joined(argv[1:])))
    return command, {name: value for name, value in flags.items() if value != []}
