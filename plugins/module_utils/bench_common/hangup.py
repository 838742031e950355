"""This module ends a task and its children when Ansible has gone, which frees the task's locks.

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
# While this lock is held, a hangup does not end the task.
postponed = threading.Lock()


def _children(parents: set[int]) -> set[int]:
    found = set()
    for pid in (int(path.name) for path in Path("/proc").iterdir() if path.name.isdecimal()):
        with suppress(OSError, IndexError):
            # The process's name, in parentheses, is followed by its state and its parent.
            after_name = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2]
            if int(after_name.split()[1]) in parents:
                found.add(pid)
    return found


def _send_signal(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


def _exit_with_children(*_: object) -> None:
    if postponed.locked():
        return
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    stopped: set[int] = set()
    # All are stopped first, or make could start a compiler that we never see.
    while running := _children({os.getpid(), *stopped}) - stopped:
        _send_signal(running, signal.SIGSTOP)
        stopped |= running
    _send_signal(stopped, signal.SIGKILL)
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
    """Watch for a hangup while the block runs. Nothing else may write to standard output."""
    signal.signal(signal.SIGHUP, _exit_with_children)
    finished = threading.Event()
    watcher = threading.Thread(target=_watch, args=(finished, threading.get_ident()), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
