"""Ends a module and its children when Ansible has gone, so that it holds no lock for nobody.

An SSH session without a terminal sends no signal as it ends. But a write to it fails, through sudo
too, and makes TCP notice a dead link. Ansible skips blank lines before a module's result.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_INTERVAL_SECONDS = 2
# While this is held, the module goes on.
postponed = threading.Lock()


def _children(parents: set[int]) -> set[int]:
    found = set()
    for pid in (int(path.name) for path in Path("/proc").iterdir() if path.name.isdecimal()):
        with suppress(OSError, IndexError):
            if (
                int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
                in parents
            ):
                found.add(pid)
    return found


def _send(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


def _end(*_: object) -> None:
    if postponed.locked():
        return
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    stopped: set[int] = set()
    # All are stopped first, or make could start a compiler that we never see.
    while running := _children({os.getpid(), *stopped}) - stopped:
        _send(running, signal.SIGSTOP)
        stopped |= running
    _send(stopped, signal.SIGKILL)
    sys.exit(128 + signal.SIGHUP)


def _watch(finished: threading.Event, main_thread: int) -> None:
    while not finished.wait(_INTERVAL_SECONDS):
        try:
            os.write(1, b"\n")
        except BlockingIOError:
            continue
        except OSError:
            signal.pthread_kill(main_thread, signal.SIGHUP)


@contextmanager
def watched() -> Iterator[None]:
    """Nothing else may write to standard output meanwhile."""
    signal.signal(signal.SIGHUP, _end)
    finished = threading.Event()
    watcher = threading.Thread(target=_watch, args=(finished, threading.get_ident()), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
