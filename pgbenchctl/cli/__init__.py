"""This package is the command line. Only the chosen command is imported, so --help is quick."""

import importlib
import io
import os
import sys

from pgbenchctl.cli.arguments import parse
from pgbenchctl.cli.latest import with_latest_found
from pgbenchctl.control.interrupts import INTERRUPTED
from pgbenchctl.control.messages import quietly, show_error
from pgbenchctl.model.errors import SweepError

# A shell reports this status for a command that SIGPIPE ended.
_BROKEN_PIPE = 141


def _show(error: SweepError) -> int:
    show_error(error)
    return error.exit_status


def main(argv: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command, flags = parse(sys.argv[1:] if argv is None else argv)
        with quietly(bool(flags.pop("quiet", False))):
            flags = with_latest_found(flags)
            status: int = importlib.import_module(f"pgbenchctl.cli.{command}").run(flags)
        sys.stdout.flush()
    except SweepError as error:
        return _show(error)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as head, has seen enough. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except OSError as error:
        return _show(SweepError(str(error)))
    return status
