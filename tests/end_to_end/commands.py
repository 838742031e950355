"""Ways to run the command: `pgbenchctl` is the installed one, and `direct` leaves out Ansible."""

import contextlib
import io
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from benchmarks.support import LEAN, PGBENCHCTL, Sweep
from pgbenchctl.cli import main
from tests.end_to_end.playbooks import playbooks_replaced
from tests.paths import CHECKOUT

TINY = ("--profile=smoke", "--rows=2000", *LEAN)
# A test that asserts a verdict needs these. Beside other tests, a stall in one round of four can
# rightly leave even a threefold change inconclusive.
ROUNDS_FOR_A_VERDICT = "--rounds=8"
# Run from the checkout, this is `direct` in a process of its own.
DIRECT = (sys.executable, "-m", "tests.end_to_end.playbooks")
_TIMEOUT_SECONDS = 900


def _checked(done, status):
    assert "Traceback" not in done.stderr
    assert done.returncode == status, done.stderr
    return done


def pgbenchctl(*words, status=0, timeout=_TIMEOUT_SECONDS, **options):
    """Run the installed command, and check its exit status."""
    command = [PGBENCHCTL, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    return _checked(done, status)


@contextlib.contextmanager
def _time_limit():
    def give_up(*_):
        raise AssertionError(f"the command took more than {_TIMEOUT_SECONDS} s")

    previous = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_TIMEOUT_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)


def direct(*words, status=0, cwd=".", env=()):
    """Run the command in this process, with its plan handed straight to the runner."""
    with (
        playbooks_replaced(),
        _time_limit(),
        mock.patch.dict(os.environ, env),
        contextlib.chdir(cwd),
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.redirect_stderr(io.StringIO()) as errors,
    ):
        returned = main(list(map(str, words)))
    done = subprocess.CompletedProcess(words, returned, output.getvalue(), errors.getvalue())
    return _checked(done, status)


def sweep(parent, *words, status=0):
    """Run a sweep with `direct`, into a new directory under `parent`."""
    out = Path(tempfile.mkdtemp(prefix="run-", dir=parent))
    direct("sweep", *words, "--out", out, status=status)
    return Sweep(out, 0)


def recipe_sweep(command, *appended, cwd, status=0):
    """Run a recipe's sweep with `direct`. Its run stays where `latest` finds it."""
    before = set(cwd.glob("pgbenchctl-runs/*"))
    command.run(direct, *appended, cwd=cwd, status=status)
    (out,) = set(cwd.glob("pgbenchctl-runs/*")) - before
    return Sweep(out, 0)


@contextlib.contextmanager
def _started(command):
    # It gets a process group of its own, as under a shell.
    process = subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        cwd=CHECKOUT,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        process.terminate()
        process.wait(timeout=120)


def in_background(*words):
    """Start the installed command. It is told to end when the block does."""
    return _started([PGBENCHCTL, *words])


def direct_in_background(*words):
    """Start the command as `in_background` does, with its plan handed straight to the runner."""
    return _started([*DIRECT, *words])


def wait_for_line(process, text):
    seen = []
    for line in process.stderr:
        if text in line:
            return
        seen.append(line)
    raise AssertionError(f"the sweep ended without saying {text!r}:\n{''.join(seen)}")


def samples_of(run):
    return Sweep(run, 0).samples


def codes(report):
    """Return the messages of the report's warnings, by code."""
    return {warning["code"]: warning["message"] for warning in report["warnings"]}
