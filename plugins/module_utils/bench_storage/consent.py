"""This module decides whether the user has agreed to lose what is on a device.

A token stands for one content on one disk, so it is always enough. A name stands for whatever it
leads to today, so it is enough only where it cannot be mistaken.
"""

from dataclasses import dataclass

from ..bench_common.errors import RefusedError
from . import usage
from .content import Content
from .description import lines_about, summary_of, token_of
from .devices import Device, is_stable, number_of
from .request import Request
from .state import State


@dataclass(frozen=True)
class Consent:
    request: Request
    state: State
    device: Device
    content: Content
    # These other devices hold a filesystem of ours.
    ours_elsewhere: list[Device]

    def names(self) -> list[str]:
        """Return the names in bench_storage_wipe that lead to the device."""
        return [name for name in self.request.wipe_names if number_of(name) == self.device.number]

    def check(self) -> None:
        """Refuse to format the device, unless that is surely what the user means."""
        token = token_of(self.device, self.content)
        if token in self.request.wipe_tokens:
            return
        if self.content.blank:
            self._check_blank(token)
            return
        doubts = [self._doubt(name) for name in self.names()]
        if None in doubts:
            return
        lines = [
            f"{self.device.path} holds {self.content}, "
            f"which formatting it as {self.request.filesystem} would destroy",
            *lines_about(self.device, self.content),
        ]
        if doubts:
            lines.append(f"bench_storage_wipe has {self.names()[0]}, but {doubts[0]}.")
        elif self.request.wipe_tokens:
            lines.append("No token in bench_storage_wipe is for this content, as it is now.")
        hint = f"if all on it may be lost, add {token} to bench_storage_wipe"
        if self.ours_elsewhere:
            hint = f"{self._how_to_keep_ours()}; or, {hint}"
        raise RefusedError("\n".join(lines), hint)

    def _how_to_keep_ours(self) -> str:
        ours = self.ours_elsewhere[0]
        name = ours.stable_id() or ours.path
        return f"to go on with pgbenchctl's own disk, set bench_storage_device to {name}"

    def _was_used(self, name: str) -> bool:
        formats = self.state.formats
        if any(name in each.wipe_names for each in formats.values()):
            return True
        uuids = {each.uuid for each in self.content.signatures}
        if uuids & self.state.uuids:
            # The filesystem is ours. Unless we noted its format, this name may have allowed that.
            return not uuids & formats.keys()
        return self.state.has_formatted([name, self.request.device], self.device)

    def _doubt(self, name: str) -> str | None:
        """Return why this name does not show that the user means this content, if it does not."""
        if self._was_used(name):
            return "pgbenchctl has formatted that name or that disk before"
        if name in self.request.names_of_other_hosts:
            return "other hosts have the same name, so it does not stand for this disk"
        if is_stable(name) or is_stable(self.request.device):
            return None
        if self.ours_elsewhere:
            return f"that name may have meant {self.ours_elsewhere[0].path}, which is pgbenchctl's"
        for rival in filter(usage.looks_idle, self.device.rivals()):
            return f"after a reboot that name could be the idle {rival.path} ({summary_of(rival)})"
        return None

    def _check_blank(self, token: str) -> None:
        """Refuse a name that has passed from our disk to one with no signature."""
        name, record = self.request.device, self.state.record
        if not self.ours_elsewhere or is_stable(name):
            return
        # Without a record, only a disk that could have been named by its id is in doubt.
        has_passed = record.device == name if record else self.device.stable_id() is not None
        if has_passed:
            raise RefusedError(
                f"{name} may no longer be the disk that pgbenchctl formatted, which is now "
                f"{self.ours_elsewhere[0].path}\ndisk: {summary_of(self.device)}",
                f"{self._how_to_keep_ours()}; or, to format this blank one, "
                f"add {token} to bench_storage_wipe",
            )
