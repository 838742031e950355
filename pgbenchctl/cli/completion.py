"""`pgbenchctl completion` prints a script with which a shell completes commands and flags."""

from argparse import Action, ArgumentParser
from typing import get_args, get_type_hints

import shtab

from pgbenchctl.ansible_files import preset_names
from pgbenchctl.cli.arguments import COMMANDS, command_parser
from pgbenchctl.control.output import print_text
from pgbenchctl.model.options import EngineName, ExplainOptions, FolderOptions, SweepOptions
from pgbenchctl.model.suite.queries import CORE
from pgbenchctl.suites import insert, pgbench, sysbench

# These commands have a --format of their own.
_OPTIONS = {
    **dict.fromkeys(("explain", "calibrate", "bisect"), ExplainOptions),
    **dict.fromkeys(("runs", "history"), FolderOptions),
}


def _literals(kind: object) -> list[str]:
    """Return the words that a type such as `Literal["a", "b"] | None` allows."""
    if isinstance(kind, str):
        return [kind]
    return [word for argument in get_args(kind) for word in _literals(argument)]


def _choices(command: str) -> dict[str, list[str]]:
    """Return, by the key of an option, the names that it takes."""
    kinds = get_type_hints(SweepOptions) | get_type_hints(_OPTIONS.get(command, SweepOptions))
    return {key: _literals(kind) for key, kind in kinds.items()} | {
        "engine": [EngineName.NATIVE, EngineName.SYSBENCH],
        "suite": [*sysbench.SUITES, CORE, *insert.SUITES, pgbench.BUILT_IN],
        "build": list(preset_names("pg_build")),
    }


def _takes_a_path(action: Action) -> bool:
    placeholder = str(action.metavar or action.dest).upper()
    return any(word in placeholder for word in ("FILE", "DIR", "PATH", "RUN", "SERVER"))


def _parser_of_all_commands() -> ArgumentParser:
    parser = ArgumentParser("pgbenchctl")
    parser.add_argument("--version", action="version")
    commands = parser.add_subparsers()
    for name, about in COMMANDS.items():
        own = commands.add_parser(name, help=about, parents=[command_parser(name)], add_help=False)
        choices = _choices(name)
        for action in own._actions:
            action.choices = action.choices or choices.get(action.dest) or None
            # shtab offers either names or files, and never both.
            if _takes_a_path(action) and not action.choices:
                vars(action)["complete"] = shtab.FILE
    return parser


def run(flags: dict[str, object]) -> int:
    print_text(shtab.complete(_parser_of_all_commands(), str(flags["shell"])) + "\n")
    return 0
