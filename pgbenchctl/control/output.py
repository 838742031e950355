"""This module puts a command's result on standard output, or into a file."""

import os
import sys
from pathlib import Path

from pgbenchctl.model.errors import InputError, SweepError


def print_text(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        # Python would try to write the rest as it exits, and complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        problem = f"cannot write the report to standard output: {error.strerror}"
        hint = "send it elsewhere; `pgbenchctl report` prints a run's report again"
        raise SweepError(problem, hint) from None


def write_output(output: str, content: bytes) -> None:
    try:
        Path(output).write_bytes(content)
    except OSError as error:
        hint = "give -o a file in a folder that you may write to, on a disk with room"
        raise InputError(f"cannot write {output}: {error.strerror}", hint) from None
