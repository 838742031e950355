"""These types say how far a run has come on one host."""

from dataclasses import dataclass

from pgbenchctl.model.codec import Sparse, TextEnum


class State(TextEnum):
    """A run on several hosts is in the first of these states that any host is in."""

    RUNNING = "running"
    WAITING = "waiting"
    # The controller sets this one, because a runner cannot know it.
    UNREACHABLE = "unreachable"
    FAILED = "failed"
    REFUSED = "refused"
    CANCELLED = "cancelled"
    DONE = "done"


@dataclass
class Status(Sparse):
    """A Status is the content of status.json, which the runner rewrites as it goes."""

    # The state is None until the runner has started.
    state: State | None = None
    step: str | None = None
    # A plan is accepted once the runner can no longer refuse it.
    accepted: bool = False
    rounds_done: int = 0
    planned_rounds: int | None = None
    remaining_seconds: float | None = None
    peak_memory_bytes: int | None = None
    # These say why the run failed or was refused, and what to do next.
    message: str | None = None
    hint: str | None = None
    # `bisect` skips a commit whose arm failed, unless the host lacked disk or memory for it.
    # The arm is given by its name.
    failed_arm: str | None = None
    host_at_fault: bool | None = None
    # These are seconds since 1970, by the host's clock.
    started: float | None = None
    updated: float | None = None
    ended: float | None = None


@dataclass
class Contact:
    """A Contact is the content of contact.json: what the controller last saw of a host."""

    # Whether the host still holds the run's files. Runs without the file leave it unknown.
    on_host: bool | None = None
    # Whether the runner has ended and all its files have been fetched.
    ended: bool = False
    # Why the host is out of reach.
    problem: str | None = None
    # Why the runner may not have started.
    not_started: str | None = None
