"""What the steps of one run share."""

from dataclasses import dataclass, field
from pathlib import Path

from .files import Files
from .kernel import Kernel
from .record import Record
from .systemd import Systemd


@dataclass
class Run:
    kernel: Kernel
    systemd: Systemd
    files: Files
    record: Record
    record_path: Path
    changes: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    recorded: bool = False

    def change(self, phrase: str) -> None:
        if phrase not in self.changes:
            self.changes.append(phrase)

    def save(self) -> None:
        self.recorded |= self.files.write(self.record_path, self.record.text())
