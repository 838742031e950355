"""This type says what the list of a folder's runs knows of each."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ListedRun:
    """A ListedRun is a line of `runs`. Its fields are the keys of the JSON."""

    path: str
    id: str | None = None
    created: str | None = None
    command: str | None = None
    state: str
    suite: str | None = None
    arms: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    rounds_done: int | None = None
    extends: str | None = None
    # This says why a run is damaged.
    problem: str | None = None

    @property
    def is_sweep(self) -> bool:
        return self.command == "sweep"
