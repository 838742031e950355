"""Questions about processes, any of which may end between being listed and being asked."""

import time
from contextlib import suppress

import psutil


def eventually(condition, seconds=30):
    """Return the condition's first true value, or its last value when the time is up."""
    deadline = time.monotonic() + seconds
    while not (found := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return found


def matching(processes, condition):
    """Return the processes that meet the condition. One that has ended meets none."""
    found = []
    for process in processes:
        with suppress(psutil.Error):
            if condition(process):
                found.append(process)
    return found


def alive(processes):
    return matching(
        processes, lambda process: process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    )


def processes_in(cache):
    """Return the runners, clients and servers that use this cache, and so belong to this test."""

    def uses_cache(process):
        return f"{cache}/" in " ".join([process.exe(), *process.cmdline()])

    return matching(psutil.process_iter(), uses_cache)


def postmasters(cache):
    def is_postmaster(process):
        # A new backend has its postmaster's command line for a moment.
        parent = psutil.Process(process.ppid())
        return process.name() == "postgres" and parent.name() != "postgres"

    return matching(processes_in(cache), is_postmaster)
