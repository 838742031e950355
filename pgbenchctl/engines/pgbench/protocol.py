"""This module chooses the protocol by which pgbench sends a script's statements."""

from dataclasses import dataclass
from typing import Literal

from pgbenchctl.engines.pgbench.scripts import ScriptFile
from pgbenchctl.engines.spec import ClientNeed
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.warning import RunWarning, WarningCode

_FIRST_MAJORS = {"startpipeline": 14, "syncpipeline": 17}


@dataclass(frozen=True)
class Protocol:
    name: Literal["simple", "extended", "prepared"]
    needs: tuple[ClientNeed, ...]
    warnings: tuple[RunWarning, ...]


def _conflicts(request: Request) -> tuple[RunWarning, ...]:
    chosen, prepared = request.options.protocol, request.options.prepared
    if not chosen or "prepared" not in request.given or prepared == (chosen == "prepared"):
        return ()
    flag = "--prepared" if prepared else "--no-prepared"
    message = f"--protocol {chosen} contradicts {flag}. The protocol is {chosen}."
    return (RunWarning(WarningCode.OPTIONS_CONFLICT, message),)


def settle_protocol(request: Request, files: list[ScriptFile]) -> Protocol:
    options = request.options
    needs = [
        ClientNeed(f"{file.place(command.span[0])}: \\{meta}", "pgbench", major)
        for file in files
        for meta, major in _FIRST_MAJORS.items()
        if (command := next((one for one in file.commands if one.meta == meta), None))
    ]
    if needs and options.protocol == "simple":
        raise InputError(
            f"{needs[0].subject} does not work with the simple protocol",
            "use --protocol extended or --protocol prepared",
        )
    if options.protocol:
        return Protocol(options.protocol, tuple(needs), _conflicts(request))
    if options.prepared:
        return Protocol("prepared", tuple(needs), ())
    return Protocol("extended" if needs else "simple", tuple(needs), ())
