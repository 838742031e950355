"""The runners of one run: starts them, fetches what they write, stops them and clears up."""

import select
import tempfile
import time
from collections.abc import Callable, Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pgbenchctl.hosts import inputs
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.hosts.bundle import bundle_of
from pgbenchctl.hosts.channel import Channel, LostError
from pgbenchctl.model.errors import InputError, SweepError
from pgbenchctl.results.host_files import HostFiles
from pgbenchctl.results.writer import RunWriter

_TICK_SECONDS = 0.5
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 30


class Fleet:
    def __init__(self, ansible: Ansible, run: RunWriter) -> None:
        self._ansible = ansible
        self._run = run
        self.hosts = run.hosts
        self._places = {host.name: self._place(host) for host in self.hosts}
        # Why each host was last out of reach.
        self.errors: dict[str, SweepError] = {}

    def _place(self, host: HostFiles) -> dict[str, Any]:
        told = host.first_plan.host
        directory = f"{told['work_dir']}/{self._run.manifest.id}"
        return {
            "directory": directory,
            "mount_point": told["mount_point"],
            "python": told["python"],
        }

    def unended(self) -> list[HostFiles]:
        return [h for h in self.hosts if h.contact["on_host"] and not h.contact["ended"]]

    def _play(self, name: str, hosts: list[HostFiles], **variables: Any) -> dict[str, SweepError]:
        names = [host.name for host in hosts]
        variables |= {"sweep_runs": self._places}
        return self._ansible.play(name, variables, hosts=names).errors if names else {}

    def start(
        self,
        hosts: list[HostFiles],
        on_task: Callable[[str], None],
        cancelled: Callable[[], bool],
    ) -> dict[str, SweepError]:
        """Each on its last plan. Returns why any may not have started."""
        runs = {h.name: self._places[h.name] | {"bundle": bundle_of(h.latest)} for h in hosts}
        with tempfile.TemporaryDirectory(prefix="pgbenchctl-inputs-") as directory:
            inputs.stage(self._run.manifest["inputs"], Path(directory))
            staged = directory if self._run.manifest["inputs"] else ""
            variables = {"sweep_runs": runs, "bench_run_inputs": staged}
            errors = self._ansible.play(
                "start_sweep", variables, hosts=list(runs), on_task=on_task, cancelled=cancelled
            ).errors
        for host in (each for each in hosts if each.name in errors):
            host.save_contact(replace(host.contact, not_started=errors[host.name].message))
        return errors

    def stop(self) -> dict[str, SweepError]:
        return self._play("end_sweep", self.unended(), bench_run_state="stopped")

    def clear(self, hosts: list[HostFiles]) -> dict[str, SweepError]:
        """Remove the run from those hosts whose files have all been fetched and verified."""
        verified = [host for host in hosts if host.contact["on_host"] and host.contact["ended"]]
        errors = self._play("end_sweep", verified, bench_run_state="absent")
        for host in verified:
            host.save_contact(replace(host.contact, on_host=host.name in errors))
        return errors

    def _lose(self, host: HostFiles, error: SweepError) -> None:
        self.errors[host.name] = error
        self._ansible.sockets.pop(host.name, None)
        host.save_contact(replace(host.contact, problem=error.message))

    def _open(self, hosts: list[HostFiles]) -> dict[HostFiles, Channel]:
        sockets = self._ansible.sockets
        # An idle connection closes after a minute, and takes its socket along.
        strangers = [
            host.name
            for host in hosts
            if host.name not in sockets or not Path(sockets[host.name] or "/").exists()
        ]
        errors = self._ansible.play(None, {}, hosts=strangers).errors if strangers else {}
        channels = {}
        for host in hosts:
            socket = sockets.get(host.name)
            if host.name in errors:
                self._lose(host, errors[host.name])
            elif socket and not Path(socket).exists():
                hint = "use ansible_connection ssh or local, and no ControlPath in -e"
                self._lose(host, InputError("its connection is not one of ssh's to share", hint))
            else:
                channels[host] = Channel(host, self._places[host.name], socket)
        return channels

    def watch(self, patience: float, *, to_the_end: bool = True) -> Generator[None]:
        """Fetch, and yield at least twice a second while hosts answer.

        A lost host is tried again while any other is running, and for `patience` seconds.
        """
        waiting = self.unended()
        channels: dict[HostFiles, Channel] = {}
        lost_at: dict[HostFiles, float] = {}
        try_at = dict.fromkeys(waiting, 0.0)
        try:
            while waiting:
                due = [h for h in waiting if h not in channels and try_at[h] <= time.monotonic()]
                channels |= self._open(due)
                lost = [host for host in due if host not in channels]
                ready = select.select(list(channels.values()), [], [], _TICK_SECONDS)[0]
                for host, channel in [each for each in channels.items() if each[1] in ready]:
                    try:
                        channel.read()
                    except LostError as error:
                        self._lose(host, error)
                        lost.append(host)
                        channels.pop(host).close()
                        continue
                    if channel.caught_up:
                        lost_at.pop(host, None)
                        self.errors.pop(host.name, None)
                    if channel.ended or (channel.caught_up and not to_the_end):
                        waiting.remove(host)
                        channels.pop(host).close()
                now = time.monotonic()
                for host in lost:
                    away = now - lost_at.setdefault(host, now)
                    pause = min(_LONGEST_PAUSE_SECONDS, max(_FIRST_PAUSE_SECONDS, away / 2))
                    try_at[host] = now + pause
                    if not to_the_end:
                        waiting.remove(host)
                yield
                if not channels and all(now - lost_at[host] >= patience for host in waiting):
                    return
        finally:
            for channel in channels.values():
                channel.close()

    def fetch(self) -> None:
        """What is there now. Only a fresh look may let a host's files be removed."""
        for host in (each for each in self.hosts if each.contact["on_host"]):
            host.save_contact(replace(host.contact, ended=False))
        for _ in self.watch(0, to_the_end=False):
            pass
