"""This module stops Ansible, which ansible-runner would do without ending the running task."""

from contextlib import suppress

import psutil

# If one of these is killed in mid-install, every later install fails until someone mends it.
_INSTALLERS = ("apt-get", "dpkg")
# With one of these words, apt-get installs nothing.
_HARMLESS = {"update", "check", "download", "--simulate"}


def _is_installing(process: psutil.Process) -> bool:
    try:
        # A process that is ending has no command line.
        words = process.cmdline()
        return process.name() in _INSTALLERS and bool(words) and _HARMLESS.isdisjoint(words)
    except psutil.Error:
        return False


def _descendants() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


def kill_ansible() -> bool:
    """Kill Ansible and its tasks. Return False, and kill nothing, while one installs packages."""
    if any(map(_is_installing, _descendants())):
        return False
    stopped: set[psutil.Process] = set()
    # All are stopped first, or make could start a compiler that we never see.
    while running := _descendants() - stopped:
        stopped |= running
        for process in running:
            with suppress(psutil.Error):
                process.suspend()
    # An install may have begun since the first look.
    may_kill = not any(map(_is_installing, stopped))
    for process in stopped:
        with suppress(psutil.Error):
            if may_kill:
                process.kill()
            else:
                process.resume()
    return may_kill
