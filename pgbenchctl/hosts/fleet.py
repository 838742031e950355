"""A fleet is the runners of one run. It starts them, fetches their files and stops them."""

import select
import tempfile
import time
from collections.abc import Callable, Generator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pgbenchctl.hosts import inputs
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.hosts.bundle import bundle_of
from pgbenchctl.hosts.channel import Channel, LostError
from pgbenchctl.hosts.playbooks import RunPlace, RunVariables
from pgbenchctl.model.errors import InputError, SweepError
from pgbenchctl.results.host_files import HostFiles
from pgbenchctl.results.writer import RunWriter

_TICK_SECONDS = 0.5
# A lost host is tried again after a pause that grows between these bounds.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 30

HostErrors = dict[str, SweepError]


class Fleet:
    def __init__(self, ansible: Ansible, run: RunWriter) -> None:
        self._ansible = ansible
        self._manifest = run.manifest
        self._inputs = inputs.located(run.manifest.inputs, run.path)
        self.hosts = run.hosts
        # This says why each host that is out of reach was lost.
        self.errors: HostErrors = {}

    def _place(self, host: HostFiles, bundle: str | None = None) -> RunPlace:
        prepared = host.first_plan.host
        directory = f"{prepared.work_dir}/{self._manifest.id}"
        return RunPlace(directory, prepared.mount_point or "", prepared.python, bundle)

    def unended(self) -> list[HostFiles]:
        return [host for host in self.hosts if host.contact.on_host and not host.contact.ended]

    def start(
        self,
        hosts: list[HostFiles],
        on_task: Callable[[str], None],
        on_warning: Callable[[str, str], None],
        cancelled: Callable[[], bool],
    ) -> HostErrors:
        """Start each host's latest plan. Return the errors of those that may not have started."""
        texts = {name: own.text or "" for name, own in self._inputs.items() if own.path is None}
        paths = {name: own.path for name, own in self._inputs.items() if own.path is not None}
        places = {host.name: self._place(host, bundle_of(host.latest, texts)) for host in hosts}
        with tempfile.TemporaryDirectory(prefix="pgbenchctl-inputs-") as directory:
            inputs.stage(paths, Path(directory))
            variables = RunVariables(places, directory if paths else "")
            errors = self._ansible.play(
                "start_sweep",
                variables,
                hosts=places,
                on_task=on_task,
                on_warning=on_warning,
                cancelled=cancelled,
            ).errors
        for host in hosts:
            if host.name in errors:
                host.save_contact(replace(host.contact, not_started=errors[host.name].message))
        return errors

    def _end(self, hosts: list[HostFiles], state: Literal["stopped", "absent"]) -> HostErrors:
        if not hosts:
            return {}
        places = {host.name: self._place(host) for host in hosts}
        variables = RunVariables(places, bench_run_state=state)
        return self._ansible.play("end_sweep", variables, hosts=places).errors

    def stop(self) -> HostErrors:
        return self._end(self.unended(), "stopped")

    def clear(self, hosts: list[HostFiles]) -> HostErrors:
        """Remove the run from those of the hosts whose files are all fetched and verified."""
        verified = [host for host in hosts if host.contact.on_host and host.contact.ended]
        errors = self._end(verified, "absent")
        for host in verified:
            host.save_contact(replace(host.contact, on_host=host.name in errors))
        return errors

    def _lose(self, host: HostFiles, error: SweepError) -> None:
        self.errors[host.name] = error
        self._ansible.sockets.pop(host.name, None)
        host.save_contact(replace(host.contact, problem=error.message))

    def _open(self, hosts: list[HostFiles]) -> dict[HostFiles, Channel]:
        """Return a channel to each of the hosts that can be reached."""
        sockets = self._ansible.sockets

        def lacks_its_socket(host: HostFiles) -> bool:
            socket = sockets.get(host.name)
            return socket is not None and not Path(socket).exists()

        # An idle connection closes after a minute, and removes its socket.
        names = [host.name for host in hosts if host.name not in sockets or lacks_its_socket(host)]
        errors = self._ansible.play(None, hosts=names).errors if names else {}
        channels = {}
        for host in hosts:
            if host.name in errors:
                self._lose(host, errors[host.name])
            elif lacks_its_socket(host):
                hint = "use ansible_connection ssh or local, and no ControlPath in -e"
                self._lose(host, InputError("its connection is not one that ssh can share", hint))
            else:
                channels[host] = Channel(host, self._place(host), sockets.get(host.name))
        return channels

    def watch(self, patience: float, *, to_the_end: bool = True) -> Generator[None]:
        """Fetch files, and yield at least twice a second while the hosts answer.

        A lost host is tried again while any other is running, and for `patience` seconds.
        Without `to_the_end`, each host is tried once, for the files that it has now.
        """
        waiting = self.unended()
        channels: dict[HostFiles, Channel] = {}
        lost_at: dict[HostFiles, float] = {}
        try_at = dict.fromkeys(waiting, 0.0)
        try:
            while waiting:
                now = time.monotonic()
                due = [host for host in waiting if host not in channels and try_at[host] <= now]
                channels |= self._open(due)
                lost = [host for host in due if host not in channels]
                ready = select.select(list(channels.values()), [], [], _TICK_SECONDS)[0]
                for host, channel in list(channels.items()):
                    if channel not in ready:
                        continue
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
        """Fetch what the hosts have now."""
        for host in self.hosts:
            # Only a fresh look may allow a host's files to be removed.
            if host.contact.on_host:
                host.save_contact(replace(host.contact, ended=False))
        for _ in self.watch(0, to_the_end=False):
            pass
