"""These types hold what --fail-below makes of a report."""

from dataclasses import dataclass, field

from pgbenchctl.model.codec import NOT_IN_JSON, TextEnum


class Clearance(TextEnum):
    """A Clearance is what --fail-below makes of one result."""

    PASSED = "passed"
    FAILED = "failed"
    NOT_CLEARED = "not cleared"
    NOT_COUNTED = "not counted"


@dataclass(frozen=True)
class GateEntry:
    # An entry without a test is about the whole arm, and one without an arm about the whole run.
    test: str | None
    clients: int | None
    arm: str | None
    clearance: Clearance
    reason: str
    # For a statement or a latency, this names the test that it is a part of. Else it is `test`.
    whole_test: str | None = field(default=None, metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Gate:
    fail_below: float
    exit_status: int
    entries: list[GateEntry]
