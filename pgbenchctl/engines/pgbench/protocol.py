"""This module chooses the protocol by which pgbench sends a script's statements."""

from dataclasses import dataclass
from typing import Literal

from pgbenchctl.engines.pgbench.scripts import ScriptFile
from pgbenchctl.engines.spec import ClientNeed
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import SweepOptions
from pgbenchctl.model.suite.base import PROTOCOL
from pgbenchctl.suites.axes import axes_of

_FIRST_MAJORS = {"startpipeline": 14, "syncpipeline": 17}


@dataclass(frozen=True)
class Protocol:
    name: Literal["simple", "extended", "prepared"]
    needs: tuple[ClientNeed, ...]


def settle_protocol(options: SweepOptions, files: list[ScriptFile]) -> Protocol:
    needs = [
        ClientNeed(f"{file.place(command.span[0])}: \\{meta}", "pgbench", major)
        for file in files
        for meta, major in _FIRST_MAJORS.items()
        if (command := next((one for one in file.commands if one.meta == meta), None))
    ]
    if needs and "simple" in (options.protocol, *axes_of(options).get(PROTOCOL, ())):
        raise InputError(
            f"{needs[0].subject} does not work with the simple protocol",
            "use --protocol extended or --protocol prepared",
        )
    if options.protocol:
        return Protocol(options.protocol, tuple(needs))
    if options.prepared:
        return Protocol("prepared", tuple(needs))
    return Protocol("extended" if needs else "simple", tuple(needs))
