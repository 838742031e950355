"""This module parses the command line into a command and the flags that were given."""

import argparse
import os
import re
from typing import NoReturn

from pgbenchctl import __version__
from pgbenchctl.cli.flags import SingleValue, add_options, take_repeats
from pgbenchctl.control.messages import announce
from pgbenchctl.model.errors import InputError, suggest
from pgbenchctl.model.options import ExplainOptions, FolderOptions, ReportOptions, SweepOptions
from pgbenchctl.model.options.declaration import declared
from pgbenchctl.model.options.hosts import FollowOptions, LoginOptions
from pgbenchctl.model.options.request import REPEATED_FLAGS

COMMANDS = {
    "sweep": "measure servers, builds, patches and configs against each other",
    "report": "print the report of a run again",
    "compare": "compare run directories, and saved output of pgbench, sysbench and mytools",
    "runs": "list the runs in a folder",
    "history": "line up a folder's runs by version or commit, and find where they stepped",
    "explain": "look closely at one test of a run: EXPLAIN ANALYZE, and a profile",
    "calibrate": "measure this host's noise, and say what it can resolve",
    "bisect": "find the commit that changed a test",
    "status": "fetch what a run has measured so far, and say where it stands",
    "resume": "follow a run to its end, restarting it where it has stopped",
    "cancel": "stop a run, and report what it has finished",
    "provision": "turn bare hosts into bench hosts",
    "clean": "list and free the cache of servers and builds",
    "completion": "print a script that makes a shell complete these commands",
}
_EXPERIMENT_COMMANDS = ("sweep", "calibrate", "bisect")
_EXAMPLES = """\
examples:
  pgbenchctl sweep 17.10 18.4
  pgbenchctl sweep 18.4 --config a1 --config a2
  pgbenchctl sweep 18.4 --vary work_mem=64kB --vary work_mem=64MB --tests range-agg
  pgbenchctl sweep 18.4 --config old.conf --config new.conf --each-setting
  pgbenchctl sweep 18.4 --config old.conf --config new.conf --suite pgbench --schedule steady
  pgbenchctl sweep 17.10 18.4 --script mine.sql --rate 500 --fail-below 10%
  pgbenchctl sweep 18.4 --build o2_nofp --build o3_native_lto
  pgbenchctl sweep ../postgres@master --patch 0001.patch --script mine.sql
  pgbenchctl sweep 17.10 18.4 --setup shop.dump --queries postgresql.csv
  pgbenchctl sweep 17.10 18.4 --suite mine.yml --each partitions=10,100,1000
  pgbenchctl sweep 17.10 18.4 --precision 0.5% --budget 20m
  pgbenchctl bisect ../postgres@master~100 ../postgres@master --tests point-query
  pgbenchctl sweep -f experiment.yml
  pgbenchctl provision -i hosts.yml --check
  pgbenchctl sweep 17.10 18.4 -i hosts.yml --detach
  pgbenchctl sweep --extend latest 19beta1
  pgbenchctl history pgbenchctl-runs -o history.html
  pgbenchctl report RUN --base 18.4 --format markdown
  pgbenchctl report RUN -o report.xlsx
  pgbenchctl explain RUN range-covered-si --perf
  pgbenchctl compare before.txt after.txt

exit status: 0 done, 1 and 4 see --fail-below, 2 input refused,
3 something failed while running, 130 interrupted"""
# The values of these flags begin with a dash, so argparse would take them for flags themselves.
_TAKING_FLAGS = ("--initdb-args", "--cflags", "--ldflags", "--configure-args")
_TAKING_GLOBS = ("--script", "--setup", "--queries")
# This is the name of a release or of a tarball.
_SERVER = re.compile(r"^\d+(\.\d+)*$|\.(tar(\.\w+)?|tgz|tbz2?|txz)$", re.IGNORECASE)


class _Parser(argparse.ArgumentParser):
    def __init__(self, program: str, description: str, usage: str) -> None:
        super().__init__(
            program,
            usage=f"{program} {usage}",
            description=description,
            epilog=_EXAMPLES,
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 28),
            argument_default=argparse.SUPPRESS,
            # An abbreviation that works today would break when a flag is added.
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(message, f"see {self.prog} --help")


def _parser(command: str, usage: str) -> _Parser:
    parser = _Parser(f"pgbenchctl {command}", COMMANDS[command], usage)
    about = "show no progress; warnings, errors and the result stay"
    parser.add_argument("-q", "--quiet", action="store_true", help=about)
    return parser


def _experiment_parser(command: str, usage: str, about_servers: str) -> _Parser:
    """Return the parser of `sweep`, or of a command that takes most of its options."""
    parser = _parser(command, f"{usage} [options]")
    parser.add_argument("servers", nargs="*", metavar="SERVER", help=about_servers)
    about = "an experiment file, or a run to repeat; flags override it"
    parser.add_argument("-f", "--file", action=SingleValue, help=about)
    parser.add_argument("--dry-run", action="store_true", help="print the plan; change nothing")
    if command == "sweep":
        about = "measure the servers beside this run's base, and report all arms together"
        parser.add_argument("--extend", action=SingleValue, metavar="RUN", help=about)
        add_options(parser, SweepOptions, LoginOptions, FollowOptions)
    else:
        left_out = ("vary", "each_setting", "precision", "budget", *declared(ReportOptions))
        add_options(parser, SweepOptions, LoginOptions, without=left_out)
        report = parser.add_argument_group("report")
        report.add_argument(
            "--format", action=SingleValue, metavar="NAME", help="text (default) or json"
        )
    return parser


def _run_parser(command: str, usage: str = "RUN") -> _Parser:
    parser = _parser(command, f"{usage} [options]")
    parser.add_argument(
        "run", metavar="RUN", help="a run directory or `latest`; its options hold unless given"
    )
    return parser


def _add_output_flags(parser: _Parser, options: type = ReportOptions) -> None:
    about = "write here, not to standard output; a suffix such as .html chooses the format"
    parser.add_argument("-o", "--output", action=SingleValue, metavar="FILE", help=about)
    add_options(parser, options)


def command_parser(command: str) -> _Parser:
    match command:
        case "sweep":
            about = (
                "a release (17.10; 17 is the newest 17), an installed prefix, a source tarball, "
                "REPO@REF or a source tree; the first is the base"
            )
            parser = _experiment_parser(command, "[SERVER ...]", about)
        case "calibrate":
            about = "as for sweep (default 18); it is run against itself"
            parser = _experiment_parser(command, "[SERVER]", about)
        case "bisect":
            about = "the older commit, and then the newer"
            parser = _experiment_parser(command, "REPO@GOOD REPO@BAD --tests NAME", about)
        case "report":
            parser = _run_parser(command)
            _add_output_flags(parser)
        case "compare":
            parser = _parser(command, "PATH... [options]")
            about = (
                "a file or folder of saved output is one arm, and its runs are repeats; a run "
                "directory brings all its arms; the first is the base"
            )
            parser.add_argument("paths", nargs="+", metavar="PATH", help=about)
            _add_output_flags(parser)
        case "runs" | "history":
            parser = _parser(command, "[DIR] [options]")
            about = "a folder of run directories (default ./pgbenchctl-runs)"
            parser.add_argument("folder", nargs="?", metavar="DIR", help=about)
            _add_output_flags(parser, FolderOptions)
        case "explain":
            parser = _run_parser(command, "RUN TEST")
            about = "one of its tests, as the report names it"
            parser.add_argument("test", metavar="TEST", help=about)
            add_options(parser, ExplainOptions, LoginOptions)
        case "status":
            parser = _run_parser(command)
            parser.add_argument(
                "--report", action="store_true", help="also print the report so far"
            )
            add_options(parser, ReportOptions, LoginOptions)
        case "resume":
            parser = _run_parser(command)
            add_options(parser, ReportOptions, LoginOptions, FollowOptions)
        case "cancel":
            parser = _run_parser(command)
            add_options(parser, ReportOptions, LoginOptions)
        case "provision":
            parser = _parser(command, "-i INVENTORY [options]")
            about = "only show what would change"
            parser.add_argument("-C", "--check", "--dry-run", action="store_true", help=about)
            parser.add_argument(
                "--restore", action="store_true", help="put the earlier tuning back"
            )
            about = "only these, with commas: account, packages, storage or tuning"
            parser.add_argument("-t", "--tags", action=SingleValue, metavar="TAGS", help=about)
            add_options(parser, LoginOptions)
        case "clean":
            parser = _parser(command, "[ENTRY ...] [--dry-run]")
            kinds = "servers, builds, trees, sources, packages, snapshots"
            about = f"remove only this entry, or this kind: {kinds}"
            parser.add_argument("entries", nargs="*", metavar="ENTRY", help=about)
            parser.add_argument("--dry-run", action="store_true", help="only list")
            add_options(parser, LoginOptions)
        case "completion":
            parser = _parser(command, "SHELL")
            about = 'bash, zsh or fish; load it with eval "$(pgbenchctl completion bash)"'
            shells = "bash", "zsh", "fish"
            parser.add_argument("shell", choices=shells, metavar="SHELL", help=about)
        case "latest":
            hint = "write it where a run is named, as in `pgbenchctl report latest`"
            raise InputError("latest is no command, but the newest run", hint)
        case _:
            raise InputError(f"unknown command {command}", suggest(command, COMMANDS))
    return parser


def _top_parser() -> _Parser:
    commands = "".join(f"\n  {name:<12}{text}" for name, text in COMMANDS.items())
    about = "Is this PostgreSQL version, patch or config slower than that one, and by how much?"
    parser = _Parser("pgbenchctl", f"{about}\n\ncommands:{commands}", "COMMAND [options]")
    parser.add_argument("--version", action="version", version=f"pgbenchctl {__version__}")
    return parser


def _with_values_joined(words: list[str]) -> list[str]:
    remaining = iter(words)
    return [
        f"{word}={next(remaining, '')}" if word in _TAKING_FLAGS else word for word in remaining
    ]


def _may_be_globbed(word: str) -> bool:
    """Tell if the word names a file that is no server. A file's name may end in a weight."""
    name = re.sub(r"@\d+$", "", word)
    is_file = os.path.isfile(word) or os.path.isfile(name)  # noqa: PTH113
    return is_file and not _SERVER.search(name)


def _with_globs_spelled_out(words: list[str]) -> list[str]:
    """Repeat a flag for each further file that follows its value, as a shell's glob gives them."""
    spelled: list[str] = []
    flag = None
    for previous, word in zip(["", *words], words, strict=False):
        if previous in _TAKING_GLOBS:
            flag = previous
        elif flag and _may_be_globbed(word):
            spelled.append(flag)
        else:
            flag = next((own for own in _TAKING_GLOBS if word.startswith(f"{own}=")), None)
        spelled.append(word)
    return spelled


def parse(argv: list[str]) -> tuple[str, dict[str, object]]:
    """Return the command, and only those flags that were given."""
    command = argv[0] if argv else "--help"
    if command.startswith("-"):
        _top_parser().parse_args([command])
    words = _with_globs_spelled_out(_with_values_joined(argv[1:]))
    flags = command_parser(command).parse_intermixed_args(words)
    repeats = list(take_repeats(flags))
    if command in _EXPERIMENT_COMMANDS:
        # These warnings go into the run.
        setattr(flags, REPEATED_FLAGS, repeats)
    else:
        announce(repeats)
    return command, {name: value for name, value in vars(flags).items() if value != []}
